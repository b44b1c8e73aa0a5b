"""Keeping an estimate of the best solution of a noisy run that luck has not flattered."""

import math

import numpy as np

from geospiza.algorithms.algorithm import Recommends
from geospiza.algorithms.noisy.contenders import Contenders
from geospiza.algorithms.noisy.successive_halving import FEWEST_SAMPLES, Race, Sample, mean_of
from geospiza.core.arrays import Floats, Genomes, concatenate, take
from geospiza.core.pool import Pool
from geospiza.core.ranking import FAILED
from geospiza.core.seen import digests
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.constraints import Constraints
from geospiza.results.journal import Entry, entry
from geospiza.results.keeper import Estimate
from geospiza.spaces.layout import Layout

# Calls to measure the winner, for each square root of the budget. More shrink `stderr`.
_MEASURING_A_ROOT = 0.8
_FEWEST_MEASURING, _MOST_MEASURING = 4, 200
# The shares of the budget that race an algorithm's candidates, and that measure a front.
_RACING_SHARE, _FRONT_SHARE = 0.12, 0.25
_MOST_RACING = 4000
_SAMPLES_A_MEMBER = 5
# So that a run can be stopped at any time, it also makes estimates on its way, ever more seldom.
_FIRST_ESTIMATE_CALLS, _SPACING, _SPACING_WITH_TARGET = 120, 2.0, 1.25
_FEWEST_ON_THE_WAY = 7
# A run that grows by less than this after its last estimate keeps that estimate.
_STALE_AFTER = 1.1


class Estimator:
    """Has the likeliest solutions raced and measured: on the run's way, and at its end.

    Attributes
    ----------
    estimate
        The latest winner, or front, with its measured mean.
    recommender
        The algorithm's state, if it can say which solutions are best. Then no race is needed.
    """

    def __init__(self, layout: Layout, signs: Floats, constraints: Constraints | None) -> None:
        self.layout, self.signs, self.constraints = layout, signs, constraints
        self.contenders = Contenders(layout)
        self.recommender: Recommends | None = None
        self.estimate: Estimate | None = None
        self._race: Race | None = None
        self._is_last_race = False
        self._out: dict[int, int] = {}
        self._latest: dict[int, Entry] = {}
        self._calls = self._calls_at_race = 0

    def observe(self, evaluated: Pool) -> None:
        """Take evaluations that the search made."""
        self.contenders.observe(evaluated)
        self._calls += len(evaluated)

    def calls_needed(self, budget: float) -> int:
        """Return how many calls the last estimate of a run of this length takes."""
        if budget == math.inf:
            return 0
        measuring = np.clip(
            _MEASURING_A_ROOT * math.sqrt(budget), _FEWEST_MEASURING, _MOST_MEASURING
        )
        share = _FRONT_SHARE if len(self.signs) > 1 else 0 if self.recommender else _RACING_SHARE
        return int(min(measuring + min(share * budget, _MOST_RACING), budget // 2))

    @property
    def is_racing(self) -> bool:
        """Whether a race is under way."""
        return self._race is not None and not self._race.is_over

    @property
    def has_work(self) -> bool:
        """Whether the run should not end yet."""
        is_stale = not self._is_last_race or self._calls > _STALE_AFTER * self._calls_at_race
        return self.is_racing or (is_stale and bool(self.contenders.ever))

    def has_reached(self, target: float) -> bool:
        """Return whether the measured mean of a feasible solution beats this by its own error."""
        if self.estimate is None or self.is_racing:
            return False
        best, sign = self.estimate.entries[0], self.signs.item(0)
        cost = sign * best.values.item(0) + self.estimate.stderr.item(0)
        return bool(best.violations[0] == 0 and cost <= sign * target)

    def begin_last_race(self, calls: float) -> None:
        """Estimate the best with so many calls, unless that is under way or has been done."""
        if self.has_work and not (self.is_racing and self._is_last_race):
            self._begin(int(min(calls, _MOST_RACING + _MOST_MEASURING)), is_last=True)

    def begin_race_if_due(self, left: float, has_target: bool) -> None:
        """Estimate the best on the way, unless the last estimate is soon due."""
        spacing = _SPACING_WITH_TARGET if has_target else _SPACING
        is_due = self._calls >= max(_FIRST_ESTIMATE_CALLS, spacing * self._calls_at_race)
        if (
            is_due
            and self.contenders.ever
            and left > (spacing - 1) * self._calls
            and not self.is_racing
        ):
            self._begin(max(self.calls_needed(self._calls) // 2, _FEWEST_ON_THE_WAY), is_last=False)

    def next(self, count: float, first: int) -> Genomes | None:
        """Return up to `count` solutions to evaluate again, whose numbers begin at `first`."""
        if self._race is None or not (chosen := self._race.next(count)):
            return None
        self._out |= dict(enumerate(chosen, first))
        return take(self._race.candidates, np.array(chosen))

    def take(self, batch: Batch, evaluated: Pool, generation: int) -> None:
        """Take evaluations that `next` asked for."""
        race, none = self._race, np.empty((len(evaluated), 0))
        columns = [
            none if one is None else np.nan_to_num(one)
            for one in (evaluated.inequalities, evaluated.equalities)
        ]
        for row, costs in enumerate(evaluated.costs.reshape(len(evaluated), -1)):
            if (
                race is not None
                and (candidate := self._out.pop(batch.first + row, None)) is not None
            ):
                if (costs < FAILED).all():
                    self._latest[candidate] = entry(batch, row, row + 1, generation)
                race.take(candidate, Sample(costs.copy(), columns[0][row], columns[1][row]))
        if race is not None:
            self._update(race)

    def _begin(self, calls: int, is_last: bool) -> None:
        self._calls_at_race, self._is_last_race, self._race = self._calls, is_last, None
        self._out, self._latest = {}, {}
        if is_front := len(self.signs) > 1:
            count, racing = max(1, calls // _SAMPLES_A_MEMBER), 0
        else:
            measuring = max(
                int(_MEASURING_A_ROOT * math.sqrt(self._calls)) // (2 - is_last),
                calls // 4,
                _FEWEST_MEASURING,
            )
            racing = calls - measuring if calls >= 2 * measuring else 0
            # Each round of the race then gives every candidate two calls or more.
            count = max(3, int(racing / 2 / math.log2(racing + 2) * 1.5))
        recommended = self.recommender.recommend(count) if self.recommender else None
        likeliest = take(self._usable(recommended, self.contenders.best(count)), slice(count))
        if (count := len(likeliest[0])) and calls >= 2:
            racing *= count > 1
            safe = [] if is_front else self.contenders.safe()
            candidates = self._usable(likeliest, *safe)
            self._race = Race(candidates, count, racing, calls - racing, count if is_front else 1)

    def _usable(self, *lists: Genomes | None) -> Genomes:
        """Return those solutions that are distinct and meet the cheap constraints, in order."""
        genomes = concatenate(*(one for one in lists if one is not None))
        if self.constraints is not None:
            self.constraints.repair(genomes)
            genomes = take(genomes, self.constraints.violations(genomes) == 0)
        _, rows = np.unique(digests(self.layout.identity(genomes)), axis=0, return_index=True)
        return take(genomes, np.sort(rows))

    def _update(self, race: Race) -> None:
        """Make the race's measurements the estimate, once there are enough of them."""
        measured = {one: race.measured.get(one, []) for one in race.field[: race.winners]}
        if not race.is_over and (race.winners > 1 or len(measured[race.field[0]]) < FEWEST_SAMPLES):
            return
        if race.winners == 1 and race.is_over:
            # If none was feasible, the nearest is the answer.
            measured = race.measured
        means = {one: mean_of(samples) for one, samples in measured.items() if one in self._latest}
        least = min((mean.violation for mean in means.values()), default=FAILED)
        is_worse = self.estimate is not None and least > 0 == self.estimate.entries[0].violations[0]
        if least < FAILED and not is_worse:
            entries, errors = [], []
            for one, mean in means.items():
                if mean.violation == least:
                    latest = self._latest[one]
                    values = (mean.costs * self.signs).reshape(latest.values.shape)
                    entries.append(latest._replace(values=values, violations=np.array([least])))
                    errors.append(mean.stderr)
            count = len(entries) if race.winners > 1 else 1
            samples = min(len(measured[one]) for one in means)
            self.estimate = Estimate(entries[:count], np.array(errors[:count]), samples)
