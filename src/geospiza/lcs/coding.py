"""Users' inputs and labels as the packed words and numbered actions that rules work on."""

import math
import numbers
import sys
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.bitsets import pack
from geospiza.core.checks import suggest, whole
from geospiza.lcs.bits import MOST_ACTIONS, read_bits, read_rows
from geospiza.lcs.intervals import LANE, TOP, pack_levels


class Inputs(NamedTuple):
    """A checked table with a row an input, and its columns' names if it has any."""

    table: Array
    names: list[str] | None


class Coding(NamedTuple):
    """How an agent reads inputs and names actions. The first examples that it learns settle it.

    Attributes
    ----------
    names
        The columns of a DataFrame, by which later ones are read.
    cuts
        For real-valued inputs, a row for each column. A number's level is the count of the cuts
        that it exceeds. None for bits.
    classes
        The label of each action, or None if the labels are the actions.
    """

    names: list[str] | None = None
    cuts: Floats | None = None
    classes: Array | None = None

    @classmethod
    def of(cls, inputs: Inputs, labels: Array) -> "Coding":
        """Return the coding that suits some examples."""
        table, names = inputs
        are_bits = np.count_nonzero(table == 1) == np.count_nonzero(table)
        cuts = None if are_bits else np.array([_cuts(column) for column in table.T])
        if labels.dtype.kind == "i" and 0 <= labels.min() <= labels.max() < MOST_ACTIONS:
            return cls(names, cuts)
        classes = np.unique(labels)
        whole("the number of distinct labels", len(classes), most=MOST_ACTIONS)
        return cls(names, cuts, classes)

    @property
    def width(self) -> int | None:
        """The length of an input, if the coding fixes it."""
        columns = self.names if self.cuts is None else self.cuts
        return None if columns is None else len(columns)

    def packed(self, inputs: Inputs, width: int | None = None) -> Array:
        """Return a row of words for each input."""
        table, names = inputs
        if names and self.names:
            for name in set(self.names) - set(names):
                hint = suggest(name, names)
                raise ValueError(f"the agent reads the column {name!r}, which is missing{hint}")
            table = table[:, [names.index(name) for name in self.names]]
        if self.cuts is None:
            return pack(read_bits(table, width))
        if table.shape[1] != self.width:
            raise ValueError(f"each input must have {self.width} numbers, not {table.shape[1]}")
        return pack_levels(table, self.cuts)

    def actions(self, labels: Array) -> Indices:
        """Return the action that each label stands for."""
        known = np.arange(MOST_ACTIONS) if self.classes is None else self.classes
        same_kind = labels.dtype.kind == known.dtype.kind
        if len(strange := labels[~np.isin(labels, known)] if same_kind else labels):
            raise ValueError(
                f"the label {strange[0].item()!r} was not in the agent's first examples"
            )
        return labels if self.classes is None else np.searchsorted(known, labels)

    def labels(self, actions: Indices) -> Array:
        """Return the label of each action."""
        return actions if self.classes is None else self.classes[actions]

    def bounds(self, low: Array, high: Array) -> tuple[Floats, Floats]:
        """Return packed bounds in the data's units. A condition is ``low < x <= high``."""
        assert self.cuts is not None
        edges = np.pad(self.cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        columns = np.arange(len(edges))
        lows, highs = low.view(LANE)[:, columns], high.view(LANE)[:, columns]
        return edges[columns, lows], edges[columns, highs + 1]

    def packed_bounds(self, low: Floats, high: Floats) -> tuple[Array, Array]:
        """Undo `bounds`."""
        assert self.cuts is not None
        return pack_levels(np.nextafter(low, np.inf), self.cuts), pack_levels(high, self.cuts)

    def conditions(self, low: Array, high: Array) -> list[str]:
        """Return packed bounds as text, such as ``age > 40 and 0.5 < dose <= 2``."""
        lows, highs = self.bounds(low, high)
        names = self.names or [f"x{column}" for column in range(lows.shape[1])]
        rules = (map(_interval, names, *rule) for rule in zip(lows, highs, strict=True))
        return [" and ".join(filter(None, tests)) or "always" for tests in rules]


def read_inputs(inputs: Any, wanted: list[str] | None = None, width: int | None = None) -> Inputs:
    """Return rows of numbers, or strings of bits, as a table. One row may stand alone.

    Of a DataFrame with names, only any `wanted` columns are read.
    """
    # The classifier systems work without pandas.
    if (pandas := sys.modules.get("pandas")) and isinstance(inputs, pandas.DataFrame):
        from geospiza.files.columns import finite_numbers
        from geospiza.files.frames import as_table

        frame = as_table(inputs, least_rows=0)
        columns = frame.columns(wanted if frame.named else None)
        table = np.column_stack([finite_numbers(column) for column in columns.values()])
        return Inputs(table, list(columns) if frame.named else None)
    return Inputs(read_rows(inputs, width), None)


def read_labels(labels: Any, count: int) -> Array:
    """Return `count` labels, as text or as whole numbers."""
    cells = np.asarray(labels, object if isinstance(labels, list | tuple) else None)
    if cells.shape != (count,):
        raise ValueError(f"labels must have shape ({count},), not {cells.shape}")
    if np.ma.is_masked(labels):
        raise ValueError("labels must not be masked")
    if cells.dtype.kind in "biu":
        return cells.astype(np.int64)
    is_text = isinstance(cells[0], str)
    for row, cell in enumerate(cells.tolist()):
        is_whole = isinstance(cell, numbers.Real | np.bool_) and cell % 1 == 0
        if not (isinstance(cell, str) if is_text else is_whole):
            raise ValueError(
                f"labels must be all text or all whole numbers, but [{row}] is {cell!r}"
            )
    return cells.astype(str if is_text else np.int64)


@np.errstate(all="ignore")
def _cuts(column: Array) -> Floats:
    """Return `TOP` cuts that part a column's distinct values evenly. They may repeat.

    Each is the number in its stretch of the values that is shortest to write.
    """
    values = np.unique(column).astype(float)
    if len(values) == 1:
        return np.full(TOP, np.inf)
    ends = np.arange(TOP + 1) * (len(values) - 1) // TOP
    low, high = values[ends[:-1]], values[np.maximum(ends[1:], ends[:-1] + 1)]
    cuts, middle, finest = low, low / 2 + high / 2, np.floor(np.log10(high - low)) - 1
    for exponent in finest, finest + 1, finest + 2:
        # Dividing by a whole power of ten gives the float nearest to a decimal fraction.
        times, over = 10 ** np.maximum(-exponent, 0), 10 ** np.maximum(exponent, 0)
        rounded = np.rint(middle * times / over) * over / times
        cuts = np.where((low < rounded) & (rounded < high), rounded, cuts)
    return cuts


def _interval(name: str, low: float, high: float) -> str:
    above, below = (repr(float(bound) + 0.0).removesuffix(".0") for bound in (low, high))
    if low == -math.inf:
        return "" if high == math.inf else f"{name} <= {below}"
    return f"{name} > {above}" if high == math.inf else f"{above} < {name} <= {below}"
