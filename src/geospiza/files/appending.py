"""Adding rows to a user's workbook.

A library that loads and saves a workbook drops what it does not model, such as charts and the
values of formulas. So this edits the few elements that must change (ECMA-376, part 1, chapter 18),
and copies every other byte.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from openpyxl.utils import column_index_from_string, get_column_letter

from geospiza.files.atomic import write_atomically
from geospiza.files.table_options import TableError
from geospiza.files.workbooks import named_sheet

Cell: TypeAlias = str | float | None

_ROWS = re.compile(r"<sheetData>(.*)</sheetData>", re.DOTALL)
_ROW = re.compile(r"<row\b([^>]*?)(?:/>|>(.*?)</row>)", re.DOTALL)
_CELL = re.compile(r"<c\b([^>]*?)(?:/>|>(.*?)</c>)", re.DOTALL)
_RANGE = re.compile(r'(?<= ref=")([A-Z]+\d+:[A-Z]+)(\d+)')


def append_rows(path: Path, sheet: str | None, rows: Sequence[Sequence[Cell]]) -> None:
    """Put rows below the last value on a sheet of an xlsx or xlsm file, from column A on."""
    name, values = named_sheet(path, sheet)
    last = max((at for at, row in enumerate(values, 1) if row.count("") < len(row)), default=0)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(content := io.BytesIO(), "w") as new:
        try:
            changed = _changed_parts(old, name, last, rows)
            for text in changed.values():
                ElementTree.fromstring(text)
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            why = error if isinstance(error, TableError) else "it is saved in an unusual form"
            raise TableError(
                f"cannot add rows to {path}, which is unchanged: {why}; use a CSV file instead"
            ) from None
        for part in old.infolist():
            new.writestr(part, changed.get(part.filename) or old.read(part))
    write_atomically(path, content.getvalue())


def _changed_parts(
    archive: zipfile.ZipFile, name: str, last: int, rows: Sequence[Sequence[Cell]]
) -> dict[str, str]:
    (book,) = _related(archive, "", "officeDocument").values()
    sheets = ElementTree.fromstring(archive.read(book)).iterfind("{*}sheets/{*}sheet")
    (entry,) = (one for one in sheets if one.get("name") == name)
    (key,) = (value for attribute, value in entry.items() if attribute.endswith("}id"))
    sheet = _related(archive, book, "worksheet")[key]
    changed = {sheet: _with_rows(archive.read(sheet).decode(), last, rows)}
    for table in _related(archive, sheet, "table").values():
        changed[table] = _extended(archive.read(table).decode(), last, len(rows))
    # Formulas that read the new cells still hold their old values.
    text = re.sub(r' fullCalcOnLoad="\w+"', "", archive.read(book).decode())
    return changed | {book: text.replace("<calcPr", '<calcPr fullCalcOnLoad="1"')}


def _related(archive: zipfile.ZipFile, part: str, kind: str) -> dict[str, str]:
    """Return the parts of one kind that a part refers to, by their ids."""
    folder, name = posixpath.split(part)
    if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) not in archive.namelist():
        return {}
    return {
        one.attrib["Id"]: posixpath.normpath(posixpath.join(folder, one.attrib["Target"])).lstrip(
            "/"
        )
        for one in ElementTree.fromstring(archive.read(listing))
        if one.attrib["Type"].endswith(f"/{kind}")
    }


def _with_rows(sheet: str, last: int, rows: Sequence[Sequence[Cell]]) -> str:
    """Return a sheet's XML with new rows. It may already have them, formatted but empty."""
    before, data, after = _ROWS.split(sheet)
    numbered = {int(_reference(row[1])): row[0] for row in _ROW.finditer(data)}
    for number, values in enumerate(rows, last + 1):
        numbered[number] = _filled(numbered.get(number, f'<row r="{number}"/>'), number, values)
    before = re.sub(
        r"<dimension [^>]*>",
        lambda used: _RANGE.sub(lambda at: f"{at[1]}{max(int(at[2]), *numbered)}", used[0]),
        before,
    )
    data = "".join(numbered[number] for number in sorted(numbered))
    return f"{before}<sheetData>{data}</sheetData>{after}"


def _filled(row: str, number: int, values: Sequence[Cell]) -> str:
    ((attributes, content),) = _ROW.findall(row)
    cells = {
        column_index_from_string(_reference(cell[1]).rstrip("0123456789")): cell[0]
        for cell in _CELL.finditer(content)
    }
    for column, value in enumerate(values, 1):
        if value is None:
            continue
        place, old = f"{get_column_letter(column)}{number}", cells.get(column, "")
        if "<f" in old:
            raise TableError(f"the cell {place} holds a formula")
        start = f'<c r="{place}"' + "".join(re.findall(r' s="\d+"', old))
        if isinstance(value, str):
            text = f'<t xml:space="preserve">{escape(value)}</t>'
            cells[column] = f'{start} t="inlineStr"><is>{text}</is></c>'
        else:
            cells[column] = f"{start}><v>{value!r}</v></c>"
    # The span of a row's columns is only a hint, and may no longer hold.
    attributes = re.sub(r' spans="[^"]*"', "", attributes)
    return f"<row{attributes}>{''.join(cells[column] for column in sorted(cells))}</row>"


def _reference(attributes: str) -> str:
    return str(re.findall(r'\sr="(\w+)"', attributes)[0])


def _extended(table: str, last: int, added: int) -> str:
    """Return the XML of an Excel table, which takes in the new rows if they continue it."""
    if re.search(r'totalsRowCount="[1-9]', table):
        return table
    return _RANGE.sub(
        lambda at: f"{at[1]}{last + added}" if last <= int(at[2]) < last + added else at[0], table
    )
