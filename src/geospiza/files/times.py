"""Dates, times of day and durations as seconds, from pandas' types or from text."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd

from geospiza.core.arrays import Floats

DATE, TIME, DURATION = "date", "time of day", "duration"
DATES = {DATE: None, "day-first date": r"\3-\2-\1", "month-first date": r"\3-\1-\2"}
"""The kinds of date, and how each puts the year first in text such as 01/02/2024."""
TIMES = (*DATES, TIME, DURATION)
DAY = 86_400

_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d-(?:0[1-9]|1[0-2])"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_MONTH_NAMED = r"(?:\d\d?[ -][A-Za-z]{3,9}[ -]|[A-Za-z]{3,9} \d\d?,? )\d{4}"
_TIME = r"(?:[ T]\d\d?:\d\d.*)?"
_DATE_TEXT = re.compile(f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}){_TIME}")
# This also matches dates that cannot be read: 05/04/23, whose century is unknown, or 5 févr. 2023.
_WORD = r"[^\W\d_]{3,9}\.?"
_DAY_AND_MONTH = rf"\d\d?[-/.]\d\d?[-/.]|\d\d?\.?[-/ ]{_WORD}[-/ ]|{_WORD}[- ]\d\d?,?[- ]"
_DATE_LIKE = re.compile(rf"\s*(?:{_YEAR_FIRST}|(?:{_DAY_AND_MONTH})\d\d(?:\d\d)?),?{_TIME}\s*")
_TWELVE_HOUR = re.compile(r"\b(0?\d|1[0-2])(:\d\d(?::[\d.]+)?) ?([AaPp])\.?[Mm]\.?$")
_CLOCK = re.compile(
    r"(?=.)(?:(?P<days>-?\d+) days?,? ?)?"
    r"(?:(?P<sign>[-+])?(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?)?"
)


def look_like_times(texts: list[str]) -> bool:
    """Return whether most of some distinct texts are written as dates or times, readable or not."""
    found = sum(bool(_DATE_LIKE.fullmatch(text) or _clock(text)) for text in texts)
    return 2 * found > len(texts)


def kind_of_times(texts: list[str]) -> str:
    """Return the only kind of which every text is one, or raise a ValueError that says why not."""
    clocks = list(map(_clock, texts))
    if 2 * clocks.count(None) < len(texts):
        if None in clocks:
            raise ValueError(f"times, but {texts[clocks.index(None)]!r} cannot be read as one")
        if len({clock["seconds"] is None for clock in clocks if clock and clock["hours"]}) > 1:
            raise ValueError("times with and without seconds, so 20:15 may be hours or minutes")
        is_time = all(clock and not clock["days"] and 0 <= _total(clock) < DAY for clock in clocks)
        return TIME if is_time else DURATION
    advice = "(write them all as 2024-12-31)"
    if odd := next((text for text in texts if not _DATE_TEXT.fullmatch(text)), None):
        if re.search(r"\d{4}", odd) is None and _DATE_LIKE.fullmatch(odd):
            raise ValueError(f"dates such as {odd!r}, with a year of two digits {advice}")
        raise ValueError(f"dates, but {odd!r} cannot be read as one {advice}")
    fitting = (kind for kind in DATES if not np.isnan(seconds_of(pd.Series(texts), kind)).any())
    kind = next(fitting, None)
    if kind == DATE or (kind and not next(fitting, None)):
        return kind
    fault = "either the day or the month may come first" if kind else "not all can be read"
    raise ValueError(f"dates such as {texts[0]!r}, but {fault} {advice}")


def seconds_of(column: pd.Series, kind: str) -> Floats:
    """Return dates as seconds since 1970 in UTC, and times as seconds. Anything else is NaN."""
    if kind in DATES and column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    elif kind in DATES or column.dtype.kind != "m":
        codes, found = pd.factorize(column)
        seconds = _of_dates(found, kind) if kind in DATES else list(map(_of_time, found))
        return np.asarray(np.append(seconds, np.nan)[codes])
    return np.asarray(column.dt.total_seconds().to_numpy(float, na_value=np.nan))


def time_as_text(seconds: float, kind: str) -> str:
    """Write seconds as the date, time of day or duration that they stand for."""
    if kind in DATES:
        return str(pd.Timestamp(round(seconds * 1e6), unit="us")).removesuffix(" 00:00:00")
    span = datetime.timedelta(seconds=abs(seconds))
    text = f"{span.days} days" if span and span == datetime.timedelta(span.days) else str(span)
    if kind == TIME:
        text = text.removesuffix(":00")
    return "-" * (seconds < 0) + text


def _of_dates(cells: Any, kind: str) -> Floats:
    plain = (cell.start_time if isinstance(cell, pd.Period) else cell for cell in cells.tolist())
    texts = pd.Series([_in_24_hours(str(cell)) for cell in plain], dtype=object)
    if DATES[kind]:
        texts = texts.str.replace(f"^{_YEAR_LAST}", DATES[kind], regex=True)
    # The lenient parser would swap a day and a month, so it sees only months that are named.
    named = texts.str.fullmatch(_MONTH_NAMED + _TIME).to_numpy(bool)
    seconds = np.empty(len(texts))
    for part, form in (~named, "ISO8601"), (named, "mixed"):
        dates = pd.to_datetime(texts[part], format=form, utc=True, errors="coerce")
        seconds[part] = seconds_of(dates.dt.as_unit("us"), DATE)
    return seconds


def _of_time(cell: Any) -> float:
    if isinstance(cell, datetime.timedelta | np.timedelta64):
        return float(pd.Timedelta(cell).total_seconds())
    clock = _clock(str(cell.replace(tzinfo=None) if isinstance(cell, datetime.time) else cell))
    return _total(clock) if clock else np.nan


def _clock(text: str) -> re.Match[str] | None:
    return _CLOCK.fullmatch(_in_24_hours(text.strip()))


def _total(clock: re.Match[str]) -> float:
    days, hours, minutes, seconds = (
        float(clock[unit] or 0) for unit in ("days", "hours", "minutes", "seconds")
    )
    return days * DAY + (-1 if clock["sign"] == "-" else 1) * (
        3600 * hours + 60 * minutes + seconds
    )


def _in_24_hours(text: str) -> str:
    if not text.endswith(("m", "M", ".")):
        return text
    return _TWELVE_HOUR.sub(lambda m: f"{int(m[1]) % 12 + 12 * (m[3] in 'Pp'):02}{m[2]}", text)
