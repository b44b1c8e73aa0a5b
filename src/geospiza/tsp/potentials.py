"""Node potentials (Held and Karp, 1970): what each node must expect to pay for an edge.

Taking both ends' potentials off every edge changes all tours alike, but shows far better which
edges are promising at an outlier, at the end of a row of holes, or at a job that is slow to follow.
These approach the dual of the problem that asks only for two edges a node, and allows subtours.
They steer the search, and are no part of any length.
"""

import math

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import kernel
from geospiza.places.distances import distances
from geospiza.tsp.metric import NOBODY, Metric

_SWEEPS = 12


def balance(metric: Metric, potential: Floats, others: Indices) -> None:
    """Improve the potentials, judging each node by its edges to a row of `others`."""
    nodes = np.arange(len(others))[:, None]
    lengths = distances(metric.data, metric.kind, nodes.repeat(others.shape[1]), others.ravel())
    lengths = lengths.reshape(others.shape)
    for unusable in (nodes, metric.fixed[:, :1], metric.fixed[:, 1:]):
        lengths[others == unusable] = math.inf
    for _ in range(_SWEEPS):
        _sweep(potential, others, lengths, metric.fixed)


@kernel
def _sweep(potential: Floats, others: Indices, lengths: Floats, fixed: Array) -> None:
    """Put each potential midway between the last edge that its node needs and the next."""
    for node in range(len(potential)):
        first = second = third = math.inf
        for slot in range(others.shape[1]):
            price = lengths[node, slot] - potential[others[node, slot]]
            if price < third:
                third = max(second, price)
                second = min(second, max(first, price))
                first = min(first, price)
        middle = 0.5 * (second + third if fixed[node, 0] == NOBODY else first + second)
        if middle < math.inf:
            potential[node] = middle
