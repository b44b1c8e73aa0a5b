"""The options that commands share."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer


def option(metavar: str, text: str, *flags: str, **limits: Any) -> Any:
    """Describe an option that takes a value. With no `flags`, it is named after its parameter."""
    return typer.Option(*flags, metavar=metavar, help=text, **limits)


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int | None, option("NUMBER", "Fix the random choices.", min=0)]
MaxTime = Annotated[float | None, option("SECONDS", "Stop after this long.", min=0)]
Checkpoint = Annotated[Path | None, option("FILE", "Keep the search here, and resume it.")]
Threads = Annotated[int | None, option("COUNT", "Threads; -1 is one a core.")]
Plot = Annotated[Path | None, option("FILE", "Draw the result, as .png, .svg or .pdf.")]


def gathering(command: Callable[..., None], name: str, make: Any) -> Callable[..., None]:
    """Give a command the parameters of `make` as options, and what it makes of them as `name`."""
    own = inspect.signature(command, eval_str=True).parameters
    added = inspect.signature(make, eval_str=True).parameters

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        made = make(**{each: arguments.pop(each) for each in added})
        command(**arguments, **{name: made})

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for each in own
        for parameter in (added.values() if each == name else [own[each]])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def with_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the table options, gathered in its ``table_options`` parameter.

    That is a dict of the options that the user gave, for ``read_table(path, **table_options)``.
    """
    return gathering(command, "table_options", _table_options)


def _table_options(
    *,
    sheet: Annotated[str | None, option("NAME", "The sheet of a workbook with several.")] = None,
    encoding: Annotated[str | None, option("NAME", "The file's encoding, if not UTF-8.")] = None,
    separator: Annotated[str | None, option("MARK", "Between cells: a mark, tab or space.")] = None,
    decimal: Annotated[str | None, option("MARK", "The decimal mark: a point or a comma.")] = None,
    thousands: Annotated[str | None, option("MARK", "Between groups of three digits.")] = None,
    header_line: Annotated[int | None, option("LINE", "The line of names; 0 for none.")] = None,
    skip_lines: Annotated[str | None, option("LINES", "Not data, such as 2,98-100.")] = None,
    pad_rows: Annotated[
        bool | None, typer.Option("--pad-rows", help="Let rows leave out their last cells.")
    ] = None,
    missing: Annotated[list[str] | None, option("TEXT", "Marks a gap. May be repeated.")] = None,
    text: Annotated[list[str] | None, option("COLUMN", "Read as text. May be repeated.")] = None,
    numbers: Annotated[list[str] | None, option("COLUMN", "Read as numbers. Likewise.")] = None,
) -> dict[str, Any]:
    given = {name: value for name, value in locals().items() if value not in (None, [])}
    return given if skip_lines is None else given | {"skip_lines": _parse_lines(skip_lines)}


def _parse_lines(text: str) -> list[int]:
    lines: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,8})(?:-(\d{1,8}))?\s*", part)
        if match is None or int(match[2] or match[1]) < int(match[1]):
            raise ValueError(f"--skip-lines takes line numbers such as 2,98-100, not {text!r}")
        lines.extend(range(int(match[1]), int(match[2] or match[1]) + 1))
    return lines
