"""From a table to a list of rules: draw, bin, search, refine and measure."""

import numbers
import warnings
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geospiza.checkpoint.options import saver_for
from geospiza.core.checks import one_of
from geospiza.core.clock import Clock
from geospiza.core.random import new_stream, resolve_seed
from geospiza.files.frames import as_table
from geospiza.files.spellings import lookalikes_in
from geospiza.rules.binning import COUNTS_ROWS, bin_table
from geospiza.rules.drawing import Targets, draw_rows
from geospiza.rules.fitted import FittedRules
from geospiza.rules.leakage import gives_away
from geospiza.rules.model import DecisionList, Rule
from geospiza.rules.sample import USUAL_RULES, make_sample
from geospiza.rules.search import ListSearch
from geospiza.rules.settings import Settings
from geospiza.rules.targets import read_targets
from geospiza.rules.thresholds import refine
from geospiza.run.loop import drive

_GENERATIONS = 500
_SEARCH_ROWS = 16_000
_SEARCH_CELLS = 4_000_000
_FEWEST_SEARCH_ROWS = 2000
_REFINING_ROWS = 100_000
_SEARCH_SHARE_OF_TIME = 0.85
_FULL_PRICE_ROWS = 40
"""Fewer rows could not pay for even a perfect rule, so prices fall in proportion."""


def learn(X: Any, y: Any, sample_weight: Any, settings: Settings) -> FittedRules:
    """Fit rules to a table. A KeyboardInterrupt carries the best so far as its ``result``."""
    table = as_table(X)
    classes, targets = read_targets(y, len(table.frame), sample_weight, settings.class_weight)
    learner = _Learner(table.columns(), targets, settings)
    target = None if getattr(y, "name", None) is None else str(y.name)
    saved = {name: value for name, value in vars(settings).items() if name != "checkpoint"}
    if not isinstance(settings.random_state, numbers.Integral):
        saved["random_state"] = None

    def fitted(found: list[Rule]) -> FittedRules:
        rules = learner.finish(found, classes.tolist())
        learner.remark_on(rules)
        return FittedRules(saved, target, table.names, table.named, learner.ignored, classes, rules)

    try:
        found = learner.search()
    except KeyboardInterrupt as error:
        error.result = fitted(getattr(error, "result", []))  # type: ignore[attr-defined]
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
        self.penalty = settings.penalty * min(1.0, targets.totals.sum() / _FULL_PRICE_ROWS)
        # A resumed search must draw the same rows.
        seed = 0 if settings.random_state is None and settings.checkpoint else settings.random_state
        self.seed = resolve_seed(seed, "random_state")
        self.random = np.random.default_rng(self.seed)
        limit = min(_SEARCH_ROWS, max(_FEWEST_SEARCH_ROWS, _SEARCH_CELLS // len(table)))
        self.draw = draw_rows(targets, limit, self.random)
        keep = [settings.keep] if isinstance(settings.keep, str) else settings.keep or ()
        keep = [one_of("each column to keep", str(name), table) for name in keep]
        self.features, self.ignored = bin_table(table, self.draw, keep)

    def search(self) -> list[Rule]:
        """Return the best list found. Whatever stops the search early carries it as `result`."""
        settings = self.settings
        if not self.features or not self.draw.losses.any() or self.max_rules == 1:
            return []
        engine = ListSearch(
            make_sample(self.features, self.draw, self.penalty, self.max_rules),
            [feature for feature, _ in self.features],
            self.max_rules,
            settings.max_conditions,
            settings.voting,
            settings.max_generations or min(_GENERATIONS, 10 + len(self.draw.rows)),
            new_stream(self.seed),
        )
        seconds = max(0.0, _SEARCH_SHARE_OF_TIME * self.clock.remaining())
        problem = {} if settings.checkpoint is None else self._problem()
        limits = {"generations": engine.generations}
        saver = saver_for(settings.checkpoint, "RuleClassifier", problem, limits)
        return drive(engine, max_time=seconds, progress=settings.progress, checkpoint=saver)

    def finish(self, found: list[Rule], classes: Sequence[Any]) -> DecisionList:
        """Return a list in the table's own terms, with exact bounds, measured on every row."""
        rules = [*found, Rule((), 0)]
        if found:
            draw = draw_rows(self.targets, _REFINING_ROWS, self.random)
            columns = DecisionList(tuple(rules)).read(self.table, draw.rows)
            rules = refine(rules, columns, draw, self.penalty)
        measured = self._measured(DecisionList(tuple(rules)), classes)
        lookalikes = {
            name: texts
            for name, named in measured.categories.items()
            if (texts := lookalikes_in(self.table[name], named))
        }
        return replace(measured, lookalikes=lookalikes)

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
        rows, places = np.unique(self.draw.rows, return_index=True)
        for name, values in rules.read(self.table, rows).items():
            if gives_away(values, self.draw.labels[places]):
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

    def _measured(self, rules: DecisionList, classes: Sequence[Any]) -> DecisionList:
        labels, weights, totals, class_weights = self.targets
        counts = np.zeros((len(rules), len(classes)))
        for rows, deciding in rules.decide(self.table, len(labels)):
            cells = deciding.astype(np.int64) * len(classes) + labels[rows]
            part = None if weights is None else weights[rows]
            counts += np.bincount(cells, part, counts.size).reshape(counts.shape)
        # One more row, split as the classes are, keeps a small rule from claiming certainty.
        weighted = (counts + totals / totals.sum()) * class_weights
        measured = [
            replace(
                rule,
                label=classes[smoothed.argmax()],
                probabilities=tuple((smoothed / smoothed.sum()).tolist()),
                rows=float(decided.sum()),
                coverage=float(decided.sum() / counts.sum()),
                accuracy=float(decided[smoothed.argmax()] / (decided.sum() or 1)),
            )
            for rule, decided, smoothed in zip(rules, counts, weighted, strict=True)
            if decided.any() or not rule.conditions
        ]
        return DecisionList(tuple(measured))


def _checksum(column: pd.Series) -> str:
    plain = column.astype(str) if column.dtype == object else column
    return f"{zlib.crc32(pd.util.hash_pandas_object(plain, index=False).to_numpy().data):08x}"
