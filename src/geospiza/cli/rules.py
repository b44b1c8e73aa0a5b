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


def _option(metavar: str, text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, **limits)


@with_table_options
def command(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV or xlsx file.")],
    *,
    target: Annotated[str | None, _option("COLUMN", "The column to predict.")] = None,
    ignore: Annotated[list[str] | None, _option("COLUMN", "Not an input. May be repeated.")] = None,
    max_rules: Annotated[int | None, _option("COUNT", "The most rules (12).")] = None,
    max_conditions: Annotated[int | None, _option("COUNT", "The most in a rule (6).")] = None,
    penalty: Annotated[float | None, _option("FACTOR", "More gives fewer rules (1).")] = None,
    voting: Annotated[bool, typer.Option(help='Allow "or" and "at least 2 of".')] = True,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give rare classes as much weight as common ones.")
    ] = False,
    holdout: Annotated[
        float, _option("SHARE", "Rows kept back for scoring.", min=0, max=0.9)
    ] = 0.2,
    max_time: MaxTime = None,
    max_generations: Annotated[int | None, _option("COUNT", "Stop after so many.")] = None,
    seed: Seed = None,
    checkpoint: Annotated[Path | None, _option("FILE", "Keep the search, to resume it.")] = None,
    save: Annotated[Path | None, _option("FILE", "Save the rules as JSON.")] = None,
    model: Annotated[Path | None, _option("FILE", "Apply saved rules; do not search.")] = None,
    output: Annotated[
        Path | None, _option("FILE", "Write the table with predictions.", "--output", "-o")
    ] = None,
    as_json: Json = False,
    table_options: dict[str, Any],
) -> None:
    """Find a short list of rules that predicts a column, or apply saved rules."""
    written = [path.resolve() for path in (save, output, checkpoint) if path]
    if len(set(written)) < len(written):
        raise ValueError("--save, --output and --checkpoint must name different files")
    for path in save, output, checkpoint:
        check_output(path, table, model)
    settings = {
        "max_rules": max_rules,
        "max_conditions": max_conditions,
        "penalty": penalty,
        "max_generations": max_generations,
        "voting": None if voting else False,
        "class_weight": "balanced" if balanced else None,
        "max_time": max_time,
        "checkpoint": checkpoint,
    }
    given: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    if model is not None:
        if given or ignore or save:
            raise ValueError("--model applies saved rules, so it takes no option for finding them")
        from geospiza.cli.rule_jobs.apply import apply

        apply(model, table, table_options, target, output, as_json)
    elif target is None:
        raise ValueError("give --target COLUMN to find rules, or --model FILE to apply saved ones")
    else:
        from geospiza.cli.rule_jobs.find import find
        from geospiza.core.random import resolve_seed
        from geospiza.lcs.rule_classifier import RuleClassifier

        # A resumed search must hold out the same rows.
        seed = resolve_seed(0 if seed is None and checkpoint else seed)
        learner = RuleClassifier(**given, random_state=seed)
        find(learner, table, table_options, target, ignore or [], holdout, save, output, as_json)
