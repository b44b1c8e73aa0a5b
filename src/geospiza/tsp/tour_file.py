"""TSPLIB's tour files (Reinelt, 1991)."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Indices
from geospiza.files.atomic import write_atomically
from geospiza.places.keyword_file import Dialect, KeywordFile
from geospiza.tsp.problem import check_order


def read_tour(path: str | os.PathLike[str]) -> Indices:
    """Return the cities of a tour file in order, counting from 0. Of several tours, the first."""
    file = KeywordFile(path, Dialect("a tour file", ("TOUR",), ("TOUR",)))
    section = file.section("TOUR_SECTION")
    count = int(np.argmax(np.append(section.values, -1) == -1))
    if "DIMENSION" in file.settings:
        file.check_count("TOUR_SECTION", count, file.dimension(), "cities", section.line_of(count))
    elif count in (0, len(section.values)):
        raise file.error("TOUR_SECTION must list the cities, and then -1", section.line_of(count))
    return file.places(section, np.arange(count), count, once=True)


def write_tour(path: str | os.PathLike[str], order: ArrayLike, *, comment: str = "") -> None:
    """Write cities that count from 0 as a tour file, in which they count from 1."""
    cities = check_order(order, np.size(order))
    header = {"NAME": Path(path).name, "COMMENT": comment, "TYPE": "TOUR", "DIMENSION": len(cities)}
    lines = [f"{key} : {' '.join(str(value).split())}" for key, value in header.items() if value]
    lines += ["TOUR_SECTION", *map(str, (cities + 1).tolist()), "-1", "EOF", ""]
    write_atomically(path, "\n".join(lines).encode(errors="replace"))
