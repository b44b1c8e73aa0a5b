"""A table's rows: parsed by pandas, tied to their lines, and checked for what is not data."""

import io
import itertools
from typing import Any

import numpy as np
import pandas as pd

from geospiza.files.outline import Outline
from geospiza.files.source import Source
from geospiza.files.table_options import TableError, TableOptions
from geospiza.files.totals import not_data

# Older releases drop the digits of a number that begins with many zeros, unless told not to.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_PRECISION: dict[str, Any] = {} if _IS_EXACT else {"float_precision": "round_trip"}


def parse_rows(source: Source, outline: Outline, options: TableOptions, **extra: Any) -> Any:
    """Return a row for every record below the header, blank or not, with numbered columns."""
    stream = io.BytesIO(source.content)
    stream.seek(outline.start)
    try:
        return pd.read_csv(
            stream,
            sep=outline.separator,
            decimal=outline.decimal,
            header=None,
            names=range(len(outline.names)),
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            low_memory=False,
            **_PRECISION,
            **extra,
        )
    except pd.errors.ParserError as error:
        lines = _walk_records(source, outline, options)
        if "EOF inside string" in str(error):
            raise TableError(f"{source.at(lines[-1])}: a quote is never closed") from None
        raise TableError(f"{source.name} cannot be read: {error}") from None


def find_lines(source: Source, outline: Outline, options: TableOptions, rows: Any) -> Any:
    """Return the line of each parsed row, having checked that none is too short or too long."""
    content, start, named = source.content, outline.start, _named_width(outline)
    first = outline.header_line + 1 if source.is_sheet else content.count(b"\n", 0, start) + 1
    # Counting settles it for nearly every file, far sooner than a walk through its records.
    regular = content.count(b"\n", start) == len(rows)
    regular = regular and not rows.iloc[:, named:].notna().to_numpy().any()
    if regular and rows[named - 1].isna().any():
        filled = len(rows) - len(_find_blank_rows(rows))
        regular = _count_separators(source, outline) == (len(outline.names) - 1) * filled
    if regular:
        return pd.RangeIndex(first, first + len(rows), name=source.unit)
    return pd.Index(_walk_records(source, outline, options), name=source.unit)


def _count_separators(source: Source, outline: Outline) -> int:
    """Count those below the header and outside quotes."""
    if source.content.find(b'"', outline.start) < 0:
        return source.content.count(outline.separator.encode(), outline.start)
    codes = np.frombuffer(source.content, np.uint8, offset=outline.start)
    quoted = np.logical_xor.accumulate(codes == ord('"'))
    return int(np.count_nonzero((codes == ord(outline.separator)) > quoted))


def _named_width(outline: Outline) -> int:
    return max(at for at, name in enumerate(outline.names) if name) + 1


def _walk_records(source: Source, outline: Outline, options: TableOptions) -> list[int]:
    named, lines = _named_width(outline), []
    for line, end, cells in source.records(outline.separator):
        if end <= outline.start:
            continue
        lines.append(line)
        joined = "".join(cells)
        breaks = 0 if source.is_sheet else joined.count("\n")
        if 0 < breaks * max(1, named - 1) <= joined.count(outline.separator):
            raise TableError(
                f"{source.at(line)}: a quote is not closed, and swallows the lines after it"
            )
        if len(cells) == named or not joined.strip():
            continue
        if len(cells) > len(outline.names) or "".join(cells[named:]).strip():
            raise TableError(
                f"{source.at(line)} has {len(cells)} cells, but the header on {source.unit} "
                f"{outline.header_line} names {named}; name every column, put quotes round a value "
                f"that holds {outline.separator!r}, or use --header-line or --skip-lines {line}"
            )
        if len(cells) < named and not options.pad_rows:
            raise TableError(
                f"{source.at(line)} ({cells[0][:40]!r}) has only {len(cells)} of {named} cells; "
                f"use --skip-lines {line} if it is not data, or --pad-rows if its last cells "
                "are empty"
            )
    return lines


def _find_blank_rows(table: Any) -> Any:
    """Return the rows that hold only gaps and spaces."""
    for name in sorted(table.columns, key=lambda name: table[name].dtype.kind == "O"):
        column = table[name]
        is_blank = column.isna()
        if column.dtype.kind == "O":
            is_blank |= column.isin([c for c in column.dropna().unique() if not str(c).strip()])
        table = table[is_blank]
        if table.empty:
            break
    return table


def without_blank_rows(source: Source, outline: Outline, table: Any) -> Any:
    """Drop the rows in which nothing is written. A row of "NA" stays."""
    blank = _find_blank_rows(table)
    if blank.empty:
        return table
    last = blank.index[-1]
    records = itertools.takewhile(lambda row: row[0] <= last, source.records(outline.separator))
    empty = [line for line, _, cells in records if not "".join(cells).strip()]
    return table.drop(index=blank.index.intersection(empty))


def check_repeated_header(source: Source, table: Any) -> None:
    """Refuse a header that comes again, as where two files were joined."""
    if len(table.columns) > 1 and all(dtype.kind == "O" for dtype in table.dtypes):
        again = table
        for name in table.columns:
            again = again[again[name] == name]
        if len(again):
            lines = ",".join(map(str, again.index))
            raise TableError(
                f"{source.at(again.index[0])} repeats the header; use --skip-lines {lines}"
            )


def check_first_row(source: Source, outline: Outline, table: Any) -> None:
    """Refuse a row of units that passed for gaps, as it has only dashes under the numbers."""
    first = outline.sample[0]
    under_numbers = [
        cell
        for name, cell in zip(outline.names, first.cells, strict=False)
        if name in table and table[name].dtype.kind in "iuf"
    ]
    if under_numbers and all(cell and not cell.strip("-–—") for cell in under_numbers):
        raise not_data(source, [first.line], "a row of units")
