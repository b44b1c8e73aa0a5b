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
        flag = typer.Option("--" + name.replace("_", "-"), metavar=metavar, help=text)
        parameters.append(
            inspect.Parameter(
                f"table_{name}",
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[kind | None, flag],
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
