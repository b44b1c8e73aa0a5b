"""XCS's population of macroclassifiers: their estimates, insertion and roulette deletion."""

from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Indices
from geospiza.core.jit import helper, kernel
from geospiza.core.random import Stream, below
from geospiza.lcs.environments.base import Environment
from geospiza.lcs.store import (
    Matches,
    RuleStore,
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
        ("action_set_size", np.float64),
        ("numerosity", np.int64),
        ("experience", np.int64),
        ("time_stamp", np.int64),
        ("deletion_vote", np.int64),
    ]
)
TOTALS = np.dtype(
    [
        ("clock", np.int64),
        ("numerosity", np.int64),
        ("fitness", np.float64),
        ("greatest_reward", np.float64),
    ]
)
LEAST_FITNESS = 1e-12
_FAN = 5
"""Deletion votes form a sum tree of three levels, in which a node has 2**_FAN children."""
_VOTE_UNITS = 16.0
_GREATEST_VOTE = 1e9


class Population(NamedTuple):
    """Rules with their `ESTIMATES`, and one row of `TOTALS`.

    The last two slots are never entered: children are made there. Votes for deletion are whole
    numbers, so their sums stay exact.
    """

    store: RuleStore
    rules: Array
    totals: Array
    run_votes: Indices
    top_votes: Indices
    limit: int
    deletion_age: int
    deletion_fraction: float


def new_population(
    limit: int, environment: Environment, deletion_age: int, deletion_fraction: float
) -> Population:
    """Return an empty population, with room for all that one step adds before it deletes."""
    slots = limit + environment.actions + 4
    return Population(
        new_store(slots, environment.bits, environment.real_valued),
        np.zeros(slots, ESTIMATES),
        np.zeros(1, TOTALS),
        np.zeros((slots >> _FAN) + 1, np.int64),
        np.zeros((slots >> 2 * _FAN) + 1, np.int64),
        limit,
        deletion_age,
        deletion_fraction,
    )


def repopulate(
    population: Population,
    conditions: tuple[Array, Array],
    actions: list[int],
    estimates: dict[str, Any],
) -> None:
    """Fill an empty population with rules, given a list for each of some `ESTIMATES`."""
    write_rules(population.store, *conditions, actions)
    for name in estimates.keys() - {"numerosity"}:
        population.rules[name][: len(actions)] = estimates[name]
    _enter_all(population, np.array(estimates["numerosity"], np.int64))


@kernel
def _enter_all(population: Population, copies: Indices) -> None:
    for slot in range(len(copies)):
        add_numerosity(population, slot, copies[slot])


@helper
def mean_fitness(population: Population) -> float:
    """Return the fitness of the average copy."""
    totals = population.totals[0]
    return float(totals.fitness / max(totals.numerosity, 1))


@helper
def update_deletion_vote(population: Population, slot: int, mean: float) -> None:
    """Bring a rule's vote for its own deletion up to date, given the `mean` fitness."""
    rule = population.rules[slot]
    shortfall = mean * rule.numerosity / rule.fitness
    weak = (rule.experience > population.deletion_age) & (
        shortfall * population.deletion_fraction > 1.0
    )
    vote = rule.action_set_size * rule.numerosity * (shortfall if weak else 1.0)
    change = int(_VOTE_UNITS * min(vote, _GREATEST_VOTE)) - rule.deletion_vote
    rule.deletion_vote += change
    population.run_votes[slot >> _FAN] += change
    population.top_votes[slot >> 2 * _FAN] += change


@helper(inline=False)
def add_numerosity(population: Population, slot: int, copies: int) -> None:
    """Change a rule's numerosity. It enters with its first copy, and leaves with its last."""
    rule, totals = population.rules[slot], population.totals[0]
    if rule.numerosity == 0 or rule.numerosity + copies == 0:
        totals.fitness += rule.fitness if copies > 0 else -rule.fitness
        toggle(population.store, slot)
    rule.numerosity += copies
    totals.numerosity += copies
    update_deletion_vote(population, slot, mean_fitness(population))


@helper(inline=False)
def insert(
    population: Population,
    child: int,
    prediction: float,
    error: float,
    fitness: float,
    action_set_size: float,
) -> int:
    """Enter a copy of the rule in the slot `child`, and return its slot."""
    slot = free_slot(population.store)
    copy_rule(population.store, child, slot)
    rule: Any = population.rules[slot]
    rule.prediction, rule.error, rule.action_set_size = prediction, error, action_set_size
    rule.fitness = max(fitness, LEAST_FITNESS)
    rule.experience, rule.time_stamp = 0, population.totals[0].clock
    add_numerosity(population, slot, 1)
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
    while point >= population.rules[place].deletion_vote:
        point -= population.rules[place].deletion_vote
        place += 1
    return place


@helper(inline=False)
def delete_excess(population: Population, stream: Stream) -> None:
    """Delete copies, in proportion to their votes, until the population is within its limit."""
    while population.totals[0].numerosity > population.limit:
        add_numerosity(population, _draw_by_vote(population, stream), -1)


@kernel
def keep_fittest(
    population: Population, inputs: Array, matches: Matches, fittest: Indices, kept: Array
) -> None:
    """Delete every rule that is not the fittest of its action set for one of `inputs`."""
    store, rules = population.store, population.rules
    for bits in inputs:
        members = matches.members[: match(store, bits, matches)]
        for slot in members:
            fittest[store.actions[slot]] = slot
        for slot in members:
            if rules[slot].fitness > rules[fittest[store.actions[slot]]].fitness:
                fittest[store.actions[slot]] = slot
        for slot in members:
            kept[fittest[store.actions[slot]]] = True
    for slot in range(len(rules)):
        if rules[slot].numerosity and not kept[slot]:
            add_numerosity(population, slot, -rules[slot].numerosity)
