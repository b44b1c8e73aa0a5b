"""`minimize` and `maximize`."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypedDict, TypeVar, Unpack

from geospiza.algorithms.algorithm import Algorithm
from geospiza.algorithms.auto.choice import Auto
from geospiza.algorithms.start import encode_starts
from geospiza.checkpoint.options import CheckpointLike
from geospiza.core.checks import one_of, suggest
from geospiza.core.numba.objectives import is_compiled
from geospiza.core.protocols import follows
from geospiza.evaluation.by_name import ByName
from geospiza.evaluation.choice import choose_evaluator
from geospiza.evaluation.constraints import Constraints, ConstraintsLike
from geospiza.evaluation.evaluator import Overlaps
from geospiza.evaluation.local import Objective
from geospiza.evaluation.outcome import Described
from geospiza.results.best import Best
from geospiza.results.keeper import CountsObjectives, Keeper, names_of
from geospiza.results.result import Result
from geospiza.run.evolution import Evolution
from geospiza.run.known import read_known
from geospiza.run.limits import driver_limits
from geospiza.run.loop import drive
from geospiza.run.optimisation import Optimisation
from geospiza.run.progress import Progress
from geospiza.spaces.layout import Layout

Found = TypeVar("Found")
Driver = TypeVar("Driver", bound=Callable[..., Any])

# The nearest spelling of these would mislead.
_FROM_SCIPY = {
    "args": "; bind them to f with functools.partial",
    "maxiter": "; give max_generations or max_evals",
}


class Options(TypedDict, total=False):
    """The drivers' keywords, for type checkers."""

    algorithm: Algorithm | None
    constraints: ConstraintsLike
    equalities: ConstraintsLike
    x0: Any
    initial: Iterable[Any]
    known: Any
    max_evals: int | None
    max_generations: int | None
    max_time: float | None
    target: float | None
    patience: int | None
    seed: int | None
    noisy: bool | None
    vectorized: bool
    workers: Any
    timeout: float | None
    on_error: Literal["raise", "skip"]
    retries: int
    cache: bool
    checkpoint: CheckpointLike
    callback: Callable[[Any], Any] | None
    progress: Progress


def optimise(
    f: Objective,
    keeper: Keeper[Found],
    *,
    algorithm: Algorithm | None = None,
    constraints: ConstraintsLike = (),
    equalities: ConstraintsLike = (),
    x0: Any = None,
    initial: Iterable[Any] = (),
    known: Any = None,
    max_evals: int | None = None,
    max_generations: int | None = None,
    max_time: float | None = None,
    target: float | None = None,
    patience: int | None = None,
    seed: int | None = None,
    noisy: bool | None = None,
    vectorized: bool = False,
    workers: Any = 1,
    timeout: float | None = None,
    on_error: Literal["raise", "skip"] = "raise",
    retries: int = 0,
    cache: bool = False,
    checkpoint: CheckpointLike = None,
    callback: Callable[[Found], Any] | None = None,
    progress: Progress = None,
) -> Found:
    """Run a search whose findings `keeper` collects. `minimize` explains the options."""
    layout = keeper.layout
    for name, flag in ("vectorized", vectorized), ("cache", cache):
        one_of(name, flag, (True, False))
    limits = driver_limits(
        layout.size,
        max_evals=max_evals,
        max_generations=max_generations,
        max_time=max_time,
        target=target,
        patience=patience,
    )
    if not callable(f):
        raise TypeError(f"f must be a function of one solution, not {f!r}")
    screen = Constraints(layout, constraints, equalities, vectorized)
    starts, results = encode_starts(layout, x0, initial), read_known(known, keeper, screen, f)
    names = () if is_compiled(f) or follows(f, Described) else names_of(keeper)
    evaluator = choose_evaluator(
        ByName(f, names) if names else f, layout, vectorized, workers, timeout
    )
    with contextlib.closing(evaluator):
        if follows(evaluator, Overlaps) and not vectorized and (algorithm or Auto()) == Auto():
            limits = limits.overlapping(evaluator.size, is_seeded=seed is not None)
        evolution = Evolution(
            *(keeper, limits, screen),
            algorithm=algorithm,
            initial=starts,
            seed=seed,
            cache=cache,
            cheap=is_cheap(f, vectorized),
            probes=True,
            noisy=noisy,
        )
        evolution.add(results.inside)
        evolution.start(outside=results.outside)
        handling: Any = {"vectorized": vectorized, "on_error": on_error, "retries": retries}
        if follows(keeper, CountsObjectives) and not keeper.is_counted:
            from geospiza.run.objective_count import count_objectives

            nothing, max_time = count_objectives(evolution, evaluator, max_time, **handling)
            if nothing is not None:
                return nothing  # type: ignore[no-any-return]
        fuses = callback is None and timeout is None and progress != "log"
        engine = Optimisation(evolution, evaluator, fuses=fuses, **handling)
        saver = None
        if checkpoint is not None:
            from geospiza.run.resume import search_saver

            saver = search_saver(checkpoint, engine, f, results, is_seeded=seed is not None)
        return drive(
            engine, max_time=max_time, callback=callback, progress=progress, checkpoint=saver
        )


def is_cheap(f: Objective, vectorized: bool) -> bool:
    """Return whether an objective is of a kind that usually costs microseconds."""
    return bool(vectorized or is_compiled(f))


def _optimise_one(f: Objective, space: Any, direction: str, options: Options) -> Result:
    best = Best(Layout(space), direction, is_cheap(f, options.get("vectorized", False)))
    return optimise(f, best, **options)


def takes_options(driver: Driver) -> Driver:
    """Give a driver the keywords of `optimise` in its signature, and refuse any other by name."""
    *own, _ = inspect.signature(driver).parameters.values()
    _, _, *shared = inspect.signature(optimise).parameters.values()
    signature = inspect.signature(driver).replace(parameters=own + shared)

    @functools.wraps(driver)
    def checked(*arguments: Any, **options: Any) -> Any:
        for name in options.keys() - signature.parameters.keys():
            nearest = _FROM_SCIPY.get(name) or suggest(name, signature.parameters)
            raise TypeError(f"{driver.__name__}() has no argument {name!r}{nearest}")
        return driver(*arguments, **options)

    checked.__signature__ = signature  # type: ignore[attr-defined]
    return checked  # type: ignore[return-value]


@takes_options
def minimize(f: Objective, space: Any, **options: Unpack[Options]) -> Result:
    """Find the solution in `space` with the least value of `f`.

    Parameters
    ----------
    f
        Takes one solution and returns a number or an `Outcome`. NaN never wins. A ``numba.njit``
        function runs in a compiled loop.
    space
        A space, a dict of spaces, a list of ``(low, high)`` pairs or SciPy's ``Bounds``.
    algorithm
        By default, the strongest method for the space and the budget.
    constraints, equalities
        Cheap functions, feasible when ``g(x) <= 0`` and when ``h(x)`` is within 1e-6 of 0, or
        SciPy's constraint objects and dicts. `f` is not called where one is broken.
    x0, initial
        One starting solution, and several. They are tried first.
    known
        Results that cost no calls: ``(x, value)`` pairs, a result, a table, the path of a table or
        of a checkpoint, a `Known`, or a list of these.
    max_evals, max_generations, max_time, target, patience
        Stop after so many evaluations, generations or seconds; once the value is at least as good
        as `target`; or after `patience` generations with no improvement. With none of them, stop
        after 10,000 evaluations and 2,000 more for each gene (a million at most), or a third of
        that with no improvement. With `target` alone, allow ten times as many.
    seed
        Fixes the run; under the default algorithm, for that number of workers. With none, the
        default gives a free worker a new solution at once. One is drawn from a NumPy generator.
    noisy
        Whether `f` gives different values for one solution. The result is then the best mean, with
        its ``stderr``. By default, the default algorithm spends two calls to find out.
    vectorized
        `f` and the constraints take an array with one row per solution, or a dict of columns.
    workers
        A count (-1 for every core), an ``Executor`` or a Dask ``Client``. A count means threads
        for a compiled or vectorised objective, and otherwise processes.
    timeout
        Seconds after which a call counts as failed and its process is ended.
    on_error
        "raise" stops at a failure. "skip" lists it in ``result.failures`` and goes on.
    retries
        How many times to try a failed solution again. Retries count as evaluations.
    cache
        Never evaluate a solution twice. At least the latest two million are remembered.
    checkpoint
        A file, or a `Checkpoint`, that records the run. The same call resumes it, and a larger
        budget extends it. Every limit counts the whole run, `max_time` too.
    callback
        Called with the result so far after each generation. It may return True to stop.
    progress
        Whether to show a bar. By default, on a terminal or in a notebook after a second.
        "log" writes a line to standard error at each improvement instead.

    Examples
    --------
    >>> import geospiza as gs
    >>> result = gs.minimize(lambda n: (n - 3) ** 2, gs.Integer(0, 9), max_evals=200, seed=1)
    >>> result.x, result.fun
    (3, 0.0)
    """
    return _optimise_one(f, space, "min", options)


@takes_options
def maximize(f: Objective, space: Any, **options: Unpack[Options]) -> Result:
    """Find the solution in `space` with the greatest value of `f`. See `minimize`."""
    return _optimise_one(f, space, "max", options)
