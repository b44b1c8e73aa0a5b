"""The options of the commands that find a model in a table, or apply a saved one."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from geospiza.cli import options
from geospiza.cli.options import option
from geospiza.cli.saving import check_outputs
from geospiza.files.endings import TABLE_SUFFIXES, check_ending

HOLDOUT = 0.2

_FOR_APPLYING = {"table", "target", "model", "output", "export", "as_json", "table_options"}


@dataclasses.dataclass(kw_only=True)
class Request:
    """What the user asked of such a command. Each field but the last is an option."""

    table: Annotated[Path, typer.Argument(help="A CSV, TSV, xlsx or parquet file.")]
    target: Annotated[str | None, option("COLUMN", "The column to predict.")] = None
    ignore: Annotated[list[str] | None, option("COLUMN", "Not an input. May be repeated.")] = None
    weights: Annotated[str | None, option("COLUMN", "Each row's weight.")] = None
    holdout: Annotated[
        float | None, option("SHARE", f"Rows kept back for scoring ({HOLDOUT}).", min=0, max=0.9)
    ] = None
    cv: Annotated[
        int | None, option("FOLDS", "Fit all rows, and score by cross-validation.", min=2)
    ] = None
    group: Annotated[str | None, option("COLUMN", "Hold out whole groups of rows.")] = None
    time: Annotated[str | None, option("COLUMN", "Hold out the latest rows.")] = None
    refit: Annotated[
        bool, typer.Option("--refit", help="Score on held-out rows, but give a fit of all rows.")
    ] = False
    max_time: options.MaxTime = None
    max_generations: Annotated[int | None, option("COUNT", "Stop after so many.")] = None
    seed: options.Seed = None
    checkpoint: options.Checkpoint = None
    save: Annotated[Path | None, option("FILE", "Save the model as JSON.")] = None
    model: Annotated[Path | None, option("FILE", "Apply a saved model; do not search.")] = None
    export: Annotated[Path | None, option("FILE", "Write the model as code, such as .sql.")] = None
    output: Annotated[
        Path | None, option("FILE", "Write the table with predictions added.", "--output", "-o")
    ] = None
    as_json: options.Json = False
    table_options: dict[str, Any]

    def checked(self, **own: Any) -> dict[str, Any]:
        """Refuse options that clash, and return those of a command's `own` that were given.

        They are options of the search, so they cannot go with a saved model.
        """
        given = {name: value for name, value in own.items() if value is not None and value != []}
        shared = [
            name
            for name, value in vars(self).items()
            if value is not None and value is not False and value != []
        ]
        if self.model and (strays := [n for n in (*shared, *given) if n not in _FOR_APPLYING]):
            flag = strays[0].replace("_", "-")
            raise ValueError(f"--{flag} is for a search, and --model applies a saved model")
        if self.model is None and self.target is None:
            raise ValueError("name the column to predict with --target, or a model with --model")
        for first, second in ("cv", "holdout"), ("group", "time"):
            if first in shared and second in shared:
                raise ValueError(f"--{first} and --{second} hold rows out in two ways; give one")
        outputs = {name: getattr(self, name) for name in ("save", "output", "export", "checkpoint")}
        check_outputs([self.table, self.model], **outputs, plot=own.get("plot"))
        check_ending(self.output, TABLE_SUFFIXES)
        return given


def with_request(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `Request`, gathered in its ``request`` parameter."""
    return options.with_table_options(options.gathering(command, "request", Request))
