"""Ranking infeasible solutions, which no cell takes, on the way to feasible ones."""

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.ranking import FAILED


@np.errstate(over="ignore")
def evaluated_first(costs: Floats, violations: Floats) -> Floats:
    """Return violations that rank whatever broke a cheap constraint behind all that was evaluated.

    Its outcome's constraints are unknown, so by its own violation it could seem the nearest.
    """
    if not violations.any():
        return violations
    is_screened = (costs == FAILED) & (violations > 0)
    return np.where(is_screened, violations + violations[~is_screened].max(initial=0), violations)
