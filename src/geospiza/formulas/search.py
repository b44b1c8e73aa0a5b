"""The search for formulas: islands that breed side by side, and the best that any has found."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.clock import Clock
from geospiza.core.random import generator, new_stream
from geospiza.core.threads import Team
from geospiza.formulas.constants import EXACT, NODE_BLOCKS, Bench, new_bench
from geospiza.formulas.formula import Entry
from geospiza.formulas.front import description_length, falling, finish, is_exact, pick
from geospiza.formulas.island import Island, Plan, Stock, live, new_island, new_stock
from geospiza.formulas.nodes import BLOCK, NAMES, NODE, Tree
from geospiza.formulas.rows import Rows
from geospiza.formulas.settings import Settings
from geospiza.formulas.units import to_formula, to_table, unit_of
from geospiza.run.progress import Status


class _Role(NamedTuple):
    borrowing: float  # The chance of taking a parent from the best of all islands.
    share: float  # Of `max_size`.
    lifetime: float  # In generations.


# Some islands refine the best trees. The others explore alone and often start afresh: a law tends
# to be found early or not at all, and small trees have no room to merely approximate it.
_ROLES = (
    *(_Role(borrowing, 1.0, math.inf) for borrowing in (0.5, 0.3, 0.1)),
    *(_Role(0.0, 1.0, 60), _Role(0.0, 1.0, 15)),
    *(_Role(0.0, 0.75, 30), _Role(0.0, 0.6, 15), _Role(0.0, 0.5, 10)),
)
MOST_THREADS = len(_ROLES)
_WORK = 250_000
# Large trees are slow, and worth having only when built on good small ones: room comes with age.
_LEAST_ROOM, _FIRST_ROOM, _GROWTH = 20, 40, 2
_STEPS = 12
_STALL, _PROGRESS = 12, 0.9
_GENERATIONS_A_BATCH = 40
# The generations spent seeking a smaller formula after an exact one, and after one that is exact
# only as far as float32 can tell, which may be a mere approximation.
_SHRINKING, _DOUBTING = 8, 100
# Float32 may leave this much error in a law that magnifies rounding, such as exp(0.03*year).
_PROMISING = 1e-8
_DEFAULT_GENERATIONS, _DEFAULT_PATIENCE = 400, 100
_MOST_POLISHED_ROWS = 10_000
_SECONDS_AFTER_CTRL_C = 0.3
_LASTING = ["op", "column", "weight"]
_ISLANDS, _BATCHES, _SAMPLE = range(3)  # Keys of random streams.


@dataclass
class _Colony:
    """An island, its role and its progress."""

    island: Island
    role: _Role
    arrivals: list[Tree] = field(default_factory=list)
    record: float = math.inf
    idle: int = 0
    age: int = 0


class FormulaSearch:
    """An engine for `drive`, whose step is a generation on every island."""

    given = ("rows", "sample", "settings", "team")

    def __init__(self, rows: Rows, settings: Settings, seed: int, team: Team) -> None:
        self.rows, self.settings, self.team = rows, settings, team
        self.seed = seed
        self.units = [unit_of(column) for column in rows.columns]
        self.rules = settings.grammar(self.units, unit_of(rows.standard_target()))
        size = settings.max_size
        self.colonies = [
            _Colony(new_island(size, new_stream(seed, _ISLANDS, index)), role)
            for index, role in enumerate(_ROLES)
        ]
        self.best = new_stock(size, places=1)
        self.sample = rows.sample(_MOST_POLISHED_ROWS, generator(new_stream(seed, _SAMPLE)))
        self.batch_size = min(len(rows.target), settings.batch_size)
        self.blocks = -(-self.batch_size // BLOCK)
        self.generation = self.batch = self.idle = 0
        self.shortest = math.inf
        self.exact_size: int | None = None
        self.is_close = self.is_proven = False
        self.tried_costs = np.full(size + 1, np.inf)

    @functools.cached_property
    def table(self) -> Array:
        """The batch of rows to search on."""
        chance = generator(new_stream(self.seed, _BATCHES, self.batch))
        return to_table(self.rows.sample(self.batch_size, chance), self.units)

    @functools.cached_property
    def benches(self) -> list[Bench]:
        """Each island's working memory."""
        return [new_bench(self.settings.max_size) for _ in self.colonies]

    @property
    def node_rows(self) -> int:
        """The nodes evaluated for scoring, times the rows that each was evaluated on."""
        node_blocks = sum(int(bench.tally[NODE_BLOCKS]) for bench in self.benches)
        return node_blocks * self.batch_size // self.blocks

    def step(self, clock: Clock) -> str | None:
        """Run a generation, and return the reason to stop if there is one."""
        if not (self.rows.deviation and len(self.rules.columns)):
            return "The target, or every input, is constant."
        is_large = len(self.rows.target) > self.batch_size
        if is_large and self.generation // _GENERATIONS_A_BATCH > self.batch:
            self._change_batch()
        self._advance(_WORK)
        self.generation += 1
        return self._stop_reason(clock)

    def status(self) -> Status:
        """Say how far the search is."""
        limit, least = self.settings.max_generations, min(1.0, self.best.costs.min())
        text = f"{self.generation:,} generations, best R² {1 - least:.5f}"
        return Status(self.generation / limit if limit else None, text)

    def result(self, message: str) -> tuple[list[Entry], str]:
        """Return the front, and why the search stopped."""
        sizes = falling(self.best.costs[:, 0])
        if KeyboardInterrupt.__name__ in message:
            # On a long table, finishing every formula would keep the user waiting.
            every = math.ceil(self._time_to_finish() / _SECONDS_AFTER_CTRL_C)
            sizes = sizes[::-every][::-1]
        return self._finished(sizes), message

    def record(self) -> dict[str, Any]:
        """Return the best trees as plain data, for a checkpoint."""
        trees = [_tree(self.best, size, 0) for size in falling(self.best.costs[:, 0])]
        plain = [[(NAMES[op], *rest) for op, *rest in tree[_LASTING].tolist()] for tree in trees]
        return {"summary": self.status().text, "generation": self.generation, "trees": plain}

    def carry_on(self, record: dict[str, Any]) -> None:
        """Go on from the trees that another release recorded."""
        self.generation = self.colonies[0].age = record["generation"]
        for nodes in record["trees"]:
            tree = np.zeros(len(nodes), NODE)
            tree[_LASTING] = [(NAMES.index(name), *rest) for name, *rest in nodes]
            self.colonies[0].arrivals.append(tree)
        if record["trees"]:
            self._advance(work=0)

    def _advance(self, work: int) -> None:
        live_on = functools.partial(self._live, self.table, self.benches, work)
        self.team.map(live_on, range(len(self.colonies)))
        for colony in self.colonies:
            self._review(colony)
        self._note_progress()

    def _finished(self, sizes: list[int]) -> list[Entry]:
        found = [to_formula(_tree(self.best, size, 0), self.units) for size in sizes]
        return finish(found, self.rows, self.sample, self.settings.max_size, self.team)

    def _change_batch(self) -> None:
        """Turn to other rows, on which every tree must earn its place again."""
        self.batch = self.generation // _GENERATIONS_A_BATCH
        vars(self).pop("table", None)
        for colony in self.colonies:
            colony.arrivals = _evict(colony.island.stock)
        self.colonies[0].arrivals += _evict(self.best)
        self.exact_size, self.is_close, self.is_proven = None, False, False
        self.tried_costs.fill(np.inf)

    def _live(self, table: Array, benches: list[Bench], work: int, index: int) -> None:
        colony = self.colonies[index]
        arrivals = np.zeros((len(colony.arrivals), self.settings.max_size), NODE)
        for row, tree in zip(arrivals, colony.arrivals, strict=True):
            row[: len(tree)] = tree
        lengths = np.array([len(tree) for tree in colony.arrivals], np.int64)
        colony.arrivals = []
        most = min(self.settings.max_size, _FIRST_ROOM + _GROWTH * colony.age)
        room = max(_LEAST_ROOM, round(colony.role.share * most))
        plan = Plan(
            work=work,
            max_size=min(room, self.exact_size or most, most),
            blocks=self.blocks,
            steps=_STEPS if self.settings.fit_constants else 0,
            borrowing=max(colony.role.borrowing, 0.3 * self.is_proven),
        )
        live(colony.island, self.best, arrivals, lengths, table, self.rules, plan, benches[index])

    def _review(self, colony: _Colony) -> None:
        """Take an island's improvements, and clear it if it explores and has stalled."""
        stock = colony.island.stock
        costs = stock.costs.min(axis=1)
        sizes = np.flatnonzero(costs < self.best.costs[:, 0])
        if len(sizes):
            places = stock.costs[sizes].argmin(axis=1)
            for ours, theirs in zip(self.best, stock, strict=True):
                ours[sizes, 0] = theirs[sizes, places]
        colony.idle, colony.age = colony.idle + 1, colony.age + 1
        if costs.min() < _PROGRESS * colony.record:
            colony.record, colony.idle = costs.min(), 0
        if not colony.role.borrowing and (
            colony.idle > _STALL or colony.age >= colony.role.lifetime
        ):
            _evict(stock)
            colony.island.tried.fill(0)
            colony.record, colony.idle, colony.age = math.inf, 0, 0

    def _note_progress(self) -> None:
        costs = self.best.costs[:, 0].tolist()
        sizes = falling(costs)
        evidence = self.rows.evidence
        lengths = [description_length(size, size // 4, costs[size], evidence) for size in sizes]
        self.idle += 1
        if min(lengths, default=math.inf) < self.shortest - 1:
            self.shortest, self.idle = min(lengths), 0
        for mark in _PROMISING, EXACT:
            if close := [size for size in sizes if costs[size] <= mark]:
                self._try_as_law(close[0], costs[close[0]])

    def _try_as_law(self, size: int, cost: float) -> None:
        """Look for no larger trees if this one is exact, in float32 or once polished."""
        is_news = cost < self.tried_costs[size] / 2 or cost <= EXACT < self.tried_costs[size]
        if not is_news or (self.is_proven and size >= (self.exact_size or 0)):
            return
        self.tried_costs[size] = cost
        # It may fit the batch alone, or have as many constants as there are rows.
        front = self._finished([size])
        best = front[pick(front, self.sample)]
        is_proven = is_exact(best, self.rows)
        if is_proven or (cost <= EXACT and not self.is_proven):
            self.exact_size, self.is_proven = size, is_proven
            self.is_close = is_proven or best.error < 10 * EXACT

    def _stop_reason(self, clock: Clock) -> str | None:
        settings = self.settings
        if self.is_close and self.idle >= (_SHRINKING if self.is_proven else _DOUBTING):
            return "Found an exact fit." if self.is_proven else "Found a fit good to five digits."
        if self.generation >= (settings.max_generations or math.inf):
            return "Reached max_generations."
        if clock.timed and clock.remaining() < min(self._time_to_finish(), clock.limit / 2):
            return "Reached max_time."
        if settings.max_time is None and settings.max_generations is None:
            if self.idle >= _DEFAULT_PATIENCE:
                return f"Converged: no better formula in {self.idle} generations."
            if self.generation >= _DEFAULT_GENERATIONS:
                return f"Reached the default budget of {self.generation} generations."
        return None

    def _time_to_finish(self) -> float:
        """Guess the seconds needed to polish the front and score it on every row."""
        return 0.08 + 1.5e-5 * len(self.sample.target) + 3e-7 * len(self.rows.target)


def _tree(stock: Stock, size: int, place: int) -> Tree:
    tree: Tree = stock.trees[size, place, : stock.lengths[size, place]].copy()
    return tree


def _evict(stock: Stock) -> list[Tree]:
    """Empty a stock, and return its trees."""
    trees = [_tree(stock, size, place) for size, place in np.argwhere(stock.lengths)]
    stock.lengths.fill(0)
    stock.costs.fill(np.inf)
    stock.previews.fill(np.inf)
    return trees
