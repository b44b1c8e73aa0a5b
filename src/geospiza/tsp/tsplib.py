"""TSPLIB's TSP and ATSP instances (Reinelt, 1991)."""

import dataclasses
import os

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.tsp import metric
from geospiza.tsp.fixed_edges import find_conflict
from geospiza.tsp.keyword_file import KeywordFile
from geospiza.tsp.problem import LARGEST_COORDINATE, Problem, in_three_dimensions, on_unit_sphere

_KINDS_AND_COORDINATES = {
    "EUC_2D": (metric.EUC, 2),
    "EUC_3D": (metric.EUC, 3),
    "MAX_2D": (metric.MAX, 2),
    "MAX_3D": (metric.MAX, 3),
    "MAN_2D": (metric.MAN, 2),
    "MAN_3D": (metric.MAN, 3),
    "CEIL_2D": (metric.CEIL, 2),
    "GEO": (metric.GEO, 2),
    "ATT": (metric.ATT, 2),
    "XRAY1": (metric.XRAY1, 3),
    "XRAY2": (metric.XRAY2, 3),
}
# In a symmetric matrix, one triangle by columns is the other by rows.
_IS_LOWER = {
    "UPPER_ROW": False,
    "LOWER_ROW": True,
    "UPPER_DIAG_ROW": False,
    "LOWER_DIAG_ROW": True,
    "UPPER_COL": True,
    "LOWER_COL": False,
    "UPPER_DIAG_COL": True,
    "LOWER_DIAG_COL": False,
}
_TSPLIB_PI = 3.141592


def read_tsplib(path: str | os.PathLike[str]) -> Problem:
    """Read an instance. Its cities' names are their numbers in the file, which count from 1."""
    file = KeywordFile(path, ("TSP", "ATSP"))
    cities = file.dimension()
    weights = file.choice("EDGE_WEIGHT_TYPE", ["EXPLICIT", *_KINDS_AND_COORDINATES])
    if weights == "EXPLICIT":
        problem = Problem(_matrix(file, cities), metric.MATRIX, points=_display(file, cities))
    elif "EDGE_WEIGHT_SECTION" in file.sections:
        line = file.sections["EDGE_WEIGHT_SECTION"].heading
        raise file.error(f"a matrix needs EDGE_WEIGHT_TYPE EXPLICIT, not {weights}", line)
    else:
        kind, width = _KINDS_AND_COORDINATES[weights]
        points = _coordinates(file, "NODE_COORD_SECTION", cities, width)
        data = in_three_dimensions(points)
        if kind == metric.GEO:
            # DDD.MM. The format's document rounds the degrees, but its optima truncate them.
            whole = np.trunc(points)
            degrees = whole + 5.0 * (points - whole) / 3.0
            data, points = on_unit_sphere(*(_TSPLIB_PI * degrees / 180.0).T), degrees[:, ::-1]
        problem = Problem(data, kind, points=points[:, :2])
    name = file.settings.get("NAME", ("",))[0] or file.path.stem
    problem = dataclasses.replace(problem, name=name, names=tuple(map(str, range(1, cities + 1))))
    return _with_fixed_edges(file, problem) if "FIXED_EDGES_SECTION" in file.sections else problem


def _coordinates(file: KeywordFile, heading: str, cities: int, width: int) -> Floats:
    section = file.section(heading)
    counts = np.diff(section.ends, prepend=0)
    if (counts != width + 1).any():
        row = int(np.argmax(counts != width + 1))
        problem = f"has {counts[row]} numbers, but a city needs its own and {width} coordinates"
        hint = "; is the file cut short?" * (section.lines[row] == file.last_line)
        raise file.error(problem + hint, section.lines[row])
    file.check_count(heading, len(counts), cities, "cities", section.line_of(cities * (width + 1)))
    if abs(section.values).max() > LARGEST_COORDINATE:
        line = section.line_of(abs(section.values).argmax())
        raise file.error(f"a coordinate is past the limit of {LARGEST_COORDINATE:g}", line)
    points = np.empty((cities, width))
    numbers = file.cities(section, np.arange(cities) * (width + 1), cities, once=True)
    points[numbers] = section.values.reshape(cities, -1)[:, 1:]
    return points


def _display(file: KeywordFile, cities: int) -> Floats | None:
    if "DISPLAY_DATA_SECTION" in file.sections:
        return _coordinates(file, "DISPLAY_DATA_SECTION", cities, 2)
    if (section := file.sections.get("NODE_COORD_SECTION")) is None:
        return None
    width = 3 if section.ends[:1].tolist() == [4] else 2
    return _coordinates(file, "NODE_COORD_SECTION", cities, width)[:, :2]


def _matrix(file: KeywordFile, cities: int) -> Floats:
    layout = file.choice("EDGE_WEIGHT_FORMAT", ["FULL_MATRIX", *_IS_LOWER])
    section = file.section("EDGE_WEIGHT_SECTION")
    values, full = section.values, layout == "FULL_MATRIX"
    declared = file.choice("TYPE", file.types) if "TYPE" in file.settings else None
    if declared == "ATSP" and not full:
        line = file.settings["EDGE_WEIGHT_FORMAT"][1]
        raise file.error(f"an ATSP needs a FULL_MATRIX, not {layout}", line)
    needed = cities**2 if full else cities * (cities + (1 if "DIAG" in layout else -1)) // 2
    line = section.line_of(needed)
    file.check_count("EDGE_WEIGHT_SECTION", len(values), needed, f"numbers as {layout}", line)
    if full:
        matrix = values.reshape(cities, cities)
    else:
        triangle = np.tri(cities, k=0 if "DIAG" in layout else -1, dtype=bool)
        triangle = triangle if _IS_LOWER[layout] else triangle.T
        matrix = np.zeros((cities, cities))
        matrix[triangle] = matrix.T[triangle] = values
    np.fill_diagonal(matrix, 0.0)
    if declared == "TSP" and (differs := matrix != matrix.T).any():
        row, column = divmod(int(differs.argmax()), cities)
        raise file.error(
            f"city {row + 1} to {column + 1} costs {matrix[row, column]:.15g} and the way back "
            f"{matrix[column, row]:.15g}; if that is meant, make the TYPE ATSP",
            section.line_of(differs.argmax()),
        )
    return matrix


def _with_fixed_edges(file: KeywordFile, problem: Problem) -> Problem:
    section = file.section("FIXED_EDGES_SECTION")
    count = len(section.values) - 1
    if count < 0 or count % 2 or section.values[-1] != -1:
        message = "FIXED_EDGES_SECTION must hold pairs of cities, and then -1"
        raise file.error(message, section.line_of(count))
    edges = file.cities(section, np.arange(count), len(problem), once=False).reshape(-1, 2)
    if conflict := find_conflict(edges.tolist(), len(problem), not problem.symmetric):
        raise file.error(f"this fixed edge {conflict[1]}", section.line_of(2 * conflict[0]))
    return dataclasses.replace(problem, fixed=edges)
