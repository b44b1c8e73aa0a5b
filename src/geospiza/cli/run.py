"""``geospiza run``."""

import contextlib
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geospiza.cli.options import Json, MaxTime, Seed, option
from geospiza.cli.printing import best_so_far, note, show, show_json, show_table
from geospiza.core.extras import needs_extra

if TYPE_CHECKING:
    from geospiza.cli.problem.job import Job

_NOTHING_FOUND = 1
_MOST_KINDS_OF_FAILURE = 5


def command(
    problem: Annotated[Path, typer.Argument(help="A TOML file: command, parameters, objectives.")],
    check: Annotated[
        bool, typer.Option("--check", help="Make one call, and show what it wrote and gave.")
    ] = False,
    max_evals: Annotated[int | None, option("COUNT", "The most calls in all.", min=1)] = None,
    workers: Annotated[int | None, option("COUNT", "How many calls to run at once.")] = None,
    checkpoint: Annotated[
        Path | None, option("FILE", "The run's file. By default, beside the problem's.")
    ] = None,
    known: Annotated[
        list[Path] | None, option("FILE", "An earlier run or table to reuse. May be repeated.")
    ] = None,
    accept_changes: Annotated[
        bool, typer.Option("--accept-changes", help="Resume with a changed program or algorithm.")
    ] = False,
    seed: Seed = None,
    max_time: MaxTime = None,
    as_json: Json = False,
) -> None:
    """Tune the parameters of any program. The same command resumes a run that was stopped."""
    from geospiza.cli.problem.job import read_problem
    from geospiza.run.known import Known

    job = read_problem(problem, checkpoint)
    job.known.extend(map(Known, known or ()))
    given = {"max_evals": max_evals, "max_time": max_time, "workers": workers, "seed": seed}
    job.options.update({name: value for name, value in given.items() if value is not None})
    if check:
        from geospiza.cli.problem.check import check_once

        with job.explaining():
            check_once(job, as_json)
        return
    if job.checkpoint.exists():
        note(f"Resuming {job.checkpoint}.")
    scheduler = job.scheduler if workers is None else None
    with best_so_far(lambda: _search(job, scheduler, accept_changes)) as found:
        (_print_json if as_json else _print)(job, found)
    if not found.success:
        raise typer.Exit(_NOTHING_FOUND)


def _search(job: "Job", scheduler: str | None, accept_changes: bool) -> Any:
    import geospiza as gs

    objective: Any = job.command
    # With a timeout, even an endless one, the program and its children end with the run.
    options: dict[str, Any] = job.options | {"timeout": math.inf}
    options["progress"] = None if sys.stderr.isatty() else "log"
    options["checkpoint"] = gs.Checkpoint(job.checkpoint, accept_changes=accept_changes)
    options["known"] = job.known or None
    with job.explaining(), contextlib.ExitStack() as stack:
        if scheduler is not None:
            with needs_extra("dask"):
                from distributed import Client

            options["workers"] = stack.enter_context(Client(scheduler))
        if len(job.directions) > 1:
            return gs.pareto(objective, job.space, job.directions, **options)
        driver = gs.minimize if job.directions == ["min"] else gs.maximize
        return driver(objective, job.space, **options)


def _print_json(job: "Job", found: Any) -> None:
    names = ("x", "fun", "stderr", "info", "success", "feasible", "message", "nfev", "nit", "seed")
    report = {name: getattr(found, name) for name in names}
    report["failures"] = [vars(failure) for failure in found.failures]
    show_json(report | {"objectives": job.scoring.objectives, "checkpoint": job.checkpoint})


def _print(job: "Job", found: Any) -> None:
    from geospiza.evaluation.describe import alike
    from geospiza.files.json_values import jsonable

    names, seed = job.scoring.objectives, "" if found.seed is None else f", seed {found.seed}"
    show(f"{found.message} {found.nfev:,} evaluations{seed}.")
    if len(names) > 1 and len(found):
        rows = zip(found.fun.tolist(), jsonable(found.x), strict=True)
        show_table([*names, *job.space], ([*values, *x.values()] for values, x in rows))
    elif len(names) == 1 and found.x is not None:
        fun = f"{found.fun} ± {found.stderr:.2g}" if found.stderr else found.fun
        for name, value in [(names[0], fun), *found.x.items(), *found.info.items()]:
            show(f"  {name} = {jsonable(value)}")
    errors = [one.error for one in found.failures]
    for kind in alike(errors)[:_MOST_KINDS_OF_FAILURE]:
        like = " like this" * (len({errors[at] for at in kind}) > 1)
        show(f"{len(kind):,} failed{like}: {errors[kind[0]]}")
    note(f"For charts and each failure: geospiza report {job.checkpoint}")
