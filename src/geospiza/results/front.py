"""What a run with several objectives found, and its keeper."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Floats
from geospiza.core.ranking import FAILED
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.describe import show
from geospiza.evaluation.info import Info
from geospiza.evaluation.outcome import Failure
from geospiza.evaluation.values import as_numbers
from geospiza.results.archive import Archive, Members, sift
from geospiza.results.journal import Entry, to_frame
from geospiza.results.keeper import Prefix, Summary, sign_of, why_unsuccessful
from geospiza.spaces.layout import Layout

if TYPE_CHECKING:
    import pandas as pd

_LONGEST_HISTORY = 10_000
_Milestone = tuple[int, int, Floats]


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
    _summary: Summary = field(kw_only=True)
    _layout: Layout = field(kw_only=True)
    _held: Members = field(kw_only=True)
    _violation: float = field(kw_only=True)
    _limit: int = field(kw_only=True)
    _thinned: bool = field(kw_only=True)
    _infos: dict[int, Info] = field(kw_only=True)
    _milestones: Prefix[_Milestone] = field(kw_only=True)

    def __len__(self) -> int:
        return len(self._members.costs)

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str) or not hasattr(self, name):
            raise KeyError(f"{name!r}: a front's solutions are front.x, and their values front.fun")
        return getattr(self, name)

    def __repr__(self) -> str:
        lines = {"message": self.message, "success": self.success, "size": len(self)}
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
        """Their values, with a row a solution and a column an objective."""
        return self._members.costs * self._signs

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

    def hypervolume(self, reference: ArrayLike) -> float:
        """Return the volume between the front and `reference`; 0 if nothing is feasible.

        `reference` holds the worst value of interest for each objective. Past five objectives
        the exact volume of a large front takes very long.
        """
        import moocore

        point = as_numbers(reference, "reference")
        if point.shape != self._signs.shape or not np.isfinite(point).all():
            count = len(self._signs)
            raise ValueError(f"reference must be {count} finite numbers, not {reference!r}")
        point, costs = point * self._signs, self._members.costs
        inside = costs[(costs < point).all(axis=1)]
        if not (self.feasible and len(inside)):
            return 0.0
        return np.inf if np.isinf(inside).any() else float(moocore.hypervolume(inside, ref=point))

    def to_frame(self) -> "pd.DataFrame":
        """Return a table with a row a solution, as in `x`, indexed by its evaluation's number."""
        layout, entries = self._evaluations()
        return to_frame(entries, layout).loc[self._members.stamps[:, 0]]

    def _evaluations(self) -> tuple[Layout, list[Entry]]:
        return self._layout, self._members.entries(self._signs, self._violation, self._infos)

    def plot(self, ax: Any = None) -> Any:
        """Draw the front with Matplotlib, on `ax` if given, and return the axes."""
        from geospiza.plot.front import plot_front

        return plot_front(self.fun, self.directions, ax=ax)

    def _repr_html_(self) -> str:
        from geospiza.results.markup import front_view

        names = [f"fun[{at}] ({direction})" for at, direction in enumerate(self.directions)]
        return front_view(self, self.x, dict(zip(names, self.fun.T, strict=True)))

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


class FrontKeeper:
    """The `Keeper` for several objectives."""

    def __init__(self, layout: Layout, directions: Iterable[str]) -> None:
        if isinstance(directions, str | set | dict) or not isinstance(directions, Iterable):
            raise TypeError(
                f'directions must be a tuple such as ("min", "max"), not {directions!r}'
            )
        self.layout, self.directions = layout, tuple(directions)
        if len(self.directions) < 2:
            raise ValueError("directions must name two objectives or more; minimize takes one")
        signs = [sign_of(one, f"directions[{at}]") for at, one in enumerate(self.directions)]
        self.shape: tuple[int, ...] = (len(signs),)
        self.signs = np.array(signs)
        self.clear()

    def clear(self) -> None:
        self.archive = Archive(self.layout, self.signs)
        self.history: list[_Milestone] = []
        self._calls = 0

    def record(self, batch: Batch, generation: int) -> tuple[Floats, bool]:
        costs, improved, moved = self.archive.add(batch, generation)
        self._calls = max(self._calls, batch.first - 1 + len(costs))
        if moved:
            if len(self.history) >= _LONGEST_HISTORY:
                self.history = self.history[::2]
            self.history.append((self._calls, generation, self.archive.ideal.copy()))
        return costs, improved

    def entries(self) -> list[Entry]:
        return self.archive.entries()

    def winners(self, after: int) -> list[Entry]:
        return self.archive.entries(after)

    def plain_history(self) -> Any:
        return [np.array(column) for column in zip(*self.history, strict=True)]

    def restore_history(self, plain: Any) -> None:
        self.history = [
            (int(nfev), int(nit), ideal) for nfev, nit, ideal in zip(*plain, strict=True)
        ]

    def has_reached(self, target: float) -> bool:
        """A front has no one value to compare, so `pareto` refuses a target."""
        return False

    def describe(self) -> str:
        *costs, violation = self.archive.ideal
        if violation > 0:
            return "nothing feasible yet"
        return "best of each " + ", ".join(f"{best:.4g}" for best in costs * self.archive.signs)

    def result(self, summary: Summary) -> Front:
        archive = self.archive
        return Front(
            *(
                self.directions,
                archive.ideal.item(-1) == 0,
                summary.nfev,
                summary.nit,
                summary.seed,
            ),
            _summary=summary,
            _layout=self.layout,
            _held=archive.members(),
            _violation=archive.ideal.item(-1),
            _limit=archive.limit,
            _thinned=archive.thinned,
            _infos=archive.infos,
            _milestones=Prefix(self.history),
        )
