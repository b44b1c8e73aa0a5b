"""A table's columns as rules read them: numbers, dates, flags or categories."""

import numbers
import re
import warnings
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from geospiza.core.arrays import Array

NUMBER, DATE, FLAG, CATEGORY = "number", "date", "flag", "category"
DATES = {DATE: None, "day-first date": r"\3-\2-\1", "month-first date": r"\3-\1-\2"}
"""The kinds of date, and how each puts the year first in text such as 01/02/2024."""
KINDS = (NUMBER, FLAG, CATEGORY, *DATES)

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
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_MONTH_NAMED = r"(?:\d\d?[ -][A-Za-z]{3,9}[ -]|[A-Za-z]{3,9} \d\d?,? )\d{4}"
_TIME = r"(?:[ T]\d\d?:\d\d.*)?"
_DATE_TEXT = re.compile(f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}){_TIME}")
# Dates that are not read too, such as 05/04/23, whose century is unknown, or 5 févr. 2023.
_WORD = r"[^\W\d_]{3,9}\.?"
_DAY_AND_MONTH = rf"\d\d?[-/.]\d\d?[-/.]|\d\d?\.?[-/ ]{_WORD}[-/ ]|{_WORD}[- ]\d\d?,?[- ]"
_DATE_LIKE = re.compile(rf"\s*(?:{_YEAR_FIRST}|(?:{_DAY_AND_MONTH})\d\d(?:\d\d)?),?{_TIME}\s*")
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
    texts = categories_of(column.iloc[rows]).texts
    if texts and _are_flags(texts) and _are_flags(categories_of(column).texts):
        return FLAG
    if look_like_dates(texts):
        return _kind_of_dates(name, column)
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


def _are_flags(texts: list[str]) -> bool:
    return all(text.lower() in ("true", "false") for text in texts)


def look_like_dates(texts: list[str]) -> bool:
    """Return whether most of some distinct texts are written as dates, readable or not."""
    return 2 * sum(_DATE_LIKE.fullmatch(text) is not None for text in texts) > len(texts)


def _kind_of_dates(name: str, column: pd.Series) -> str:
    """Return the only order of day and month in which every value is a date, if there is one."""
    texts = pd.Series(categories_of(column).texts)
    if odd := [text for text in texts if not _DATE_TEXT.fullmatch(text)]:
        fault = f"dates, but {odd[0]!r} cannot be read as one"
        if re.search(r"\d{4}", odd[0]) is None and look_like_dates(odd[:1]):
            fault = f"dates such as {odd[0]!r}, but a year of two digits leaves them in doubt"
    else:
        fitting = (kind for kind in DATES if _dates(texts, kind).notna().all())
        kind = next(fitting, None)
        if kind == DATE or (kind and not next(fitting, None)):
            return kind
        fault = f"dates such as {texts[0]!r}, but " + (
            "either the day or the month may come first" if kind else "not all of them can be read"
        )
    warnings.warn(
        f"column {name!r} holds {fault}, so each is taken as a category; write them all as "
        "2024-12-31",
        stacklevel=3,
    )
    return CATEGORY


def read(name: str, column: pd.Series, kind: str) -> Values:
    """Return a column's values as `kind`, or name the first that is not of that kind."""
    if kind == CATEGORY:
        return categories_of(column)
    if kind not in DATES and isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        values: Array = column.to_numpy()
        # A float32 is compared as one, so that its 0.1 passes "<= 0.1" here as it does in pandas.
        return values if values.dtype == np.float32 else values.astype(float, copy=False)
    if kind in DATES:
        since = _dates(column, kind) - pd.Timestamp(0, tz="UTC").as_unit("s")
        values = since.dt.total_seconds().to_numpy()
    elif kind == FLAG:
        codes, texts = categories_of(column)
        values = np.array([*(_FLAGS.get(text.lower(), np.nan) for text in texts), np.nan])[codes]
    else:
        plain = column if column.dtype.kind in "biuf" else column.astype(object)
        values = pd.to_numeric(plain, errors="coerce").to_numpy(float, na_value=np.nan)
    if (unread := np.isnan(values) & column.notna().to_numpy()).any():
        wanted = {NUMBER: "a number", FLAG: "True or False"}.get(kind, "a date such as 2024-12-31")
        row = int(unread.argmax())
        cell = str(column.iloc[row])
        raise ValueError(f"{place_of(name, column, row)}: {cell!r} is not {wanted}")
    return values


def place_of(name: str, column: pd.Series, row: int) -> str:
    """Name a cell, to begin a message."""
    return f"column {name!r}, {column.index.name or 'row'} {column.index[row]}"


def text_of(value: Any) -> str:
    """Return the text by which a category is known. 2.0 is 2, as a gap makes integers floats."""
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return str(int(float(value)) if float(value).is_integer() else value)
    return str(value)


def categories_of(column: pd.Series) -> Categories:
    """Return a column's values as categories."""
    try:
        codes, found = pd.factorize(column)
    except TypeError:
        codes, found = pd.factorize(column.map(str, na_action="ignore"))
    return Categories(codes, [text_of(value) for value in found.tolist()])


def _dates(column: pd.Series, kind: str) -> pd.Series:
    """Return a column as times in UTC, with NaT for what is not one."""
    options = {"utc": True, "errors": "coerce"}
    if column.dtype.kind == "M":
        return pd.to_datetime(column, **options)
    codes, found = pd.factorize(column)
    texts = pd.Series(found, dtype=object).astype(str)
    if DATES[kind]:
        texts = texts.str.replace(f"^{_YEAR_LAST}", DATES[kind], regex=True)
    # The lenient parser would swap a day and a month, so it sees only months that are named.
    named = texts.str.fullmatch(_MONTH_NAMED + _TIME)
    dates = pd.concat(
        [
            pd.to_datetime(texts[part], format=form, **options).dt.as_unit("us")
            for part, form in ((~named, "ISO8601"), (named, "mixed"))
        ]
    )
    return dates.reindex(codes)
