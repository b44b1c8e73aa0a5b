"""A population of tours, in the array representation (Fredman and others, 1995)."""

from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper, kernel
from geospiza.tsp.edge_frequencies import EdgeFrequencies, recount
from geospiza.tsp.exchange import ArrayTour, beside
from geospiza.tsp.metric import CITY, index

ELITE = 0
"""The row of the best tour known. It takes from the others, and its edges are not counted."""


class Population(NamedTuple):
    """A row for each tour.

    In a generation a thread changes only its own tours' rows, and reads the others through
    `links`, which stand still until `synchronise`. So the number of threads changes nothing.

    Attributes
    ----------
    links
        Each city's two neighbours, the lower first.
    moved, moves
        The cities whose links are out of date, and their number. A number too large for the row
        stands for all cities.
    """

    order: Array
    place: Array
    length: Floats
    stream: Array
    links: Array
    moved: Array
    moves: Indices


def new_population(cities: int, count: int, generator: np.random.Generator) -> Population:
    """Return rows for `count` tours, each with a random stream of its own."""
    order, place = np.zeros((2, count, cities), CITY)
    # Crossover draws from a row's first word, and construction from its second. The rest keeps
    # two threads off one cache line.
    streams = generator.integers(2**64, size=(count, 8), dtype=np.uint64)
    links, moved = np.zeros((count, cities, 2), CITY), np.zeros((count, cities // 4), CITY)
    moves = np.zeros(count, np.int64)
    return Population(order, place, np.full(count, np.inf), streams, links, moved, moves)


def set_tour(tours: Population, row: int, order: Array, length: float) -> None:
    """Put a tour in a row."""
    tours.order[row], tours.length[row], tours.moves[row] = order, length, len(order)
    tours.place[row, order] = np.arange(len(order))


@helper
def tour_of(tours: Population, row: int) -> ArrayTour:
    """Return a view of one tour."""
    return ArrayTour(tours.order[row], tours.place[row])


@helper
def note_moved(tours: Population, row: int, cities: Array) -> None:
    """Record that these cities have new neighbours."""
    for city in cities:
        if tours.moves[row] < tours.moved.shape[1]:
            tours.moved[row, tours.moves[row]] = city
        tours.moves[row] += 1


@kernel
def synchronise(tours: Population, frequencies: EdgeFrequencies, start: int, stop: int) -> None:
    """Update the links and edge frequencies of these cities. The caller clears `moves`."""
    for row in range(len(tours.length)):
        tour, links, counted = tour_of(tours, row), tours.links[row], row != ELITE
        everywhere = tours.moves[row] > tours.moved.shape[1]
        for entry in range(stop - start if everywhere else tours.moves[row]):
            city = start + entry if everywhere else index(tours.moved[row, entry])
            if not start <= city < stop:
                continue
            old = index(links[city, 0]), index(links[city, 1])
            new = beside(tour, city, index(0)), beside(tour, city, index(1))
            links[city, 0], links[city, 1] = min(new[0], new[1]), max(new[0], new[1])
            for these, those, change in ((old, new, -1), (new, old, 1)):
                for other in these:
                    if counted and other > city and other != those[0] and other != those[1]:
                        recount(frequencies, city, other, change)
