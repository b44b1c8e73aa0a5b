"""Edge assembly crossover (Nagata and Kobayashi, 2013).

Parent A takes an AB-cycle, or a block of them, from parent B, and the subtours are joined. The
paper keeps the one child in thirty that gains the most length for the entropy that it costs the
population. Here A takes every child whose gain exceeds that cost at the current temperature, so
the number of generations does not grow with the number of cities. A child may even be a little
longer than A, if it brings back rare edges.
"""

from typing import NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper, kernel
from geospiza.tsp.blocks import Blocks, find_touches, grow_block, new_blocks
from geospiza.tsp.cycles import Cycles, extent, new_cycles, trace_cycles
from geospiza.tsp.edge_frequencies import EdgeFrequencies, entropy_of_adding, entropy_of_removing
from geospiza.tsp.exchange import (
    TOLERANCE,
    ArrayTour,
    Exchange,
    add_trail,
    adjacent,
    carry_out,
    new_exchange,
    tour_length,
)
from geospiza.tsp.metric import Metric, cost, index
from geospiza.tsp.neighbours import Neighbours
from geospiza.tsp.population import ELITE, Population, note_moved, tour_of
from geospiza.tsp.subtours import Patching, join_subtours, new_patching

_UPHILL = 4.0
"""The most length that a child may add, in temperatures."""


class CrossoverWorkspace(NamedTuple):
    """A thread's scratch arrays. `cut` and `added` are the lengths of each cycle's edges."""

    exchange: Exchange
    cycles: Cycles
    blocks: Blocks
    patching: Patching
    cut: Floats
    added: Floats


def new_crossover_workspace(cities: int) -> CrossoverWorkspace:
    """Return a workspace for crossing tours of this size."""
    workspaces = new_exchange(cities), new_cycles(cities), new_blocks(cities), new_patching(cities)
    return CrossoverWorkspace(*workspaces, np.zeros(cities), np.zeros(cities))


@kernel
def edge_assembly(
    metric: Metric,
    near: Neighbours,
    tours: Population,
    frequencies: EdgeFrequencies,
    crossover: CrossoverWorkspace,
    pairs: Indices,
    shared_temperature: float,
    with_blocks: bool,
) -> None:
    """Let the first tour of each pair take from the second.

    A temperature is the length that a unit of entropy is worth. Blocks are tried where no single
    cycle is taken. The elite always tries them, and cares nothing for entropy.
    """
    cycles, blocks = crossover.cycles, crossover.blocks
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        tour, temperature = tour_of(tours, a), 0.0 if a == ELITE else shared_temperature
        count = trace_cycles(cycles, tours.links[a], tours.links[b], tours.stream[a])
        for attempt in range(2 * count if with_blocks or a == ELITE else count):
            if attempt < count:
                trail = cycles.cities[extent(cycles, attempt)]
                crossover.cut[attempt], crossover.added[attempt] = _weigh(metric, trail)
                blocks.members[0], size = attempt, 1
            else:
                if attempt == count:
                    if tours.moves[a]:
                        break
                    find_touches(blocks, cycles, count, tour, crossover.exchange)
                size = grow_block(blocks, cycles, attempt - count, tours.stream[a])
                if size == 1:
                    continue
            cuts, gain = _child(
                metric, near, tour, frequencies, crossover, blocks.members[:size], temperature
            )
            if cuts:
                carry_out(crossover.exchange, tour, cuts)
                note_moved(tours, a, crossover.exchange.city[: 2 * cuts])
                tours.length[a] -= gain
                if gain > tours.length[a]:
                    # Losing a huge edge, such as a forbidden one, leaves few good digits.
                    tours.length[a] = tour_length(metric, tour)


@helper
def _weigh(metric: Metric, trail: Array) -> tuple[float, float]:
    """Return the length of a cycle's edges of A, and of B."""
    cut, added, last = 0.0, 0.0, index(trail[-1])
    for step in range(len(trail) // 2):
        city, after = index(trail[2 * step]), index(trail[2 * step + 1])
        cut, added, last = cut + cost(metric, city, after), added + cost(metric, last, city), after
    return cut, added


@helper
def _child(
    metric: Metric,
    near: Neighbours,
    tour: ArrayTour,
    frequencies: EdgeFrequencies,
    crossover: CrossoverWorkspace,
    members: Indices,
    temperature: float,
) -> tuple[int, float]:
    """Build the child of these cycles. Return its cuts, or 0 if it is not worth it, and its gain.

    Joining subtours is the costly step and seldom adds to the gain, so most children are refused
    before it.
    """
    cycles = crossover.cycles
    gain, noise, entropy, cuts = 0.0, 0.0, 0.0, index(0)
    for number in members:
        gain += crossover.cut[number] - crossover.added[number]
        noise += TOLERANCE * crossover.cut[number]
    least = -noise - _UPHILL * temperature
    if gain < least:
        return 0, 0.0
    if temperature:
        for number in members:
            entropy += _entropy_of_cycle(frequencies, cycles.cities[extent(cycles, number)])
    if gain + temperature * entropy <= noise:
        return 0, 0.0
    for number in members:
        trail = cycles.cities[extent(cycles, number)]
        if not _still_applies(tour, trail):
            return 0, 0.0
        cuts = add_trail(crossover.exchange, tour, cuts, trail)
    # A join may add rare edges, and so win back some of the entropy.
    budget = gain + temperature * max(entropy, 0.5 * entropy) + noise
    cuts, spent = join_subtours(
        metric, near, tour, crossover.exchange, crossover.patching, cuts, budget
    )
    gain -= spent
    if not gain >= least:
        return 0, 0.0
    entropy = (
        _entropy_of_exchange(frequencies, tour, crossover.exchange, cuts) if temperature else 0.0
    )
    return cuts if gain + temperature * entropy > noise else 0, gain


@helper
def _still_applies(tour: ArrayTour, trail: Array) -> bool:
    """Return whether the children taken so far have left a cycle's edges as they were."""
    whole, last = True, index(trail[-1])
    for step in range(len(trail) // 2):
        city, after = index(trail[2 * step]), index(trail[2 * step + 1])
        whole, last = whole & adjacent(tour, city, after) & (not adjacent(tour, last, city)), after
    return whole


@helper
def _entropy_of_cycle(frequencies: EdgeFrequencies, trail: Array) -> float:
    change, last = 0.0, index(trail[-1])
    for step in range(len(trail) // 2):
        city, after = index(trail[2 * step]), index(trail[2 * step + 1])
        change += entropy_of_removing(frequencies, city, after) + entropy_of_adding(
            frequencies, last, city
        )
        last = after
    return change


@helper
def _entropy_of_exchange(
    frequencies: EdgeFrequencies, tour: ArrayTour, exchange: Exchange, cuts: int
) -> float:
    change = 0.0
    for end in range(2 * cuts):
        city, mate = index(exchange.city[end]), index(exchange.city[exchange.mate[end]])
        if end & 1:
            change += entropy_of_removing(frequencies, city, index(exchange.city[end - 1]))
        if city < mate and adjacent(tour, city, mate):
            change -= entropy_of_removing(frequencies, city, mate)
        elif city < mate:
            change += entropy_of_adding(frequencies, city, mate)
    return change
