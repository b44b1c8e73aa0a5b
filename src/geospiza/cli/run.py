"""``geospiza run``."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geospiza.cli.options import Json, MaxTime, Seed, option
from geospiza.cli.printing import best_so_far, note, show, show_json, show_table

if TYPE_CHECKING:
    from geospiza.cli.problem_file import Job

_NOTHING_FOUND = 1


def command(
    problem: Annotated[Path, typer.Argument(help="A TOML file: command, parameters, objectives.")],
    max_evals: Annotated[int | None, option("COUNT", "The most calls in all.", min=1)] = None,
    workers: Annotated[int | None, option("COUNT", "How many calls to run at once.")] = None,
    checkpoint: Annotated[
        Path | None, option("FILE", "The run's file. By default, beside the problem's.")
    ] = None,
    accept_changes: Annotated[
        bool, typer.Option("--accept-changes", help="Resume with a changed program or algorithm.")
    ] = False,
    seed: Seed = None,
    max_time: MaxTime = None,
    as_json: Json = False,
) -> None:
    """Tune the parameters of any program. The same command resumes a run that was stopped."""
    from geospiza.cli.problem_file import read_problem

    job = read_problem(problem, checkpoint)
    given = {"max_evals": max_evals, "max_time": max_time, "workers": workers, "seed": seed}
    # With a timeout, even an endless one, the program and its children end with the run.
    options: dict[str, Any] = {"timeout": math.inf} | job.options
    options |= {name: value for name, value in given.items() if value is not None}
    if job.checkpoint.exists():
        note(f"Resuming {job.checkpoint}.")
    with best_so_far(lambda: _search(problem, job, options, accept_changes)) as found:
        (_print_json if as_json else _print)(job, found)
    if not found.success:
        raise typer.Exit(_NOTHING_FOUND)


def _search(problem: Path, job: "Job", options: dict[str, Any], accept_changes: bool) -> Any:
    import geospiza as gs
    from geospiza.evaluation.errors import WorkerDiedError

    options["checkpoint"] = gs.Checkpoint(job.checkpoint, accept_changes=accept_changes)
    try:
        if len(job.directions) > 1:
            return gs.pareto(job.command, job.space, job.directions, **options)
        driver = gs.minimize if job.directions == ["min"] else gs.maximize
        return driver(job.command, job.space, **options)
    except gs.CheckpointError:
        raise
    except (TimeoutError, TypeError, ValueError, WorkerDiedError) as error:
        notes = (one.replace("an x0", "a [start]") for one in getattr(error, "__notes__", ()))
        lines = [str(error).replace("x0", "[start]", 1), *notes]
        raise ValueError(f"{problem}: " + "\n".join(lines)) from error


def _print_json(job: "Job", found: Any) -> None:
    names = ("x", "fun", "info", "success", "feasible", "message", "nfev", "nit", "seed")
    report = {name: getattr(found, name) for name in names}
    report["failures"] = [vars(failure) for failure in found.failures]
    show_json(report | {"objectives": job.command.objective_names, "checkpoint": job.checkpoint})


def _print(job: "Job", found: Any) -> None:
    from geospiza.evaluation.describe import alike
    from geospiza.files.json_values import jsonable

    names = job.command.objective_names
    show(f"{found.message} {found.nfev:,} evaluations, seed {found.seed}.")
    if len(names) > 1 and len(found):
        rows = zip(found.fun.tolist(), jsonable(found.x), strict=True)
        show_table([*names, *job.space], ([*values, *x.values()] for values, x in rows))
    elif len(names) == 1 and found.x is not None:
        for name, value in [(names[0], found.fun), *found.x.items(), *found.info.items()]:
            show(f"  {name} = {jsonable(value)}")
    errors = [one.error for one in found.failures]
    for kind in alike(errors)[:5]:
        like = " like this" * (len({errors[at] for at in kind}) > 1)
        show(f"{len(kind):,} failed{like}: {errors[kind[0]]}")
    note(f"For charts and each failure: geospiza report {job.checkpoint}")
