"""Collecting the front of a run with several objectives."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.evaluation.batch import Batch
from geospiza.results.archive import Archive
from geospiza.results.front import Front, Milestone
from geospiza.results.journal import Entry, as_batch
from geospiza.results.keeper import Prefix, Summary, sign_of
from geospiza.spaces.layout import Layout

Directions = Iterable[str] | Mapping[str, str]

_LONGEST_HISTORY = 10_000
# The other columns of a front's table.
_TAKEN_NAMES = ("evaluation", "generation", "feasible")


class FrontKeeper:
    """The `Keeper` for several objectives.

    Attributes
    ----------
    names
        The objectives' names, if they have any.
    is_counted
        False while the number of objectives is only a guess, as no directions were given.
    """

    def __init__(self, layout: Layout, directions: Directions | None) -> None:
        self.layout = layout
        self.direct(("min", "min") if directions is None else directions)
        self.is_counted = directions is not None

    def direct(self, directions: Directions) -> None:
        """Check the objectives' directions, and begin with an empty front."""
        if isinstance(directions, str | set) or not isinstance(directions, Iterable):
            raise TypeError(
                'directions must be a tuple such as ("min", "max"), or a dict such as '
                f'{{"mass": "min", "range": "max"}}, not {directions!r}'
            )
        self.names = tuple(directions) if isinstance(directions, Mapping) else ()
        for name in self.names:
            if not isinstance(name, str) or name in _TAKEN_NAMES:
                raise ValueError(
                    f"directions has the key {name!r}, but an objective's name must be text "
                    f"other than {', '.join(_TAKEN_NAMES)}"
                )
        named = dict(directions if isinstance(directions, Mapping) else enumerate(directions))
        self.directions, self.is_counted = tuple(named.values()), True
        if len(self.directions) < 2:
            raise ValueError("directions must name two objectives or more; minimize takes one")
        signs = [sign_of(one, f"directions[{key!r}]") for key, one in named.items()]
        self.shape: tuple[int, ...] = (len(signs),)
        self.signs = np.array(signs)
        self.clear()

    def clear(self) -> None:
        self.archive = Archive(self.layout, self.signs)
        self.history: list[Milestone] = []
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
        if summary.estimate is not None:
            archive = Archive(self.layout, self.signs)
            for one in summary.estimate.entries:
                batch = as_batch([one], self.layout, self.shape)
                batch.first = one.first
                archive.add(batch, one.generation)
        return Front(
            *(
                self.directions,
                archive.ideal.item(-1) == 0,
                summary.nfev,
                summary.nit,
                summary.seed,
            ),
            names=self.names,
            _summary=summary,
            _layout=self.layout,
            _held=archive.members(),
            _violation=archive.ideal.item(-1),
            _limit=archive.limit,
            _thinned=archive.thinned,
            _infos=archive.infos,
            _milestones=Prefix(self.history),
        )
