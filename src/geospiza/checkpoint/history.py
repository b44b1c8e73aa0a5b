"""What a result's ``history`` and ``to_frame()`` are made from, in a form that outlasts releases.

A cheap run improves too often for a row each, so these are stored as whole arrays.
"""

from typing import Any

import numpy as np

from geospiza.checkpoint import snapshot
from geospiza.results.best import Best


def holder(keeper: Any) -> Any:
    """Return the part of a keeper that is stored here, and so not with the search's state."""
    return keeper.journal if isinstance(keeper, Best) else keeper.milestones


def dump(keeper: Any) -> bytes:
    """Return a keeper's history as plain data."""
    if isinstance(keeper, Best):
        return snapshot.dump(keeper.journal.__getstate__())
    return snapshot.dump([np.array(column) for column in zip(*keeper.milestones, strict=True)])


def load(keeper: Any, saved: bytes) -> None:
    """Give a keeper the history that `dump` saved."""
    stored = snapshot.load(saved)
    if isinstance(keeper, Best):
        keeper.journal.__setstate__(stored)
    else:
        rows = zip(*stored, strict=True)
        keeper.milestones = [(int(nfev), int(nit), ideal) for nfev, nit, ideal in rows]
