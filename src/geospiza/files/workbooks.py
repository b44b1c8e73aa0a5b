"""The cells of a workbook's sheet, read by calamine and written by openpyxl."""

import datetime
import functools
import io
import numbers
import re
import zipfile
from pathlib import Path
from typing import Any

import pandas as pd

from geospiza.core.checks import suggest
from geospiza.core.extras import needs_extra
from geospiza.files.table_options import TableError, check_size

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls")
UNCALCULATED = "#UNCALCULATED"
"""Stands for a formula that has no saved value, as in a workbook that a program wrote."""

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_TEXT = 2**20, 2**14, 2**15 - 1
EXACT_BELOW = 10**15
"""A spreadsheet keeps 15 digits of a number."""
_DATE_WIDTH = 20
_WITHOUT_VALUE = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def read_sheet(path: Path, wanted: str | None) -> list[list[Any]]:
    """Return the rows of a sheet from A1 on, with "" in an empty cell."""
    return named_sheet(path, wanted)[1]


def named_sheet(path: Path, wanted: str | None) -> tuple[str, list[list[Any]]]:
    """Return the name of the sheet that `read_sheet` chooses, and its rows."""
    with needs_extra("learn"):
        import python_calamine as calamine

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose_sheet(path, book, wanted)
            place = book.sheet_names.index(sheet.name)
        rows = [list(map(_plain, row)) for row in sheet.to_python(skip_empty_area=False)]
        _mark_uncalculated(rows, path, place)
    except calamine.MergedCellsNotSupported:
        raise TableError(f"{path}: OpenDocument files cannot be read; save it as .xlsx") from None
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise TableError(
            f"{path} is not a workbook, or is damaged, too large or locked by a password ({error})"
        ) from None
    _fill_merged(rows, sheet.merged_cell_ranges)
    return sheet.name, rows


def _choose_sheet(path: Path, book: Any, wanted: str | None) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    load = functools.partial(book.get_sheet_by_name, load_merged_cells=True)
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        for name in names:
            if name.strip().casefold() == wanted.strip().casefold():
                return load(name)
        raise TableError(f"{path} has no sheet {wanted!r}, only {names}{suggest(wanted, names)}")
    visible = (load(s.name) for s in sheets if s.visible == SheetVisibleEnum.Visible)
    used = [sheet for sheet in visible if sheet.start is not None]
    if len(used) > 1:
        listed = [sheet.name for sheet in used]
        raise TableError(f"{path} has several sheets, {listed}; choose one with --sheet")
    if not used:
        raise TableError(f"{path} is empty, or its data is on a hidden sheet, of {names}")
    return used[0]


def _plain(cell: Any) -> Any:
    """Return a whole number as an int, and midnight as its day."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    is_day = type(cell) is datetime.datetime and cell.time() == datetime.time()
    return cell.date() if is_day else cell


def _mark_uncalculated(rows: list[list[Any]], path: Path, place: int) -> None:
    """Mark the formulas that have no value, which calamine gives as empty cells.

    Only programs save such formulas, and they number the sheets' files in order.
    """
    from openpyxl.utils import column_index_from_string

    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        member = f"xl/worksheets/sheet{place + 1}.xml"
        content = archive.read(member) if member in archive.namelist() else b""
    for letters, number in _WITHOUT_VALUE.findall(content) if b"<f" in content else ():
        row, column = int(number) - 1, column_index_from_string(letters.decode()) - 1
        if row < len(rows) and column < len(rows[row]) and rows[row][column] == "":
            rows[row][column] = UNCALCULATED


def _fill_merged(rows: list[list[Any]], ranges: list[tuple[tuple[int, int], ...]]) -> None:
    """Give each cell of a merged range its value, in the rows that have cells of their own.

    So a title or a note across the table stays one cell, and a row twice as high stays one row.
    """
    filled = [len(row) - row.count("") for row in rows] if ranges else []
    for (top, left), (bottom, right) in sorted(ranges):
        if top < len(rows) and left < len(rows[top]):
            for at in range(top, min(bottom + 1, len(rows))):
                if filled[at] > (at == top):
                    filled[at] += at > top
                    width = len(rows[at][left : right + 1])
                    rows[at][left : right + 1] = [rows[top][left]] * width


def as_workbook(table: pd.DataFrame) -> bytes:
    """Return an xlsx file in which every cell keeps its value, and text stays text."""
    with needs_extra("learn"):
        import openpyxl
        from openpyxl.utils import get_column_letter
        from openpyxl.utils.exceptions import IllegalCharacterError

    if len(table) >= _MOST_ROWS or table.shape[1] > _MOST_COLUMNS:
        rows, columns = table.shape
        raise ValueError(
            f"a sheet cannot hold {rows:,} rows of {columns:,} columns; write a .csv file"
        )
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Sheet1"
    try:
        for column, (name, values) in enumerate(table.items(), 1):
            cells = [name, *values.astype(object).where(values.notna(), None)]
            for row, value in enumerate(_storable(cells), 1):
                cell = sheet.cell(row, column, value)
                # openpyxl takes text such as "=1+1" or "#N/A" for a formula or an error.
                if cell.data_type in "fe":
                    cell.data_type = "s"
                elif cell.data_type == "d":
                    # In a column of the usual width, a date shows as ####.
                    sheet.column_dimensions[get_column_letter(column)].width = _DATE_WIDTH
    except IllegalCharacterError:
        raise ValueError("a sheet cannot hold control characters; write a .csv file") from None
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _storable(cells: list[Any]) -> list[Any]:
    """Return a column with text in place of each value that a spreadsheet would change."""
    has_ids = any(isinstance(c, numbers.Integral) and abs(int(c)) >= EXACT_BELOW for c in cells)

    def stored(cell: Any) -> Any:
        if isinstance(cell, numbers.Integral):
            return str(cell) if has_ids else cell
        if isinstance(cell, numbers.Real):
            return cell if abs(float(cell)) < float("inf") else str(cell)
        if isinstance(cell, datetime.date | datetime.time | datetime.timedelta):
            fits = getattr(cell, "tzinfo", None) is None and getattr(cell, "year", 1900) >= 1900
            return cell if fits else str(cell)
        if cell is not None and len(cell := str(cell)) > _LONGEST_TEXT:
            raise ValueError(
                f"a sheet's cell cannot hold {len(cell):,} characters; write a .csv file"
            )
        return cell

    return list(map(stored, cells))
