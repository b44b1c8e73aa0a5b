"""A response surface (Box and Wilson, 1951) through noisy calls, by Gaussian process regression.

An evolution strategy uses only the ranks within each generation. A model of the values themselves
places the minimum more exactly, from the same calls.
"""

import numpy as np

from geospiza.algorithms.bayesian.gaussian_process import GaussianProcess
from geospiza.algorithms.bayesian.sqp import Expansion, descend
from geospiza.algorithms.cmaes.gaussian import Gaussian
from geospiza.core.arrays import Floats
from geospiza.core.blas import one_thread
from geospiza.core.ranking import FAILED

# With more genes, or fewer calls a gene, the model has too little to go on.
_MOST_GENES, _LEAST_CALLS_A_GENE = 24, 8
# Time is linear in the calls, and cubic in those that choose the hyperparameters in so many steps.
_MOST_CALLS, _REGRESSORS, _STEPS = 5000, 200, 10
# In multiples of the latest samples' distance from the centre: how far away a call still counts,
# and how far the answer may move.
_WINDOW, _REACH = 4.0, 0.8
# Above this share of infeasible or failed calls, the minimum is likely to lie on their edge.
_MOST_INFEASIBLE = 0.1


class ResponseSurface:
    """Keeps the latest calls, as places in the cube from -1 to 1."""

    def __init__(self, size: int) -> None:
        self.size, self.count = size, 0
        self.generations: list[tuple[Floats, Floats]] = []

    def record(self, places: Floats, costs: Floats, violations: Floats) -> None:
        """Take a generation."""
        if self.size <= _MOST_GENES:
            self.generations.append((places, np.where(violations > 0, FAILED, costs)))
            self.count += len(costs)
            if self.count > _MOST_CALLS and len(self.generations) > 1:
                self.count -= len(self.generations.pop(0)[1])

    @np.errstate(all="ignore")
    def minimum(self, centre: Floats, gaussian: Gaussian) -> Floats:
        """Return the model's minimum near the `centre` of a search, or else that centre."""
        if not self.generations:
            return centre
        places, costs = map(np.concatenate, zip(*self.generations, strict=True))
        with one_thread():
            axes = gaussian.factor() * self.size**0.5
            whitening = np.linalg.pinv(axes)
            offsets = (places - centre) @ whitening
            is_near = np.linalg.norm(offsets, axis=1) < _WINDOW
            rows = is_near & (np.abs(costs) < 1e100)
            fewest = max(_LEAST_CALLS_A_GENE * self.size, (1 - _MOST_INFEASIBLE) * is_near.sum())
            if rows.sum() < fewest:
                return centre
            model = _fitted(offsets[rows], costs[None, rows])

            # The descent works in the unit cube, which is half as wide.
            def expand(point: Floats) -> Expansion:
                value, gradient, hessian, _ = model.expand((2 * point - 1 - centre) @ whitening)
                return value, 2 * gradient @ whitening.T, 4 * whitening @ hessian @ whitening.T

            free, start = np.arange(self.size), (centre + 1) / 2
            path = descend(expand, np.empty(0, bool), start, free, _REACH * axes / 2)
        # After many calls the centre is about as exact as the model, and their mean is better.
        trust = (1 + min(1, _REGRESSORS / rows.sum()) ** 0.5) / 2
        found: Floats = centre + trust * (2 * path.points[-1] - 1 - centre)
        return found if np.isfinite(found).all() else centre


def _fitted(offsets: Floats, costs: Floats) -> GaussianProcess:
    count, size = offsets.shape
    evenly = np.linspace(0, count - 1, _REGRESSORS).astype(np.int64)
    some = np.unique([*evenly, costs.argmin(), costs.argmax()])
    model = GaussianProcess(1, size, 0, is_local=False, noisy=True, warped=True)
    anchors = np.quantile(costs, 0.1, axis=1)
    for _ in range(_STEPS):
        model.fit(offsets[some], np.zeros(size), np.ones(size), costs[:, some], anchors)
    model.absorb(offsets, costs)
    return model
