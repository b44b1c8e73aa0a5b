"""An ordered list of rules: what it prints, and what it predicts."""

import json
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import numpy as np
import pandas as pd

from geospiza.core.arrays import Array, Indices
from geospiza.files.columns import CATEGORY, FLAG, Categories, Values, place_of, range_of, read
from geospiza.files.spellings import respelled
from geospiza.files.times import TIMES, time_as_text

_ROWS_AT_ONCE = 2**16
_PLAIN_NAME = re.compile(r"[^\W\d][\w.%-]*")
_KEYWORDS = {"and", "else", "if", "in", "is", "missing", "not", "or", "then"}
_LEGEND = (
    "The first rule that applies decides. A missing value fails a test unless it says otherwise."
)


@dataclass(frozen=True)
class Condition:
    """A test of one column.

    Attributes
    ----------
    column, kind
        The column's name, and "number", "date", "flag" or "category". Where dates were written
        with the year last, it is "day-first date" or "month-first date".
    above, up_to
        The bounds, either of which may be None: ``above < value <= up_to``. A date is in seconds
        since 1970, and a flag is 0 or 1.
    values
        The categories that pass.
    negated
        Whether every value passes *but* those within the bounds or among `values`.
    missing
        Whether a missing value passes.
    order
        All of the column's categories from least to greatest, if `values` is a range of them.
    """

    column: str
    kind: str
    above: float | None = None
    up_to: float | None = None
    values: tuple[str, ...] = ()
    negated: bool = False
    missing: bool = False
    order: tuple[str, ...] = ()

    def passes(self, column: Values) -> Array:
        """Return whether each of a column's values passes."""
        if isinstance(column, Categories):
            named = set(self.values)
            passing = [
                (text in named or self._spans(text)) != self.negated for text in column.texts
            ]
            return np.array([*passing, self.missing])[column.codes]
        inside = np.full(len(column), self.has_bounds)
        with np.errstate(over="ignore"):
            if self.above is not None:
                inside &= column > self.above
            if self.up_to is not None:
                inside &= column <= self.up_to
        gaps = np.isnan(column)
        inside = ~(inside | gaps) if self.negated else inside
        return inside | gaps if self.missing else inside

    def _spans(self, text: str) -> bool:
        """Return whether a range that training lacked, such as "70-79", is among `values`."""
        if not self.order or text in self.order or not (ends := range_of(text)):
            return False
        first, last = range_of(self.values[0]), range_of(self.values[-1])
        return bool(
            first
            and last
            and (self.values[0] == self.order[0] or first[0] <= ends[0])
            and (self.values[-1] == self.order[-1] or ends[1] <= last[1])
        )

    @property
    def has_bounds(self) -> bool:
        """Whether it has either bound."""
        return self.above is not None or self.up_to is not None

    def __str__(self) -> str:
        name = _name(self.column)
        if not self.values and not self.has_bounds:
            return f"{name} is not missing" if self.negated else f"{name} is missing"
        test = self._test_of(name)
        return f"({test} or missing)" if self.missing else test

    def _test_of(self, name: str) -> str:
        if self.kind == FLAG:
            return f"{name} is {self.above is not None}"
        if self.order:
            first, last = _quoted(self.values[0]), _quoted(self.values[-1])
            if self.values[-1] == self.order[-1]:
                return f"{name} >= {first}"
            if self.values[0] == self.order[0]:
                return f"{name} <= {last}"
            if first != last:
                return f"{first} <= {name} <= {last}"
        if self.kind == CATEGORY:
            listed = ", ".join(map(_quoted, self.values))
            if len(self.values) == 1:
                return f"{name} {'is not' if self.negated else 'is'} {listed}"
            return f"{name} {'not in' if self.negated else 'in'} {{{listed}}}"
        if self.up_to is None:
            return f"{name} > {self._bound(self.above)}"
        lower = "" if self.above is None else f"{self._bound(self.above)} < "
        return f"{lower}{name} <= {self._bound(self.up_to)}"

    def _bound(self, bound: Any) -> str:
        if self.kind in TIMES:
            return time_as_text(bound, self.kind)
        return repr(bound).removesuffix(".0")


@dataclass(frozen=True)
class Rule:
    """A rule, and how it did on the training rows that no earlier rule took.

    Attributes
    ----------
    conditions, needed
        The rule applies if at least `needed` of them pass. The last rule of a list has none.
    label, probabilities
        Its prediction, and the probability of each class.
    rows, coverage, accuracy
        How many rows it decided, their share of all, and the share of them that it got right.
        BinnedRows weights count in these; class weights do not.
    """

    conditions: tuple[Condition, ...]
    needed: int
    label: Any = None
    probabilities: tuple[float, ...] = ()
    rows: float = 0.0
    coverage: float = 0.0
    accuracy: float = 0.0

    def votes(self, columns: Mapping[str, Values], rows: int) -> Array:
        """Return how many conditions each row passes."""
        votes = np.zeros(rows, np.uint8)
        for condition in self.conditions:
            votes += condition.passes(columns[condition.column])
        return votes

    @property
    def premise(self) -> str:
        """The conditions as text."""
        tests = list(map(str, self.conditions))
        if self.needed in (1, len(tests)):
            return (" and " if self.needed == len(tests) else " or ").join(tests)
        return f"at least {self.needed} of [{'; '.join(tests)}]"

    def __str__(self) -> str:
        head = f"if {self.premise} then" if self.conditions else "otherwise"
        label = _quoted(self.label) if isinstance(self.label, str) else self.label
        rows = f"{self.rows:,.0f} row{'s' * (round(self.rows) != 1)}"
        record = f"{rows}, covers {_percent(self.coverage)}, {_percent(self.accuracy)} right"
        return f"{head} {label}  ({record})"


@dataclass(frozen=True, repr=False)
class DecisionList(Sequence[Rule]):
    """A sequence of `Rule`, of which the first that applies decides. It prints as the model.

    `lookalikes` has, by column, the categories of training that no rule names but that differ
    only in spelling from one that a rule does. They must not be taken for it.
    """

    rules: tuple[Rule, ...]
    lookalikes: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Rule, ...]: ...
    def __getitem__(self, index: int | slice) -> Rule | tuple[Rule, ...]:
        return self.rules[index]

    def __len__(self) -> int:
        return len(self.rules)

    def __repr__(self) -> str:
        digits = len(str(len(self) - 1))
        lines = [f"{index:>{digits}}. {rule}" for index, rule in enumerate(self.rules)]
        if len(self) > 1:
            lines.append(_LEGEND)
        for name, texts in self.lookalikes.items():
            lines.append(f"Training also had {', '.join(map(_quoted, texts))} in {_name(name)}.")
        return "\n".join(lines)

    @property
    def columns(self) -> dict[str, str]:
        """The kind of each column that a rule tests, by name."""
        return {test.column: test.kind for rule in self.rules for test in rule.conditions}

    @property
    def categories(self) -> dict[str, set[str]]:
        """The categories that the rules name, by column."""
        named: dict[str, set[str]] = {}
        for test in (test for rule in self.rules for test in rule.conditions if test.values):
            named.setdefault(test.column, set()).update(test.values, test.order)
        return named

    def read(self, table: Mapping[str, pd.Series], rows: Array | slice) -> dict[str, Values]:
        """Return some rows of the columns that the rules test."""
        return {name: read(table[name].iloc[rows], kind) for name, kind in self.columns.items()}

    def decide(self, table: Mapping[str, pd.Series], rows: int) -> Iterator[tuple[slice, Array]]:
        """Yield each stretch of a table's rows, and the index of the rule that decides each row."""
        for start in range(0, rows, _ROWS_AT_ONCE):
            stretch = slice(start, min(start + _ROWS_AT_ONCE, rows))
            yield (
                stretch,
                first_applying(self.rules, self.read(table, stretch), stretch.stop - start),
            )

    def apply(self, table: Mapping[str, pd.Series], rows: int) -> Indices:
        """Return the index of the rule that decides each of a new table's rows."""
        table = {name: table[name] for name in self.columns}
        for name, named in self.categories.items():
            table[name] = respelled(table[name], named.union(self.lookalikes.get(name, ())))
        for name, order in {
            t.column: t.order for r in self for t in r.conditions if t.order
        }.items():
            _warn_if_unplaced(table[name], order)
        deciding = np.empty(rows, np.int64)
        for stretch, indices in self.decide(table, rows):
            deciding[stretch] = indices
        return deciding


def first_applying(rules: Sequence[Rule], columns: Mapping[str, Values], rows: int) -> Array:
    """Return for each row the index of the first rule that applies."""
    first, undecided = np.zeros(rows, np.int16), np.ones(rows, bool)
    for rule in rules[:-1]:
        undecided &= rule.votes(columns, rows) < rule.needed
        first += undecided
    return first


def _warn_if_unplaced(column: pd.Series, order: tuple[str, ...]) -> None:
    for text in column.cat.categories.difference(order):
        if not range_of(text) or not range_of(order[0]):
            place = place_of(column, int(np.argmax(column == text)))
            warnings.warn(
                f"{place}: {text!r} has no place in the order of training, so it is in no range",
                stacklevel=5,
            )
            return


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _name(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name) and name not in _KEYWORDS:
        return name
    return "`" + _quoted(name)[1:-1].replace("`", "``") + "`"


def _percent(share: float) -> str:
    """Round to a tenth, but never to 0% or 100% unless it is exactly that."""
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else f"{min(share, 0.999):.1%}"
