"""A table's file as delimited text, with the options that say how to read it."""

import codecs
import csv
import dataclasses
import datetime
import io
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from geospiza.core.checks import one_of, store, suggest, whole
from geospiza.core.extras import needs_extra

MAX_BYTES = 10**9

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")


class TableError(ValueError):
    """A table cannot be read without a guess."""


class TableWarning(UserWarning):
    """A table was read in one of two reasonable ways."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The keywords of :func:`geospiza.files.tables.read_table`."""

    sheet: str | None = None
    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    header_line: int | None = None
    skip_lines: Collection[int] = ()
    pad_rows: bool = False
    missing: Collection[str] = ()
    text: Collection[str] = ()
    numbers: Collection[str] = ()
    needed: Callable[[str], bool] | None = None

    def __post_init__(self) -> None:
        for name in ("separator", "thousands"):
            mark = _SEPARATOR_NAMES.get(getattr(self, name), getattr(self, name))
            if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
                raise ValueError(f"{name} must be one character, 'tab' or 'space', not {mark!r}")
            store(self, **{name: mark})
        for name in ("missing", "text", "numbers"):
            if isinstance(getattr(self, name), str):
                store(self, **{name: [getattr(self, name)]})
        one_of("decimal", self.decimal, (None, ".", ","))
        if self.thousands is not None and self.thousands == self.decimal:
            raise ValueError(f"decimal and thousands cannot both be {self.decimal!r}")
        if self.header_line is not None:
            whole("header_line", self.header_line, least=0)
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise ValueError(f"there is no encoding named {self.encoding!r}") from None


@dataclasses.dataclass(frozen=True)
class Source:
    """A table as UTF-8 text in which every line ends in a line feed.

    A sheet also has its rows of `cells`, each of the type that the workbook gave it.
    """

    name: str
    content: bytes
    cells: list[list[Any]] | None = None

    @property
    def is_sheet(self) -> bool:
        """Whether the table is from a workbook."""
        return self.cells is not None

    @property
    def unit(self) -> str:
        """What the user's editor calls the place of a record."""
        return "row" if self.is_sheet else "line"

    def at(self, line: int) -> str:
        """Name a line, to begin a message."""
        return f"{self.name}, {self.unit} {line}"

    def records(self, separator: str) -> Iterator[tuple[int, int, list[str]]]:
        """Yield each record's line, the offset of its end, and its cells."""
        stream = io.BytesIO(self.content)
        reader = csv.reader(map(bytes.decode, stream), delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                yield line, stream.tell(), cells
                line = line + 1 if self.is_sheet else reader.line_num + 1
        except csv.Error:
            raise TableError(f"{self.at(line)}: a cell is too long; is a quote open?") from None


def warn(message: str) -> None:
    """Tell the user how a doubtful part of a table was read."""
    warnings.warn(message, TableWarning, stacklevel=2)


def open_source(path: Path, options: TableOptions) -> Source:
    """Return the text of a file or of a workbook's sheet, with the lines to skip left blank."""
    _check_size(path, path.stat().st_size)
    if path.suffix.lower() in _OTHER_SPREADSHEETS:
        raise TableError(f"{path}: {path.suffix} files cannot be read; save it as .xlsx or CSV")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _open_sheet(path, options)
    content = _as_utf8(path, options.encoding)
    if options.skip_lines:
        lines = content.split(b"\n")
        for line in _lines_to_skip(path, options, len(lines)):
            lines[line - 1] = b""
        content = b"\n".join(lines)
    if content.endswith(b"\n\n") or not content.endswith(b"\n"):
        content = content.rstrip(b"\n") + b"\n"
    return Source(str(path), content)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise TableError(f"{path} holds {size / 1e9:.1f} GB; the limit is {MAX_BYTES / 1e9:g} GB")


def _lines_to_skip(path: Path, options: TableOptions, last: int) -> list[int]:
    for line in options.skip_lines:
        whole(f"a line to skip in {path}", line, least=0, most=last)
    return [line for line in options.skip_lines if line]


def _as_utf8(path: Path, encoding: str) -> bytes:
    advice = (
        f"is not {encoding} text; name its encoding, such as --encoding cp1252 (Excel's CSV in "
        "western Europe and the Americas) or --encoding utf-16 (Excel's Unicode text)"
    )
    content = path.read_bytes()
    try:
        if encoding != "utf-8" or not content.isascii():
            content = content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise TableError(f"{path}, line {line} {advice}") from None
    if b"\0" in content:
        raise TableError(f"{path} {advice}")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def _open_sheet(path: Path, options: TableOptions) -> Source:
    rows = _read_sheet(path, options.sheet)
    for line in _lines_to_skip(path, options, len(rows)):
        rows[line - 1] = []
    decimal = options.decimal or "."
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([_cell_as_text(cell, decimal) for cell in row] for row in rows)
    return Source(str(path), text.getvalue().encode(), rows)


def _cell_as_text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).replace(".", decimal)
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n").replace("\r", "\n")
    return str(cell)


def _read_sheet(path: Path, wanted: str | None) -> list[list[Any]]:
    with needs_extra("learn"):
        import openpyxl  # noqa: F401
        import pandas as pd

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings():
            # openpyxl remarks on styles and extensions that have no bearing on values.
            warnings.simplefilter("ignore", UserWarning)
            with pd.ExcelFile(path, engine="openpyxl") as workbook:
                name = _choose_sheet(path, workbook.book.worksheets, wanted)
                cells = pd.read_excel(workbook, name, header=None, dtype=object, na_filter=False)
    except (zipfile.BadZipFile, KeyError, SyntaxError, EOFError) as error:
        raise TableError(
            f"{path} is not an xlsx workbook, or is damaged or locked by a password ({error})"
        ) from None
    return [list(map(_without_midnight, row)) for row in cells.to_numpy().tolist()]


def _without_midnight(cell: Any) -> Any:
    is_day = isinstance(cell, datetime.datetime) and cell.time() == datetime.time()
    return cell.date() if is_day else cell


def _choose_sheet(path: Path, sheets: list[Any], wanted: str | None) -> str:
    names = [str(sheet.title) for sheet in sheets]
    if wanted is not None:
        for name in names:
            if name.strip().casefold() == wanted.strip().casefold():
                return name
        raise TableError(f"{path} has no sheet {wanted!r}, only {names}{suggest(wanted, names)}")
    used = [
        name
        for name, sheet in zip(names, sheets, strict=True)
        if sheet.sheet_state == "visible"
        and any(cell is not None for row in sheet.values for cell in row)
    ]
    if len(used) > 1:
        raise TableError(f"{path} has several sheets, {used}; choose one with --sheet")
    return (used or names)[0]
