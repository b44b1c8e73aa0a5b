"""`illuminate`: the driver for quality-diversity."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

from geospiza.algorithms.auto.choice import Auto
from geospiza.algorithms.quality_diversity.cma_mae import CMAMAE, suits
from geospiza.algorithms.quality_diversity.grid import FeatureGrid
from geospiza.algorithms.quality_diversity.map_elites import MAPElites
from geospiza.algorithms.random_search import RandomSearch
from geospiza.core.numba.objectives import is_compiled
from geospiza.evaluation.local import Objective
from geospiza.results.grid_archive import GridArchive
from geospiza.results.grid_keeper import GridKeeper
from geospiza.run.drivers import Options, optimise, takes_options
from geospiza.spaces.layout import Layout


@takes_options
def illuminate(
    f: Objective,
    space: Any,
    features: Iterable[Sequence[float]],
    direction: str = "max",
    **options: Unpack[Options],
) -> GridArchive:
    """Find the best solution of each kind: one for each cell of a grid of features.

    It takes the options of `minimize`, except `target` and `noisy`. `algorithm` is `CMAMAE`, the
    default for reals; `MAPElites`, the default for other spaces; or `RandomSearch`. An improvement,
    for `patience`, is a solution that fills a cell or beats its elite.

    Parameters
    ----------
    f
        Takes one solution and returns ``Outcome(value, features=[...])``. If vectorised, it gives
        the features as an array with one row per solution, or as a tuple of columns.
    space
        As for `minimize`.
    features
        ``(low, high, cells)`` for each feature. A feature beyond its range counts in the nearest
        cell. A solution with a NaN or missing feature is left out.
    direction
        "max" or "min".

    Examples
    --------
    >>> import geospiza as gs
    >>> def number_and_ones(bits):
    ...     return gs.Outcome(bits @ [4, 2, 1], features=[bits.sum()])
    >>> archive = gs.illuminate(number_and_ones, gs.Binary(3), [(0, 4, 4)], max_evals=99, seed=1)
    >>> archive.fun.tolist(), archive.coverage
    ([0.0, 4.0, 6.0, 7.0], 1.0)
    """
    if options.get("target") is not None:
        raise TypeError("target is for one best; to stop illuminate, return True from a callback")
    if options.get("noisy"):
        raise TypeError(
            "noisy=True is not for illuminate, where a cell keeps its best single value; "
            "have f return the mean of several"
        )
    if is_compiled(f):
        raise TypeError(
            "f is compiled by Numba, so it cannot return Outcome(value, features=[...]); "
            "call it from a plain function that does"
        )
    layout, algorithm = Layout(space), options.get("algorithm")
    if algorithm is None or algorithm == Auto():
        options["algorithm"] = CMAMAE() if suits(layout) else MAPElites()
    elif not isinstance(algorithm, CMAMAE | MAPElites | RandomSearch):
        raise TypeError(
            f"illuminate's algorithm must be CMAMAE(), MAPElites() or RandomSearch(), "
            f"not {algorithm!r}"
        )
    return optimise(f, GridKeeper(layout, FeatureGrid(features), direction), **options)
