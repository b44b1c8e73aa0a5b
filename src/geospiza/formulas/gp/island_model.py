"""The island model: eight islands, the best trees that any has found, and restarts.

Islands form two groups. Only the second may use sines and cosines, and it never sees the rows on
which a wave must later earn its place. Trees with no wave pass freely between the groups.
"""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.random import Stream
from geospiza.core.threads import Team
from geospiza.formulas.gp.encoding import WAVE_CODES
from geospiza.formulas.gp.island import (
    Generation,
    Island,
    evict,
    evolve,
    new_archive,
    new_island,
    tree_at,
)
from geospiza.formulas.gp.levenberg_marquardt import Workspace
from geospiza.formulas.gp.nodes import NODE, Tree
from geospiza.formulas.gp.variation import Grammar
from geospiza.formulas.selection.description_length import non_dominated

APERIODIC, PERIODIC = 0, 1
"""The groups."""

NO_WAVES, SOME_WAVES, MOSTLY_WAVES = range(3)
"""How many of the islands are in the second group."""


class _Role(NamedTuple):
    migration: float  # The chance of taking a parent from the best of its group.
    share: float  # Of `max_size`.
    lifetime: float  # In generations.
    is_periodic_from: int


# Some islands refine the best trees. The others explore alone and often restart: a law tends to be
# found early or not at all, and small trees have no room to merely approximate it.
_ROLES = (
    _Role(0.5, 1.0, math.inf, MOSTLY_WAVES + 1),
    _Role(0.3, 1.0, math.inf, SOME_WAVES),
    _Role(0.1, 1.0, math.inf, MOSTLY_WAVES),
    _Role(0.0, 1.0, 60, MOSTLY_WAVES),
    _Role(0.0, 1.0, 15, MOSTLY_WAVES),
    _Role(0.0, 0.75, 30, MOSTLY_WAVES),
    _Role(0.0, 0.6, 15, SOME_WAVES),
    _Role(0.0, 0.5, 10, MOSTLY_WAVES + 1),
)
ISLANDS = len(_ROLES)
# Large trees are slow, and worth having only when built on good small ones: room comes with age.
_LEAST_ROOM, _FIRST_ROOM, _GROWTH = 20, 40, 2
# An island restarts after so many generations in which its best error has not fallen so far.
_STALL, _PROGRESS = 12, 0.9


class SearchSpace(NamedTuple):
    """What the islands of a group search on."""

    table: Array
    grammar: Grammar


@dataclass
class _Deme:
    """An island, its role and its progress."""

    island: Island
    role: _Role
    group: int = APERIODIC
    migrants: list[Tree] = field(default_factory=list)
    record: float = math.inf
    idle: int = 0
    age: int = 0


def has_wave(tree: Tree) -> bool:
    """Return whether a tree has a sine or a cosine, other than its template's."""
    return not set(WAVE_CODES).isdisjoint(tree["op"][tree["part"] >= 0].tolist())


class IslandModel:
    """The state of the genetic search. Trees have up to `length` nodes."""

    def __init__(self, max_size: int, length: int, streams: Iterable[Stream]) -> None:
        self.max_size, self.length = max_size, length
        self.demes = [
            _Deme(new_island(max_size, length, stream), role)
            for stream, role in zip(streams, _ROLES, strict=True)
        ]
        self.best = [new_archive(max_size, length, places=1) for _ in (APERIODIC, PERIODIC)]

    def front(self, group: int) -> list[tuple[int, float, Tree]]:
        """Return the size, cost and nodes of a group's trees that beat all smaller ones."""
        costs = self.best[group].costs[:, 0].tolist()
        return [
            (size, costs[size], tree_at(self.best[group], size, 0)) for size in non_dominated(costs)
        ]

    def trees(self) -> Iterator[tuple[int, float, Tree]]:
        """Yield the size, cost and nodes of the trees on every island."""
        for archive in (deme.island.archive for deme in self.demes):
            for size, place in np.argwhere(archive.lengths).tolist():
                yield size, float(archive.costs[size, place]), tree_at(archive, size, place)

    def admit(self, trees: Iterable[Tree]) -> None:
        """Have the first island of each tree's group score it in the next generation."""
        for tree in trees:
            group = PERIODIC if has_wave(tree) else APERIODIC
            if len(tree) <= self.length:
                next((d for d in self.demes if d.group == group), self.demes[0]).migrants.append(
                    tree
                )

    def regroup(self, waves: int) -> None:
        """Move islands between the groups."""
        for deme in self.demes:
            if (group := int(waves >= deme.role.is_periodic_from)) != deme.group:
                trees = deme.migrants + _cleared(deme)
                deme.group, deme.migrants = group, [t for t in trees if group or not has_wave(t)]

    def rescore(self, rescaling: float) -> None:
        """Have every tree earn its place again, on a target that was multiplied by `rescaling`."""
        for deme in self.demes:
            deme.migrants += _cleared(deme)
        for archive in self.best:
            self.admit(evict(archive))
        for deme in self.demes:
            deme.migrants = [tree.copy() for tree in deme.migrants]
            for tree in deme.migrants:
                tree["weight"][-1] *= np.float32(rescaling)

    def advance(
        self,
        plan: Generation,
        spaces: Sequence[SearchSpace],
        workspaces: list[Workspace],
        team: Team,
    ) -> None:
        """Run a generation on every island. `plan` has the largest size and the least migration."""
        team.map(functools.partial(self._evolve, plan, spaces, workspaces), range(ISLANDS))
        improved: list[dict[int, None]] = [{}, {}]
        for deme in self.demes:
            improved[deme.group] |= dict.fromkeys(self._collect(deme))
            self._restart_if_stalled(deme)
        for group, sizes in enumerate(improved):
            if neighbour := next((deme for deme in self.demes if deme.group != group), None):
                trees = [tree_at(self.best[group], size, 0) for size in sizes]
                neighbour.migrants += [tree for tree in trees if not has_wave(tree)]

    def _evolve(
        self,
        plan: Generation,
        spaces: Sequence[SearchSpace],
        workspaces: list[Workspace],
        index: int,
    ) -> None:
        deme = self.demes[index]
        migrants = np.zeros((len(deme.migrants), self.length), NODE)
        for row, tree in zip(migrants, deme.migrants, strict=True):
            row[: len(tree)] = tree
        lengths = np.array([len(tree) for tree in deme.migrants], np.int64)
        most = min(self.max_size, _FIRST_ROOM + _GROWTH * deme.age)
        room = min(max(_LEAST_ROOM, round(deme.role.share * most)), most, plan.max_size)
        plan = plan._replace(max_size=room, migration=max(deme.role.migration, plan.migration))
        deme.migrants, best = [], self.best[deme.group]
        evolve(deme.island, best, migrants, lengths, *spaces[deme.group], plan, workspaces[index])

    def _collect(self, deme: _Deme) -> list[int]:
        """Take an island's improvements on the best of its group, and return their sizes."""
        archive, best = deme.island.archive, self.best[deme.group]
        sizes = np.flatnonzero(archive.costs.min(axis=1) < best.costs[:, 0])
        if len(sizes):
            places = archive.costs[sizes].argmin(axis=1)
            for ours, theirs in zip(best, archive, strict=True):
                ours[sizes, 0] = theirs[sizes, places]
        return list(sizes.tolist())

    def _restart_if_stalled(self, deme: _Deme) -> None:
        least = deme.island.archive.costs.min()
        deme.idle, deme.age = deme.idle + 1, deme.age + 1
        if least < _PROGRESS * deme.record:
            deme.record, deme.idle = least, 0
        if not deme.role.migration and (deme.idle > _STALL or deme.age >= deme.role.lifetime):
            _cleared(deme)
            deme.idle = deme.age = 0


def _cleared(deme: _Deme) -> list[Tree]:
    """Make an island forget its trees and all that it has tried, and return the trees."""
    deme.island.tried.fill(0)
    deme.record = math.inf
    return evict(deme.island.archive)
