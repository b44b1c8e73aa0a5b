"""Times of day and durations, as minutes."""

import datetime
import re
from typing import Any

from geospiza.core.checks import number

MINUTES_A_DAY = 24 * 60

_CLOCK = re.compile(r"(\d{1,3})(?:[:h]([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?\s*(?:([ap])\.?m\.?)?")
_DURATION = re.compile(
    r"(?:(\d+(?:\.\d+)?)\s*h(?:ours?|rs?)?)?\s*(?:(\d+(?:\.\d+)?)\s*m(?:in\w*)?)?"
)


def is_written_as_time(value: Any) -> bool:
    """Return whether a value is more than a plain number, as "08:30" and a timedelta are."""
    return isinstance(value, str | datetime.time | datetime.timedelta)


def minutes(name: str, value: Any) -> float:
    """Return a number as it is, and "08:30", "2 pm", "15 min", a time or a timedelta as minutes."""
    if isinstance(value, datetime.timedelta):
        return number(name, value.total_seconds() / 60)
    if not is_written_as_time(value):
        return number(name, value)
    text = str(value).strip().lower()
    if (clock := _CLOCK.fullmatch(text)) and (clock[2] or clock[4]):
        hours, half = int(clock[1]), clock[4]
        if not half or 1 <= hours <= 12:
            hours = hours % 12 + 12 * (half == "p") if half else hours
            return 60 * hours + int(clock[2] or 0) + float(clock[3] or 0) / 60
    if text and (duration := _DURATION.fullmatch(text)):
        return 60 * float(duration[1] or 0) + float(duration[2] or 0)
    raise ValueError(f"{name}: {str(value)[:60]!r} is not a time such as 08:30, or 15 min")


def window(name: str, text: str) -> tuple[str, str]:
    """Return the two ends of hours written as in "08:00-12:00"."""
    ends = re.split(r"\s*(?:[-–—]|\bto\b)\s*", text.strip())
    if len(ends) != 2:
        raise ValueError(f"{name}: {text[:60]!r} is not one time window, such as 08:00-12:00")
    return ends[0], ends[1]


def clock_time(time: float) -> str:
    """Return minutes after midnight as in "08:30". The next day goes on from "24:00"."""
    return "{:02}:{:02}".format(*divmod(round(time), 60))
