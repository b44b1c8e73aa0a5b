"""What a model remembers of each column, and how it reads that column from a later table."""

import math
import warnings
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.extras import needs_extra

with needs_extra("learn"):
    import pandas as pd

from geospiza.files.columns import (
    CATEGORY,
    FLAG,
    NUMBER,
    categories_of,
    kind_of,
    numbers_of,
    place_of,
)
from geospiza.files.identifiers import FEW_VALUES, is_counter, why_identifier
from geospiza.files.spellings import respelled

WIDE_INTEGERS, NARROW_INTEGERS = "int64", "narrow"
"""Arithmetic on a column of the second type can overflow or wrap on ordinary values."""

_MOST_CATEGORIES = 200
_COUNTED_ITEMS = ("", "sample", "specimen", "subject", "patient", "record", "row", "obs", "case")
# Text that is numbers in more than this share of its values is numbers with some bad cells.
_MOSTLY_NUMBERS = 0.8
# A value is far outside the training range if it is past an end by this share of the width.
_FAR = 0.5


class Input(NamedTuple):
    """A column as it was in training. A model of format 1 knows only its name."""

    name: str
    kind: str | None = None
    low: float = -math.inf
    high: float = math.inf
    fill: float = math.nan  # The median, which stands in for a gap.
    had_gaps: bool = False
    integers: str = ""
    categories: tuple[str, ...] = ()
    has_numeric_labels: bool = False

    def read(self, column: pd.Series) -> Array:
        """Return a column as floats with NaN for gaps. A category is its place, or NaN if new."""
        if self.kind == CATEGORY:
            codes, texts = categories_of(respelled(column, self.categories))
            places = {text: float(place) for place, text in enumerate(self.categories)}
            return np.array([*(places.get(text, np.nan) for text in texts), np.nan])[codes]
        kind = self.kind or kind_of(column, numerals=NUMBER)
        values = numbers_of(column, NUMBER if kind == CATEGORY else kind)
        if (infinite := np.isinf(values)).any():
            place = place_of(column, int(infinite.argmax()))
            raise ValueError(f"{place}: the value is infinity; correct it or leave it empty")
        return values

    def for_prediction(self, column: pd.Series) -> Array:
        """Return a column with its gaps filled, and warn of those and of any far extrapolation."""
        values = self.read(column)
        if (gaps := np.isnan(values)).any():
            fault = "has no value" + ", or a category that training lacked" * bool(self.categories)
            cure = "the mean of the constants" if self.categories else "the median of training"
            cure = "" if math.isnan(self.fill) else f"; {cure} stands in"
            _warn(column, gaps, fault + cure)
        margin = _FAR * (self.high - self.low)
        if (far := (values < self.low - margin) | (values > self.high + margin)).any():
            known = f", {self.low:.6g} to {self.high:.6g}" * (self.kind == NUMBER)
            _warn(column, far, f"is far outside the training range{known}")
        return np.where(gaps, self.fill, values) if gaps.any() else values


class Columns(NamedTuple):
    """A training table, in which gaps are filled and a column that is left out is zeros."""

    inputs: list[Input]
    values: list[Floats]
    gaps: dict[int, Array]
    ignored: dict[str, str]
    given: list[Floats]  # With the numbers of ids too, by which a checkpoint knows the table.


def read_columns(table: Mapping[str, pd.Series], asked_for: Collection[str] = ()) -> Columns:
    """Read a training table. Ids and remarks are left out, unless they are `asked_for` by name."""
    found, numeric_ids = Columns([], [], {}, {}, []), set()
    for index, (name, column) in enumerate(table.items()):
        described, why = _described(name, column)
        values = np.full(len(column), np.nan) if why else described.read(column)
        gaps = np.isnan(values)
        if gaps.all():
            found.ignored[name] = why or "it has no values"
            found.inputs.append(Input(name, NUMBER))
            found.values.append(np.broadcast_to(0.0, len(column)))
            continue
        if described.kind != CATEGORY:
            present = values[~gaps]
            low, high = float(present.min()), float(present.max())
            described = described._replace(low=low, high=high, fill=float(np.median(present)))
        if gaps.any():
            found.gaps[index], values = gaps, np.where(gaps, described.fill, values)
        if described.kind == NUMBER and name not in asked_for and _is_id(name, present):
            numeric_ids.add(index)
        found.inputs.append(described._replace(had_gaps=index in found.gaps))
        found.values.append(values)
    found.given.extend(found.values)
    # With no other input, "atomic number" cannot be meant as an id.
    for index in numeric_ids if len(numeric_ids) + len(found.ignored) < len(table) else ():
        found.ignored[found.inputs[index].name] = "its name and values are those of an id"
        found.values[index] = np.broadcast_to(0.0, len(found.values[index]))
        found.gaps.pop(index, None)
    return found


def two_classes(column: pd.Series) -> tuple[Floats, list[Any]]:
    """Return 1 for each row of the second class and otherwise 0, and the classes in order."""
    if (gaps := column.isna().to_numpy()).any():
        raise ValueError(f"{place_of(column, int(gaps.argmax()))}: there is no value (NaN)")
    codes, found = pd.factorize(column, sort=True)
    if found.dtype.kind == "f" and not np.isfinite(found).all():
        raise ValueError(f"column {column.name!r} holds infinity, which is no class")
    if len(found) != 2:
        # scikit-learn's checks, and so its users' code, look for these words.
        is_continuous = found.dtype.kind == "f" and bool((found % 1 != 0).any())
        held = (
            "continuous values" if is_continuous else f"{len(found)} class{'es' * (len(found) > 1)}"
        )
        raise ValueError(f"Only binary classification is supported. {column.name!r} has {held}.")
    plain = (str, bool, int, float)
    return codes.astype(float), [
        one if isinstance(one, plain) else str(one) for one in found.tolist()
    ]


def _described(name: str, column: pd.Series) -> tuple[Input, str | None]:
    """Return how to read a column, and any reason not to."""
    kind = NUMBER if _is_mostly_numbers(column) else kind_of(column, numerals=NUMBER)
    if kind != CATEGORY:
        is_whole = column.dtype.kind in "iub" or kind == FLAG
        is_wide = str(column.dtype).lower() == WIDE_INTEGERS
        return Input(
            name, kind, integers=is_whole * (WIDE_INTEGERS if is_wide else NARROW_INTEGERS)
        ), None
    found = categories_of(column)
    is_numeric = getattr(column.dtype, "categories", column).dtype.kind in "iuf"
    texts = sorted({text for text in found.texts if text.strip()}, key=float if is_numeric else str)
    why = why_identifier(name, found)
    if not why and len(texts) > _MOST_CATEGORIES:
        why = f"it has more than {_MOST_CATEGORIES} categories"
    return Input(
        name, kind, fill=len(texts), categories=tuple(texts), has_numeric_labels=is_numeric
    ), why


def _is_id(name: str, values: Floats) -> bool:
    """Return whether numbers identify the rows. Values cannot tell: time may be 1, 2, 3 too."""
    is_item = name.casefold().strip(" #") in _COUNTED_ITEMS
    return bool(why_identifier(name, values)) or (is_item and is_counter(values))


def _is_mostly_numbers(column: pd.Series) -> bool:
    """Return whether text is numbers but for a few bad cells, which reading it will name."""
    if column.dtype.kind != "O":
        return False
    texts = np.array([text for text in categories_of(column).texts if text.strip()], object)
    are_numbers = pd.notna(pd.to_numeric(texts, errors="coerce"))
    return len(texts) > FEW_VALUES and bool(_MOSTLY_NUMBERS < are_numbers.mean() < 1)


def _warn(column: pd.Series, rows: Array, fault: str) -> None:
    first, others = place_of(column, int(rows.argmax())), int(rows.sum()) - 1
    more = f" (so do {others:,} more of {len(rows):,} rows)" if others else ""
    more = more.replace("do", "are") if fault.startswith("is") else more
    warnings.warn(f"{first} {fault}{more}", stacklevel=5)
