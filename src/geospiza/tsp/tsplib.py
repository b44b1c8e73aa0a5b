"""TSPLIB's TSP and ATSP instances (Reinelt, 1991)."""

import dataclasses
import os

import numpy as np

from geospiza.places.keyword_file import Dialect, KeywordFile
from geospiza.places.tsplib import places_in_file
from geospiza.tsp.fixed_edges import find_conflict
from geospiza.tsp.problem import Problem

_INSTANCE = Dialect("a TSP or ATSP file", ("TSP", "ATSP"), ("FIXED_EDGES", "TOUR"))


def read_tsplib(path: str | os.PathLike[str]) -> Problem:
    """Read an instance. Its cities' names are their numbers in the file, which count from 1."""
    file = KeywordFile(path, _INSTANCE)
    problem = places_in_file(Problem, file)
    return _with_fixed_edges(file, problem) if "FIXED_EDGES_SECTION" in file.sections else problem


def _with_fixed_edges(file: KeywordFile, problem: Problem) -> Problem:
    section = file.section("FIXED_EDGES_SECTION")
    count = len(section.values) - 1
    if count < 0 or count % 2 or section.values[-1] != -1:
        message = "FIXED_EDGES_SECTION must hold pairs of cities, and then -1"
        raise file.error(message, section.line_of(count))
    edges = file.places(section, np.arange(count), len(problem), once=False).reshape(-1, 2)
    if conflict := find_conflict(edges.tolist(), len(problem), not problem.symmetric):
        raise file.error(f"this fixed edge {conflict[1]}", section.line_of(2 * conflict[0]))
    return dataclasses.replace(problem, fixed=edges)
