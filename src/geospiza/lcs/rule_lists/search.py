"""Evolves a small population of rule lists while the temperature falls."""

from typing import NamedTuple

import numpy as np

from geospiza.core.clock import Clock
from geospiza.core.random import Stream
from geospiza.lcs.rule_lists.breeding import FEATURES_PICKED, PLAN, Lists, breed
from geospiza.lcs.rule_lists.guidance import Room
from geospiza.lcs.rule_lists.scoring import Rules, Sample
from geospiza.run.progress import Status

_POPULATION = 4
_CHILDREN = 150
_SELECTIONS = 12
"""How often in a run a copy of the best list replaces the worst."""
_HOT, _COLD = 2.5, 0.12
"""The first and last temperature, as shares of the price of a typical test."""


class BinnedRule(NamedTuple):
    """Tests, each a feature and the mask of its passing bins, and how many may fail."""

    tests: list[tuple[int, int]]
    misses: int


class ListSearch:
    """The engine. Its result is the best list, without its last rule, which has no test."""

    def __init__(
        self,
        sample: Sample,
        max_rules: int,
        max_tests: int,
        voting: bool,
        generations: int,
        stream: Stream,
    ) -> None:
        self.sample, self.generations, self.stream = sample, generations, stream
        self.lists = _empty_lists(sample, max_rules, max_tests, voting)
        words, classes = len(sample.rows), len(sample.weights)
        self.room = Room(
            np.zeros((max_tests + 2, words), np.uint64),
            np.zeros(words, np.uint64),
            np.zeros_like(self.lists.counts),
            np.zeros((2, classes)),
            np.zeros(classes, np.int64),
            np.zeros((FEATURES_PICKED, 64)),
            np.arange(len(sample.features)),
        )
        self.test_price = float(np.median(sample.features["price"]))
        self.generation = 0
        self.best: list[BinnedRule] = []
        self.best_cost = self.lists.costs[0]

    def step(self, clock: Clock) -> str | None:
        # A time limit that comes first speeds the cooling up, so that the search still ends cold.
        spent = max(self.generation / self.generations, clock.elapsed() / max(clock.limit, 1e-9))
        temperature = self.test_price * _HOT * (_COLD / _HOT) ** min(spent, 1.0)
        breed(self.sample, self.lists, self.room, _CHILDREN, temperature, self.stream)
        self.generation += 1
        best, worst = int(self.lists.costs.argmin()), int(self.lists.costs.argmax())
        if self.lists.costs[best] < self.best_cost - 1e-9:
            self.best, self.best_cost = self._rules_of(best), self.lists.costs[best]
        if self.generation % max(1, self.generations // _SELECTIONS) == 0:
            _clone(self.lists, best, worst)
        return "Reached generations." if self.generation == self.generations else None

    def result(self, message: str) -> list[BinnedRule]:
        return self.best

    def status(self) -> Status:
        return Status(self.generation / self.generations, f"{len(self.best) + 1} rules")

    def _rules_of(self, member: int) -> list[BinnedRule]:
        rules, found = self.lists.rules, []
        for slot in self.lists.orders[member, : self.lists.lengths[member] - 1]:
            tests = zip(rules.features[slot].tolist(), rules.masks[slot].tolist(), strict=True)
            tests_used = sorted(list(tests)[: rules.sizes[slot]])
            found.append(BinnedRule(tests_used, int(rules.misses[slot])))
        return found


def _empty_lists(sample: Sample, max_rules: int, max_tests: int, voting: bool) -> Lists:
    """Return a population in which each list is one rule that covers every row."""
    orders = np.arange(_POPULATION * (max_rules + 1)).reshape(_POPULATION, -1)
    rules = Rules(
        np.zeros((orders.size, max_tests), np.int64),
        np.zeros((orders.size, max_tests), np.uint64),
        np.zeros(orders.size, np.int64),
        np.zeros(orders.size, np.int64),
        np.tile(sample.rows, (orders.size, 1)),
        np.zeros(orders.size),
    )
    rows = np.diff(np.append(0, np.bitwise_count(sample.rows).cumsum())[sample.edges])
    counts = rows * sample.weights
    shares = (counts + sample.smoothing) / (counts + sample.smoothing).sum()
    cost = -counts @ np.log(shares) + sample.prices.brier * counts @ (1 - counts / counts.sum())
    return Lists(
        rules,
        orders,
        np.ones(len(orders), np.int64),
        np.full(len(orders), cost),
        np.tile(counts, (orders.size, 1)),
        voting,
        np.zeros(max_rules + 1, np.int64),
        np.zeros(1, PLAN),
    )


def _clone(lists: Lists, source: int, target: int) -> None:
    for column in (*lists.rules, lists.counts):
        column[lists.orders[target]] = column[lists.orders[source]]
    lists.lengths[target], lists.costs[target] = lists.lengths[source], lists.costs[source]
