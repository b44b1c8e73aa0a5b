"""The search for formulas: generations on the islands, estimates of the noise, and when to stop."""

import functools
import math
from typing import Any

import numpy as np

from geospiza.core.blas import one_thread
from geospiza.core.clock import Clock
from geospiza.core.random import generator, new_stream
from geospiza.core.threads import Team
from geospiza.formulas.expressions.formula import Formula, number
from geospiza.formulas.fitting.initial_formulas import (
    InitialFormulas,
    initial_formulas,
)
from geospiza.formulas.fitting.noise import Noise
from geospiza.formulas.fitting.rows import Rows
from geospiza.formulas.fitting.weighting import differ_notably, weighted
from geospiza.formulas.gp.encoding import WAVE_CODES, Encoding
from geospiza.formulas.gp.island import Generation
from geospiza.formulas.gp.island_model import (
    APERIODIC,
    ISLANDS,
    MOSTLY_WAVES,
    NO_WAVES,
    PERIODIC,
    SOME_WAVES,
    IslandModel,
    SearchSpace,
    has_wave,
)
from geospiza.formulas.gp.levenberg_marquardt import EXACT, NODE_BLOCKS, Workspace, new_workspace
from geospiza.formulas.gp.nodes import NAMES, NODE, Tree, block_width
from geospiza.formulas.problem import Problem
from geospiza.formulas.selection.description_length import (
    effective_count,
    non_dominated,
    rounding_floor,
    size_penalty,
)
from geospiza.formulas.selection.finishing import Finisher, SearchResult
from geospiza.formulas.selection.poles import probes_for
from geospiza.run.progress import Status

_WORK, _STEPS = 250_000, 12
# Among trees of one size, each constant costs this much of n ln(error), as if n were no less.
_CONSTANT_PENALTY, _FEW_ROWS = 5.0, 20
_GENERATIONS_A_BATCH = 40
# The noise is estimated at ever longer intervals, which grow slowly while it keeps changing.
_FIRST_ESTIMATE, _SLOW_GROWTH, _FAST_GROWTH = 3, 2, 4
_TREES_FOR_NOISE = 6
# One row in so many is kept from the islands that use waves.
_HELD_ONE_IN = 4
# Most islands turn to waves while those leave under this share of the error of other formulas.
_WAVES_LEAD = 0.7
# The generations spent seeking a smaller formula after an exact one, and after one that is exact
# only as far as float32 can tell, which may be a mere approximation.
_PATIENCE_WHEN_EXACT, _PATIENCE_WHEN_CLOSE = 8, 100
_MIGRATION_WHEN_EXACT = 0.3
# Float32 may leave this much error in a law that magnifies rounding, such as exp(0.03*year).
_PROMISING = 1e-8
_DEFAULT_GENERATIONS, _DEFAULT_PATIENCE = 400, 100
_MOST_POLISHED_ROWS = 10_000
# On few rows the true law is often not the best of its size, so some runners-up are polished too.
_RUNNERS_UP, _MOST_ROWS_FOR_RUNNERS_UP = 24, 500
_TREE_NODES_A_TEMPLATE_NODE = 12
_SECONDS_AFTER_CTRL_C = 0.3
_STORED_FIELDS = ["op", "column", "weight", "part"]
_ISLANDS, _BATCHES, _SAMPLE, _HELD, _PROBES, _STARTS = range(6)  # Keys of random streams.

EXACT_MESSAGE, CLOSE_MESSAGE = "Found an exact fit.", "Found a fit good to five digits."


class FormulaSearch:
    """An engine for `drive`, whose step is a generation on every island."""

    given = ("problem", "team")

    def __init__(self, problem: Problem, seed: int, team: Team) -> None:
        self.problem, self.team, self.seed = problem, team, seed
        size = problem.settings.max_size
        # A template's own nodes, and fixed exponents, take room that sizes do not count.
        spare = size if problem.dimensions else 0
        if problem.template:
            spare = _TREE_NODES_A_TEMPLATE_NODE * problem.template.formula.size
        streams = [new_stream(seed, _ISLANDS, index) for index in range(ISLANDS)]
        self.islands = IslandModel(size, size + spare, streams)
        self.batch_size = min(len(problem.rows.target), problem.settings.batch_size)
        self.noise = Noise(number(problem.rows.constant))
        self.starts: InitialFormulas | None = None
        self.generation = self.batch = self.idle = self.next_estimate = 0
        self.shortest = math.inf
        self.exact_size: int | None = None
        self.proven: Formula | None = None
        self.is_close = self.is_rescored = False
        self.tried_costs = np.full(size + 1, np.inf)

    @functools.cached_property
    def sample(self) -> Rows:
        """The rows on which formulas are polished."""
        return self.problem.rows.sample(_MOST_POLISHED_ROWS, self._generator(_SAMPLE))

    @functools.cached_property
    def finisher(self) -> Finisher:
        """What turns trees into formulas, with the rows that are kept from trees with waves."""
        order = self._generator(_HELD).permutation(len(self.problem.rows.target))
        probes = probes_for(self.sample, self.problem.categories, self._generator(_PROBES))
        return Finisher(self.problem, self.sample, order % _HELD_ONE_IN == 1, probes, self.team)

    @functools.cached_property
    def encoding(self) -> Encoding:
        """The batch of rows to search on."""
        batch = self.problem.rows.sample(self.batch_size, self._generator(_BATCHES, self.batch))
        rows = weighted(self.problem, self.noise, batch, is_final=False)
        return Encoding(
            self.problem, rows, self.noise.formula, self.starts.seeds if self.starts else ()
        )

    @functools.cached_property
    def spaces(self) -> list[SearchSpace]:
        """The table and the grammar of each group of islands."""
        encoding, is_relative = self.encoding, self.noise.is_relative
        tables = encoding.table(), encoding.table(~self.finisher.held[encoding.rows.places])
        return [
            SearchSpace(tables[group], encoding.grammar(group == PERIODIC, is_relative))
            for group in (APERIODIC, PERIODIC)
        ]

    @functools.cached_property
    def workspaces(self) -> list[Workspace]:
        """Each island's working memory."""
        kind = self.encoding.library, self.problem.has_intercept, self.problem.is_logistic
        return [
            new_workspace(self.islands.length, block_width(self.batch_size), *kind)
            for _ in range(ISLANDS)
        ]

    @property
    def blocks(self) -> int:
        """The blocks of rows in a batch."""
        return -(-self.batch_size // block_width(self.batch_size))

    @property
    def node_rows(self) -> int:
        """The nodes evaluated for scoring, times the rows that each was evaluated on."""
        node_blocks = sum(int(workspace.counters[NODE_BLOCKS]) for workspace in self.workspaces)
        return node_blocks * self.batch_size // self.blocks

    def step(self, clock: Clock) -> str | None:
        """Run a generation, and return the reason to stop if there is one."""
        problem = self.problem
        if not problem.template and not (problem.rows.deviation and problem.varying):
            return "The target, or every input, is constant."
        with one_thread():
            self._prepare()
            if problem.template and not problem.template.parts:
                return "Fitted the template's constants."
            self._advance(_WORK)
        self.generation += 1
        return self._stop_reason(clock)

    def status(self) -> Status:
        """Say how far the search is."""
        limit, least = (
            self.problem.settings.max_generations,
            self.islands.best[APERIODIC].costs.min(),
        )
        least = min(least, self.islands.best[PERIODIC].costs.min())
        score = (
            f"least loss {least:.5f}"
            if self.problem.is_logistic
            else f"best R² {1 - min(1.0, least):.5f}"
        )
        return Status(
            self.generation / limit if limit else None, f"{self.generation:,} generations, {score}"
        )

    @one_thread()
    def result(self, message: str) -> SearchResult | None:
        """Return the finished front, or None if no formula is finite on every row."""
        trees = [tree for group in (APERIODIC, PERIODIC) for *_, tree in self._front(group)]
        if KeyboardInterrupt.__name__ in message:
            # On a long table, finishing every formula would keep the user waiting.
            trees = trees[:: -math.ceil(self._time_to_finish() / _SECONDS_AFTER_CTRL_C)][::-1]
        if len(self.sample.target) <= _MOST_ROWS_FOR_RUNNERS_UP:
            trees += self._runners_up()
        found = list(map(self.encoding.formula_of, trees))
        if self.starts is None:
            result = self.finisher.finish(found, self.noise)
        else:
            exact = [self.proven] if self.proven else []
            result = self.finisher.final_result(found, self._estimated_noise(), self.starts, exact)
        if result is None:
            return None
        if message == EXACT_MESSAGE and result.front.pick.error > rounding_floor(result.rows):
            message = CLOSE_MESSAGE
        return result._replace(message=message)

    def record(self) -> dict[str, Any]:
        """Return the best trees as plain data, for a checkpoint."""
        trees = [tree for group in (APERIODIC, PERIODIC) for *_, tree in self._front(group)]
        trees += self.islands.demes[0].migrants if not trees else []
        plain = [
            [(NAMES[op], *rest) for op, *rest in tree[_STORED_FIELDS].tolist()] for tree in trees
        ]
        found = {"generation": self.generation, "trees": plain, "scale": self.encoding.scale}
        return {"summary": self.status().text, **found}

    def carry_on(self, record: dict[str, Any]) -> None:
        """Go on from the trees that another release recorded. Those of format 1 have no parts."""
        if not record["trees"]:
            return
        self._prepare()
        self.generation = self.next_estimate = self.islands.demes[0].age = record["generation"]
        self.islands.demes[1].age = self.generation
        for nodes in record["trees"]:
            tree = np.zeros(len(nodes), NODE)
            tree[_STORED_FIELDS] = [
                (NAMES.index(name), *rest, 0)[: len(_STORED_FIELDS)] for name, *rest in nodes
            ]
            tree["weight"][-1] *= record.get("scale", self.encoding.scale) / self.encoding.scale
            self.islands.admit([tree])
        self._advance(work=0)

    def _generator(self, *key: int) -> np.random.Generator:
        return generator(new_stream(self.seed, *key))

    def _prepare(self) -> None:
        """Make the starting formulas, estimate the noise or change the batch, when each is due."""
        problem, batch = self.problem, self.generation // _GENERATIONS_A_BATCH
        if self.starts is None:
            self.starts = initial_formulas(problem, self.sample, self._generator(_STARTS))
            self.noise, self.next_estimate = self._estimated_noise(is_first=True), _FIRST_ESTIMATE
            self._forget_table()
            self.islands.regroup(SOME_WAVES if self._may_use_waves() else NO_WAVES)
            self.islands.admit(
                self.encoding.stored[0] or map(self.encoding.tree_of, self.starts.migrants)
            )
            return
        noise = self.noise
        if self.generation >= self.next_estimate and self.proven is None:
            found = self._estimated_noise()
            before, after = (weighted(problem, one, self.sample, False) for one in (noise, found))
            has_changed = differ_notably(before, after)
            noise = found if has_changed or problem.categories else noise
            self.next_estimate = self.generation * (_SLOW_GROWTH if has_changed else _FAST_GROWTH)
        changes_batch = batch > self.batch and len(problem.rows.target) > self.batch_size
        if noise is not self.noise or changes_batch:
            scale = self.encoding.scale
            self.noise, self.batch = noise, batch if changes_batch else self.batch
            self._forget_table()
            self.islands.rescore(scale / self.encoding.scale)
            self.exact_size, self.is_close, self.is_rescored = None, False, True
            self.tried_costs.fill(np.inf)

    def _forget_table(self) -> None:
        for name in "encoding", "spaces":
            vars(self).pop(name, None)

    def _may_use_waves(self) -> bool:
        return not self.problem.settings.operations.isdisjoint(WAVE_CODES)

    def _advance(self, work: int) -> None:
        settings = self.problem.settings
        plan = Generation(
            work=work,
            max_size=self.exact_size or settings.max_size,
            blocks=self.blocks,
            steps=_STEPS if settings.fit_constants else 0,
            migration=0.0 if self.proven is None else _MIGRATION_WHEN_EXACT,
            parsimony=math.exp(_CONSTANT_PENALTY / max(_FEW_ROWS, self.problem.rows.observations)),
        )
        self.islands.advance(plan, self.spaces, self.workspaces, self.team)
        self._note_progress()

    def _front(self, group: int) -> list[tuple[int, float, Tree]]:
        """Return a group's front. Of the wavy group's, the trees with no wave are the other's."""
        front = self.islands.front(group)
        return [entry for entry in front if has_wave(entry[2])] if group == PERIODIC else front

    def _length(self, size: int, cost: float, *_: Any) -> float:
        """Return roughly a tree's description length. Its cost has the constants' penalty in it."""
        count = effective_count(self.problem.rows)
        if count < _FEW_ROWS:
            # Each of its constants, of which there is one in about four nodes, can explain a row.
            return max(0.0, count - size // 4) * math.log(cost) + size_penalty(size, count)
        return count * math.log(cost) + size_penalty(size, count)

    def _note_progress(self) -> None:
        fronts = [self._front(group) for group in (APERIODIC, PERIODIC)]
        plain, wavy = (
            min(((self._length(*one), one[1]) for one in front), default=(math.inf,) * 2)
            for front in fronts
        )
        if self._may_use_waves():
            leads = wavy[0] < plain[0] and wavy[1] < _WAVES_LEAD * plain[1]
            if leads or wavy[0] > plain[0]:
                self.islands.regroup(MOSTLY_WAVES if leads else SOME_WAVES)
        shortest, self.idle = min(plain[0], wavy[0]), self.idle + 1
        if self.is_rescored or shortest < self.shortest - 1:
            # Costs under new weights cannot be compared with the old, and are no progress.
            self.idle = self.idle if self.is_rescored else 0
            self.shortest, self.is_rescored = shortest, False
        for mark in _PROMISING, EXACT:
            if close := [one for front in fronts for one in front if one[1] <= mark]:
                self._try_as_law(*min(close, key=lambda one: one[:2]))

    def _try_as_law(self, size: int, cost: float, tree: Tree) -> None:
        """Look for no larger trees if this one is exact, in float32 or once polished."""
        is_news = cost < self.tried_costs[size] / 2 or cost <= EXACT < self.tried_costs[size]
        if not is_news or (self.proven and size >= (self.exact_size or math.inf)):
            return
        self.tried_costs[size] = cost
        # It may fit the batch alone, or have as many constants as there are rows.
        if (result := self.finisher.finish([self.encoding.formula_of(tree)], self.noise)) is None:
            return
        front, rows = result.front, result.rows
        is_proven = front.pick.error <= rounding_floor(rows)
        if is_proven or (cost <= EXACT and not self.proven):
            self.exact_size, self.is_close = size, is_proven or front.pick.error < 10 * EXACT
            self.proven = front.pick.candidate.fit.formula if is_proven else None

    def _estimated_noise(self, is_first: bool = False) -> Noise:
        """Infer the noise from the trees that gain most over smaller ones, and from the best."""
        assert self.starts is not None
        shapes = [] if self.generation else self.starts.for_noise
        entries = sorted(
            (one for group in (APERIODIC, PERIODIC) for one in self._front(group)),
            key=lambda one: one[:2],
        )
        if entries := [entries[at] for at in non_dominated([cost for _, cost, _ in entries])]:
            gains = -np.diff(np.log([cost for _, cost, _ in entries]), prepend=np.inf)
            best = int(np.argmin([self._length(*one) for one in entries]))
            chosen = {0, best, *np.argsort(-gains)[: _TREES_FOR_NOISE - 2].tolist()}
            shapes = [*shapes, *(self.encoding.formula_of(entries[at][2]) for at in sorted(chosen))]
        return self.finisher.noise_of(shapes, self.noise, is_first)

    def _runners_up(self) -> list[Tree]:
        """Return the islands' trees of the shortest descriptions, other than the front's."""
        seen = {
            f"{cost:.3e}" for group in (APERIODIC, PERIODIC) for _, cost, _ in self._front(group)
        }
        others = {
            f"{cost:.3e}": (self._length(size, cost), tree)
            for size, cost, tree in sorted(self.islands.trees(), key=lambda one: -one[0])
            if f"{cost:.3e}" not in seen
        }
        return [tree for _, tree in sorted(others.values(), key=lambda one: one[0])[:_RUNNERS_UP]]

    def _stop_reason(self, clock: Clock) -> str | None:
        settings = self.problem.settings
        if self.is_close and self.idle >= (
            _PATIENCE_WHEN_EXACT if self.proven else _PATIENCE_WHEN_CLOSE
        ):
            return EXACT_MESSAGE if self.proven else CLOSE_MESSAGE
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
        return 0.25 + 3e-5 * len(self.sample.target) + 4e-7 * len(self.problem.rows.target)
