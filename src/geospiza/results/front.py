"""What a run with several objectives found."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Floats
from geospiza.core.checks import one_of
from geospiza.core.ranking import FAILED
from geospiza.evaluation.describe import show
from geospiza.evaluation.info import Info
from geospiza.evaluation.outcome import Failure
from geospiza.evaluation.values import as_numbers
from geospiza.results.archive import Members, sift
from geospiza.results.journal import Entry, to_frame
from geospiza.results.keeper import Prefix, Summary, sign_of, why_unsuccessful
from geospiza.results.picking import Pick, best_by_weights, knee, nearest
from geospiza.results.population import Population, population_of
from geospiza.spaces.layout import Layout

if TYPE_CHECKING:
    import pandas as pd

PerObjective = ArrayLike | Mapping[str, float]
Milestone = tuple[int, int, Floats]


@dataclass(frozen=True, eq=False, repr=False)
class Front:
    """The evaluated solutions that no other beats, from best to worst in the first objective.

    One solution beats another if it is better in some objective and worse in none. Of several
    with the same values, the first is kept. Past 20,000 solutions (or 64 MB of them) an evenly
    spread share is kept, with the best in each objective, and `message` says so.

    Attributes
    ----------
    directions
        "min" or "max" for each objective.
    names
        The objectives' names, if `directions` was a dict. ``front[name]`` is a column of `fun`.
    feasible
        Whether the solutions meet every constraint. If none did, these are the nearest.
    nfev, nit
        The number of evaluations, and of whole generations.
    seed
        The seed that repeats the run, or None if workers made it unrepeatable.
    """

    directions: tuple[str, ...]
    feasible: bool
    nfev: int
    nit: int
    seed: int | None
    names: tuple[str, ...] = field(kw_only=True)
    _summary: Summary = field(kw_only=True)
    _layout: Layout = field(kw_only=True)
    _held: Members = field(kw_only=True)
    _violation: float = field(kw_only=True)
    _limit: int = field(kw_only=True)
    _thinned: bool = field(kw_only=True)
    _infos: dict[int, Info] = field(kw_only=True)
    _milestones: Prefix[Milestone] = field(kw_only=True)

    def __len__(self) -> int:
        return len(self._members.costs)

    def __getitem__(self, name: str) -> Any:
        if isinstance(name, str) and name in self.names:
            return self.fun[:, self.names.index(name)]
        if not isinstance(name, str) or not hasattr(self, name):
            raise KeyError(f"{name!r}: a front's solutions are front.x, and their values front.fun")
        return getattr(self, name)

    def __repr__(self) -> str:
        lines = {"message": self.message, "success": self.success, "size": len(self)}
        lines |= {"names": self.names} if self.names else {}
        lines |= {"fun": show(self.fun, precision=8), "nfev": self.nfev, "nit": self.nit}
        lines |= {"seed": self.seed} | ({"failures": len(self.failures)} if self.failures else {})
        return "\n".join(
            f"{name:>8}: " + str(value).replace("\n", "\n" + " " * 10)
            for name, value in lines.items()
        )

    @functools.cached_property
    def x(self) -> Any:
        """The solutions as the objective receives them: rows of an array, or else a list."""
        return self._layout.solutions(self._members.genomes)

    @functools.cached_property
    def fun(self) -> Floats:
        """Their values, with one row per solution and one column per objective."""
        return self._members.costs * self._signs

    @functools.cached_property
    def stderr(self) -> Floats:
        """The standard error of each of `fun`: 0 without noise, NaN if none could be measured."""
        if (estimate := self._summary.estimate) is None:
            return np.full_like(self.fun, np.nan if self._summary.is_noisy else 0.0)
        rows = {one.first: row for row, one in enumerate(estimate.entries)}
        return estimate.stderr[[rows[number] for number in self._members.stamps[:, 0].tolist()]]

    @functools.cached_property
    def info(self) -> list[dict[str, Any]]:
        """The ``info`` of each one's `Outcome`."""
        return [dict(self._infos.get(number, {})) for number in self._members.stamps[:, 0].tolist()]

    @property
    def success(self) -> bool:
        """Whether a feasible solution with a usable value in every objective was found."""
        return self.feasible and bool((self._held.costs < FAILED).all(axis=1).any())

    @property
    def message(self) -> str:
        """Why the run stopped."""
        if not self.feasible:
            return why_unsuccessful(self._summary, len(self) > 0)
        message = self._summary.message
        if not self.success:
            return f"No valid solution was found: each had an infinitely bad value. {message}"
        if self._thinned or self._sifted[1]:
            return f"{message} The front passed {self._limit:,} solutions and was thinned."
        return message

    @functools.cached_property
    def failures(self) -> list[Failure]:
        """Each solution whose evaluation failed, after any retries."""
        return self._summary.failures()

    @functools.cached_property
    def population(self) -> Population:
        """A named algorithm's population after its last whole generation."""
        return population_of(self._summary.population, self._layout, self._signs)

    @functools.cached_property
    def history(self) -> "np.recarray[Any, Any]":
        """The ``nfev``, ``nit``, ``fun`` and ``feasible`` whenever an objective's best improved.

        ``fun`` holds each objective's best so far. Past 10,000 rows the older ones are thinned.
        """
        rows = [
            (nfev, nit, ideal[:-1] * self._signs, ideal[-1] == 0)
            for nfev, nit, ideal in self._milestones()
        ]
        fields = [("nfev", int), ("nit", int), ("fun", float, self._signs.shape)]
        return np.array(rows, [*fields, ("feasible", bool)]).view(np.recarray)

    def pick(
        self, *, weights: PerObjective | None = None, reference: PerObjective | None = None
    ) -> Pick:
        """Return one solution: by default the knee, where a gain in one objective costs most.

        Each objective counts as a share of its range over the front, so units do not matter.
        A front that is flat or concave has no knee, and gives its most balanced solution.

        Parameters
        ----------
        weights
            How much each objective matters: the solution with the best weighted sum is picked.
        reference
            The values that you would like: the nearest solution is picked.

        Either is a sequence, or a dict by name that may leave objectives out.
        """
        if weights is not None and reference is not None:
            raise TypeError("pick takes weights or a reference, not both")
        if not self.success:
            raise ValueError(f"there is nothing to pick. {self.message}")
        rows = np.flatnonzero((self._members.costs < FAILED).all(axis=1))
        costs = np.nan_to_num(self._members.costs[rows])
        if reference is not None:
            at = nearest(costs, self._each("reference", reference, np.nan) * self._signs)
        elif weights is not None:
            given = self._each("weights", weights, 0.0)
            if given.min() < 0 or not given.any():
                raise ValueError(f"weights must be 0 or more, and not all 0, unlike {weights!r}")
            at = best_by_weights(costs, given / given.max())
        else:
            at = knee(costs)
        row = rows.item(at)
        x = self._layout.solution(self._members.genomes, row)
        return Pick(row, x, self.fun[row].copy(), self.info[row])

    def hypervolume(self, reference: PerObjective) -> float:
        """Return the volume between the front and `reference`; 0 if nothing is feasible.

        `reference` holds the worst value of interest for each objective. Past five objectives
        the exact volume of a large front takes very long.
        """
        import moocore

        point, costs = self._each("reference", reference) * self._signs, self._members.costs
        inside = costs[(costs < point).all(axis=1)]
        if not (self.feasible and len(inside)):
            return 0.0
        return np.inf if np.isinf(inside).any() else float(moocore.hypervolume(inside, ref=point))

    def to_frame(self) -> "pd.DataFrame":
        """Return a table with one row per solution, as in `x`, indexed by evaluation number."""
        layout, entries = self._evaluations()
        return to_frame(entries, layout, self.names).loc[self._members.stamps[:, 0]]

    def _evaluations(self) -> tuple[Layout, list[Entry]]:
        return self._layout, self._members.entries(self._signs, self._violation, self._infos)

    def plot(self, ax: Any = None) -> Any:
        """Draw the front with Matplotlib, on `ax` if given, and return the axes."""
        from geospiza.plot.front import plot_front

        return plot_front(
            self.fun, self.directions, ax, self.names, self.pick().index if self.success else None
        )

    def _repr_html_(self) -> str:
        from geospiza.results.markup import front_view

        names = self.names or [f"fun[{at}]" for at in range(len(self.directions))]
        columns = zip(names, self.directions, self.fun.T, strict=True)
        return front_view(self, self.x, {f"{name} ({way})": one for name, way, one in columns})

    def _each(self, name: str, given: Any, absent: float | None = None) -> Floats:
        """Return a number for each objective. A dict may leave some out if `absent` is given."""
        count, places = len(self.directions), list(range(len(self.directions)))
        if isinstance(given, Mapping):
            if not self.names:
                raise TypeError(f"{name} is a dict, but directions gave the objectives no names")
            named = [self.names.index(one_of(f"a key of {name}", key, self.names)) for key in given]
            places = named if named and (absent is not None or len(named) == count) else places
        numbers = as_numbers(list(given.values()) if isinstance(given, Mapping) else given, name)
        if numbers.shape != (len(places),) or not np.isfinite(numbers).all():
            raise ValueError(f"{name} must be {len(places)} finite numbers, not {given!r}")
        each = np.full(count, absent, float)
        each[places] = numbers
        return each

    @functools.cached_property
    def _signs(self) -> Floats:
        return np.array([sign_of(direction) for direction in self.directions])

    @functools.cached_property
    def _sifted(self) -> tuple[Members, bool]:
        # Put off until needed, as a callback gets a front in every generation.
        rows, thinned = sift(self._held, self._limit)
        return self._held.take(rows), thinned

    @property
    def _members(self) -> Members:
        return self._sifted[0]
