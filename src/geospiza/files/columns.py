"""The one converter from a column to an array: numbers, flags, times or categories.

`kind_of` settles how a column is read when a model is fitted. The model keeps that kind, and gives
it to `read` for every later table.
"""

import contextlib
import itertools
import numbers
import re
import warnings
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geospiza.core.arrays import Array, Floats
from geospiza.files.times import (
    DATE,
    DURATION,
    TIME,
    TIMES,
    kind_of_times,
    look_like_times,
    seconds_of,
)

NUMBER, FLAG, CATEGORY = "number", "flag", "category"
KINDS = (NUMBER, FLAG, CATEGORY, *TIMES)

_KIND_OF_INFERRED = {
    "boolean": FLAG,
    "time": TIME,
    **dict.fromkeys(["date", "datetime", "datetime64", "period"], DATE),
    **dict.fromkeys(["timedelta", "timedelta64"], DURATION),
    **dict.fromkeys(["decimal", "floating", "integer", "integer-na"], NUMBER),
    "mixed-integer-float": NUMBER,
}
_EXAMPLES = {
    NUMBER: "a number",
    FLAG: "True or False",
    TIME: "a time such as 18:30",
    DURATION: "a duration such as 1:30:00",
}
_FLAGS = {"true": 1.0, "false": 0.0, "1": 1.0, "0": 0.0}
_RANGES = [
    re.compile(form.replace("N", r"-?(?:\d+(?:\.\d+)?|inf)"))
    for form in (
        r"(?P<low>N) ?(?:[-–]|to) ?(?P<high>N)",
        r"[(\[](?P<low>N), ?(?P<high>N)[)\]]",
        r"(?:<=?|≤) ?(?P<high>N)",
        r"(?:>=?|≥) ?(?P<low>N)",
        r"(?P<low>N) ?\+",
        r"(?P<both>N)",
    )
]
_MOST_NUMERIC_CODES = 20
"""With more distinct numbers than this, a column of text was probably meant as numbers."""


class Categories(NamedTuple):
    """A code for each row, -1 for a gap, and the text that each code stands for."""

    codes: Array
    texts: list[str]


Values: TypeAlias = Array | Categories
"""Times are seconds (dates since 1970 in UTC), flags are 0 and 1, and gaps in these are NaN."""


def kind_of(column: pd.Series, rows: Array | slice = slice(None), numerals: str = CATEGORY) -> str:
    """Return which of `KINDS` a column is. Text is judged by the given rows.

    Text that holds only numbers is of the kind `numerals`. A Categorical of numbers is a category.
    """
    inferred = pd.api.types.infer_dtype(column, skipna=True)
    if inferred == "complex":
        raise ValueError(f"column {column.name!r}: Complex data not supported")
    if inferred in _KIND_OF_INFERRED:
        return _KIND_OF_INFERRED[inferred]
    sample = column.iloc[rows].dropna()
    if inferred.startswith("mixed") and all(isinstance(x, numbers.Real | Decimal) for x in sample):
        return NUMBER
    texts = _written(sample)
    if texts and _are_flags(texts) and _are_flags(_written(column)):
        return FLAG
    if look_like_times(texts):
        try:
            return kind_of_times(_written(column))
        except ValueError as fault:
            _warn(f"column {column.name!r} holds {fault}, so each is taken as a category")
    elif inferred != "categorical" and texts:
        is_word = pd.isna(pd.to_numeric(np.array(texts, object), errors="coerce"))
        if numerals == NUMBER and not is_word.any():
            return NUMBER
        if len(texts) > _MOST_NUMERIC_CODES and is_word.mean() < 0.1:
            cause = f" because of {texts[is_word.argmax()]!r}" if is_word.any() else ""
            _warn(
                f"column {column.name!r} holds numbers as text{cause}, so each is taken as a "
                "category; convert it with pandas.to_numeric, or with astype('category') if that "
                "is meant"
            )
    return CATEGORY


def read(column: pd.Series, kind: str) -> Values:
    """Return a column's values as `kind`, or name the first that is not of that kind."""
    return categories_of(column) if kind == CATEGORY else numbers_of(column, kind)


def numbers_of(column: pd.Series, kind: str = NUMBER) -> Array:
    """Return a column of any kind but a category as floats, with no copy if it is floats.

    A float32 stays one, so that its 0.1 passes "<= 0.1" here as it does in pandas.
    """
    if kind in TIMES:
        values = seconds_of(column, kind)
    elif column.dtype.kind == "c":
        raise ValueError(f"column {column.name!r}: Complex data not supported")
    elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        plain: Array = column.to_numpy()
        return plain if plain.dtype == np.float32 else plain.astype(float, copy=False)
    elif kind == FLAG:
        codes, texts = categories_of(column)
        values = np.array([*(_FLAGS.get(t.strip().lower(), np.nan) for t in texts), np.nan])[codes]
    elif column.dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan)
    else:
        values = np.fromiter(map(_as_float, column.tolist()), float, len(column))
    for row in np.flatnonzero(np.isnan(values) & column.notna().to_numpy()).tolist():
        if (cell := str(column.iloc[row]).strip()) and cell.lower() != "nan":
            wanted = _EXAMPLES.get(kind, "a date such as 2024-12-31")
            raise ValueError(f"{place_of(column, row)}: {cell[:60]!r} is not {wanted}")
    return values


def finite_numbers(column: pd.Series, kind: str = NUMBER) -> Floats:
    """Return a column as float64, or name the first cell that is a gap or is not finite."""
    values = numbers_of(column, kind).astype(float, copy=False)
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        fault = "there is no value (NaN)" if np.isnan(values[row]) else "the value is infinity"
        raise ValueError(f"{place_of(column, row)}: {fault}; fill it in or drop the row")
    return values


def categories_of(column: pd.Series) -> Categories:
    """Return a column's values as categories, in the order in which they first appear."""
    try:
        codes, found = pd.factorize(column)
    except TypeError:
        codes, found = pd.factorize(column.map(str, na_action="ignore"))
    return Categories(codes, [text_of(value) for value in found.tolist()])


def order_of(column: pd.Series) -> list[str] | None:
    """Return a column's categories from least to greatest, if they have an order.

    An ordered Categorical has one. So have ranges such as "20-29", and objects that compare.
    """
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        return list(map(text_of, column.cat.categories))
    if pd.api.types.infer_dtype(column, skipna=True) in ("interval", "mixed"):
        with contextlib.suppress(TypeError):
            found = sorted(column.dropna().unique())
            if not isinstance(found[0], str | frozenset):
                return list(map(text_of, found))
    ranges = {}
    for text in categories_of(column).texts:
        if (bounds := range_of(text)) is None:
            return None
        ranges[text] = bounds
    order = sorted(ranges, key=ranges.__getitem__)
    are_apart = all(ranges[a][1] <= ranges[b][0] for a, b in itertools.pairwise(order))
    return order if are_apart and sum(low < high for low, high in ranges.values()) > 1 else None


def range_of(text: str) -> tuple[float, float] | None:
    """Return the ends of a range written as "20-29", "(20, 30]", "<5" or "60+", or of a number."""
    for pattern in _RANGES:
        if found := pattern.fullmatch(text.strip()):
            ends = found.groupdict()
            low = float(ends.get("low", ends.get("both", "-inf")))
            high = float(ends.get("high", ends.get("both", "inf")))
            return (low, high) if low <= high else None
    return None


def text_of(value: Any) -> str:
    """Return the text by which a category is known. 2.0 is 2, as a gap makes integers floats."""
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return str(int(float(value)) if float(value).is_integer() else value)
    return str(value)


def place_of(column: pd.Series, row: int) -> str:
    """Name a cell to begin a message: by its line if it is from a file, and else by its row."""
    label = column.index[row]
    if source := column.attrs.get("source"):
        return f"{source}, {column.index.name or 'row'} {label}, column {column.name!r}"
    is_position = isinstance(label, numbers.Integral) and label == row
    return f"column {column.name!r}, row {row}" + f" (index {label})" * (not is_position)


def _written(column: pd.Series) -> list[str]:
    """Return the distinct texts that are not blank."""
    return [text for text in categories_of(column).texts if text.strip()]


def _are_flags(texts: list[str]) -> bool:
    return all(text.lower() in ("true", "false") for text in texts)


def _as_float(cell: Any) -> float:
    try:
        return float(cell)
    except (OverflowError, TypeError, ValueError):
        return np.nan


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)
