"""Population annealing of rule lists (Hukushima and Iba 2003): the cooling and the selection."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from geospiza.core.clock import Clock
from geospiza.core.random import Stream
from geospiza.rules.annealing import FEATURES_PICKED, MOVE, Lists, anneal, evaluate
from geospiza.rules.best_test import Workspace
from geospiza.rules.binning import Feature
from geospiza.rules.model import Condition, Rule
from geospiza.rules.scoring import BinnedRows, Rules
from geospiza.run.progress import Status

_POPULATION = 4
_CHILDREN = 150
"""The moves that each list tries in a generation."""
_SELECTIONS = 12
"""How often in a run a copy of the best list replaces the worst."""
_HOT, _COLD = 2.5, 0.12
"""The first and last temperature, as shares of the price of a typical test."""


class ListSearch:
    """The engine. Its result is the best list, without its last rule, which has no test."""

    given = ("sample", "features", "generations")

    def __init__(
        self,
        sample: BinnedRows,
        features: list[Feature],
        max_rules: int,
        max_tests: int,
        voting: bool,
        generations: int,
        stream: Stream,
    ) -> None:
        self.sample, self.features = sample, features
        self.generations, self.stream = generations, stream
        self.lists = _empty_lists(sample, max_rules, max_tests, voting)
        words, classes = len(sample.rows), len(sample.weights)
        self.work = Workspace(
            np.zeros((max_tests + 2, words), np.uint64),
            np.zeros(words, np.uint64),
            np.zeros_like(self.lists.rules.counts),
            np.zeros((2, classes)),
            np.zeros(classes, np.int64),
            np.zeros((FEATURES_PICKED, 64)),
            np.arange(len(sample.features)),
        )
        self.test_price = float(np.median(sample.features["price"]))
        self.generation = 0
        self.may_improve = True  # By a restart or by distillation, once this search has ended.
        self.best: list[Rule] = []
        self.best_cost = self.lists.costs[0]

    def step(self, clock: Clock) -> str | None:
        if self.generation < self.generations:
            self._advance(clock)
        return None if self.generation < self.generations else "Reached max_generations."

    def result(self, message: str) -> list[Rule]:
        return self.best

    def status(self) -> Status:
        return Status(self.generation / self.generations, f"{len(self.best) + 1} rules")

    def record(self) -> dict[str, Any]:
        """Return the best list as plain data, in the table's own terms."""
        rules = [
            {"conditions": list(map(asdict, rule.conditions)), "needed": rule.needed}
            for rule in self.best
        ]
        about = {"generation": self.generation, "may_improve": self.may_improve}
        return {"summary": self.status().text, **about, "rules": rules}

    def carry_on(self, record: dict[str, Any]) -> None:
        """Go on from the list that another release recorded."""
        lists, rules = self.lists, self.lists.rules
        kinds, self.best = {feature.column: feature.kind for feature in self.features}, []
        for rule in record["rules"][: len(lists.child) - 2]:
            conditions = tuple(map(_condition_from, rule["conditions"]))
            if all(each.column in kinds for each in conditions):
                self.best.append(Rule(conditions, rule["needed"]))
            # A rule stays in the result, but out of the search, if a column is now of another kind.
            if all(kinds.get(each.column) == each.kind for each in conditions):
                slot, size = lists.orders[0, lists.lengths[0] - 1], len(conditions)
                tests = zip(*map(self._binned, conditions), strict=True)
                rules.features[slot, :size], rules.masks[slot, :size] = tests
                rules.sizes[slot], rules.misses[slot] = size, size - rule["needed"]
                lists.lengths[0] += 1
        evaluate(self.sample, lists, self.work, 0)
        for member in range(1, len(lists.lengths)):
            _clone(lists, 0, member)
        self.generation = record["generation"]
        # A fit of format 1 gave the rules that it recorded, and must give them again.
        self.may_improve = record.get("may_improve", False)
        self.best_cost = lists.costs[0]

    def _advance(self, clock: Clock) -> None:
        # A time limit that comes first speeds the cooling up, so that the search still ends cold.
        spent = max(self.generation / self.generations, clock.elapsed() / max(clock.limit, 1e-9))
        temperature = self.test_price * _HOT * (_COLD / _HOT) ** min(spent, 1.0)
        anneal(self.sample, self.lists, self.work, _CHILDREN, temperature, self.stream)
        self.generation += 1
        best, worst = int(self.lists.costs.argmin()), int(self.lists.costs.argmax())
        if self.lists.costs[best] < self.best_cost - 1e-9:
            self.best, self.best_cost = self._rules_of(best), self.lists.costs[best]
        if self.generation % max(1, self.generations // _SELECTIONS) == 0:
            _clone(self.lists, best, worst)

    def _rules_of(self, member: int) -> list[Rule]:
        rules, found = self.lists.rules, []
        for slot in self.lists.orders[member, : self.lists.lengths[member] - 1]:
            size = int(rules.sizes[slot])
            tests = zip(rules.features[slot, :size], rules.masks[slot].tolist(), strict=False)
            conditions = (self.features[index].condition(mask) for index, mask in sorted(tests))
            found.append(Rule(tuple(conditions), size - int(rules.misses[slot])))
        return found

    def _binned(self, condition: Condition) -> tuple[int, int]:
        """Return the feature and the mask nearest to a condition."""
        own = [at for at, feature in enumerate(self.features) if feature.column == condition.column]
        index = max(own, key=lambda at: len({*self.features[at].marks} & {*condition.values}))
        return index, self.features[index].mask(condition)


def _condition_from(fields: dict[str, Any]) -> Condition:
    condition = Condition(**fields)
    return replace(condition, values=tuple(condition.values), order=tuple(condition.order))


def _empty_lists(sample: BinnedRows, max_rules: int, max_tests: int, voting: bool) -> Lists:
    """Return a population in which each list is one rule that covers every row."""
    orders = np.arange(_POPULATION * (max_rules + 1)).reshape(_POPULATION, -1)
    rows = np.diff(np.append(0, np.bitwise_count(sample.rows).cumsum())[sample.edges])
    counts = rows * sample.weights
    shares = (counts + sample.smoothing) / (counts + sample.smoothing).sum()
    cost = -counts @ np.log(shares) + sample.prices.brier * counts @ (1 - counts / counts.sum())
    rules = Rules(
        np.zeros((orders.size, max_tests), np.int64),
        np.zeros((orders.size, max_tests), np.uint64),
        np.zeros(orders.size, np.int64),
        np.zeros(orders.size, np.int64),
        np.tile(sample.rows, (orders.size, 1)),
        np.zeros(orders.size),
        np.tile(sample.rows, (orders.size, 1)),
        np.tile(counts, (orders.size, 1)),
        np.full(orders.size, cost),
    )
    return Lists(
        rules,
        orders,
        np.ones(len(orders), np.int64),
        np.full(len(orders), cost),
        voting,
        np.zeros(max_rules + 1, np.int64),
        np.zeros(1, MOVE),
    )


def _clone(lists: Lists, source: int, target: int) -> None:
    for column in lists.rules:
        column[lists.orders[target]] = column[lists.orders[source]]
    lists.lengths[target], lists.costs[target] = lists.lengths[source], lists.costs[source]
