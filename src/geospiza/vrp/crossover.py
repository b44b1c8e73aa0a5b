"""Selective route exchange (Nagata and Kobayashi, 2010): a child has routes of both parents."""

import numpy as np

from geospiza.core.arrays import Array
from geospiza.vrp.decomposition import barycentres
from geospiza.vrp.model import Model
from geospiza.vrp.routes import UNSERVED

_TRIES = 8


def exchange_routes(
    model: Model, ours: Array, theirs: Array, generator: np.random.Generator
) -> Array:
    """Return our solution with some close routes of theirs in place of those that they overlap.

    The stops that are on no route then are unserved. Of a few choices, the best fit is taken.
    """
    routes = len(model.vehicle_type) + 1
    centres, sizes = barycentres(model.points, theirs[0], routes)
    used, our_sizes = np.flatnonzero(sizes[1:]) + 1, np.bincount(ours[0], minlength=routes)
    if len(used) < 2:
        return ours.copy()
    choices = []
    for _ in range(_TRIES):
        centre = centres[generator.choice(used)]
        nearest = used[np.linalg.norm(centres[used] - centre, axis=1).argsort()]
        taken = nearest[: generator.integers(len(used) // 5, len(used) // 2) + 1]
        covered = np.isin(theirs[0], taken)
        overlap = np.bincount(ours[0], covered, routes)
        mismatch = np.minimum(overlap, our_sizes - overlap).sum() / np.sqrt(covered.sum())
        choices.append((mismatch, taken, covered, overlap))
    _, taken, covered, overlap = min(choices, key=lambda choice: choice[0])
    # Their routes need vehicles of the same types: first those of ours that are most covered.
    share = np.where(our_sizes > 0, overlap / np.maximum(our_sizes, 1), 0.5)
    dropped, renamed = share > 0.5, np.zeros(routes, ours.dtype)
    for kind in np.unique(model.vehicle_type[taken - 1]):
        alike, needing = (
            np.flatnonzero(model.vehicle_type == kind) + 1,
            taken[model.vehicle_type[taken - 1] == kind],
        )
        renamed[needing] = alike[np.argsort(-share[alike], kind="stable")[: len(needing)]]
    dropped[renamed] = True
    child = ours.copy()
    child[0, dropped[ours[0]]] = UNSERVED
    child[0, covered], child[1, covered] = renamed[theirs[0, covered]], theirs[1, covered]
    return child
