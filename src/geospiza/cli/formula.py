"""``geospiza formula``: find a formula in a table, or apply a saved one."""

from typing import Annotated, Any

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
    weights: Annotated[str | None, option("COLUMN", "Each row's weight.")] = None,
    functions: Annotated[str | None, option("NAMES", "Such as add,mul,div,sqrt.")] = None,
    max_size: Annotated[int | None, option("NODES", "The largest formula (40).")] = None,
    holdout: learning.Holdout = None,
    max_time: options.MaxTime = None,
    max_generations: learning.MaxGenerations = None,
    workers: options.Threads = None,
    seed: options.Seed = None,
    checkpoint: options.Checkpoint = None,
    save: learning.Save = None,
    model: learning.Model = None,
    complexity: Annotated[int | None, option("NODES", "With --model: which formula.")] = None,
    output: learning.Output = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
    table_options: dict[str, Any],
) -> None:
    """Find a formula for one column of a table, or apply a saved one."""
    given = learning.search_options(
        model,
        target,
        ignore=ignore,
        weights=weights,
        functions=functions,
        max_size=max_size,
        holdout=holdout,
        max_time=max_time,
        max_generations=max_generations,
        workers=workers,
        seed=seed,
        checkpoint=checkpoint,
        save=save,
        plot=plot,
    )
    if model is None and complexity is not None:
        raise ValueError("--complexity chooses among saved formulas: use it with --model")
    check_outputs([table, model], save=save, output=output, plot=plot, checkpoint=checkpoint)
    check_ending(output, TABLE_SUFFIXES)
    file = learning.TableFile(table, table_options)
    with needs_extra("learn"):
        if model is not None:
            from geospiza.cli.formula_jobs.apply import apply

            apply(file, model, target, complexity, output, as_json)
        elif target is not None:
            from geospiza.cli.formula_jobs.find import find

            find(file, target, output, as_json, **given)
