"""The places and distances of a file in TSPLIB's format (Reinelt, 1991), which VRPLIB extends."""

import dataclasses

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.places import distances
from geospiza.places.distances import in_three_dimensions, on_unit_sphere
from geospiza.places.keyword_file import KeywordFile
from geospiza.places.places import LARGEST_COORDINATE, Kind

_KINDS_AND_COORDINATES = {
    "EUC_2D": (distances.EUC, 2),
    "EUC_3D": (distances.EUC, 3),
    "MAX_2D": (distances.MAX, 2),
    "MAX_3D": (distances.MAX, 3),
    "MAN_2D": (distances.MAN, 2),
    "MAN_3D": (distances.MAN, 3),
    "CEIL_2D": (distances.CEIL, 2),
    "GEO": (distances.GEO, 2),
    "ATT": (distances.ATT, 2),
    "XRAY1": (distances.XRAY1, 3),
    "XRAY2": (distances.XRAY2, 3),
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


def places_in_file(cls: type[Kind], file: KeywordFile) -> Kind:
    """Return the places. Their names are their numbers in the file, which count from 1."""
    count = file.dimension()
    weights = file.choice("EDGE_WEIGHT_TYPE", ["EXPLICIT", *_KINDS_AND_COORDINATES])
    if weights == "EXPLICIT":
        places = cls(_matrix(file, count), distances.MATRIX, points=_display(file, count))
    elif "EDGE_WEIGHT_SECTION" in file.sections:
        line = file.sections["EDGE_WEIGHT_SECTION"].heading
        raise file.error(f"a matrix needs EDGE_WEIGHT_TYPE EXPLICIT, not {weights}", line)
    else:
        kind, width = _KINDS_AND_COORDINATES[weights]
        points = _coordinates(file, "NODE_COORD_SECTION", count, width)
        data = in_three_dimensions(points)
        if kind == distances.GEO:
            # DDD.MM. The format's document rounds the degrees, but its optima truncate them.
            whole = np.trunc(points)
            degrees = whole + 5.0 * (points - whole) / 3.0
            data, points = on_unit_sphere(*(_TSPLIB_PI * degrees / 180.0).T), degrees[:, ::-1]
        places = cls(data, kind, points=points[:, :2], in_degrees=kind == distances.GEO)
    name = file.settings.get("NAME", ("",))[0] or file.path.stem
    names = tuple(map(str, range(1, count + 1)))
    return dataclasses.replace(places, name=name, names=names, numbered=True)


def _coordinates(file: KeywordFile, heading: str, count: int, width: int) -> Floats:
    section = file.section(heading)
    counts = np.diff(section.ends, prepend=0)
    if (counts != width + 1).any():
        row = int(np.argmax(counts != width + 1))
        needs = f"a {file.dialect.noun} needs its own and {width} coordinates"
        problem = f"has {counts[row]} numbers, but {needs}"
        hint = "; is the file cut short?" * (section.lines[row] == file.last_line)
        raise file.error(problem + hint, section.lines[row])
    file.check_count(
        heading, len(counts), count, file.dialect.nouns, section.line_of(count * (width + 1))
    )
    if abs(section.values).max() > LARGEST_COORDINATE:
        line = section.line_of(abs(section.values).argmax())
        raise file.error(f"a coordinate is past the limit of {LARGEST_COORDINATE:g}", line)
    points = np.empty((count, width))
    numbers = file.places(section, np.arange(count) * (width + 1), count, once=True)
    points[numbers] = section.values.reshape(count, -1)[:, 1:]
    return points


def _display(file: KeywordFile, count: int) -> Floats | None:
    if "DISPLAY_DATA_SECTION" in file.sections:
        return _coordinates(file, "DISPLAY_DATA_SECTION", count, 2)
    if (section := file.sections.get("NODE_COORD_SECTION")) is None:
        return None
    width = 3 if section.ends[:1].tolist() == [4] else 2
    return _coordinates(file, "NODE_COORD_SECTION", count, width)[:, :2]


def _matrix(file: KeywordFile, count: int) -> Floats:
    layout = file.choice("EDGE_WEIGHT_FORMAT", ["FULL_MATRIX", *_IS_LOWER])
    section = file.section("EDGE_WEIGHT_SECTION")
    values, full = section.values, layout == "FULL_MATRIX"
    declared = file.choice("TYPE", file.dialect.types) if "TYPE" in file.settings else None
    if declared == "ATSP" and not full:
        line = file.settings["EDGE_WEIGHT_FORMAT"][1]
        raise file.error(f"an ATSP needs a FULL_MATRIX, not {layout}", line)
    needed = count**2 if full else count * (count + (1 if "DIAG" in layout else -1)) // 2
    line = section.line_of(needed)
    file.check_count("EDGE_WEIGHT_SECTION", len(values), needed, f"numbers as {layout}", line)
    if full:
        matrix = values.reshape(count, count)
    else:
        triangle = np.tri(count, k=0 if "DIAG" in layout else -1, dtype=bool)
        triangle = triangle if _IS_LOWER[layout] else triangle.T
        matrix = np.zeros((count, count))
        matrix[triangle] = matrix.T[triangle] = values
    np.fill_diagonal(matrix, 0.0)
    if declared == "TSP" and (differs := matrix != matrix.T).any():
        row, column = divmod(int(differs.argmax()), count)
        raise file.error(
            f"city {row + 1} to {column + 1} costs {matrix[row, column]:.15g} and the way back "
            f"{matrix[column, row]:.15g}; if that is meant, make the TYPE ATSP",
            section.line_of(differs.argmax()),
        )
    return matrix
