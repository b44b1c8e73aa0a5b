"""The syntax of TSPLIB and VRPLIB files: lines of ``KEYWORD: value``, and sections of numbers."""

import dataclasses
import gzip
import os
import re
import warnings
import zlib
from array import array
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.core.checks import suggest
from geospiza.places.places import MOST_MATRIX_PLACES, MOST_PLACES

_MOST_CHARACTERS = 1_000_000_000
_SECTIONS = ("NODE_COORD", "EDGE_WEIGHT", "DISPLAY_DATA")
_SETTINGS = ("NAME", "TYPE", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT")
_KEYWORD = re.compile(r"\s*([A-Za-z]\w*)\s*(:?)\s*(.*)", re.DOTALL)


@dataclasses.dataclass(frozen=True)
class Dialect:
    """A kind of keyword file.

    Attributes
    ----------
    title
        What messages call such a file.
    types
        The values that TYPE may have.
    sections, settings
        Its keywords, besides those that give the places. Sections go without their ``_SECTION``.
    """

    title: str
    types: tuple[str, ...]
    sections: tuple[str, ...]
    settings: tuple[str, ...] = ()
    noun: str = "city"
    nouns: str = "cities"


@dataclasses.dataclass
class Section:
    """The numbers under a heading, and for each line its number and the count up to its end."""

    heading: int
    numbers: "array[float]" = dataclasses.field(default_factory=lambda: array("d"))
    lines: "array[int]" = dataclasses.field(default_factory=lambda: array("q"))
    ends: "array[int]" = dataclasses.field(default_factory=lambda: array("q"))

    @property
    def values(self) -> Floats:
        return np.asarray(self.numbers)

    def line_of(self, position: int | np.integer) -> int:
        """Return the line of a number, or the last line if there are fewer numbers."""
        row = min(int(np.searchsorted(self.ends, position, "right")), len(self.lines) - 1)
        return self.lines[row] if self.lines else self.heading


class KeywordFile:
    """A parsed file, which may be compressed with gzip.

    Attributes
    ----------
    settings
        The value and the line of each keyword that matters.
    """

    def __init__(self, path: str | os.PathLike[str], dialect: Dialect) -> None:
        self.path, self.dialect = Path(path), dialect
        self._headings = [f"{name}_SECTION" for name in _SECTIONS + dialect.sections]
        self._keywords = _SETTINGS + dialect.settings
        self.settings: dict[str, tuple[str, int]] = {}
        self.sections: dict[str, Section] = {}
        self.last_line = 0
        if self.path.stat().st_size > _MOST_CHARACTERS:
            raise self.error("is larger than the limit of 1 GB")
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            # Only names and comments hold other than ASCII, so a wrong encoding does no harm.
            with opener(self.path, "rt", encoding="utf-8-sig", errors="replace") as file:
                self._parse(iter(lambda: file.readline(_MOST_CHARACTERS + 1), ""))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise self.error(f"is not a whole gzip file: {error}") from None

    def error(self, problem: str, line: int | None = None) -> ValueError:
        """Return an error that names the file and the line."""
        return ValueError(f"{self.path}{f', line {line}' if line else ''}: {problem}")

    def setting(self, keyword: str) -> tuple[str, int]:
        """Return the value and the line of a keyword that must be there."""
        if keyword not in self.settings:
            raise self.error(f"the file ends without giving {keyword}", self.last_line)
        return self.settings[keyword]

    def choice(self, keyword: str, options: Iterable[str]) -> str:
        """Return the first word of a keyword's value, which must be one of `options`."""
        (value, line), options = self.setting(keyword), list(options)
        word = (value.upper().split() or [""])[0]
        if word not in options:
            hint = suggest(word, options)
            raise self.error(
                f"{keyword} {value[:40]!r} is not one of {', '.join(options)}{hint}", line
            )
        return word

    def dimension(self) -> int:
        """Return the number of places."""
        value, line = self.setting("DIMENSION")
        if not re.fullmatch("[0-9]{1,30}", value) or not int(value):
            raise self.error(f"DIMENSION must be a whole number above 0, not {value[:40]!r}", line)
        explicit = "EDGE_WEIGHT_SECTION" in self.sections
        if int(value) > (most := MOST_MATRIX_PLACES if explicit else MOST_PLACES):
            limit = f"{most:,} {self.dialect.nouns}" + " for a matrix" * explicit
            raise self.error(f"DIMENSION {value} is past the limit of {limit}", line)
        return int(value)

    def section(self, heading: str) -> Section:
        """Return a section that must be there, and hold only finite numbers."""
        if heading not in self.sections:
            raise self.error(f"the file ends without a {heading}; is it cut short?", self.last_line)
        section = self.sections[heading]
        finite = np.isfinite(section.values)
        if not finite.all():
            at = finite.argmin()
            word = "NaN" if np.isnan(section.values[at]) else "infinity"
            raise self.error(f"{word} is not a finite number", section.line_of(at))
        return section

    def check_count(self, heading: str, found: int, needed: int, what: str, line: int) -> None:
        """Refuse a section that does not agree with DIMENSION."""
        if found != needed:
            value, given_at = self.settings["DIMENSION"]
            cause = "the file is cut short or " * (found < needed) + "DIMENSION is wrong"
            raise self.error(
                f"{heading} has {found:,} {what}, but DIMENSION {value} on line {given_at} "
                f"needs {needed:,}: {cause}",
                line,
            )

    def places(self, section: Section, positions: Indices, count: int, once: bool) -> Indices:
        """Return the places, from 0, that a section names at these positions."""
        numbers = section.values[positions]
        valid = (numbers >= 1) & (numbers <= count) & (numbers % 1 == 0)
        if not valid.all():
            at = valid.argmin()
            rule = f"{self.dialect.nouns} are numbered from 1 to {count} (DIMENSION)"
            problem = f"{rule}, not {numbers[at]:.15g}"
            raise self.error(problem, section.line_of(positions[at]))
        is_first = np.zeros(len(numbers), bool)
        is_first[np.unique(numbers, return_index=True)[1]] = True
        if once and not is_first.all():
            at = is_first.argmin()
            problem = f"{self.dialect.noun} {numbers[at]:.0f} comes twice"
            raise self.error(problem, section.line_of(positions[at]))
        return numbers.astype(np.int64) - 1

    def _parse(self, lines: Iterable[str]) -> None:
        section, characters, text = None, 0, "\n"
        for self.last_line, text in enumerate(lines, 1):
            characters += len(text)
            if characters > _MOST_CHARACTERS:
                raise self.error("is larger than the limit of 1 GB")
            if "\0" in text:
                raise self.error("is not UTF-8 text; save it as UTF-8", self.last_line)
            words = text.split()
            if not words:
                continue
            if section is not None and not _is_keyword(words[0]):
                self._add_numbers(section, words)
            elif words[0].upper() == "EOF":
                return
            else:
                section = self._add_keyword(text)
        if (
            section is not None
            and not text[-1].isspace()
            and section.numbers[-1:] != array("d", [-1])
        ):
            problem = "there is no EOF or line break; check that the last number is whole"
            warnings.warn(str(self.error(problem, self.last_line)), stacklevel=2)

    def _add_numbers(self, section: Section, words: list[str]) -> None:
        before = len(section.numbers)
        try:
            section.numbers.extend(map(float, words))
        except ValueError:
            word = words[len(section.numbers) - before]
            hint = "; use a decimal point, and spaces between numbers" * ("," in word)
            raise self.error(f"{word[:40]!r} is not a number{hint}", self.last_line) from None
        section.lines.append(self.last_line)
        section.ends.append(len(section.numbers))

    def _add_keyword(self, text: str) -> Section | None:
        """Take in a line that is not numbers, and return the section that it opens, if any."""
        line, match = self.last_line, _KEYWORD.match(text)
        if match is None:
            raise self.error(
                f"{text.strip()[:40]!r} is under no heading such as {self._headings[0]}", line
            )
        keyword, value = match[1].upper(), match[3].strip()
        keyword = "FIXED_EDGES_SECTION" if keyword == "FIXED_EDGES" else keyword
        if keyword in self.sections or self.settings.get(keyword, (value,))[0] != value:
            raise self.error(f"{keyword} comes twice", line)
        if keyword in self._headings:
            section = self.sections[keyword] = Section(line)
            if value:
                self._add_numbers(section, value.split())
        elif keyword in self._keywords:
            self.settings[keyword] = value, line
        elif keyword.endswith("SECTION") or not (match[2] or keyword == "COMMENT"):
            hint = suggest(keyword, [*self._headings, *self._keywords, "EOF"])
            raise self.error(f"{keyword[:40]!r} is no keyword of {self.dialect.title}{hint}", line)
        # These are refused at once, before the numbers of a large file are read.
        if "TYPE" in self.settings:
            self.choice("TYPE", self.dialect.types)
        if "DIMENSION" in self.settings:
            self.dimension()
        return self.sections.get(keyword)


def _is_keyword(word: str) -> bool:
    return word[0].isalpha() and word.lower() not in ("nan", "inf", "infinity")
