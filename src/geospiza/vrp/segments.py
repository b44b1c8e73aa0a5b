"""Time along a run of visits, in a form that joins in constant time (Vidal et al., 2013).

A vehicle that is late is put back to the end of the time window, and that time warp is counted.
"""

from typing import Any, TypeAlias

import numpy as np

from geospiza.core.jit import helper

Segment: TypeAlias = tuple[float, float, float, float]
"""The least duration, the least time warp, and the earliest and latest starts that give them."""

SEGMENT = np.dtype([(name, np.float64) for name in ("duration", "warp", "earliest", "latest")])


@helper
def join(first: Segment, driving: float, second: Segment) -> Segment:
    """Return the segment of one run of visits and then another, equations (5) to (8)."""
    offset = first[0] - first[1] + driving
    wait = max(second[2] - offset - first[3], 0.0)
    warp = max(first[2] + offset - second[3], 0.0)
    return (
        first[0] + second[0] + driving + wait,
        first[1] + second[1] + warp,
        max(second[2] - offset, first[2]) - wait,
        min(second[3] - offset, first[3]) + warp,
    )


@helper
def fetch(stored: Any) -> Segment:
    """Return the segment in a `SEGMENT` record."""
    return stored.duration, stored.warp, stored.earliest, stored.latest


@helper
def keep(stored: Any, segment: Segment) -> None:
    """Put a segment in a `SEGMENT` record."""
    stored.duration, stored.warp, stored.earliest, stored.latest = segment
