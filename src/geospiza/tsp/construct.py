"""First tours, by a randomised nearest-neighbour walk (Rosenkrantz, Stearns and Lewis, 1977).

The walk takes in every fixed edge.
"""

import math

from geospiza.core.arrays import Array
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, below, uniform
from geospiza.places.distances import MATRIX
from geospiza.tsp.exchange import ArrayTour
from geospiza.tsp.metric import NOBODY, Metric, cost, index
from geospiza.tsp.neighbours import Neighbours

_WINDOW = 48


@kernel
def construct(
    metric: Metric, near: Neighbours, tour: ArrayTour, stream: Stream, unvisited: Array, skip: float
) -> None:
    """Fill `tour` with a tour that passes over each candidate with the chance `skip`.

    `unvisited` is workspace for a doubly linked list of the cities.
    """
    size = len(tour.order)
    for city in range(size):
        tour.place[city] = size
        unvisited[city, 0], unvisited[city, 1] = city - 1, city + 1
    unvisited[0, 0], unvisited[size - 1, 1] = size - 1, 0
    city = below(stream, size)
    for _ in range(size):
        if metric.fixed[city, 1] != NOBODY:
            city = (city + 1) % size
    for place in range(size):
        tour.order[place], tour.place[city] = city, place
        before, after = unvisited[city, 0], unvisited[city, 1]
        unvisited[before, 1], unvisited[after, 0] = after, before
        following = _next_nearby(metric, near, tour, stream, city, skip)
        if following == NOBODY:
            following = _next_further_off(metric, unvisited, city, size - place - 1)
        city = following


@helper
def _next_nearby(
    metric: Metric, near: Neighbours, tour: ArrayTour, stream: Stream, city: int, skip: float
) -> int:
    size, chosen = len(tour.order), NOBODY
    for partner in metric.fixed[city]:
        if partner != NOBODY and tour.place[partner] == size:
            return index(partner)
    for slot in range(near.city.shape[1]):
        other = index(near.city[city, slot])
        if near.length[city, slot] == math.inf:
            break
        if tour.place[other] == size and metric.fixed[other, 1] == NOBODY:
            chosen = other
            if uniform(stream) >= skip:
                break
    return chosen


@helper
def _next_further_off(metric: Metric, unvisited: Array, city: int, left: int) -> int:
    """Return the nearest unvisited city that is not inside a fixed path.

    Points are numbered so that close numbers are close in space, and only those are tried.
    """
    chosen, least = NOBODY, math.inf
    before = after = city
    for tried in range(left):
        if tried >= _WINDOW and metric.kind < MATRIX and chosen != NOBODY:
            break
        if tried % 2:
            other = before = index(unvisited[before, 0])
        else:
            other = after = index(unvisited[after, 1])
        if metric.fixed[other, 1] == NOBODY:
            length = cost(metric, city, other)
            if length < least or chosen == NOBODY:
                chosen, least = other, length
    return chosen
