"""XCS's population: each rule's estimates, and how rules enter and leave."""

from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, below
from geospiza.lcs.store import (
    Matches,
    Store,
    copy_rule,
    free_slot,
    match,
    new_store,
    toggle,
    write_rules,
)

ESTIMATES = np.dtype(
    [
        ("prediction", np.float64),
        ("error", np.float64),
        ("fitness", np.float64),
        ("niche", np.float64),
        ("copies", np.int64),
        ("experience", np.int64),
        ("stamp", np.int64),
        ("vote", np.int64),
    ]
)
TOTALS = np.dtype(
    [
        ("clock", np.int64),
        ("copies", np.int64),
        ("fitness", np.float64),
        ("greatest_reward", np.float64),
    ]
)
LEAST_FITNESS = 1e-12
_FAN = 5
"""Votes are summed over runs of 2**_FAN slots, and those sums over runs of as many."""
_VOTE_UNITS = 16.0
_GREATEST_VOTE = 1e9


class Population(NamedTuple):
    """Rules with their `ESTIMATES`, and one row of `TOTALS`.

    The last two slots are never entered: children are made there. Votes for deletion are whole
    numbers, so their sums stay exact.
    """

    store: Store
    rules: Array
    totals: Array
    run_votes: Indices
    top_votes: Indices
    limit: int
    deletion_age: int
    deletion_fraction: float


def new_population(
    limit: int, width: int, actions: int, deletion_age: int, deletion_fraction: float
) -> Population:
    """Return an empty population, with room for all that one step adds before it deletes."""
    slots = limit + actions + 4
    return Population(
        new_store(slots, width),
        np.zeros(slots, ESTIMATES),
        np.zeros(1, TOTALS),
        np.zeros((slots >> _FAN) + 1, np.int64),
        np.zeros((slots >> 2 * _FAN) + 1, np.int64),
        limit,
        deletion_age,
        deletion_fraction,
    )


def repopulate(
    population: Population, symbols: Array, actions: list[int], estimates: dict[str, Any]
) -> None:
    """Fill an empty population with rules, given a list for each of some `ESTIMATES`."""
    write_rules(population.store, symbols, actions)
    for name in estimates.keys() - {"copies"}:
        population.rules[name][: len(symbols)] = estimates[name]
    _enter_copies(population, np.array(estimates["copies"], np.int64))


@kernel
def _enter_copies(population: Population, copies: Indices) -> None:
    for slot in range(len(copies)):
        add_copies(population, slot, copies[slot])


@helper
def mean_fitness(population: Population) -> float:
    """Return the fitness of the average copy."""
    totals = population.totals[0]
    return float(totals.fitness / max(totals.copies, 1))


@helper
def revote(population: Population, slot: int, mean: float) -> None:
    """Bring a rule's vote for its own deletion up to date, given the `mean` fitness."""
    rule = population.rules[slot]
    shortfall = mean * rule.copies / rule.fitness
    weak = (rule.experience > population.deletion_age) & (
        shortfall * population.deletion_fraction > 1.0
    )
    vote = rule.niche * rule.copies * (shortfall if weak else 1.0)
    change = int(_VOTE_UNITS * min(vote, _GREATEST_VOTE)) - rule.vote
    rule.vote += change
    population.run_votes[slot >> _FAN] += change
    population.top_votes[slot >> 2 * _FAN] += change


@helper(inline=False)
def add_copies(population: Population, slot: int, copies: int) -> None:
    """Change a rule's numerosity. It enters with its first copy, and leaves with its last."""
    rule, totals = population.rules[slot], population.totals[0]
    if rule.copies == 0 or rule.copies + copies == 0:
        totals.fitness += rule.fitness if copies > 0 else -rule.fitness
        toggle(population.store, slot)
    rule.copies += copies
    totals.copies += copies
    revote(population, slot, mean_fitness(population))


@helper(inline=False)
def admit(
    population: Population,
    child: int,
    prediction: float,
    error: float,
    fitness: float,
    niche: float,
) -> int:
    """Enter a copy of the rule in the slot `child`, and return its slot."""
    slot = free_slot(population.store)
    copy_rule(population.store, child, slot)
    rule: Any = population.rules[slot]
    rule.prediction, rule.error, rule.niche = prediction, error, niche
    rule.fitness = max(fitness, LEAST_FITNESS)
    rule.experience, rule.stamp = 0, population.totals[0].clock
    add_copies(population, slot, 1)
    return slot


@helper
def _draw_by_vote(population: Population, stream: Stream) -> int:
    total = 0
    for votes in population.top_votes:
        total += votes
    point, place = below(stream, total), 0
    while point >= population.top_votes[place]:
        point -= population.top_votes[place]
        place += 1
    place <<= _FAN
    while point >= population.run_votes[place]:
        point -= population.run_votes[place]
        place += 1
    place <<= _FAN
    while point >= population.rules[place].vote:
        point -= population.rules[place].vote
        place += 1
    return place


@helper(inline=False)
def trim(population: Population, stream: Stream) -> None:
    """Delete copies, in proportion to their votes, until the population is within its limit."""
    while population.totals[0].copies > population.limit:
        add_copies(population, _draw_by_vote(population, stream), -1)


@kernel
def keep_leaders(
    population: Population, inputs: Array, matches: Matches, leaders: Indices, leading: Array
) -> None:
    """Delete every rule that is not the fittest of its action set for one of `inputs`."""
    store, rules = population.store, population.rules
    for bits in inputs:
        members = matches.members[: match(store, bits, matches)]
        for slot in members:
            leaders[store.actions[slot]] = slot
        for slot in members:
            if rules[slot].fitness > rules[leaders[store.actions[slot]]].fitness:
                leaders[store.actions[slot]] = slot
        for slot in members:
            leading[leaders[store.actions[slot]]] = True
    for slot in range(len(rules)):
        if rules[slot].copies and not leading[slot]:
            add_copies(population, slot, -rules[slot].copies)
