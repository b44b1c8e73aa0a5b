"""Getting a problem from a file of either kind, or from whatever else `solve` is given."""

import os
import re
from pathlib import Path
from typing import Any

from geospiza.files.endings import TABLE_SUFFIXES
from geospiza.tsp.problem import Problem
from geospiza.tsp.tsplib import read_tsplib

_TSPLIB_SUFFIXES = (".tsp", ".atsp", ".gz")
_TSPLIB_KEYWORD = re.compile(rb"DIMENSION\s*:|EDGE_WEIGHT_|_SECTION", re.IGNORECASE)


def read(path: str | os.PathLike[str], **options: Any) -> Problem:
    """Read a TSPLIB file, or a CSV, TSV or xlsx table of places.

    A table has a row for each place, with latitude and longitude or with x, y and perhaps z. Or it
    is a matrix of costs, with the places' names along its header and down its first column.

    Parameters
    ----------
    name, latitude, longitude, x, y : str, optional
        A table's columns, where their own names do not tell.
    **options
        How the table is saved: ``sheet``, ``encoding``, ``decimal``, ``header_line`` and so on.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the line.
    """
    given = {key: value for key, value in options.items() if value is not None}
    if not _is_tsplib(Path(path)):
        from geospiza.places.tables import read_places

        return read_places(Problem, path, **given)
    if given:
        raise ValueError(f"{path} is a TSPLIB file, and {next(iter(given))} applies only to tables")
    return read_tsplib(path)


def as_problem(given: Any) -> Problem:
    """Take a problem, a file, a DataFrame or an array."""
    if isinstance(given, Problem):
        return given
    if isinstance(given, str | os.PathLike):
        return read(given)
    if (columns := list(getattr(given, "columns", ()))) != list(range(len(columns))):
        from geospiza.places.tables import places_in_frame

        return places_in_frame(Problem, given)
    return Problem.from_array(given)


def _is_tsplib(path: Path) -> bool:
    if path.suffix.lower() in (*TABLE_SUFFIXES, *_TSPLIB_SUFFIXES):
        return path.suffix.lower() in _TSPLIB_SUFFIXES
    if not path.is_file():
        # A pipe can be read only once, so there is no looking at how it begins.
        return True
    with path.open("rb") as file:
        return bool(_TSPLIB_KEYWORD.search(file.read(10_000)))
