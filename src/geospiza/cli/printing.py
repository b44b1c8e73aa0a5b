"""Printing results and remarks, after Ctrl-C too."""

import contextlib
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import typer

from geospiza.files.json_values import jsonable

Found = TypeVar("Found")

INTERRUPTED = 130

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: object = "") -> None:
    """Print part of the result. No markup or terminal code in users' text takes effect."""
    print(_printable(text, sys.stdout.encoding), flush=True)


def note(text: object) -> None:
    """Print a remark on standard error."""
    print(_printable(text, sys.stderr.encoding), file=sys.stderr, flush=True)


def _printable(text: object, encoding: str | None) -> str:
    visible = _CONTROL_CHARACTERS.sub(lambda match: repr(match[0])[1:-1], str(text))
    return visible.encode(encoding or "utf-8", "backslashreplace").decode(encoding or "utf-8")


def show_json(result: Any) -> None:
    """Print strict JSON: NumPy's values become plain ones, and NaN and infinities become null."""
    print(json.dumps(jsonable(result, lambda _: None), allow_nan=False), flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns."""
    show(aligned(header, rows))


def aligned(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return aligned columns. The last is never cut or wrapped, so that it can be copied."""
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


@contextlib.contextmanager
def best_so_far(search: Callable[[], Found]) -> Iterator[Found]:
    """Run `search` and hand its result to the block, even if Ctrl-C cut it short.

    After Ctrl-C, the command ends with status 130 once the block has reported that result.
    """
    try:
        found, interrupted = search(), False
    except KeyboardInterrupt as error:
        if getattr(error, "result", None) is None:
            raise
        found, interrupted = error.result, True  # type: ignore[attr-defined]
        note("Interrupted; this is the best so far.")
    yield found
    if interrupted:
        raise typer.Exit(INTERRUPTED)
