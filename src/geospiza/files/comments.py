"""Lines that begin with "#": comments, a header behind the mark, or data such as #FF0000."""

import contextlib
import csv
import dataclasses
import re
from collections.abc import Iterator

from geospiza.files.outline import ANY_NUMBER, Record, find_separator, first_records
from geospiza.files.source import Source
from geospiza.files.table_options import TableError, TableOptions, warn

_MARKED_LINE = re.compile(rb"(?m)^ *#.*")
_PLAIN_COMMENT = re.compile(r" *#+( |$)|##")


def without_comments(source: Source, options: TableOptions) -> Source:
    """Return a text file with its comments left blank, so that every line keeps its number.

    A marked line is data if it has as many cells as a row and no space after the mark.
    """
    if source.is_sheet or b"#" not in source.content or not _MARKED_LINE.search(source.content):
        return source
    first = options.header_line or 1
    unmarked = dataclasses.replace(source, content=_MARKED_LINE.sub(b"", source.content))
    separator = options.separator or find_separator(unmarked, first)
    if not (rows := first_records(unmarked, separator, first)):
        return source
    width, top = len(rows[len(rows) // 2].cells), rows[0].line - 1
    lines, like_rows = source.content.decode().split("\n"), {}
    for at in _marked_lines(lines, separator):
        is_plain = _PLAIN_COMMENT.match(lines[at])
        bare = lines[at].lstrip("# ") if is_plain else lines[at]
        cells = next(csv.reader([bare], delimiter=separator, skipinitialspace=True), [])
        if at + 1 == options.header_line:
            lines[at] = bare
        elif is_plain or len(cells) != width:
            lines[at] = ""
            if len(cells) == width > 1:
                like_rows[at] = bare
    above = [at for at in like_rows if at < top]
    may_be_header = above and options.header_line is None and not "".join(lines[:top]).strip()
    if may_be_header and _lacks_header(source, rows, above[-1] + 1):
        lines[above[-1]] = like_rows[above[-1]]
    if below := [at for at in like_rows if at > top]:
        place = source.at(below[0] + 1)
        warn(f"{place} is left out as a comment; if it is data, put quotes round its first cell")
    return dataclasses.replace(source, content="\n".join(lines).rstrip("\n").encode() + b"\n")


def _marked_lines(lines: list[str], separator: str) -> list[int]:
    """Return the places of the lines that begin with the mark, and are not inside a quoted cell."""
    marked, begins_record = [], True

    def unmarked() -> Iterator[str]:
        nonlocal begins_record
        for at, line in enumerate(lines):
            if begins_record and line.lstrip(" ").startswith("#"):
                marked.append(at)
            else:
                begins_record = False
                yield line

    # A quote that is never closed is reported when the rows are read.
    with contextlib.suppress(csv.Error):
        for _ in csv.reader(unmarked(), delimiter=separator, skipinitialspace=True):
            begins_record = True
    return marked


def _lacks_header(source: Source, rows: list[Record], comment: int) -> bool:
    """Return whether the first row under the comments is data, as NumPy's savetxt writes it."""
    if any(map(ANY_NUMBER.fullmatch, rows[0].cells)):
        return True
    if not any(ANY_NUMBER.fullmatch(cell) for row in rows for cell in row.cells):
        raise TableError(
            f"{source.at(comment)} may be a comment or the header; use --header-line "
            f"{rows[0].line} if it is a comment, or --header-line {comment}"
        )
    return False
