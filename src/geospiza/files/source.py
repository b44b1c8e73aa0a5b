"""A table's file as delimited text."""

import codecs
import csv
import dataclasses
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from geospiza.core.checks import whole
from geospiza.files.table_options import TableError, TableOptions, check_size
from geospiza.files.workbooks import WORKBOOK_SUFFIXES, read_sheet

_OTHER_FORMATS = {
    b"\x1f\x8b": "gzip",
    b"BZh9": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"ARROW1": "Arrow",
    b"SQLite format": "SQLite",
    b"\x89HDF": "HDF5",
    b"%PDF": "PDF",
}
"""How files begin that users may take for tables, so that the message can name the format."""
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclasses.dataclass(frozen=True)
class Source:
    """A table as UTF-8 text in which every line ends in a line feed.

    A sheet also has its rows of `cells`, each of the type that the workbook gave it. A text file
    may declare its `separator`, as Excel does in a first line such as ``sep=;``.
    """

    name: str
    content: bytes
    cells: list[list[Any]] | None = None
    separator: str | None = None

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


def open_source(path: Path, options: TableOptions) -> Source:
    """Return the text of a file or of a workbook's sheet, with the lines to skip left blank."""
    check_size(path, path.stat().st_size)
    content = path.read_bytes()
    if path.suffix.lower() in WORKBOOK_SUFFIXES or content.startswith(_WORKBOOK_STARTS):
        return _open_sheet(path, options)
    for start, name in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise TableError(f"{path} is a {name} file; unpack it, or save it as CSV or parquet")
    content = _as_utf8(path, content, options.encoding)
    if options.skip_lines:
        lines = content.split(b"\n")
        for line in _lines_to_skip(path, options, len(lines)):
            lines[line - 1] = b""
        content = b"\n".join(lines)
    if content.endswith(b"\n\n") or not content.endswith(b"\n"):
        content = content.rstrip(b"\n") + b"\n"
    if declared := re.match(rb"sep=([^\w\n\"\x80-\xff])\n", content):
        return Source(str(path), content[declared.end() - 1 :], separator=declared[1].decode())
    return Source(str(path), content)


def _lines_to_skip(path: Path, options: TableOptions, last: int) -> list[int]:
    for line in options.skip_lines:
        whole(f"a line to skip in {path}", line, least=0, most=last)
    return [line for line in options.skip_lines if line]


def _as_utf8(path: Path, content: bytes, encoding: str) -> bytes:
    advice = (
        f"is not {encoding} text; name its encoding, such as --encoding cp1252 (Excel's CSV in "
        "western Europe and the Americas) or --encoding utf-16 (Excel's Unicode text)"
    )
    try:
        if encoding != "utf-8" or not content.isascii():
            content = content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise TableError(f"{path}, line {line} {advice}") from None
    if b"\0" in content:
        raise TableError(f"{path} holds null characters, so it {advice}")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def _open_sheet(path: Path, options: TableOptions) -> Source:
    rows = read_sheet(path, options.sheet)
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
