"""Lexicographic parsimony (Luke and Panait, 2002): of equally good programs, the smallest wins."""

import numpy as np

from geospiza.core.arrays import take
from geospiza.core.pool import Pool
from geospiza.spaces.layout import Layout

ROUNDING = 1e-12
"""Programs that compute the same in another order may differ in cost by this share."""


def smaller_row(
    layout: Layout, held: Pool | None, offered: Pool, cost: float, violation: float
) -> int | None:
    """Return the offered row that should replace the one `held`, given the best score ever seen."""
    limit = cost + ROUNDING * abs(cost) if np.isfinite(cost) else cost
    rows = np.flatnonzero((offered.costs <= limit) & (offered.violations == violation))
    if not len(rows):
        return None
    sizes, costs = layout.count_nodes(take(offered.genomes, rows)), offered.costs[rows]
    best = np.lexsort((costs, sizes))[0]
    if held is None or held.costs[0] > limit or held.violations[0] != violation:
        return int(rows[best])
    wins = (sizes[best], costs[best]) < (layout.count_nodes(held.genomes)[0], held.costs[0])
    return int(rows[best]) if wins else None
