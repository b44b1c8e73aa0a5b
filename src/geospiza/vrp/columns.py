"""Telling what the columns of a dispatcher's table hold, and reading times from them."""

import math
import numbers
import re
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.files.tables import TableError, locate
from geospiza.files.times import look_like_times
from geospiza.places.tables import words_of
from geospiza.vrp.hours import minutes, window

EARLIEST = "earliest open opens opening from start starts begin ready after early available"
LATEST = "latest close closes closing to until till end ends finish due by before deadline late"
LATEST += " open available"
WINDOW = "window slot tw hours"

_MINUTES_IN = {
    **dict.fromkeys(["minutes", "minute", "mins", "min"], 1.0),
    **dict.fromkeys(["hours", "hour", "hrs", "hr", "h"], 60.0),
    **dict.fromkeys(["seconds", "secs", "sec", "s"], 1 / 60),
}
_FILLERS = {"time", "date", "window", "tw", "slot", "delivery", "deliver", "arrival", "arrive"}
_FILLERS |= {"at", "in", "of", "hh", "mm", "hhmm", *_MINUTES_IN}
# These do not mean what their words do.
_PHRASES = {
    frozenset(phrase.split()): {meaning}
    for meaning, phrases in {
        "earliest": ["not before"],
        "latest": ["not after"],
        "window": ["opening hours", "open hours", "opening times", "working hours"],
        "service": ["at stop", "on site", "stop min", "stop minutes", "stop duration"],
        "penalty": ["skip cost", "penalty cost", "cost if skipped"],
    }.items()
    for phrase in phrases
}
_DATE = re.compile(r"\s*(\d{4}-\d\d-\d\d)[ T](?=\d)")
_YES, _NO = {"yes", "y", "true", "1", "x"}, {"no", "n", "false", "0"}


def role_of(column: str, roles: Mapping[str, str]) -> str | None:
    """Return the first role that has all the telling words of a column's name."""
    words = words_of(column)
    telling = words - _FILLERS or words & {"window", "slot", "tw", "hours", "minutes"}
    telling = (
        {"service"}
        if words == {"stop", "time"}
        else _PHRASES.get(frozenset(words - {"time", "delivery"}), telling)
    )
    for role, vocabulary in roles.items():
        if telling and telling <= set(vocabulary.split()):
            return role
    return None


def find_roles(table: Any, columns: Collection[str], roles: Mapping[str, str]) -> dict[str, str]:
    """Return the column that has each role, among some of a table's."""
    found: dict[str, str] = {}
    for column in columns:
        if (role := role_of(column, roles)) and found.setdefault(role, column) != column:
            raise TableError(
                f"{table.attrs['source']}: {role} could be {found[role]!r} or {column!r}; "
                "leave one out with --ignore"
            )
    return found


def holds_times(column: Any) -> bool:
    """Return whether a column is mostly times or windows of them, or is numbers of minutes."""
    if column.dtype.kind in "iufm":
        words = words_of(column.name)
        return column.dtype.kind == "m" or bool(words & {"time", "min", "mins", "minutes", "hours"})
    texts = [
        re.split(r"(?<=[\dm])\s*[-–—]\s*(?=\d+:)", str(cell))[0]
        for cell in column.dropna().unique()
    ]
    # A date with no time of day, as a workbook holds it.
    texts = [text for text in texts if not re.fullmatch(r"[\d-]{10} 00:00:00", text)]
    return any(":" in text for text in texts) and look_like_times(texts)


def cells_of(table: Any, column: str) -> list[Any]:
    """Return a column's cells, with None for a gap and a float for a number, or for digits."""
    return [
        None if is_gap else _plain(cell)
        for cell, is_gap in zip(table[column].tolist(), table[column].isna(), strict=True)
    ]


def numbers_in(table: Any, column: str, blank: float = math.nan) -> Floats:
    """Return a column of numbers that are not negative."""
    cells = cells_of(table, column)
    for row, cell in enumerate(cells):
        if cell is not None and not (isinstance(cell, float) and cell >= 0):
            hint = "; --decimal and --thousands say how numbers are written"
            raise TableError(
                f"{locate(table, row, column)}: {cell!r} is not a number of 0 or more"
                + hint * bool(re.fullmatch(r"[\d.,' ]+", str(cell)))
            )
    return np.array([blank if cell is None else cell for cell in cells])


def flags_in(table: Any, column: str) -> list[bool | None]:
    """Return a column of yes and no."""
    words = [
        None if cell is None else f"{cell:g}" if isinstance(cell, float) else str(cell).lower()
        for cell in cells_of(table, column)
    ]
    for row, word in enumerate(words):
        if word is not None and word not in _YES | _NO:
            raise TableError(f"{locate(table, row, column)}: {word!r} is not yes or no")
    return [None if word is None else word in _YES for word in words]


class Times:
    """Reads the times of one problem's tables as minutes, with None for a blank.

    Attributes
    ----------
    by_the_clock
        Whether times are known to be minutes, and not in the unit of the distances.
    """

    def __init__(self, by_the_clock: bool) -> None:
        self.by_the_clock = by_the_clock
        self._day: str | None = None
        self._bare: list[tuple[str, float]] = []
        self._has_written = False

    def durations(self, table: Any, column: str) -> list[float | None]:
        """Return a column of durations. Its name may give the unit, as in "service (s)"."""
        return self._read(table, column, cells_of(table, column), is_hour=False)

    def hours(self, table: Any, roles: Mapping[str, str]) -> dict[str, list[float | None]]:
        """Return the earliest and latest times, from a column each or from one of windows."""
        cells = {
            role: (roles[role], cells_of(table, roles[role]))
            for role in ("earliest", "latest")
            if role in roles
        }
        if column := roles.get("window"):
            if cells:
                raise TableError(
                    f"{table.attrs['source']}: both {column!r} and "
                    f"{next(iter(cells.values()))[0]!r} give hours; leave one out with --ignore"
                )
            ends = [
                (None, None) if cell is None else window(locate(table, row, column), str(cell))
                for row, cell in enumerate(cells_of(table, column))
            ]
            cells = {
                role: (column, [_plain(pair[at]) for pair in ends])
                for at, role in enumerate(("earliest", "latest"))
            }
        return {role: self._read(table, *given, is_hour=True) for role, given in cells.items()}

    def check(self) -> None:
        """Refuse bare numbers that could be hours, as 9 and 17 or 830 and 1700, and not minutes."""
        values = np.array([value for _, value in self._bare])
        could_be_hours = (values <= 24).all() or ((values % 100 < 60) & (values <= 2400)).all()
        if self._bare and (self._has_written or (self.by_the_clock and could_be_hours)):
            place, value = self._bare[0]
            raise TableError(
                f"{place}: {value:g} could be hours or minutes; write times as in 08:30, or put "
                "'(h)' or '(min)' in the column's name"
            )

    def _read(self, table: Any, column: str, cells: list[Any], is_hour: bool) -> list[float | None]:
        unit = next((_MINUTES_IN[word] for word in _MINUTES_IN if word in words_of(column)), None)
        times: list[float | None] = []
        for row, cell in enumerate(cells):
            place = locate(table, row, column)
            if isinstance(cell, float):
                if cell < 0:
                    raise TableError(f"{place}: a time cannot be negative")
                self._bare += [(place, cell)] * (is_hour and unit is None and 0 < cell < math.inf)
                times.append(cell * (unit or 1.0))
                continue
            if cell is not None and (dated := _DATE.match(str(cell))):
                self._day = self._day or dated[1]
                if self._day != dated[1]:
                    raise TableError(
                        f"{place}: a plan is for one day, but this is not on {self._day}; "
                        "write hours after midnight as in 25:30"
                    )
                cell = str(cell)[dated.end() :]
            self._has_written |= is_hour and cell is not None
            self.by_the_clock |= cell is not None
            times.append(None if cell is None else minutes(place, cell))
        return times


def _plain(cell: Any) -> Any:
    if isinstance(cell, str):
        # The table's reader has left 1.400 as text only if it doubts what the point means.
        return float(cell) if cell.strip().isdecimal() else cell.strip() or None
    is_number = isinstance(cell, numbers.Real | Decimal) and not isinstance(cell, bool)
    return float(cell) if is_number else cell
