"""What ``formula`` and ``rules`` share: each finds a model in a table, or applies a saved one."""

import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from geospiza.cli.options import option
from geospiza.cli.printing import note

HOLDOUT = 0.2

Table = Annotated[Path, typer.Argument(help="A CSV, TSV or xlsx file.")]
Target = Annotated[str | None, option("COLUMN", "The column to predict.")]
Ignore = Annotated[list[str] | None, option("COLUMN", "Not an input. May be repeated.")]
Holdout = Annotated[
    float | None, option("SHARE", f"Rows kept back for scoring ({HOLDOUT}).", min=0, max=0.9)
]
MaxGenerations = Annotated[int | None, option("COUNT", "Stop after so many.")]
Save = Annotated[Path | None, option("FILE", "Save the model as JSON.")]
Model = Annotated[Path | None, option("FILE", "Apply a saved model; do not search.")]
Output = Annotated[
    Path | None, option("FILE", "Add predictions, as .csv, .tsv or .xlsx.", "--output", "-o")
]


def search_options(model: Path | None, target: str | None, **options: Any) -> dict[str, Any]:
    """Return those of a search's options that were given, and refuse them with a saved model."""
    given = {name: value for name, value in options.items() if value not in (None, [])}
    if model is not None and given:
        flag = next(iter(given)).replace("_", "-")
        raise ValueError(f"--{flag} is for a search, and --model applies a saved model")
    if model is None and target is None:
        raise ValueError("name the column to predict with --target, or a saved model with --model")
    if "checkpoint" in given:
        # A resumed search must hold out the same rows.
        given.setdefault("seed", 0)
    return given


def among(names: Iterable[Any]) -> Callable[[str], bool]:
    """Return the test of whether a column has one of these names, in any letter case."""
    folded = {str(name).strip().casefold() for name in names}
    return lambda column: column.casefold() in folded


def labels_in(table: Any, target: str) -> Any:
    """Return the target's column without its gaps."""
    from geospiza.files.tables import find_column, locate

    labels = table[find_column(table, target)]
    gaps = labels.isna().to_numpy()
    if gaps.all():
        raise ValueError(f"{table.attrs['source']}: the column {labels.name!r} has no values")
    if gaps.any():
        first = locate(table, int(gaps.argmax()), labels.name)
        note(f"Note: {first} is empty; rows without it ({gaps.sum():,}) are not learned or scored")
    return labels[~gaps]


class TableFile(NamedTuple):
    """The command's table, and the options that say how to read it."""

    path: Path
    options: dict[str, Any]

    def read(self, needed: Callable[[str], bool]) -> Any:
        """Read it, minding only the columns that are `needed`."""
        from geospiza.files.tables import read_table

        return read_table(self.path, needed=needed, **self.options)

    def read_with_original(
        self, needed: Callable[[str], bool], text: Iterable[str] = ()
    ) -> tuple[Any, Any]:
        """Read it so, with more columns as `text`, and also with a workbook's own cells."""
        from geospiza.files.tables import read_with_original

        options = self.options | {"text": [*self.options.get("text", ()), *text]}
        return read_with_original(self.path, needed=needed, **options)

    def write_with(self, added: Any, path: Path) -> None:
        """Write a copy with more columns, from a DataFrame that is indexed by line."""
        from geospiza.files.tables import write_table

        # A code such as 007 is carried as it was written, even if the model read it as a number.
        with warnings.catch_warnings(action="ignore"):
            _, table = self.read_with_original(among(()))
        while added.columns.isin(table.columns).any():
            added = added.add_suffix(" again")
        write_table(table.join(added), path)
