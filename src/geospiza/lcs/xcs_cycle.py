"""XCS's step, after Butz and Wilson (2001): match, cover, act, update and breed."""

from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, below_except, gap_scale, uniform
from geospiza.lcs.genetics import cover, exchange, flip_around
from geospiza.lcs.store import Matches, Store, copy_rule, covers, elect, match, specificity
from geospiza.lcs.world import ENDED, REWARD, player
from geospiza.lcs.xcs_population import (
    LEAST_FITNESS,
    Population,
    add_copies,
    admit,
    mean_fitness,
    revote,
    trim,
)

_FIRST_FITNESS = 0.01
_CHILD_FITNESS = 0.1


class Tuning(NamedTuple):
    """The settings of `XCS`, with every default worked out."""

    supervised: bool
    multi_step: bool
    wildcards: float
    learning_rate: float
    tolerance: float
    accuracy_drop: float
    accuracy_power: int
    discount: float
    exploration: float
    ga_interval: float
    tournament: float
    crossover_rate: float
    mutation_rate: float
    subsumption_age: int
    child_subsumption: bool
    niche_subsumption: bool


class Mind(NamedTuple):
    """A population, the ring of its `recent` inputs, and room to work."""

    population: Population
    tuning: Tuning
    recent: Array
    matches: Matches
    niche: Indices
    ballots: Floats
    values: Floats

    @property
    def store(self) -> Store:
        return self.population.store


@helper
def _greatest_error(population: Population, tuning: Tuning) -> float:
    """Return ε0, the error under which a rule counts as accurate."""
    return float(tuning.tolerance * population.totals[0].greatest_reward + 1e-300)


@helper
def _accuracy(error: float, greatest_error: float, tuning: Tuning) -> float:
    ratio, accuracy = min(greatest_error / error, 1.0), tuning.accuracy_drop
    for _ in range(tuning.accuracy_power):
        accuracy *= ratio
    return 1.0 if error < greatest_error else max(accuracy, 1e-300)


@helper
def _update(
    population: Population, tuning: Tuning, niche: Indices, payoff: float, shares: Floats
) -> bool:
    """Move the estimates of an action set towards `payoff`, and return whether its GA is due."""
    rules, totals = population.rules, population.totals[0]
    copies, age, fitness = 0, 0, 0.0
    for slot in niche:
        copies += rules[slot].copies
        age += rules[slot].copies * (totals.clock - rules[slot].stamp)
        fitness += rules[slot].fitness
    greatest_error, accuracy = _greatest_error(population, tuning), 0.0
    for slot in niche:
        rule = rules[slot]
        rule.experience += 1
        rate = max(tuning.learning_rate, 1.0 / rule.experience)
        rule.niche += rate * (copies - rule.niche)
        if tuning.supervised:
            rule.error -= rule.error / rule.experience
        else:
            miss = payoff - rule.prediction
            rule.error += rate * (abs(miss) - rule.error)
            # Over several steps an unfit rule moves slowly, which steadies what the others learn
            # from it (Butz, Goldberg and Lanzi, 2005).
            if tuning.multi_step and rate == tuning.learning_rate:
                rate *= rule.fitness / fitness
            rule.prediction += rate * miss
        shares[slot, 0] = rule.copies * _accuracy(rule.error, greatest_error, tuning)
        accuracy += shares[slot, 0]
    mean, gained = mean_fitness(population), 0.0
    for slot in niche:
        rule = rules[slot]
        change = tuning.learning_rate * (shares[slot, 0] / accuracy + LEAST_FITNESS - rule.fitness)
        rule.fitness += change
        gained += change
        revote(population, slot, mean)
    totals.fitness += gained
    return bool(age > tuning.ga_interval * copies)


@helper
def _blame(population: Population, tuning: Tuning, members: Indices, label: int) -> None:
    """Count a mistake against each matching rule that proposes another action than `label`."""
    mean, lost = mean_fitness(population), 0.0
    for slot in members:
        if population.store.actions[slot] != label:
            rule = population.rules[slot]
            rule.experience += 1
            rule.error += (REWARD - rule.error) / rule.experience
            change = tuning.learning_rate * (rule.fitness - LEAST_FITNESS)
            rule.fitness -= change
            lost += change
            revote(population, slot, mean)
    population.totals[0].fitness -= lost


@helper
def _may_subsume(population: Population, tuning: Tuning, slot: int) -> bool:
    rule = population.rules[slot]
    return bool(
        (rule.experience > tuning.subsumption_age)
        & (rule.error < _greatest_error(population, tuning))
    )


@helper
def _subsume_niche(population: Population, tuning: Tuning, niche: Indices) -> int:
    """Let the most general accurate rule absorb those it covers. Return how many rules are left."""
    store, general, least = population.store, -1, population.store.width + 1
    for slot in niche:
        if _may_subsume(population, tuning, slot) and specificity(store, slot) < least:
            general, least = slot, specificity(store, slot)
    if general < 0:
        return len(niche)
    left = 0
    for slot in niche:
        if slot != general and covers(store, general, slot):
            add_copies(population, general, population.rules[slot].copies)
            add_copies(population, slot, -population.rules[slot].copies)
        else:
            niche[left] = slot
            left += 1
    return left


@helper(inline=False)
def _tournament(rules: Array, niche: Indices, share: float, stream: Stream) -> int:
    """Return the fittest copy among a random `share` of an action set's copies."""
    scale, winner, greatest = 1.0 / gap_scale(min(share, 1.0 - 1e-12)), -1, 0.0
    while winner < 0:
        for slot in niche:
            rule = rules[slot]
            # Only a rule that would lead needs the draw for whether any copy of it takes part.
            if rule.fitness > greatest * rule.copies and uniform(stream) > (
                1.0 - share if rule.copies == 1 else np.exp(scale * rule.copies)
            ):
                winner, greatest = slot, rule.fitness / rule.copies
    return winner


@helper
def _absorber(population: Population, tuning: Tuning, members: Indices, child: int) -> int:
    """Return the most general matching rule that equals or subsumes a child, or -1."""
    store, absorber, least = population.store, -1, population.store.width + 1
    for slot in members:
        if (
            covers(store, slot, child)
            and store.actions[slot] == store.actions[child]
            and population.rules[slot].copies
            and specificity(store, slot) < least
            and (
                covers(store, child, slot)
                or (tuning.child_subsumption and _may_subsume(population, tuning, slot))
            )
        ):
            absorber, least = slot, specificity(store, slot)
    return absorber


@helper
def _breed(mind: Mind, bits: Array, matched: int, niche: Indices, stream: Stream) -> None:
    """Add two children of an action set. Like their parents, they accept `bits`."""
    population, tuning, members = mind.population, mind.tuning, mind.matches.members
    store, rules, nursery = population.store, population.rules, len(population.rules) - 2
    for slot in niche:
        rules[slot].stamp = population.totals[0].clock
    parents = (
        _tournament(rules, niche, tuning.tournament, stream),
        _tournament(rules, niche, tuning.tournament, stream),
    )
    copy_rule(store, parents[0], nursery)
    copy_rule(store, parents[1], nursery + 1)
    crossed = uniform(stream) < tuning.crossover_rate
    if crossed:
        exchange(store.care, nursery, nursery + 1, stream)
    for which in range(2):
        child, one, other = nursery + which, rules[parents[which]], rules[parents[which ^ crossed]]
        flip_around(store, child, bits, tuning.mutation_rate, stream)
        if not tuning.supervised and uniform(stream) < tuning.mutation_rate:
            store.actions[child] = below_except(stream, len(mind.values), store.actions[child])
        absorber = _absorber(population, tuning, members[:matched], child)
        if absorber >= 0:
            add_copies(population, absorber, 1)
        else:
            members[matched] = admit(
                population,
                child,
                (one.prediction + other.prediction) / 2,
                (one.error + other.error) / 2,
                _CHILD_FITNESS * (one.fitness / one.copies + other.fitness / other.copies) / 2,
                one.niche,
            )
            matched += 1


@helper
def _cover(mind: Mind, bits: Array, matched: int, action: int, stream: Stream) -> int:
    """Add a rule for `action` if the match set has none, and return the size of the match set."""
    population, members = mind.population, mind.matches.members
    for slot in members[:matched]:
        if population.store.actions[slot] == action:
            return matched
    child = len(population.rules) - 1
    cover(population.store, child, bits, mind.tuning.wildcards, stream)
    population.store.actions[child] = action
    prediction = REWARD if mind.tuning.supervised else 0.0
    members[matched] = admit(population, child, prediction, 0.0, _FIRST_FITNESS, 1.0)
    return matched + 1


@helper
def _learn(mind: Mind, bits: Array, action: int, payoff: float, stream: Stream) -> None:
    """Teach the rules that propose `action` for `bits` that it pays `payoff`."""
    population, tuning, members = mind.population, mind.tuning, mind.matches.members
    matched = match(population.store, bits, mind.matches)
    for needed in range(len(mind.values)):
        if needed == action or not tuning.supervised:
            matched = _cover(mind, bits, matched, needed, stream)
    size = 0
    for slot in members[:matched]:
        mind.niche[size] = slot
        size += population.store.actions[slot] == action
    if tuning.supervised:
        _blame(population, tuning, members[:matched], action)
    if _update(population, tuning, mind.niche[:size], payoff, mind.ballots):
        if tuning.niche_subsumption:
            size = _subsume_niche(population, tuning, mind.niche[:size])
        _breed(mind, bits, matched, mind.niche[:size], stream)
    trim(population, stream)


@helper(inline=False)
def _best_action(mind: Mind, bits: Array) -> int:
    """Return the action of greatest expected payoff, and leave the payoffs in ``mind.values``."""
    store, rules = mind.population.store, mind.population.rules
    members = mind.matches.members[: match(store, bits, mind.matches)]
    for slot in members:
        mind.ballots[slot, 0] = rules[slot].prediction * rules[slot].fitness
        mind.ballots[slot, 1] = rules[slot].fitness
    return elect(store, members, mind.ballots, mind.values)


@helper
def _choose(mind: Mind, scene: Any, bits: Array, stream: Stream) -> int:
    totals, tuning = mind.population.totals[0], mind.tuning
    totals.clock += 1
    for word in range(len(bits)):
        mind.recent[totals.clock & (len(mind.recent) - 1), word] = bits[word]
    if tuning.supervised:
        return int(scene.label)
    if uniform(stream) < tuning.exploration:
        return below(stream, len(mind.values))
    return _best_action(mind, bits)


@helper
def _reinforce(mind: Mind, scene: Any, bits: Array, stream: Stream) -> None:
    totals, payoff = mind.population.totals[0], scene.reward
    totals.greatest_reward = max(totals.greatest_reward, abs(scene.reward))
    if scene.ending != ENDED:
        payoff += mind.tuning.discount * mind.values[_best_action(mind, bits), 0]
    seen = mind.recent[totals.clock & (len(mind.recent) - 1)]
    _learn(mind, seen, scene.action, payoff, stream)


play = player(_choose, _reinforce)
