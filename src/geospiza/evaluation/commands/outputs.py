"""Reading values from what a program wrote."""

import csv
import json
import math
import os
import re
import reprlib
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geospiza.core.checks import suggest
from geospiza.evaluation.commands.numerals import NUMBER, refuse_comma, to_float, with_points
from geospiza.evaluation.errors import CommandError

STDOUT, STDERR = "stdout.txt", "stderr.txt"
SUMMARIES: dict[str, Callable[[list[float]], float]] = {
    "min": min,
    "max": max,
    "sum": sum,
    "mean": statistics.fmean,
}

_MOST_ENDING_BYTES = 2**22
_MOST_FILE_BYTES = 2**30
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[\0\x1a]")
# A spreadsheet's errors, such as #N/A and #DIV/0!, are cells.
_COMMENT = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$)")
# Between a label and its value: spaces, a unit in brackets, a row of dots, and a sign or a word.
_AFTER_LABEL = r"""(?:[ \t"'|,;]|\.{2,}|\. |\([^()\n]*\)|\[[^][\n]*\])*+(?P<sign>[=:]+>?|is\b)?"""
# SPICE would mean a multiple by these, and other programs a unit.
_SCALE = re.compile(r"(?:meg|[kmunpfgtµ])\b", re.IGNORECASE)


def text_of(path: Path, last_bytes: int = _MOST_FILE_BYTES) -> str:
    """Return the end of a file as a terminal would show it, with a line for each ``\\r``."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - last_bytes))
        text = file.read().decode("utf-8-sig", "replace")
    return _TERMINAL_CODES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class Output:
    """Where one value is in `file`: after a `label`, in the group of a `pattern`, or in a `column`.

    Of several, `take` names the "first", the "last", or one of `SUMMARIES`.
    """

    file: str = STDOUT
    label: str | None = None
    pattern: str | None = None
    column: str | int | None = None
    take: str = "last"

    def read(self, folder: Path, decimal: str | None) -> float:
        """Return the value from a call's folder."""
        if _written(folder, self.file).stat().st_size > _MOST_FILE_BYTES:
            raise CommandError(f"{self.file} is over 1 GB, which is too large to search")
        text = text_of(folder / self.file)
        if self.column is not None:
            words = list(self._cells(text, decimal))
        elif self.pattern is not None:
            words = [found[1] or "" for found in re.finditer(self.pattern, text, re.MULTILINE)]
        else:
            words = list(self._labelled(with_points(text, decimal), decimal))
        if not words:
            raise CommandError(f"{self.file} has no value for {self}")
        if self.take not in SUMMARIES:
            return self._number(words[0 if self.take == "first" else -1], decimal)
        values = [self._number(word, decimal) for word in words]
        return math.nan if any(map(math.isnan, values)) else SUMMARIES[self.take](values)

    def __str__(self) -> str:
        ways = {"label": self.label, "pattern": self.pattern, "column": self.column}
        return next(f"the {way} {one!r}" for way, one in ways.items() if one is not None)

    def _number(self, word: str, decimal: str | None) -> float:
        refuse_comma(word := word.strip(), decimal)
        if (value := to_float(with_points(word, decimal))) is None:
            raise CommandError(f"{self.file} has {word[:40]!r} for {self}, and not a number")
        return value

    def _labelled(self, text: str, decimal: str | None) -> Iterator[str]:
        """Yield what follows each use of the label that has a number, or a sign, after it."""
        words = str(self.label).split()
        label = r"[ \t]+".join(map(re.escape, words))
        label = r"(?<!\w)" * words[0][0].isalnum() + label + r"(?!\w)" * words[-1][-1].isalnum()
        for found in re.finditer(rf"{label}{_AFTER_LABEL}[ \t\"]*(?=(?P<rest>.{{0,80}}))", text):
            rest = found["rest"]
            if number := NUMBER.match(rest):
                after = rest[number.end() :]
                # "1,234", "12:30" and "4.7k" must not pass for 1, 12 and 4.7.
                comma = "," * (decimal is None and number[0].lstrip("+-").isdigit())
                more = re.match(rf"[{comma}:./#][\dA-Z]\S*", after) or _SCALE.match(after)
                yield number[0] + (more[0] if more else "")
            elif found["sign"] or rest.startswith("*") or words[-1][-1] in "=:":
                yield rest

    def _cells(self, text: str, decimal: str | None) -> Iterator[str]:
        """Yield a column's cells, from below its name or, for a number, from the first number."""
        lines = [line for line in text.split("\n") if line.strip()]
        marks = "\t;" if decimal == "," else "\t;,"
        mark = next((mark for mark in marks if lines and mark in lines[-1]), None)
        rows = csv.reader(lines, delimiter=mark) if mark else map(str.split, lines)
        ignores_case = isinstance(self.column, str) and self.column not in text
        name = str(self.column).casefold() if ignores_case else self.column
        at, width = None, 0
        for row in rows:
            cells = [cell.strip(' \t"') for cell in row]
            # Some programs write the header as a comment.
            if is_comment := bool(_COMMENT.match(cells[0])):
                cells = [cells[0].lstrip("# "), *cells[1:]][cells[0] == "#" and not mark :]
            if name in (keys := [cell.casefold() for cell in cells] if ignores_case else cells):
                at, width = keys.index(str(name)), len(cells)
            elif any(cells) and not is_comment:
                if at is None and isinstance(self.column, int) and len(cells) >= self.column:
                    is_data = NUMBER.match(cells[self.column - 1])
                    at, width = (self.column - 1, len(cells)) if is_data else (None, 0)
                if at is not None:
                    fits = len(cells) == width or cells[width:] == [""]
                    yield cells[at] if fits else f"a row of {len(cells)} cells, not {width}"


def read_ending(folder: Path, file: str, names: list[str], decimal: str | None) -> dict[str, Any]:
    """Read a JSON object that ends a file, or a last line with a number for each name."""
    text = text_of(_written(folder, file), _MOST_ENDING_BYTES).strip()
    given = _json_ending(text)
    if given is None:
        return _last_line(text.rpartition("\n")[2].strip(), names, decimal)
    for name in names:
        if name not in given:
            raise CommandError(f"the command gave no {name!r}{suggest(name, given)}")
        if type(given[name]) not in (int, float):
            shown = reprlib.repr(given[name])
            raise CommandError(f"the command gave {shown} for {name!r}, and not a number")
    return given


def _written(folder: Path, file: str) -> Path:
    if not (folder / file).is_file():
        raise CommandError(f"the command did not write {file}")
    return folder / file


def _json_ending(text: str) -> dict[str, Any] | None:
    for start in (text.rfind("\n"), text.rfind("\n{")) if text.endswith("}") else ():
        try:
            return dict(json.loads(text[start + 1 :]))
        except (TypeError, ValueError):
            continue
    return None


def _last_line(line: str, names: list[str], decimal: str | None) -> dict[str, Any]:
    for word in re.split(r",?\s+|;", line):
        refuse_comma(word, decimal)
    spaced = with_points(line, decimal).removeprefix("[").removesuffix("]").strip(" \t,;")
    # In fields of fixed width, a minus sign can take the place of the space.
    spaced = re.sub(r"(?<=[EDed][+-]\d\d)-", " -", spaced)
    values = [to_float(word) for word in re.split(r"\s*[,;]\s*|\s+", spaced)]
    if len(values) == len(names) and None not in values:
        return dict(zip(names, values, strict=True))
    error = CommandError(
        f"the command's output must end with a JSON object, or a line of {len(names)} "
        f"number{'s' * (len(names) > 1)}: {', '.join(names)}"
    )
    error.add_note(f"Its last line is {line[:200]!r}" if line else "It gave no output")
    raise error
