"""A table's columns as rules read them: numbers, dates, flags or categories."""

import numbers
import re
import warnings
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geospiza.core.arrays import Array

NUMBER, DATE, FLAG, CATEGORY = KINDS = "number", "date", "flag", "category"

_INFERRED = {
    "boolean": FLAG,
    "date": DATE,
    "datetime": DATE,
    "datetime64": DATE,
    "decimal": NUMBER,
    "floating": NUMBER,
    "integer": NUMBER,
    "integer-na": NUMBER,
    "mixed-integer-float": NUMBER,
}
_FLAGS = {"true": 1.0, "false": 0.0, "1": 1.0, "0": 0.0}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_MANY_NUMBERS = 20


class Categories(NamedTuple):
    """A code for each row, -1 for a gap, and the text that each code stands for."""

    codes: Array
    texts: list[str]


Values: TypeAlias = Array | Categories
"""Dates are seconds since 1970 in UTC, flags are 0 and 1, and gaps in any of these are NaN."""


def kind_of(name: str, column: pd.Series, rows: Array) -> str:
    """Return how to read a column. Text is judged by the given rows."""
    inferred = pd.api.types.infer_dtype(column, skipna=True)
    if inferred in ("complex", "timedelta", "timedelta64"):
        raise TypeError(f"column {name!r} holds {inferred} values; turn them into real numbers")
    if inferred in _INFERRED:
        return _INFERRED[inferred]
    texts = _categories(column.iloc[rows]).texts
    if texts and all(map(_ISO_DATE.fullmatch, texts)):
        unread = _dates(column).isna() & column.notna()
        return CATEGORY if unread.any() else DATE
    if inferred != "categorical" and len(texts) > _MANY_NUMBERS:
        is_word = pd.isna(pd.to_numeric(np.array(texts, object), errors="coerce"))
        if is_word.mean() < 0.1:
            cause = f" because of {texts[is_word.argmax()]!r}" if is_word.any() else ""
            warnings.warn(
                f"column {name!r} holds numbers as text{cause}, so each is taken as a category; "
                "convert it with pandas.to_numeric, or with astype('category') if that is meant",
                stacklevel=2,
            )
    return CATEGORY


def read(name: str, column: pd.Series, kind: str) -> Values:
    """Return a column's values as `kind`, or name the first that is not of that kind."""
    if kind == CATEGORY:
        return _categories(column)
    if kind != DATE and isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        values: Array = column.to_numpy()
        # A float32 is compared as one, so that its 0.1 passes "<= 0.1" here as it does in pandas.
        return values if values.dtype == np.float32 else values.astype(float, copy=False)
    if kind == DATE:
        values = (
            (_dates(column) - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds().to_numpy()
        )
    elif kind == FLAG:
        codes, texts = _categories(column)
        values = np.array([*(_FLAGS.get(text.lower(), np.nan) for text in texts), np.nan])[codes]
    else:
        plain = column if column.dtype.kind in "biuf" else column.astype(object)
        values = pd.to_numeric(plain, errors="coerce").to_numpy(float, na_value=np.nan)
    if (unread := np.isnan(values) & column.notna().to_numpy()).any():
        wanted = {NUMBER: "a number", DATE: "a date such as 2024-12-31", FLAG: "True or False"}
        row = unread.argmax()
        raise ValueError(
            f"column {name!r}, {column.index.name or 'row'} {column.index[row]}: "
            f"{str(column.iloc[row])!r} is not {wanted[kind]}"
        )
    return values


def text_of(value: Any) -> str:
    """Return the text by which a category is known. 2.0 is 2, as a gap makes integers floats."""
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return str(int(float(value)) if float(value).is_integer() else value)
    return str(value)


def _categories(column: pd.Series) -> Categories:
    try:
        codes, found = pd.factorize(column)
    except TypeError:
        codes, found = pd.factorize(column.map(str, na_action="ignore"))
    return Categories(codes, [text_of(value) for value in found.tolist()])


def _dates(column: pd.Series) -> pd.Series:
    plain = column if column.dtype.kind == "M" else column.astype(object)
    return pd.to_datetime(plain, utc=True, format="ISO8601", errors="coerce")
