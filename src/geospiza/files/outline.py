"""What a table's first lines tell: its separator, decimal mark, header and kinds of column."""

import collections
import dataclasses
import itertools
import re
from typing import NamedTuple

from geospiza.files.source import Source
from geospiza.files.table_options import TableError, TableOptions, warn

_SAMPLE_ROWS = 200
ANY_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_MARKED_NUMBER = re.compile(r"[-+−]?\d*([.,])\d+([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


class NoHeaderError(TableError):
    """A table's first line looks like data. Reading it with ``header_line=0`` takes it so."""


class Record(NamedTuple):
    """A row of the file that is not blank, with its line and the offset of its end."""

    line: int
    end: int
    cells: list[str]


@dataclasses.dataclass(frozen=True)
class Outline:
    """How a table is laid out. `names` has "" for a column that the header leaves unnamed."""

    separator: str
    decimal: str
    names: list[str]
    header_line: int
    start: int
    sample: list[Record]

    def sampled(self, column: int) -> list[str]:
        """Return the first cells of a column that are not empty."""
        return [cell for row in self.sample for cell in row.cells[column : column + 1] if cell]


def find_outline(source: Source, options: TableOptions) -> Outline:
    """Return the layout of a table, or raise an error that says what leaves it in doubt."""
    first = options.header_line or 1
    separator = "\t" if source.is_sheet else options.separator or find_separator(source, first)
    rows = first_records(source, separator, first)
    if not rows:
        raise TableError(f"{source.name} is empty" + f" from {source.unit} {first}" * (first > 1))
    width = max(len(row.cells) for row in rows)
    if options.header_line is None:
        _check_header(source, rows)
    if options.header_line == 0:
        header = Record(0, 0, [f"column {at + 1}" for at in range(_extent(rows[0]))])
    else:
        header = rows.pop(0)
    if not rows:
        raise TableError(f"{source.name} has a header but no rows")
    names = [" ".join(name.split()) for name in header.cells] + [""] * (width - len(header.cells))
    for name, count in collections.Counter(filter(None, names)).items():
        if count > 1:
            raise TableError(
                f"{source.at(header.line)}: {count} columns are named {name!r}; rename them, or "
                "if this is not the header, give its place with --header-line"
            )
    decimal = options.decimal or _find_decimal(source, rows, separator, options.thousands)
    return Outline(separator, decimal, names, header.line, header.end, rows)


def first_records(source: Source, separator: str, first: int) -> list[Record]:
    """Return a sample of the rows that are not blank, from the line `first` on."""
    records = (
        Record(line, end, [cell.strip() for cell in cells])
        for line, end, cells in source.records(separator)
        if line >= first
    )
    return list(itertools.islice((row for row in records if any(row.cells)), _SAMPLE_ROWS))


def find_separator(source: Source, first: int) -> str:
    """Return the mark that cuts most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        if separator.encode() not in source.content[: 2**20]:
            return 0
        try:
            rows = first_records(source, separator, first)
        except TableError:
            return 0
        if separator == " " and not any(map(ANY_NUMBER.fullmatch, rows[-1].cells if rows else ())):
            return 0
        widths = collections.Counter(len(row.cells) for row in rows)
        return max((count for width, count in widths.items() if width > 1), default=0)

    scores = {separator: agreement(separator) for separator in ",\t;|"}
    if not any(scores.values()):
        return " " if agreement(" ") > 1 else ","
    # A comma loses a tie, as it may be a decimal mark.
    return max("\t;,|", key=scores.__getitem__)


def _filled(row: Record) -> int:
    return sum(map(bool, row.cells))


def _extent(row: Record) -> int:
    return max(at for at, cell in enumerate(row.cells) if cell) + 1


def _check_header(source: Source, rows: list[Record]) -> None:
    """Refuse a first line that is a title, or that is data."""
    usual = sorted(map(_filled, rows))[len(rows) // 2]
    top = rows[0]
    names_all_but_index = not top.cells[0] and _filled(top) == usual - 1
    if 2 * _filled(top) <= usual and not names_all_but_index:
        header = next(row for row in rows if 2 * _filled(row) > usual)
        raise TableError(
            f"{source.at(top.line)}: {next(filter(None, top.cells))[:60]!r} looks like a title "
            f"above the header; if so, use --header-line {header.line}"
        )
    above_numbers = [
        name
        for name, cell in zip(top.cells, rows[-1].cells, strict=False)
        if name and ANY_NUMBER.fullmatch(cell)
    ]
    if above_numbers and all(map(ANY_NUMBER.fullmatch, above_numbers)):
        raise NoHeaderError(
            f"{source.at(top.line)} holds numbers where the columns' names should be; use "
            f"--header-line 0 if there is no header, or --header-line {top.line} if this is it"
        )


def _find_decimal(source: Source, rows: list[Record], separator: str, thousands: str | None) -> str:
    """Return a comma only where some numbers prove it and none speaks against it."""
    if thousands in (".", ","):
        return "," if thousands == "." else "."
    if source.is_sheet:
        return "."
    proven, doubtful = set(), []
    for row in rows:
        for match in filter(None, map(_MARKED_NUMBER.fullmatch, row.cells)):
            if not _MAYBE_THOUSANDS.fullmatch(match[0]):
                proven.add(match[1])
            elif match[1] == ".":
                doubtful.append(f"{source.at(row.line)}: {match[0]!r}")
    if doubtful and not proven and separator == ";":
        warn(
            f"{doubtful[0]} is read with a decimal point; if it marks thousands, use --thousands ."
        )
    return "," if proven == {","} and separator != "," else "."
