"""A table's rows: parsed by pandas, tied to their lines, and checked for what is not data."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd

from geospiza.files.outline import Outline
from geospiza.files.source import Source, TableError, TableOptions

_SUMMARY = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt|average|mean)( ?[:(].*)?",
    re.IGNORECASE,
)
# Exact parsing takes three times as long. pandas' quick way is off by a unit in the last place
# at most, unless a number begins with many zeros.
_EXACT_BYTES = 2**24


def parse_rows(source: Source, outline: Outline, options: TableOptions, **extra: Any) -> Any:
    """Return a row for every record below the header, blank or not, with numbered columns."""
    stream = io.BytesIO(source.content)
    stream.seek(outline.start)
    exact = len(source.content) < _EXACT_BYTES or f"{outline.decimal}0000000".encode() in (
        source.content
    )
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
            float_precision="round_trip" if exact else None,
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
        marks = content.count(outline.separator.encode(), start)
        expected = (len(outline.names) - 1) * int(rows.notna().any(axis=1).sum())
        regular = marks == expected and content.find(b'"', start) < 0
    if regular:
        return pd.RangeIndex(first, first + len(rows), name=source.unit)
    return pd.Index(_walk_records(source, outline, options), name=source.unit)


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


def check_last_row(source: Source, table: Any) -> None:
    """Refuse a last row that holds totals or a footnote."""
    if len(table) < 4:
        return
    last, above = table.iloc[-1].dropna(), table.iloc[:-1]
    words = [
        cell
        for name, cell in last.items()
        if isinstance(cell, str) and not (above[name] == cell).any()
    ]
    if any(_SUMMARY.fullmatch(word.strip()) for word in words) or _adds_up(above, last):
        what = "a row of totals"
    elif len(words) == len(last) == 1 and above.iloc[-1].count() > 2:
        what = f"a note ({words[0][:40]!r})"
    else:
        return
    line = table.index[-1]
    raise TableError(
        f"{source.at(line)} looks like {what}; use --skip-lines {line} to leave it out, or "
        "--skip-lines 0 to keep it"
    )


def _adds_up(above: Any, last: Any) -> bool:
    """Say whether most numbers of the last row, and two at least, are their columns' sums."""
    numeric = [name for name in last.index if above[name].dtype.kind in "iuf"]
    sums = 0
    for name in numeric:
        values = above[name].to_numpy(float)
        with np.errstate(all="ignore"):
            is_sum = np.isclose(np.nansum(values), last[name], rtol=1e-4, atol=0)
        sums += bool(is_sum and last[name] != 0 and (np.abs(values) > 0).sum() > 2)
    needed = 1 if len(above) >= 20 else 2
    return sums >= needed and 2 * sums >= len(numeric)
