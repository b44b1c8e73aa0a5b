"""Whether a set of edges can all be in one tour."""

from collections import Counter
from collections.abc import Sequence


def find_conflict(
    edges: Sequence[Sequence[int]], cities: int, directed: bool
) -> tuple[int, str] | None:
    """Return the position of the first edge that cannot join those before it, and the reason."""
    used: Counter[tuple[int, bool]] = Counter()
    far_end: dict[int, int] = {}
    for position, (tail, head) in enumerate(edges):
        if tail == head:
            return position, "joins a city to itself"
        sides = (tail, False), (head, directed)
        used.update(sides)
        if directed and any(used[side] > 1 for side in sides):
            return position, "gives a city two ways in or two ways out"
        if any(used[side] > 2 for side in sides):
            return position, "gives a city too many edges"
        first, last = far_end.get(tail, tail), far_end.get(head, head)
        if first == head and position + 1 < cities:
            return position, "closes a loop that leaves out other cities"
        far_end[first], far_end[last] = last, first
    return None
