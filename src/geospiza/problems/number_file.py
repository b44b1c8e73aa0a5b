"""Text files that hold rows of numbers."""

import math
import os
from pathlib import Path
from typing import NamedTuple

_MOST_BYTES = 100_000_000


class Line(NamedTuple):
    """A line's number, counting from 1, and its values."""

    number: int
    values: list[float]


class NumberFile:
    """The lines of numbers in a file, without blank lines, ``#`` comments and headings.

    A heading is a line that begins with a letter and holds no digit.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        if self.path.stat().st_size > _MOST_BYTES:
            raise self.error("is larger than the limit of 100 MB")
        try:
            text = self.path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise self.error("is not UTF-8 text; save it as UTF-8") from None
        self.lines = [
            Line(number, [self._value(word, number) for word in words])
            for number, line in enumerate(text.split("\n"), 1)
            if (words := line.partition("#")[0].split()) and not _is_heading(words)
        ]
        if not self.lines:
            raise self.error("holds no numbers")

    def error(self, problem: str, line: int | None = None) -> ValueError:
        """Return an error that names the file and the line."""
        return ValueError(f"{self.path}{f', line {line}' if line else ''}: {problem}")

    def sizes(self, *names: str) -> list[int]:
        """Return the counts that open the first line."""
        number, values = self.lines[0]
        counts = values[: len(names)]
        if len(counts) < len(names) or not all(size >= 1 and size % 1 == 0 for size in counts):
            raise self.error(f"must begin with the number of {' and of '.join(names)}", number)
        return [int(size) for size in counts]

    def table(self, rows: int, columns: int, row_name: str) -> list[Line]:
        """Return the lines after the first, which must have this shape."""
        for number, values in self.lines[1 : rows + 1]:
            if len(values) != columns:
                raise self.error(f"has {len(values)} numbers; a {row_name} needs {columns}", number)
        if (found := len(self.lines) - 1) != rows:
            raise self.error(f"has {found} rows; the first line promises {rows}, one a {row_name}")
        return self.lines[1:]

    def _value(self, word: str, line: int) -> float:
        try:
            if math.isfinite(value := float(word)):
                return value
        except ValueError:
            pass
        raise self.error(f"{word[:40]!r} is not a finite number; separate numbers by spaces", line)


def _is_heading(words: list[str]) -> bool:
    return words[0][0].isalpha() and not any(map(str.isdigit, "".join(words)))
