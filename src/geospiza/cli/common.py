"""What the commands share: options, output, and the answer to Ctrl-C."""

import contextlib
import functools
import inspect
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from geospiza.files.models import to_plain

Found = TypeVar("Found")

INTERRUPTED = 130

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[
    int | None, typer.Option("--seed", min=0, metavar="NUMBER", help="Fix the random choices.")
]
MaxTime = Annotated[
    float | None, typer.Option("--max-time", min=0, metavar="SECONDS", help="Stop after this long.")
]

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_TABLE_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "sheet": (str, "NAME", "The sheet of a workbook that has several."),
    "encoding": (str, "NAME", "The file's encoding, if not UTF-8."),
    "separator": (str, "MARK", "The mark between cells: a character, tab or space."),
    "decimal": (str, "MARK", "The decimal mark: a point or a comma."),
    "thousands": (str, "MARK", "The mark between groups of three digits."),
    "header_line": (int, "LINE", "The line with the columns' names; 0 if there is none."),
    "skip_lines": (str, "LINES", "Lines that are not data, such as 2,98-100."),
    "pad_rows": (bool, None, "Let rows leave out their last cells."),
    "missing": (list[str], "TEXT", "A value that marks a gap. May be repeated."),
    "text": (list[str], "COLUMN", "Read this column as text. May be repeated."),
    "numbers": (list[str], "COLUMN", "Read this column as numbers. May be repeated."),
}


def with_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the table options, gathered in its ``table_options`` parameter.

    That is a dict of the options that the user gave, for ``read_table(path, **table_options)``.
    """

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(f"table_{name}") for name in _TABLE_OPTIONS}
        options = {name: value for name, value in given.items() if value not in (None, [])}
        if "skip_lines" in options:
            options["skip_lines"] = _parse_lines(options["skip_lines"])
        command(**arguments, table_options=options)

    own = inspect.signature(command, eval_str=True).parameters
    parameters = [parameter for name, parameter in own.items() if name != "table_options"]
    for name, (kind, metavar, text) in _TABLE_OPTIONS.items():
        option = typer.Option("--" + name.replace("_", "-"), metavar=metavar, help=text)
        parameters.append(
            inspect.Parameter(
                f"table_{name}",
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[kind | None, option],
            )
        )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _parse_lines(text: str) -> list[int]:
    lines: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,8})(?:-(\d{1,8}))?\s*", part)
        if match is None or int(match[2] or match[1]) < int(match[1]):
            raise ValueError(f"--skip-lines takes line numbers such as 2,98-100, not {text!r}")
        lines.extend(range(int(match[1]), int(match[2] or match[1]) + 1))
    return lines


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
    print(json.dumps(to_plain(result, lambda _: None), allow_nan=False), flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. The last is never cut or wrapped, so that it can be copied."""
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        show("  ".join(map(str.ljust, line, widths)).rstrip())


def check_output(path: Path | None, *inputs: Path | None) -> None:
    """Refuse, before a long search, a place to write that is missing or is one of the inputs."""
    if path is None:
        return
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and any(other and other.exists() and path.samefile(other) for other in inputs):
        raise ValueError(f"will not write over {path}, which is an input; choose another name")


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
