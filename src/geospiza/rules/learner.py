"""From a table to a list of rules: subsample, bin, search, refine, distil and measure."""

import numbers
import warnings
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from geospiza.checkpoint.options import saver_for
from geospiza.core.checks import one_of
from geospiza.core.clock import Clock
from geospiza.core.random import new_stream, resolve_seed
from geospiza.files.columns import Values
from geospiza.files.frames import as_table
from geospiza.rules.binning import COUNTS_ROWS, Binned, bin_table
from geospiza.rules.distillation import Teacher, can_distil
from geospiza.rules.fitted import FittedRules
from geospiza.rules.leakage import gives_away
from geospiza.rules.measuring import measure
from geospiza.rules.model import DecisionList, Rule, first_applying
from geospiza.rules.pricing import USUAL_RULES, lay_out
from geospiza.rules.search import ListSearch
from geospiza.rules.settings import Settings
from geospiza.rules.subsample import Subsample, Targets, subsample_of
from geospiza.rules.targets import read_targets
from geospiza.rules.thresholds import class_counts, refine, rounded
from geospiza.run.loop import drive

_FEWEST_GENERATIONS, _MOST_GENERATIONS = 4, 500
_ROWS_PER_GENERATION, _SMALL_TABLE = 9, 1000
"""A small table has few thresholds to try, and a longer search of it only fits more noise."""
_LONG_LIST = 15
"""A short search that ends with so many conditions is often in a local optimum, and restarts."""
_SEARCH_ROWS, _FEWEST_SEARCH_ROWS = 16_000, 2000
_SEARCH_CELLS = 4_000_000
"""A wide table is searched on fewer rows, to bound the time and memory of binning."""
_REFINING_ROWS = 100_000
_SEARCH_SHARE_OF_TIME = 0.85
_FULL_PRICE_ROWS, _FULL_PRICE_TESTS = 40, 80
"""Fewer rows could not pay for even a perfect rule, so prices fall in proportion. They do not if
there are so many possible tests, as some rule would then be perfect by chance."""
_TEACHER_ALLOWANCE, _STUDENT_ALLOWANCE = 4.0, 2.0
"""By how much, for each condition of a list, the Brier score of a teacher and of its student may
exceed the list's. The list's is flattered by its search. Less keeps more lists as they were found,
as those of tables that do follow a few rules should be."""
_GOOD_ENOUGH = 0.12
"""A list that leaves less than this share of a guess's Brier score is not worth making longer."""
_STUDENT_PENALTY, _STUDENT_GENERATIONS = 1.3, 16
"""A lower penalty or a longer search follows the teacher more closely, with more conditions."""


def learn(X: Any, y: Any, sample_weight: Any, settings: Settings) -> FittedRules:
    """Fit rules to a table. A KeyboardInterrupt carries the best so far as its ``result``."""
    table = as_table(X)
    classes, targets = read_targets(y, len(table.frame), sample_weight, settings.class_weight)
    learner = _Learner(table.columns(), targets, settings)
    target = None if getattr(y, "name", None) is None else str(y.name)
    saved = {name: value for name, value in vars(settings).items() if name != "checkpoint"}
    if not isinstance(settings.random_state, numbers.Integral):
        saved["random_state"] = None

    def fitted(rules: list[Rule]) -> FittedRules:
        measured = measure(rules, learner.table, targets, classes.tolist(), learner.most_skill)
        learner.remark_on(measured)
        return FittedRules(
            saved, target, table.names, table.named, learner.ignored, classes, measured
        )

    try:
        found = learner.search()
    except KeyboardInterrupt as error:
        error.result = fitted(learner.refined(getattr(error, "result", [])))  # type: ignore[attr-defined]
        raise
    return fitted(found)


class _Learner:
    """Holds a table between the search for rules and their measurement."""

    def __init__(
        self, table: Mapping[str, pd.Series], targets: Targets, settings: Settings
    ) -> None:
        self.table, self.targets, self.settings = table, targets, settings
        self.clock = Clock(settings.max_time)
        self.max_rules = settings.max_rules or max(USUAL_RULES, 3 * len(targets.totals) // 2)
        # A resumed search must draw the same rows.
        seed = 0 if settings.random_state is None and settings.checkpoint else settings.random_state
        self.seed = resolve_seed(seed, "random_state")
        self.random = np.random.default_rng(self.seed)
        limit = min(_SEARCH_ROWS, max(_FEWEST_SEARCH_ROWS, _SEARCH_CELLS // len(table)))
        self.subsample = subsample_of(targets, limit, self.random)
        keep = [settings.keep] if isinstance(settings.keep, str) else settings.keep or ()
        keep = [one_of("each column to keep", str(name), table) for name in keep]
        self.features, self.ignored = bin_table(table, self.subsample, keep)
        tests = sum(len(feature.marks) for feature, _ in self.features)
        size = max(targets.totals.sum() / _FULL_PRICE_ROWS, tests / _FULL_PRICE_TESTS)
        self.penalty = settings.penalty * min(1.0, size)
        self.most_skill = 1.0

    def search(self) -> list[Rule]:
        """Return the best list. A KeyboardInterrupt carries one that is still to be `refined`."""
        settings = self.settings
        if not self.features or not self.subsample.losses.any() or self.max_rules == 1:
            return self.refined([])
        generations = settings.max_generations or self._usual_generations()
        engine = self._engine(self.features, self.subsample, self.penalty, generations)
        seconds = max(0.0, _SEARCH_SHARE_OF_TIME * self.clock.remaining())
        problem = {} if settings.checkpoint is None else self._problem()
        limits = {"generations": generations}
        saver = saver_for(settings.checkpoint, "RuleClassifier", problem, limits)
        found = drive(engine, max_time=seconds, progress=settings.progress, checkpoint=saver)
        if not engine.may_improve or self.clock.expired():
            return self.refined(found)
        try:
            size = sum(len(rule.conditions) for rule in found)
            is_short = not settings.max_generations and 2 * generations <= _MOST_GENERATIONS
            if is_short and size >= _LONG_LIST and self._error([*found, Rule((), 0)]):
                restart = self._engine(self.features, self.subsample, self.penalty, 2 * generations)
                restart.stream = engine.stream
                other = self._run(restart)
                found = other if restart.best_cost < engine.best_cost else found
            return self._distilled(
                self.refined(found), min((generations + 1) // 2, _STUDENT_GENERATIONS)
            )
        except KeyboardInterrupt as stop:
            stop.result = found  # type: ignore[attr-defined]
            raise

    def refined(self, found: list[Rule]) -> list[Rule]:
        """Return a list that the search found, with exact bounds and a last rule."""
        rules = [*found, Rule((), 0)]
        if not found:
            return rules
        subsample = subsample_of(self.targets, _REFINING_ROWS, self.random)
        return refine(rules, self._columns(rules, subsample), subsample, self.penalty)

    def _usual_generations(self) -> int:
        rows = len(self.subsample.rows)
        effort = max(1, rows / _SMALL_TABLE) * max(1, self.max_rules / USUAL_RULES)
        return min(
            _MOST_GENERATIONS, _FEWEST_GENERATIONS + int(effort * rows / _ROWS_PER_GENERATION)
        )

    def _distilled(self, rules: list[Rule], generations: int) -> list[Rule]:
        """Return a list that imitates a teacher, unless `rules` are likely to be as good."""
        error, size = self._error(rules), sum(len(rule.conditions) for rule in rules)
        guess = self._error([Rule((), 0)])
        if error < _GOOD_ENOUGH * guess or not can_distil(self.features, self.subsample):
            return rules
        teacher = Teacher(self.features, self.subsample)
        if not teacher.beats_guessing or teacher.error > error + _TEACHER_ALLOWANCE * size:
            return rules
        features, subsample = teacher.synthetic_table(self.random)
        if not subsample.losses.any():
            return rules
        engine = self._engine(features, subsample, _STUDENT_PENALTY * self.penalty, generations)
        found = self._run(engine)
        student = rounded([*found, Rule((), 0)], self._columns(found, self.subsample))
        if self._error(student) >= error + _STUDENT_ALLOWANCE * size:
            return rules
        # The student's own counts flatter it, whereas the teacher's score is cross-validated.
        self.most_skill = teacher.skill
        return student

    def _run(self, engine: ListSearch) -> list[Rule]:
        """Run a further search, which is too short to need a checkpoint or a progress bar."""
        return drive(engine, max_time=max(0.0, self.clock.remaining()), progress=False)

    def _engine(
        self, features: Binned, subsample: Subsample, penalty: float, generations: int
    ) -> ListSearch:
        return ListSearch(
            lay_out(features, subsample, penalty, self.max_rules),
            [feature for feature, _ in features],
            self.max_rules,
            self.settings.max_conditions,
            self.settings.voting,
            generations,
            new_stream(self.seed),
        )

    def _columns(self, rules: list[Rule], subsample: Subsample) -> dict[str, Values]:
        return DecisionList(tuple(rules)).read(self.table, subsample.rows)

    def _error(self, rules: list[Rule]) -> float:
        """Return a list's Brier score, summed over the rows of the search."""
        deciding = first_applying(
            rules, self._columns(rules, self.subsample), len(self.subsample.rows)
        )
        counts = class_counts(deciding, self.subsample.labels, len(rules), self.subsample)
        counts = counts[counts.any(axis=1)]
        return float(counts.sum() - ((counts**2).sum(axis=1) / counts.sum(axis=1)).sum())

    def remark_on(self, rules: DecisionList) -> None:
        """Warn of the counters that were left out, and of a column that gives the class away."""
        for name in (name for name, why in self.ignored.items() if why == COUNTS_ROWS):
            warnings.warn(
                f"the column {name!r} is left out, as {COUNTS_ROWS}; if it is a measurement, use "
                f"keep=[{name!r}] or --keep",
                stacklevel=5,
            )
        if len({feature.column for feature, _ in self.features}) < 2:
            return
        rows, places = np.unique(self.subsample.rows, return_index=True)
        for name, values in rules.read(self.table, rows).items():
            if gives_away(values, self.subsample.labels[places]):
                warnings.warn(
                    f"the column {name!r} alone gives the answer away; leave it out if it is only "
                    "known afterwards, or was made from the target",
                    stacklevel=5,
                )

    def _problem(self) -> dict[str, Any]:
        """Return what a call must share with the one that wrote a checkpoint."""
        names = "max_conditions", "voting", "penalty"
        labels, weights, _, class_weights = self.targets
        return {name: getattr(self.settings, name) for name in names} | {
            "max_rules": self.max_rules,
            "seed": self.seed,
            "table": {name: _checksum(column) for name, column in self.table.items()},
            "target": labels,
            "sample_weight": weights,
            "class_weight": class_weights.tolist(),
        }


def _checksum(column: pd.Series) -> str:
    plain = column.astype(str) if column.dtype == object else column
    return f"{zlib.crc32(pd.util.hash_pandas_object(plain, index=False).to_numpy().data):08x}"
