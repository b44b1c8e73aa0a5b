"""XCS's step, after Butz and Wilson (2001): match, cover, act, update and run the GA."""

from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, below_except, gap_scale, uniform
from geospiza.lcs.environments.world import ENDED, REWARD, episode_loop
from geospiza.lcs.genetics import cover, exchange, mutate_in_niche
from geospiza.lcs.intervals import cover_point, exchange_bounds, mutate_bounds
from geospiza.lcs.store import (
    Matches,
    RuleStore,
    best_action,
    copy_rule,
    covers,
    match,
    specificity,
)
from geospiza.lcs.xcs_population import (
    LEAST_FITNESS,
    Population,
    add_numerosity,
    delete_excess,
    insert,
    mean_fitness,
    update_deletion_vote,
)

# The fitness of a covering rule, and the share of its parents' fitness that a child starts with.
_FIRST_FITNESS = 0.01
_CHILD_FITNESS = 0.1
_MOST_SPECIFIC = 2**62


class Parameters(NamedTuple):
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


class State(NamedTuple):
    """A population and a ring buffer of its `recent` inputs. The other arrays are scratch."""

    population: Population
    parameters: Parameters
    recent: Array
    matches: Matches
    action_set: Indices
    votes: Floats
    prediction_array: Floats

    @property
    def store(self) -> RuleStore:
        return self.population.store


@helper
def _greatest_error(population: Population, parameters: Parameters) -> float:
    """Return ε0, the error under which a rule counts as accurate."""
    return float(parameters.tolerance * population.totals[0].greatest_reward + 1e-300)


@helper
def _accuracy(error: float, greatest_error: float, parameters: Parameters) -> float:
    ratio, accuracy = min(greatest_error / error, 1.0), parameters.accuracy_drop
    for _ in range(parameters.accuracy_power):
        accuracy *= ratio
    return 1.0 if error < greatest_error else max(accuracy, 1e-300)


@helper
def _update(
    population: Population,
    parameters: Parameters,
    action_set: Indices,
    payoff: float,
    shares: Floats,
) -> bool:
    """Move the estimates of an action set towards `payoff`, and return whether its GA is due."""
    rules, totals = population.rules, population.totals[0]
    copies, age, fitness = 0, 0, 0.0
    for slot in action_set:
        copies += rules[slot].numerosity
        age += rules[slot].numerosity * (totals.clock - rules[slot].time_stamp)
        fitness += rules[slot].fitness
    greatest_error, accuracy = _greatest_error(population, parameters), 0.0
    for slot in action_set:
        rule = rules[slot]
        rule.experience += 1
        rate = max(parameters.learning_rate, 1.0 / rule.experience)
        rule.action_set_size += rate * (copies - rule.action_set_size)
        if parameters.supervised:
            rule.error -= rule.error / rule.experience
        else:
            miss = payoff - rule.prediction
            rule.error += rate * (abs(miss) - rule.error)
            # Over several steps an unfit rule moves slowly, which steadies what the others learn
            # from it (Butz, Goldberg and Lanzi, 2005).
            if parameters.multi_step and rate == parameters.learning_rate:
                rate *= rule.fitness / fitness
            rule.prediction += rate * miss
        shares[slot, 0] = rule.numerosity * _accuracy(rule.error, greatest_error, parameters)
        accuracy += shares[slot, 0]
    mean, gained = mean_fitness(population), 0.0
    for slot in action_set:
        rule = rules[slot]
        change = parameters.learning_rate * (
            shares[slot, 0] / accuracy + LEAST_FITNESS - rule.fitness
        )
        rule.fitness += change
        gained += change
        update_deletion_vote(population, slot, mean)
    totals.fitness += gained
    return bool(age > parameters.ga_interval * copies)


@helper
def _update_incorrect_set(
    population: Population, parameters: Parameters, members: Indices, label: int
) -> None:
    """Count a mistake against each matching rule that proposes another action than `label`."""
    mean, lost = mean_fitness(population), 0.0
    for slot in members:
        if population.store.actions[slot] != label:
            rule = population.rules[slot]
            rule.experience += 1
            rule.error += (REWARD - rule.error) / rule.experience
            change = parameters.learning_rate * (rule.fitness - LEAST_FITNESS)
            rule.fitness -= change
            lost += change
            update_deletion_vote(population, slot, mean)
    population.totals[0].fitness -= lost


@helper
def _may_subsume(population: Population, parameters: Parameters, slot: int) -> bool:
    rule = population.rules[slot]
    return bool(
        (rule.experience > parameters.subsumption_age)
        & (rule.error < _greatest_error(population, parameters))
    )


@helper
def _subsume_action_set(population: Population, parameters: Parameters, action_set: Indices) -> int:
    """Let the most general accurate rule absorb those it covers. Return how many rules are left."""
    store, general, least = population.store, -1, _MOST_SPECIFIC
    for slot in action_set:
        if _may_subsume(population, parameters, slot) and specificity(store, slot) < least:
            general, least = slot, specificity(store, slot)
    if general < 0:
        return len(action_set)
    left = 0
    for slot in action_set:
        if slot != general and covers(store, general, slot):
            add_numerosity(population, general, population.rules[slot].numerosity)
            add_numerosity(population, slot, -population.rules[slot].numerosity)
        else:
            action_set[left] = slot
            left += 1
    return left


@helper(inline=False)
def _tournament(rules: Array, action_set: Indices, share: float, stream: Stream) -> int:
    """Return the fittest of a random `share` of the copies (Butz, Sastry and Goldberg, 2003)."""
    scale, winner, greatest = 1.0 / gap_scale(min(share, 1.0 - 1e-12)), -1, 0.0
    while winner < 0:
        for slot in action_set:
            rule = rules[slot]
            # Only a rule that would lead needs the draw for whether any copy of it takes part.
            if rule.fitness > greatest * rule.numerosity and uniform(stream) > (
                1.0 - share if rule.numerosity == 1 else np.exp(scale * rule.numerosity)
            ):
                winner, greatest = slot, rule.fitness / rule.numerosity
    return winner


@helper
def _subsumer(population: Population, parameters: Parameters, members: Indices, child: int) -> int:
    """Return the most general matching rule that equals or subsumes a child, or -1."""
    store, subsumer, least = population.store, -1, _MOST_SPECIFIC
    for slot in members:
        if (
            covers(store, slot, child)
            and store.actions[slot] == store.actions[child]
            and population.rules[slot].numerosity
            and specificity(store, slot) < least
            and (
                covers(store, child, slot)
                or (parameters.child_subsumption and _may_subsume(population, parameters, slot))
            )
        ):
            subsumer, least = slot, specificity(store, slot)
    return subsumer


@helper
def _breed(state: State, bits: Array, matched: int, action_set: Indices, stream: Stream) -> None:
    """Add two children of an action set. Like their parents, they accept `bits`."""
    population, parameters, members = state.population, state.parameters, state.matches.members
    store, rules, spare = population.store, population.rules, len(population.rules) - 2
    for slot in action_set:
        rules[slot].time_stamp = population.totals[0].clock
    parents = (
        _tournament(rules, action_set, parameters.tournament, stream),
        _tournament(rules, action_set, parameters.tournament, stream),
    )
    copy_rule(store, parents[0], spare)
    copy_rule(store, parents[1], spare + 1)
    crossed = uniform(stream) < parameters.crossover_rate
    if crossed and store.intervals:
        exchange_bounds(store.care, spare, spare + 1, stream)
        exchange_bounds(store.value, spare, spare + 1, stream)
    elif crossed:
        exchange(store.care, spare, spare + 1, stream)
    for which in range(2):
        child, one, other = spare + which, rules[parents[which]], rules[parents[which ^ crossed]]
        if store.intervals:
            low, high = store.care[child], store.value[child]
            mutate_bounds(low, high, bits, store.width, parameters.mutation_rate, stream)
        else:
            mutate_in_niche(store, child, bits, parameters.mutation_rate, stream)
        if not parameters.supervised and uniform(stream) < parameters.mutation_rate:
            store.actions[child] = below_except(
                stream, len(state.prediction_array), store.actions[child]
            )
        subsumer = _subsumer(population, parameters, members[:matched], child)
        if subsumer >= 0:
            add_numerosity(population, subsumer, 1)
        else:
            members[matched] = insert(
                population,
                child,
                (one.prediction + other.prediction) / 2,
                (one.error + other.error) / 2,
                _CHILD_FITNESS
                * (one.fitness / one.numerosity + other.fitness / other.numerosity)
                / 2,
                one.action_set_size,
            )
            matched += 1


@helper
def _cover(state: State, bits: Array, matched: int, action: int, stream: Stream) -> int:
    """Add a rule for `action` if the match set has none, and return the size of the match set."""
    population, members = state.population, state.matches.members
    for slot in members[:matched]:
        if population.store.actions[slot] == action:
            return matched
    child = len(population.rules) - 1
    store, wildcards = population.store, state.parameters.wildcards
    if store.intervals:
        cover_point(store.care[child], store.value[child], bits, store.width, wildcards, stream)
    else:
        cover(store, child, bits, wildcards, stream)
    population.store.actions[child] = action
    prediction = REWARD if state.parameters.supervised else 0.0
    members[matched] = insert(population, child, prediction, 0.0, _FIRST_FITNESS, 1.0)
    return matched + 1


@helper
def _learn(state: State, bits: Array, action: int, payoff: float, stream: Stream) -> None:
    """Teach the rules that propose `action` for `bits` that it pays `payoff`."""
    population, parameters, members = state.population, state.parameters, state.matches.members
    matched = match(population.store, bits, state.matches)
    for needed in range(len(state.prediction_array)):
        if needed == action or not parameters.supervised:
            matched = _cover(state, bits, matched, needed, stream)
    size = 0
    for slot in members[:matched]:
        state.action_set[size] = slot
        size += population.store.actions[slot] == action
    if parameters.supervised:
        _update_incorrect_set(population, parameters, members[:matched], action)
    if _update(population, parameters, state.action_set[:size], payoff, state.votes):
        if parameters.niche_subsumption:
            size = _subsume_action_set(population, parameters, state.action_set[:size])
        _breed(state, bits, matched, state.action_set[:size], stream)
    delete_excess(population, stream)


@helper(inline=False)
def _best_action(state: State, bits: Array) -> int:
    """Return the action of greatest expected payoff, and fill the prediction array."""
    store, rules = state.population.store, state.population.rules
    members = state.matches.members[: match(store, bits, state.matches)]
    for slot in members:
        state.votes[slot, 0] = rules[slot].prediction * rules[slot].fitness
        state.votes[slot, 1] = rules[slot].fitness
    return best_action(store, members, state.votes, state.prediction_array)


@helper
def _choose(state: State, trial: Any, bits: Array, stream: Stream) -> int:
    totals, parameters = state.population.totals[0], state.parameters
    totals.clock += 1
    for word in range(len(bits)):
        state.recent[totals.clock & (len(state.recent) - 1), word] = bits[word]
    if parameters.supervised:
        return int(trial.label)
    if uniform(stream) < parameters.exploration:
        return below(stream, len(state.prediction_array))
    return _best_action(state, bits)


@helper
def _reinforce(state: State, trial: Any, bits: Array, stream: Stream) -> None:
    totals, payoff = state.population.totals[0], trial.reward
    totals.greatest_reward = max(totals.greatest_reward, abs(trial.reward))
    if trial.ending != ENDED:
        payoff += state.parameters.discount * state.prediction_array[_best_action(state, bits), 0]
    seen = state.recent[totals.clock & (len(state.recent) - 1)]
    _learn(state, seen, trial.action, payoff, stream)


play = episode_loop(_choose, _reinforce)
