"""``geospiza suggest``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from geospiza.cli.options import Json, Seed, option, with_table_options
from geospiza.cli.printing import note, show_json, show_table
from geospiza.core.extras import needs_extra


@with_table_options
def command(
    problem: Annotated[Path, typer.Argument(help="A TOML file: parameters and objectives.")],
    results: Annotated[Path, typer.Argument(help="A CSV or xlsx file: a row an experiment.")],
    table_options: dict[str, Any],
    count: Annotated[int, option("COUNT", "How many rows to add.", "-n", "--count", min=1)] = 1,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Add the next experiments to a table of results, for you to run and fill in."""
    from geospiza.cli.problem.job import read_problem

    with needs_extra("learn"):
        import pandas  # noqa: F401

    from geospiza.cli.problem.experiments import Experiments

    job = read_problem(problem, runs=False)
    job.options.update({} if seed is None else {"seed": seed})
    experiments = Experiments(job, results, table_options)
    with job.explaining():
        solutions = experiments.suggest(count)
    columns = experiments.append(solutions)
    if as_json:
        show_json({"x": solutions, "done": len(experiments.done), "file": results})
    elif solutions:
        show_table(list(columns), zip(*columns.values(), strict=True))
    if len(solutions) < count:
        note("No other solution is left that meets the constraints.")
    note(
        f"Added {len(solutions)} to {results}, which had {len(experiments.done)} done and "
        f"{len(experiments.waiting)} waiting. Fill in: {', '.join(job.scoring.outputs)}."
    )
