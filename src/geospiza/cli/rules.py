"""``geospiza rules``: find readable rules in a table, or apply saved ones to another."""

from pathlib import Path
from typing import Annotated, Any

import typer

from geospiza.cli.common import (
    Json,
    MaxTime,
    Seed,
    check_output,
    with_table_options,
)


@with_table_options
def command(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV or xlsx file.")],
    table_options: dict[str, Any],
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column to predict.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave it out. May be repeated.")
    ] = None,
    max_rules: Annotated[int | None, typer.Option(min=1, help="The most rules.")] = None,
    max_conditions: Annotated[int | None, typer.Option(min=1, help="The most in a rule.")] = None,
    voting: Annotated[bool, typer.Option(help='Allow "or" and "at least 2 of".')] = True,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give rare classes as much weight as common ones.")
    ] = False,
    holdout: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share of rows kept back for the score.")
    ] = 0.2,
    save: Annotated[Path | None, typer.Option(help="Write the model here, as JSON.")] = None,
    model: Annotated[Path | None, typer.Option(help="Apply this saved model instead.")] = None,
    output: Annotated[
        Path | None, typer.Option(help="Write the table here, with each row's prediction.")
    ] = None,
    seed: Seed = None,
    max_time: MaxTime = None,
    as_json: Json = False,
) -> None:
    """Find a short list of rules that predicts a column, or apply saved rules."""
    check_output(save, table)
    check_output(output, table, model)
    if save and output and save.resolve() == output.resolve():
        raise ValueError("--save and --output must be different files")
    if model is not None:
        if any([ignore, max_rules, max_conditions, not voting, balanced, save]):
            raise ValueError("--model applies saved rules, so it takes no option for finding them")
        from geospiza.cli.rule_jobs.apply import apply

        apply(model, table, table_options, target, output, as_json)
    elif target is None:
        raise ValueError("give --target COLUMN to find rules, or --model FILE to apply saved ones")
    else:
        from geospiza.cli.rule_jobs.find import find
        from geospiza.core.random import resolve_seed
        from geospiza.lcs.rule_classifier import RuleClassifier

        learner = RuleClassifier(
            max_rules=max_rules,
            voting=voting,
            class_weight="balanced" if balanced else None,
            max_time=max_time,
            random_state=resolve_seed(seed),
        )
        learner.max_conditions = max_conditions or learner.max_conditions
        find(learner, table, table_options, target, ignore or [], holdout, save, output, as_json)
