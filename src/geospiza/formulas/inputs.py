"""Users' columns as finite float64 numbers, or an error that names the first cell that is not."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.extras import needs_extra

with needs_extra("learn"):
    import pandas as pd

_DATE = re.compile(r"\d{1,4}[-/. ](\d{1,2}|[^\W\d]{3,})[-/. ]\d{2,4}\b")


def as_numbers(column: Any, place: Callable[[int], str]) -> Floats:
    """Convert a Series or a flat array, without a copy if it is float64. `place` names a row.

    Dates become seconds since 1970 in UTC, and durations seconds.
    """
    if column.dtype.kind == "c":
        raise ValueError(f"{place(0)}: Complex data not supported")
    if column.dtype.kind in "mM" or holds_dates(column):
        values = _seconds(pd.Series(column))
    else:
        try:
            values = np.asarray(column, np.float64)
        except (TypeError, ValueError):
            cells = enumerate(np.asarray(column, object))
            values = np.array([_cell(cell, place, row) for row, cell in cells])
    finite = np.isfinite(values)
    if not finite.all():
        row = int(finite.argmin())
        fault = "there is no value (NaN)" if np.isnan(values[row]) else "the value is infinity"
        raise ValueError(f"{place(row)}: {fault}; fill it in or drop the row")
    return values


def as_weights(values: Floats, place: Callable[[int], str]) -> Floats:
    """Return numbers that are fit to weigh rows by."""
    if values.min() < 0:
        raise ValueError(f"{place(int(values.argmin()))}: a weight cannot be negative")
    if not values.any():
        raise ValueError(f"{place(0)}: this weight is zero, and so are all the others")
    return values


def holds_dates(column: Any) -> bool:
    """Return whether every cell that has a value is a date, such as 2024-03-01 12:00."""
    if column.dtype.kind not in "OU":
        return False
    cells = pd.Series(column).dropna()
    return (
        bool(cells[:1].astype(str).str.match(r"\d{4}-\d\d-\d\d").any())
        and pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce").notna().all()
    )


def _seconds(times: Any) -> Floats:
    if times.dtype.kind != "m":
        times = pd.to_datetime(times, format="ISO8601", utc=True) - pd.Timestamp(
            0, unit="s", tz="UTC"
        )
    seconds: Floats = times.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    return seconds


def _cell(cell: Any, place: Callable[[int], str], row: int) -> float:
    if cell is None or cell is pd.NA:
        return np.nan
    try:
        return float(cell)
    except TypeError as error:
        raise TypeError(f"{place(row)}: {error}") from None
    except ValueError:
        text = str(cell)[:60]
        hint = ", and every date must be written as 2024-12-31" if _DATE.match(text) else ""
        raise ValueError(f"{place(row)}: {text!r} is not a number{hint}") from None
