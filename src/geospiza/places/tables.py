"""Tables of named places."""

import dataclasses
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from geospiza.files.tables import (
    TableError,
    find_column,
    locate,
    numeric_columns,
    read_table,
    read_with_original,
)
from geospiza.places.places import MOST_PLACES, Kind

_SPELLINGS = {
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "long", "lng"),
    "x": ("x", "easting"),
    "y": ("y", "northing"),
    "z": ("z",),
}
_NAMES = ("name", "place", "stop", "label", "address", "city", "town", "id")
_SAMPLED_NAMES = 1000
_PAIRS = (("latitude", "longitude"), ("x", "y"))
_HOW = "name them with --latitude and --longitude, or with --x and --y"
_HOW_IN_PYTHON = "pass the right ones to Problem.from_degrees or Problem.from_points"


def read_places(
    cls: type[Kind], path: str | os.PathLike[str], name: str | None = None, **options: Any
) -> Kind:
    """Read a table of coordinates or of costs."""
    chosen = {role: options.pop(role) for pair in _PAIRS for role in pair if role in options}
    if name is not None:
        options["text"] = [*options.get("text", ()), name]
    # Columns that only travel to the output, such as postcodes, stay as they are written.
    wanted = set[str]().union(*_SPELLINGS.values(), *map(_words, chosen.values()))
    table, original = read_with_original(
        path, needed=lambda column: bool(_words(column) & wanted), **options
    )
    costs = None if chosen else _matrix_labels(table)
    if costs and any(table[place].dtype.kind == "O" for place in costs):
        table = read_table(path, **options)
    return dataclasses.replace(
        _places(cls, table, original, name, chosen, _HOW), name=Path(path).stem
    )


def places_in_frame(cls: type[Kind], frame: Any) -> Kind:
    """Take a DataFrame as `read_places` would take it saved. Its index may hold the names."""
    if not hasattr(frame, "index"):
        raise TypeError(f"a table must be a pandas DataFrame; else {_HOW_IN_PYTHON}")
    table = frame.rename(columns=str)
    if not table.columns.is_unique:
        raise TableError("two columns of the table have the same name")
    if len(frame) == len(frame.columns) and set(frame.index) == set(frame.columns):
        labels = list(map(str, frame.index))
        return cls.from_matrix(table[labels], names=labels)
    if frame.index.dtype.kind == "O" or frame.index.name is not None:
        table = table.reset_index(drop=frame.index.name in table.columns)
    table.attrs = {"source": "the table"}
    return _places(cls, table, table, None, {}, _HOW_IN_PYTHON)


def _places(
    cls: type[Kind], table: Any, original: Any, name: str | None, chosen: dict[str, str], how: str
) -> Kind:
    if not 1 <= len(table) <= MOST_PLACES:
        source = table.attrs["source"]
        raise TableError(f"{source} has {len(table):,} places; it needs from 1 to {MOST_PLACES:,}")
    if not chosen and (labels := _matrix_labels(table)):
        return cls.from_matrix(_costs(table, labels), names=labels)
    columns = _coordinate_columns(table, chosen, how)
    values = numeric_columns(table, list(columns.values()))
    label = (
        _name_column(table, list(columns.values())) if name is None else find_column(table, name)
    )
    names = _labels(table, label)
    if "latitude" in columns:
        _check_degrees(table, list(columns.values()), values)
        problem = cls.from_degrees(*values.T, names=names)
    else:
        problem = cls.from_points(values, names=names)
    return dataclasses.replace(problem, table=original, name_column=label, ids=_ids(table))


def _matrix_labels(table: Any) -> list[str] | None:
    """Return the place of each row, if the table is a matrix of costs."""
    labels = _labels(table, table.columns[0])
    if sorted(labels) == sorted(table.columns[1:]):
        return labels
    # With no names down the side, only the diagonal tells a matrix from a wide table.
    is_square = 3 < len(table) == len(table.columns)
    if is_square and all(cell == 0 or cell != cell for cell in table.to_numpy().diagonal()):
        return list(table.columns)
    return None


def _coordinate_columns(table: Any, chosen: dict[str, str], how: str) -> dict[str, str]:
    """Return the column for each coordinate."""
    source = table.attrs["source"]
    found = {role: _spelled(table, spellings) for role, spellings in _SPELLINGS.items()}
    found |= {role: [find_column(table, column)] for role, column in chosen.items()}
    pairs = [pair for pair in _PAIRS if all(map(found.get, pair)) and set(chosen) <= set(pair)]
    if not pairs:
        listed = ", ".join(map(repr, table.columns[:20]))
        raise TableError(f"{source}: found no pair of coordinates among {listed}; {how}")
    if len(pairs) > 1:
        raise TableError(f"{source} has two kinds of coordinates; to choose, {how}")
    roles = [*pairs[0], *["z"] * bool("x" in pairs[0] and found["z"] and not chosen)]
    for role in roles:
        if len(found[role]) > 1:
            raise TableError(f"{source}: {role} could be any of {found[role]}; {how}")
    if found[roles[0]] == found[roles[1]]:
        raise TableError(f"{source}: {roles[0]} and {roles[1]} are the same column")
    return {role: found[role][0] for role in roles}


def _spelled(table: Any, spellings: tuple[str, ...]) -> list[str]:
    """Return the columns called so, or else those with such a word, as in "Lat (deg)"."""
    exact = [column for column in table.columns if column.casefold() in spellings]
    return exact or [column for column in table.columns if _words(column) & set(spellings)]


def _words(name: str) -> set[str]:
    """Return the words of a column's name, or all of it if it has none."""
    return set(re.findall(r"[^\W_]+", name.casefold())) or {name.strip()}


def _ids(table: Any) -> tuple[str, ...] | None:
    """Return the numbers that a user may know the rows by, other than their positions."""
    columns = [column for column in _spelled(table, ("id",)) if table[column].is_unique]
    if columns:
        return tuple(_labels(table, columns[0]))
    # A file's index is its lines' numbers, and has a name.
    is_own = table.index.name is None and table.index.dtype.kind in "iu"
    return tuple(map(str, table.index)) if is_own else None


def _name_column(table: Any, coordinates: list[str]) -> str | None:
    others = table.drop(columns=coordinates)
    named = [column for spelling in _NAMES for column in _spelled(others, (spelling,))]
    text = [column for column in others if others[column].dtype.kind == "O"]
    candidates = sorted([*named, *text], key=lambda column: not _holds_words(others[column]))
    distinct = [column for column in candidates if others[column].is_unique]
    return next(iter(named[:1] if _spelled(others, ("name",)) else distinct or candidates), None)


def _holds_words(column: Any) -> bool:
    """Return whether most cells have a letter, as names do and serial numbers or dates do not."""
    cells = column.iloc[:_SAMPLED_NAMES].tolist()
    words = sum(isinstance(cell, str) and any(map(str.isalpha, cell)) for cell in cells)
    return 2 * words > len(cells)


def _labels(table: Any, column: str | None) -> list[str]:
    """Return each row's name. A row with none goes by its line."""
    kind = table.index.name or "row"
    cells = [np.nan] * len(table) if column is None else table[column].tolist()
    return [
        f"{kind} {line}"
        if cell != cell
        else f"{cell:.15g}"
        if isinstance(cell, float)
        else str(cell)
        for line, cell in zip(table.index, cells, strict=True)
    ]


def _costs(table: Any, labels: list[str]) -> Any:
    """Return the matrix, with its columns in the order of its rows. Its diagonal may be blank."""
    cells = table[labels]
    forbidden = (cells == np.inf).to_numpy()
    finite = cells.mask(forbidden | np.eye(len(labels), dtype=bool), 0)
    return np.where(forbidden, np.inf, numeric_columns(finite, labels))


def _check_degrees(table: Any, columns: list[str], values: Any) -> None:
    for column, degrees, most in zip(columns, values.T, (90, 360), strict=True):
        if abs(degrees).max() > most:
            row = int(np.argmax(abs(degrees) > most))
            hint = "; are latitude and longitude swapped?" * bool(abs(degrees[row]) <= 360)
            raise TableError(
                f"{locate(table, row, column)}: {degrees[row]:.15g} is not from -{most} to {most} "
                f"degrees{hint}"
            )
