"""Reading and writing users' tables: CSV, TSV, workbooks and parquet."""

import dataclasses
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from geospiza.core.extras import needs_extra

with needs_extra("learn"):
    import pandas as pd

from geospiza.files import cells, rows
from geospiza.files.atomic import write_atomically
from geospiza.files.columns import finite_numbers
from geospiza.files.comments import without_comments
from geospiza.files.outline import NoHeaderError, Outline, find_outline
from geospiza.files.parquet import as_parquet, read_parquet
from geospiza.files.source import Source, open_source
from geospiza.files.table_options import (
    TableError,
    TableOptions,
    TableWarning,
    find_name,
    tidy,
    warn,
)
from geospiza.files.totals import check_last_row, check_subtotals
from geospiza.files.workbooks import as_workbook

__all__ = [
    "NoHeaderError",
    "TableError",
    "TableWarning",
    "find_column",
    "locate",
    "numeric_columns",
    "read_table",
    "read_with_original",
    "write_table",
]

_WORD = re.compile(r"(?!true|false|inf|nan)[^\W\d]", re.IGNORECASE)


def read_table(path: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx, xls or parquet file as people save it.

    Parameters
    ----------
    path
        A file of at most 1 GB.
    sheet : str, optional
        The sheet of a workbook that has several.
    encoding : str, default "utf-8"
    separator, decimal, thousands : str, optional
        The marks between cells, before a fraction, and between groups of three digits.
    header_line : int, optional
        The line of the columns' names, from 1. With 0 they are "column 1", "column 2" and so on.
    skip_lines : list of int, optional
        Lines that are not data. A 0 among them turns off the checks for units and totals.
    pad_rows : bool, default False
        Whether a row may leave out its last cells.
    missing : list of str, optional
        More ways in which the file marks a gap.
    text, numbers : list of str, optional
        Columns to read as text, or as numbers, whatever they look like.
    needed : callable, optional
        Whether the caller computes with the column of a given name. Any other is kept as text
        where reading it would raise or warn.

    Returns
    -------
    pandas.DataFrame
        Each column is int64, float64 or text, with NaN for a gap. The index is each row's line
        in the file. A parquet file also keeps its flags, times and categories.

    Raises
    ------
    TableError
        Where the file is ambiguous. The message names the line and the option that settles it.
    """
    if _is_parquet(Path(path)):
        return read_parquet(Path(path), TableOptions(**options))
    return _read(Path(path), TableOptions(**options))[0]


def read_with_original(path: str | os.PathLike[str], **options: Any) -> tuple[Any, Any]:
    """Return what `read_table` does, and the same rows and columns for copying to another file.

    In the second, each cell of a workbook keeps its type: a date is a date, and "12" is text.
    """
    if _is_parquet(Path(path)):
        return read_table(path, **options), read_table(path, **options | {"text": ()})
    table, source, names = _read(Path(path), TableOptions(**options))
    if source.cells is None:
        return table, table
    kept = [source.cells[line - 1] for line in table.index]
    original = pd.DataFrame(kept, table.index, names, dtype=object)[table.columns]
    original = original.mask(original == "")
    numeric = table.select_dtypes("number").columns
    original[numeric] = original[numeric].infer_objects()
    return table, original


def _is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix.lower() == ".parquet" or file.read(5) == b"PAR1\x15"


def open_table(path: Path, settings: TableOptions) -> tuple[Source, TableOptions]:
    """Return a file's text without comments, and the options with any that the file declares."""
    source = open_source(path, settings)
    if source.separator and not settings.separator:
        settings = dataclasses.replace(settings, separator=source.separator)
    return without_comments(source, settings), settings


def column_names(source: Source, outline: Outline) -> list[str]:
    """Return the name that each column has in the table, by its place in the file."""
    return [
        tidy(name if source.is_sheet else cells.unescaped(name)) or f"column {at + 1}"
        for at, name in enumerate(outline.names)
    ]


def _read(path: Path, settings: TableOptions) -> tuple[Any, Source, list[str]]:
    """Return the table, its source, and the name of every column there, even those left out."""
    source, settings = open_table(path, settings)
    outline = find_outline(source, settings)
    names = column_names(source, outline)
    text = {find_name(names, name, source.name) for name in settings.text}
    numbers = {find_name(names, name, source.name) for name in settings.numbers}

    table = _parse(source, outline, settings, [at for at, name in enumerate(names) if name in text])
    table.columns = names
    table = rows.without_blank_rows(source, outline, table)
    table = _without_unnamed_columns(source, outline, table)
    rows.check_repeated_header(source, table)
    columns = {}
    for name, column in table.items():
        if column.dtype.kind in "iuf":
            columns[name] = cells.narrow(column)
        else:
            words = cells.TextColumn(column, source, outline.decimal, settings)
            if name in text:
                columns[name] = words.as_text()
            elif name in numbers or settings.needed is None or settings.needed(str(name)):
                columns[name] = words.settle(name in numbers)
            else:
                columns[name] = words.settle_quietly()
    result = pd.DataFrame(columns, copy=False)
    result.attrs["source"] = source.name
    if errors := cells.first_errors(source, outline.separator, settings.missing):
        result.attrs["errors"] = {name: errors[at] for at, name in enumerate(names) if at in errors}
    if 0 not in settings.skip_lines:
        rows.check_first_row(source, outline, result)
        check_subtotals(source, result)
        check_last_row(source, result)
    return result, source, names


def _parse(source: Source, outline: Outline, options: TableOptions, text: list[int]) -> Any:
    """Let pandas read the columns that begin with numbers, and keep the rest as written."""
    is_number = cells.number_pattern(outline.decimal).fullmatch
    gaps: dict[int, list[str]] = {}
    types: dict[int, str] = {}
    for at in range(len(outline.names)):
        sample = set(outline.sampled(at)).difference(cells.NUMBER_GAPS, options.missing)
        if sample and at not in text and all(map(is_number, sample)):
            gaps[at] = [*cells.NUMBER_GAPS, *options.missing]
        else:
            # Categories parse faster, but pandas converts them unless one is plainly a word.
            is_words = any(map(_WORD.match, sample)) and len(sample) < 50
            gaps[at], types[at] = [""], "category" if is_words else "object"
    table = rows.parse_rows(source, outline, options, na_values=gaps, dtype=types)
    if lossy := _may_have_lost_digits(source, outline, table):
        types |= dict.fromkeys(lossy, "object")
        table = rows.parse_rows(source, outline, options, na_values=gaps, dtype=types)
    table.index = rows.find_lines(source, outline, options, table)
    return table


def _may_have_lost_digits(source: Source, outline: Outline, table: Any) -> list[int]:
    """Return the columns of whole numbers that may be codes, such as 007 or 19 digits long."""
    whole = [
        at
        for at, column in table.items()
        if column.dtype.kind in "iuf" and outline.decimal not in "".join(outline.sampled(at))
    ]
    if whole and any(
        re.search(re.escape(before.encode()) + rb"0[0-9]", source.content)
        for before in {outline.separator, "\n", '"', " "}
        if before.encode() in source.content
    ):
        return whole
    return [at for at in whole if table[at].dtype.kind == "f" and table[at].abs().max() >= 2**53]


def _without_unnamed_columns(source: Source, outline: Outline, table: Any) -> Any:
    """Drop the unnamed columns that are blank or only count the rows."""
    for written, name in zip(outline.names, table.columns, strict=True):
        if written:
            continue
        column = table[name]
        if not any(str(cell).strip() for cell in column.dropna().unique()):
            table = table.drop(columns=name)
        elif name == "column 1" and column.dtype.kind in "if" and (np.diff(column) == 1).all():
            warn(f"{source.name}: the first column has no name and counts the rows; it is left out")
            table = table.drop(columns=name)
        elif name != "column 1":
            raise TableError(
                f"{source.at(outline.header_line)}: {name} has values but no name; name it, or if "
                "this is not the header, give its place with --header-line"
            )
    return table


def find_column(table: pd.DataFrame, name: str) -> str:
    """Return the table's own spelling of a column's name, given in any letter case."""
    return find_name(list(table.columns), name, table.attrs.get("source", "the table"))


def locate(table: pd.DataFrame, row: int, column: str | None = None) -> str:
    """Name the place of the `row`-th row, from 0, as in "data.csv, line 7, column 'x'"."""
    place = f"{table.attrs.get('source', 'the table')}, {table.index.name or 'row'}"
    return f"{place} {table.index[row]}" + f", column {column!r}" * (column is not None)


def refuse_errors(table: pd.DataFrame, names: Iterable[str]) -> None:
    """Refuse a spreadsheet's error in these columns, for a caller to whom a blank has a meaning."""
    for name in filter((errors := table.attrs.get("errors", {})).get, names):
        line, cell = errors[name]
        raise TableError(
            f"{table.attrs['source']}, {table.index.name} {line}, column {name!r}: {cell} is a "
            f'formula that failed; if it stands for a blank, use --missing "{cell}"'
        )


def numeric_columns(table: pd.DataFrame, names: list[str]) -> np.ndarray[Any, Any]:
    """Return columns as a float64 matrix, or name the first cell that is not a finite number."""
    try:
        return np.column_stack([finite_numbers(table[name]) for name in names])
    except ValueError as error:
        raise TableError(str(error)) from None


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table, without its index, as xlsx, parquet, TSV or CSV, by the file's ending.

    In CSV and TSV, text that a spreadsheet would run as a formula gets an apostrophe before it,
    which :func:`read_table` takes off again.
    """
    suffix = Path(path).suffix.lower()
    if suffix in (".xlsx", ".parquet"):
        write_atomically(path, (as_workbook if suffix == ".xlsx" else as_parquet)(table))
        return
    safe = table.apply(_for_text_file)
    # Only with CRLF does the csv module quote a cell that holds a lone carriage return.
    text = safe.rename(columns=cells.escaped).to_csv(
        index=False, sep="\t" if suffix == ".tsv" else ",", lineterminator="\r\n"
    )
    # Excel takes a file for UTF-8 only if it has a byte-order mark.
    write_atomically(path, text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def _for_text_file(column: Any) -> Any:
    if column.dtype.kind == "O":
        return pd.Series(list(map(cells.escaped, column)), column.index, dtype=object)
    # A gap has made floats of whole numbers, which would be written as 1.0.
    is_whole = column.dtype.kind == "f" and column.hasnans and cells.are_whole(column.dropna())
    return column.astype("Int64") if is_whole else column
