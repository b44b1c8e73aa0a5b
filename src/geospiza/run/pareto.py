"""`pareto`: the driver for several objectives."""

from collections.abc import Iterator
from typing import Any, Unpack

from geospiza.evaluation.local import Objective
from geospiza.results.front import Front
from geospiza.results.front_keeper import Directions, FrontKeeper
from geospiza.run.drivers import Options, optimise, takes_options
from geospiza.run.objective_count import stored_count
from geospiza.spaces.layout import Layout


@takes_options
def pareto(
    f: Objective, space: Any, directions: Directions | None = None, **options: Unpack[Options]
) -> Front:
    """Find the best trade-offs between several objectives.

    It takes the options of `minimize`, except `target`. An improvement, for `patience`, is a
    solution that no earlier one equals or beats.

    Parameters
    ----------
    f
        Takes one solution and returns a number for each objective, alone or in an `Outcome`.
        A NaN among them fails the solution. If vectorised, it returns an array with a row a
        solution, or a tuple with an array for each objective.
    space
        As for `minimize`.
    directions
        "min" or "max" for each objective, or a dict of these by name. With names, `f` may also
        return a dict. By default all are minimised, and the first call shows how many there are.

    Examples
    --------
    >>> import geospiza as gs
    >>> def cost_and_yield(n):
    ...     return n, n * (6 - n)
    >>> front = gs.pareto(cost_and_yield, gs.Integer(1, 6), ("min", "max"), max_evals=200, seed=1)
    >>> front.x, front.fun.tolist()
    ([1, 2, 3], [[1.0, 5.0], [2.0, 8.0], [3.0, 9.0]])
    """
    if options.get("target") is not None:
        raise TypeError("target is for one objective; to stop pareto, return True from a callback")
    keeper = FrontKeeper(layout := Layout(space), directions)
    if isinstance(known := options.get("known"), Iterator):
        options["known"] = known = list(known)
    if directions is None and (count := stored_count(layout, options.get("checkpoint"), known)):
        keeper.direct(["min"] * count)
    return optimise(f, keeper, **options)
