"""The Iso+LineDD operator (Vassiliades and Mouret, 2018).

Elites of different cells tend to share much, so the line through two of them leads to others.
"""

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.core.jit import FUSED, kernel
from geospiza.core.normal import fill_normal
from geospiza.core.random import Stream, below, normal, uniform
from geospiza.spaces.genes import Genes, clip

# Each child draws the deviation of its step between these shares of a gene's range, on a log scale.
# Small steps keep its parent's quality, and large ones reach further cells.
_LEAST_SIGMA, _MOST_SIGMA = 0.001, 0.1
_LINE_SIGMA = 0.3


def iso_line(
    stream: Stream, genes: Genes, parents: Floats, picks: Indices, rows: Indices, children: Floats
) -> None:
    """Write each child from its pick of `parents`, and a mate drawn from the `rows`."""
    draws = np.empty(genes.size + genes.size % 2)
    _breed(stream, genes.low, genes.high, parents, picks, rows, draws, children)


@kernel(fastmath=FUSED)
def _breed(
    stream: Stream,
    low: Floats,
    high: Floats,
    parents: Floats,
    picks: Indices,
    rows: Indices,
    draws: Floats,
    children: Floats,
) -> None:
    for row in range(len(children)):
        own, mate = parents[picks[row]], parents[rows[below(stream, len(rows))]]
        sigma = _LEAST_SIGMA * (_MOST_SIGMA / _LEAST_SIGMA) ** uniform(stream)
        along = _LINE_SIGMA * normal(stream)
        fill_normal(stream, draws)
        for gene in range(len(low)):
            step = sigma * draws[gene] * (high[gene] - low[gene]) + along * (mate[gene] - own[gene])
            children[row, gene] = clip(own[gene] + step, low[gene], high[gene])
