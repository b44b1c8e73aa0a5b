"""Names for the arrays that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]

Genomes: TypeAlias = list[Array]
"""A population: a contiguous array for each block of genes, with a row an individual."""


def take(genomes: Genomes, rows: Array | slice) -> Genomes:
    """Return the individuals in `rows`: a view for a slice, otherwise a copy."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind == "i":
        # On short rows this takes a quarter of the time of indexing.
        return [block.take(rows, 0) for block in genomes]
    return [block[rows] for block in genomes]


def concatenate(*populations: Genomes) -> Genomes:
    """Return one population that holds all the given individuals, in order."""
    return [np.concatenate(blocks) for blocks in zip(*populations, strict=True)]


def bytes_per_row(genomes: Genomes) -> int:
    """Return the size of one individual."""
    return sum(block.shape[1] * block.itemsize for block in genomes)
