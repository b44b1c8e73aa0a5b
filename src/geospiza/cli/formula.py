"""``geospiza formula``: find a formula in a table, or apply a saved one."""

from pathlib import Path
from typing import Annotated, Any

import typer

from geospiza.cli.common import Json, MaxTime, Seed, check_output, with_table_options


def _option(metavar: str, text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, **limits)


@with_table_options
def command(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV or xlsx file.")],
    *,
    target: Annotated[str | None, _option("COLUMN", "The column to predict.")] = None,
    ignore: Annotated[list[str] | None, _option("COLUMN", "Not an input. May be repeated.")] = None,
    weights: Annotated[str | None, _option("COLUMN", "Each row's weight.")] = None,
    functions: Annotated[str | None, _option("NAMES", "Such as add,mul,div,sqrt.")] = None,
    max_size: Annotated[int | None, _option("NODES", "The largest formula (40).")] = None,
    holdout: Annotated[
        float | None, _option("SHARE", "Rows kept back for scoring (0.2).", min=0, max=0.9)
    ] = None,
    max_time: MaxTime = None,
    max_generations: Annotated[int | None, _option("COUNT", "Stop after so many.")] = None,
    workers: Annotated[int | None, _option("COUNT", "Threads; -1 for every core.")] = None,
    seed: Seed = None,
    checkpoint: Annotated[Path | None, _option("FILE", "Keep the search, to resume it.")] = None,
    save: Annotated[Path | None, _option("FILE", "Save the formulas as JSON.")] = None,
    model: Annotated[Path | None, _option("FILE", "Apply saved formulas; do not search.")] = None,
    complexity: Annotated[int | None, _option("NODES", "With --model: which formula.")] = None,
    output: Annotated[
        Path | None, _option("FILE", "Write the table with predictions.", "--output", "-o")
    ] = None,
    plot: Annotated[Path | None, _option("FILE", "Draw the front and the fit.")] = None,
    as_json: Json = False,
    table_options: dict[str, Any],
) -> None:
    """Find a formula for one column of a table, or apply a saved one."""
    searching = {
        "functions": functions,
        "max_size": max_size,
        "max_time": max_time,
        "max_generations": max_generations,
        "workers": workers,
        "holdout": holdout,
        "seed": seed,
        "checkpoint": checkpoint,
        "weights": weights,
        "ignore": ignore or None,
    }
    given = {name: value for name, value in searching.items() if value is not None}
    if model is not None and (given or save or plot):
        option = next(iter(given), "save" if save else "plot").replace("_", "-")
        raise ValueError(f"--{option} is for a search, and --model applies saved formulas")
    if model is None and target is None:
        raise ValueError("name the column to predict with --target, or saved formulas with --model")
    if model is None and complexity is not None:
        raise ValueError("--complexity chooses among saved formulas: use it with --model")
    written = [path.resolve() for path in (save, output, plot, checkpoint) if path]
    if len(set(written)) < len(written):
        raise ValueError("--save, --output, --plot and --checkpoint must name different files")
    for path in save, output, plot, checkpoint:
        check_output(path, table, model)

    from geospiza.files.tables import read_table

    rows = read_table(table, **table_options)
    if model is not None:
        from geospiza.cli.formula_jobs.apply import apply

        apply(rows, model, target, complexity, output, as_json)
    elif target is not None:
        from geospiza.cli.formula_jobs.find import Outputs, find

        find(rows, target, given, Outputs(save, output, plot, as_json))
