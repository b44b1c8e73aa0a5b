"""``geospiza rules``: find readable rules in a table, or apply saved ones to another."""

from typing import Annotated, Any

import typer

from geospiza.cli import learning, options
from geospiza.cli.options import option, with_table_options
from geospiza.cli.saving import check_outputs
from geospiza.core.extras import needs_extra
from geospiza.files.endings import TABLE_SUFFIXES, check_ending


@with_table_options
def command(
    table: learning.Table,
    *,
    target: learning.Target = None,
    ignore: learning.Ignore = None,
    max_rules: Annotated[int | None, option("COUNT", "The most rules (12).")] = None,
    max_conditions: Annotated[int | None, option("COUNT", "The most in a rule (6).")] = None,
    penalty: Annotated[float | None, option("FACTOR", "More gives fewer rules (1).")] = None,
    voting: Annotated[bool | None, typer.Option(help='Allow "or" and "at least 2 of".')] = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give rare classes as much weight as common ones.")
    ] = False,
    holdout: learning.Holdout = None,
    max_time: options.MaxTime = None,
    max_generations: learning.MaxGenerations = None,
    seed: options.Seed = None,
    checkpoint: options.Checkpoint = None,
    save: learning.Save = None,
    model: learning.Model = None,
    output: learning.Output = None,
    as_json: options.Json = False,
    table_options: dict[str, Any],
) -> None:
    """Find a short list of rules that predicts a column, or apply saved rules."""
    given = learning.search_options(
        model,
        target,
        ignore=ignore,
        max_rules=max_rules,
        max_conditions=max_conditions,
        penalty=penalty,
        voting=voting,
        balanced=balanced or None,
        holdout=holdout,
        max_time=max_time,
        max_generations=max_generations,
        seed=seed,
        checkpoint=checkpoint,
        save=save,
    )
    check_outputs([table, model], save=save, output=output, checkpoint=checkpoint)
    check_ending(output, TABLE_SUFFIXES)
    file = learning.TableFile(table, table_options)
    with needs_extra("learn"):
        if model is not None:
            from geospiza.cli.rule_jobs.apply import apply

            apply(file, model, target, output, as_json)
        elif target is not None:
            from geospiza.cli.rule_jobs.find import find

            find(file, target, output, as_json, **given)
