"""Tables of named places."""

import dataclasses
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from geospiza.core.checks import suggest
from geospiza.files.tables import (
    TableError,
    find_column,
    locate,
    numeric_columns,
    read_table,
    read_with_original,
)
from geospiza.places.places import MOST_PLACES, Kind, Places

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
    table, original, chosen = read_rows(path, name, options)
    costs = None if chosen else _matrix_columns(table)
    if costs and any(table[column].dtype.kind == "O" for column in costs.values()):
        table = read_table(path, **options)
    places = places_in_table(cls, table, original, name, chosen)
    return dataclasses.replace(places, name=Path(path).stem)


def read_rows(
    path: str | os.PathLike[str],
    name: str | None,
    options: dict[str, Any],
) -> tuple[Any, Any, dict[str, str]]:
    """Return a file's table, its cells as written, and the coordinates that `options` chose."""
    chosen = pop_coordinates(options)
    if name is not None:
        options["text"] = [*options.get("text", ()), name]
    # Columns that only travel to the output, such as postcodes, stay as they are written.
    wanted = set[str]().union(*_SPELLINGS.values(), *map(words_of, chosen.values()))
    table, original = read_with_original(
        path, needed=lambda column: bool(words_of(column) & wanted), **options
    )
    return table, original, chosen


def pop_coordinates(options: dict[str, Any]) -> dict[str, str]:
    """Take out of `options` those that name the columns of coordinates, and return them."""
    return {role: options.pop(role) for pair in _PAIRS for role in pair if role in options}


def places_in_frame(cls: type[Kind], frame: Any) -> Kind:
    """Take a DataFrame as `read_places` would take it saved. Its index may hold the names."""
    table = table_of_frame(frame)
    if len(frame) == len(frame.columns) and set(frame.index) == set(frame.columns):
        labels = list(map(str, frame.index))
        return cls.from_matrix(table[labels], names=labels)
    return places_in_table(cls, table, table, None, {}, _HOW_IN_PYTHON)


def table_of_frame(frame: Any) -> Any:
    """Return a DataFrame as a file's table: labels are text, and an index of names is a column."""
    if not hasattr(frame, "index"):
        raise TypeError(f"a table must be a pandas DataFrame; else {_HOW_IN_PYTHON}")
    table = frame.rename(columns=str)
    if not table.columns.is_unique:
        raise TableError("two columns of the table have the same name")
    if frame.index.dtype.kind == "O" or frame.index.name is not None:
        table = table.reset_index(drop=frame.index.name in table.columns)
    table.attrs = {"source": "the table"}
    return table


def places_in_table(
    cls: type[Kind],
    table: Any,
    original: Any,
    name: str | None,
    chosen: dict[str, str],
    how: str = _HOW,
) -> Kind:
    """Return the places of a table of coordinates or of costs. `how` is the advice if in doubt."""
    if not 1 <= len(table) <= MOST_PLACES:
        source = table.attrs["source"]
        raise TableError(f"{source} has {len(table):,} places; it needs from 1 to {MOST_PLACES:,}")
    if not chosen and (costs := _matrix_columns(table)):
        return cls.from_matrix(_costs(table, costs), names=list(costs))
    columns = _coordinate_columns(table, chosen, how)
    values = numeric_columns(table, list(columns.values()))
    if "latitude" in columns:
        _check_degrees(table, list(columns.values()), values)
        problem = cls.from_degrees(*values.T)
    else:
        problem = cls.from_points(values)
    return with_names(problem, table.drop(columns=list(columns.values())), original, name)


def matrix_in_table(table: Any) -> Places:
    """Return the places of a table that must be a matrix of costs."""
    if not (costs := _matrix_columns(table)):
        raise TableError(
            f"{table.attrs['source']} must have the same names along its header and down its "
            "first column"
        )
    return Places.from_matrix(_costs(table, costs), names=list(costs))


def with_names(places: Kind, table: Any, original: Any, name: str | None) -> Kind:
    """Return places with the names and ids of a table's rows. `name` is the column, if known."""
    column = _name_column(table) if name is None else find_column(table, name)
    names = tuple(labels_of(table, column))
    return dataclasses.replace(
        places, names=names, table=original, name_column=column, ids=_ids(table)
    )


def has_coordinates(table: Any) -> bool:
    """Return whether a table has a pair of columns that are named like coordinates."""
    return any(all(_spelled(table, _SPELLINGS[role]) for role in pair) for pair in _PAIRS)


def _matrix_columns(table: Any) -> dict[str, str] | None:
    """Return each row's place with its column, if the table is a matrix of costs."""
    header = list(table.columns[1:])
    labels = labels_of(table, table.columns[0]) if len(table) <= 2 * len(header) else []
    spelled = {name.casefold(): name for name in header} | {name: name for name in header}
    found = [
        spelled.get(label) or spelled.get(" ".join(label.casefold().split())) for label in labels
    ]
    if len(matched := set(filter(None, found))) == len(labels) == len(header) > 0 or (
        2 * len(matched) > max(2, len(header))
    ):
        _check_square(table, labels, found)
        return dict(zip(labels, map(str, found), strict=True))
    # With no names down the side, only the diagonal tells a matrix from a wide table.
    is_square = 3 < len(table) == len(table.columns)
    if is_square and all(cell == 0 or cell != cell for cell in table.to_numpy().diagonal()):
        return {name: name for name in table.columns}
    return None


def _check_square(table: Any, labels: list[str], found: list[str | None]) -> None:
    """Name what keeps a matrix from having one row and one column for each place."""
    left = dict.fromkeys(table.columns[1:])
    for row, (label, column) in enumerate(zip(labels, found, strict=True)):
        if column not in left:
            fault = "comes twice" if column else "has no column"
            hint = suggest(label, [name for name in left if name not in found]) * (not column)
            raise TableError(f"{locate(table, row)}: the place {label!r} {fault}{hint}")
        del left[column]
    # A column of remarks does no harm.
    for column in (name for name in left if table[name].dtype.kind != "O"):
        raise TableError(f"{table.attrs['source']}: the column {column!r} has no row")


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
    return exact or [column for column in table.columns if words_of(column) & set(spellings)]


def words_of(name: str) -> set[str]:
    """Return the words of a column's name, or all of it if it has none."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    return set(re.findall(r"[^\W_]+", spaced.casefold())) or {name.strip()}


def _ids(table: Any) -> tuple[str, ...] | None:
    """Return the numbers that a user may know the rows by, other than their positions."""
    columns = [column for column in _spelled(table, ("id",)) if table[column].is_unique]
    if columns:
        return tuple(labels_of(table, columns[0]))
    # A file's index is its lines' numbers, and has a name.
    is_own = table.index.name is None and table.index.dtype.kind in "iu"
    return tuple(map(str, table.index)) if is_own else None


def _name_column(others: Any) -> str | None:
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


def labels_of(table: Any, column: str | None) -> list[str]:
    """Return each row's name. A row with none goes by its line."""
    kind = table.index.name or "row"
    cells = [np.nan] * len(table) if column is None else table[column].tolist()
    gaps = [True] * len(table) if column is None else table[column].isna()
    return [
        f"{kind} {line}" if is_gap else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
        for line, cell, is_gap in zip(table.index, cells, gaps, strict=True)
    ]


def _costs(table: Any, columns: dict[str, str]) -> Any:
    """Return the matrix, with its columns in the order of its rows. Its diagonal may be blank."""
    cells = table[labels := list(columns.values())]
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
