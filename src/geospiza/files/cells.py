"""Deciding whether a column holds numbers or text."""

import functools
import re
import unicodedata
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from geospiza.files.source import Source
from geospiza.files.table_options import TableError, TableOptions, TableWarning, tidy, warn
from geospiza.files.workbooks import UNCALCULATED

_ERRORS = frozenset({"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!"})
GAPS = _ERRORS | {"", "?", "NaN", "nan", "<NA>"}
# These are gaps among numbers, but among words they may be Namibia or a minus.
_LIKELY_GAPS = frozenset({"NA", "N/A", "n/a", "NULL", "null", "\\N"})
NUMBER_GAPS = GAPS | _LIKELY_GAPS | {"None", "na", "n.a.", "NAN", "-", "--", "–", "—", "."}

_MOST_CATEGORIES = 200

_FORMULA_START = re.compile(r"\s*[=+\-@].", re.DOTALL)
_LONG_ID = re.compile(r"[-+]?\d{16,}")
_ZERO_PADDED = re.compile(r"0\d+")
_DRESSED_NUMBER = re.compile(
    r"\(?[-+−]?\s?([$€£¥]|USD|EUR|GBP)?\s?[-−]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?"
    r"(?P<unit>[%$€£¥]|°[CF]?|(?<=\s)[^\W\d][\w/²³]{0,4})?[-)]?"
)
_DATE = re.compile(r"\d{1,4}\.\d{1,2}\.\d{1,2}(\d\d)?")


@functools.cache
def number_pattern(decimal: str, thousands: str | None = None) -> re.Pattern[str]:
    """Return the pattern of a number. Thousands must come in threes."""
    point, digits = re.escape(decimal), "[0-9]+"
    if thousands is not None:
        mark = r"\s" if thousands == " " else re.escape(thousands)
        digits = rf"(?:[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+|[0-9]+)"
    return re.compile(
        rf"[-+−]?(?:(?:{digits}(?:{point}[0-9]*)?|{point}[0-9]+)(?:e[-+−]?[0-9]+)?|inf(?:inity)?)",
        re.IGNORECASE,
    )


def escaped(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str) or not _FORMULA_START.match(cell):
        return cell
    return cell if number_pattern(".").fullmatch(cell) and "i" not in cell else "'" + cell


def unescaped(text: str) -> str:
    """Undo `escaped`. Text in a pair of apostrophes, such as '-1', stays as it is written."""
    return text[1:] if text[:1] == "'" != text[-1:] and escaped(text[1:]) == text else text


def first_errors(
    source: Source, separator: str, missing: Collection[str]
) -> dict[int, tuple[int, str]]:
    """Return for each column the line and the text of its first error, such as #N/A."""
    errors, found = _ERRORS.difference(missing), dict[int, tuple[int, str]]()
    if b"#" in source.content and any(error.encode() in source.content for error in errors):
        for line, _, row in source.records(separator):
            if not errors.isdisjoint(row):
                found = {at: (line, cell) for at, cell in enumerate(row) if cell in errors} | found
    return found


def narrow(column: Any) -> Any:
    """Return a column of whole numbers as int64, however the file wrote them."""
    values = column.to_numpy()
    if values.dtype.kind == "f" and all(map(are_whole, (values[:100], values))):
        return column.astype(np.int64)
    return column


def are_whole(values: Any) -> bool:
    """Return whether floats are all whole numbers that they hold exactly."""
    return bool(((values == np.rint(values)) & (np.abs(values) < 2**53)).all())


class TextColumn:
    """A column that pandas left as text. Each distinct cell is looked at once."""

    def __init__(self, column: Any, source: Source, decimal: str, options: TableOptions) -> None:
        self.column, self.source, self.decimal, self.options = column, source, decimal, options
        self.codes, distinct = pd.factorize(column)
        self.cells = [str(cell).strip() for cell in distinct.tolist()]
        self.counts = np.bincount(self.codes + 1, minlength=len(self.cells) + 1)[1:]

    def as_text(self) -> Any:
        """Return the cells as they were written, without the spaces round them."""
        gaps = GAPS.union(self.options.missing)
        cells = self.cells if self.source.is_sheet else map(unescaped, self.cells)
        words = [np.nan if cell in gaps else tidy(cell) for cell in cells]
        return self._spread(np.array([*words, np.nan], dtype=object))

    def settle(self, must_be_numbers: bool) -> Any:
        """Return numbers if every cell is a number or a gap, and text if few are numbers."""
        if UNCALCULATED in self.cells and UNCALCULATED not in self.options.missing:
            raise TableError(
                f"{self._first(np.array(self.cells) == UNCALCULATED)} is a formula that was never "
                "calculated; open the workbook in a spreadsheet program and save it"
            )
        if not must_be_numbers and self._is_names():
            return self.as_text()
        gaps = NUMBER_GAPS.union(self.options.missing)
        is_gap = np.array([cell in gaps for cell in self.cells], dtype=bool)
        pattern = number_pattern(self.decimal, self.options.thousands)
        is_number = self._matches(pattern) & ~is_gap
        is_word = ~is_number & ~is_gap
        if is_word.any():
            self._check_words(is_number, is_word, must_be_numbers)
        elif must_be_numbers or (is_number.any() and not self._holds_ids()):
            return self._as_numbers(is_number)
        for gap in sorted(_LIKELY_GAPS.intersection(self.cells).difference(self.options.missing)):
            found = np.array([cell == gap for cell in self.cells])
            warn(f"{self._first(found)} is read as a category; --missing {gap} makes it a gap")
        self._check_spellings()
        return self.as_text()

    def settle_quietly(self) -> Any:
        """Return what `settle` does, or where it would raise or warn, the text as written."""
        with warnings.catch_warnings(action="error", category=TableWarning):
            try:
                settled = self.settle(must_be_numbers=False)
            except (TableError, TableWarning):
                return self.as_text()
        # A float would round the last digits of a long id.
        is_rounded = settled.dtype.kind == "f" and self._matches(_LONG_ID).any()
        return self.as_text() if is_rounded else settled

    def _is_names(self) -> bool:
        """Say from a sample whether these are many names, which need no look one by one."""
        sample = self.cells[:: 1 + len(self.cells) // 1000]
        numbers = sum(_DRESSED_NUMBER.fullmatch(cell) is not None for cell in sample)
        return len(self.cells) > 10_000 and 4 * numbers < len(sample)

    def _check_spellings(self) -> None:
        """Remark on a category that is written in two ways."""
        if len(self.cells) > _MOST_CATEGORIES:
            return
        spellings: dict[str, str] = {}
        for code in np.argsort(-self.counts, kind="stable"):
            cell = tidy(self.cells[code])
            key = unicodedata.normalize("NFKC", cell).casefold().rstrip(".")
            # Short codes, such as the genotypes Aa and AA, do differ by case.
            if len(key) > 2 and spellings.setdefault(key, cell) != cell:
                place = self._first(np.arange(len(self.cells)) == code)
                warn(f"{place} is read as another category than {spellings[key]!r}")
                return

    def _holds_ids(self) -> bool:
        """Say whether these are zero-padded whole numbers that never repeat."""
        padded, name = self._matches(_ZERO_PADDED), self.column.name
        if not padded.any() or self.decimal in "".join(self.cells):
            return False
        if self.counts.max() == 1:
            warn(f"{self._first(padded)} is read as a name; --numbers {name!r} makes it a number")
            return True
        warn(f"{self._first(padded)} is read as a number; --text {name!r} keeps its zeros")
        return False

    def _matches(self, pattern: re.Pattern[str]) -> Any:
        return np.array([pattern.fullmatch(cell) is not None for cell in self.cells], dtype=bool)

    def _spread(self, values: Any) -> Any:
        return pd.Series(values, name=self.column.name).take(self.codes).set_axis(self.column.index)

    def _first(self, chosen: Any) -> str:
        """Name the first cell that has one of the chosen values."""
        code = int(np.argmax(chosen))
        place = self.source.at(self._line(code))
        return f"{place}, column {self.column.name!r}: {self.cells[code][:60]!r}"

    def _line(self, code: int) -> int:
        return int(self.column.index[np.argmax(self.codes == code)])

    def _as_numbers(self, is_number: Any) -> Any:
        marks: dict[int, str | None] = {ord(self.decimal): ".", ord("−"): "-"}
        if self.options.thousands is not None:
            marks |= dict.fromkeys(map(ord, self.options.thousands + "\xa0\u202f\u2009"))
        plain = [
            cell.translate(marks) if number else "nan"
            for cell, number in zip(self.cells, is_number, strict=True)
        ]
        if self.codes.min() >= 0:
            try:
                return self._spread(np.array(list(map(int, plain)), dtype=np.int64))
            except (OverflowError, ValueError):
                pass
        return narrow(self._spread(np.array([*map(float, plain), np.nan])))

    def _check_words(self, is_number: Any, is_word: Any, must_be_numbers: bool) -> None:
        """Refuse a few words among numbers, and remark on many."""
        dressed = self._matches(_DRESSED_NUMBER) & is_word
        if dressed.any():
            dressed &= ~self._matches(_DATE)
        numeric = is_number | dressed
        strays = is_word & ~dressed
        numbers, words = self.counts[numeric].sum(), self.counts[strays].sum()
        as_text = f"--text {self.column.name!r} if the column holds categories"
        if must_be_numbers or words * 9 <= numbers or (words <= 2 and words < numbers):
            code = int(np.argmax(is_word))
            advice = self._advise(self.cells[code], self._line(code), dressed[code])
            raise TableError(
                f"{self._first(is_word)} is not a plain number; {advice}, or {as_text}"
            )
        if numbers >= words or numeric.sum() > strays.sum():
            warn(f"{self._first(strays)} is not a number, so the whole column is read as text")

    def _advise(self, cell: str, line: int, dressed: bool) -> str:
        if not dressed:
            row = "a row of units or a note"
            if line == self.column.index[0]:
                row = f"a row of units (--header-line {line} if it is the header)"
            elif line == self.column.index[-1]:
                row = "a row of totals or a note"
            return f"use --skip-lines {line} if this is {row}, --missing {cell!r} if it is a gap"
        ways = [
            f"--decimal {decimal!r}" + f" --thousands {thousands!r}" * (thousands is not None)
            for decimal in ".,"
            for thousands in (None, *",. '".replace(decimal, ""))
            if number_pattern(decimal, thousands).fullmatch(cell)
            and not (thousands and number_pattern(decimal).fullmatch(cell))
        ]
        if not ways:
            return "take the units and symbols out of the cells"
        return f"say how numbers are written, with {' or '.join(ways)}"
