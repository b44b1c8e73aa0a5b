"""The rule store and matcher that every classifier system shares.

A condition is two rows of words: it accepts `bits` if ``bits & care == value``. Matching reads an
index instead. For each group of four positions and each of its 16 values, the index holds the set
of rules that reject it, so one word operation tests 64 rules on four positions.

With `intervals`, `care` holds a condition's lower bounds and `value` its upper bounds. The index
then has a group for each number of the input, cut into 16 ranges, and what it passes is tested.
"""

from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.bitsets import NONE, ONE, bit, pack, unpack, words_for
from geospiza.core.jit import helper, kernel
from geospiza.core.numba.intrinsics import count_ones, trailing_zeros
from geospiza.lcs.bits import spell
from geospiza.lcs.intervals import (
    COARSE,
    LANE,
    LANE_BITS,
    TOP,
    contains,
    distance_outside,
    total_width,
)

MOST_RULES = 1_000_000
_NIBBLE = np.uint64(15)


class RuleStore(NamedTuple):
    """Slots for rules. A slot takes part in matching while its bit in `used` is set."""

    care: Array
    value: Array
    actions: Indices
    used: Array
    rejects: Array
    width: int
    intervals: bool


class Matches(NamedTuple):
    """Room for a match set: as a set of slots, and as a list of them."""

    found: Array
    members: Indices


def new_store(slots: int, width: int, intervals: bool = False) -> RuleStore:
    """Return an empty store for conditions of `width` symbols or intervals."""
    bits, groups = (LANE_BITS * width, width) if intervals else (width, -(-width // 4))
    care, value = np.zeros((2, slots, words_for(bits)), np.uint64)
    rejects = np.zeros((16 * groups, words_for(slots)), np.uint64)
    used = np.zeros(words_for(slots), np.uint64)
    return RuleStore(care, value, np.zeros(slots, np.int64), used, rejects, width, intervals)


def filled_store(symbols: Array, actions: Array | int, spare: int = 0) -> RuleStore:
    """Return a store of the conditions in a table of symbols, followed by `spare` free slots."""
    count, width = symbols.shape
    store = new_store(count + spare, width)
    write_rules(store, *packed_conditions(symbols), actions)
    _enter_first(store, count)
    return store


def packed_conditions(symbols: Array) -> tuple[Array, Array]:
    """Return the `care` and the `value` of a table of symbols."""
    return pack(symbols != "#"), pack(symbols == "1")


def write_rules(store: RuleStore, care: Array, value: Array, actions: Any) -> None:
    """Write rules into the first slots, which must be free."""
    count = len(care)
    store.care[:count], store.value[:count], store.actions[:count] = care, value, actions


def new_matches(store: RuleStore) -> Matches:
    """Return room for any match set of `store`."""
    return Matches(np.empty_like(store.used), np.empty_like(store.actions))


def used_slots(store: RuleStore) -> Indices:
    """Return the slots that hold a rule."""
    return np.flatnonzero(unpack(store.used, len(store.actions)))


def conditions_of(store: RuleStore, slots: Indices) -> list[str]:
    """Return the conditions in `slots` as text."""
    return spell(store.value[slots], store.width, store.care[slots])


def rules_of(store: RuleStore) -> list[str]:
    """Return all the rules as ``condition:action``."""
    slots = used_slots(store)
    return list(map("{}:{}".format, conditions_of(store, slots), store.actions[slots]))


@helper
def _nibble(words: Array, position: int) -> int:
    return np.int64((words[position >> 6] >> np.uint64(position & 63)) & _NIBBLE)  # type: ignore[return-value]


@helper(inline=False)
def toggle(store: RuleStore, slot: int) -> None:
    """Enter the rule written in a free slot, or withdraw the rule in a used one."""
    block, mark = slot >> 6, bit(slot)
    store.used[block] ^= mark
    if store.intervals:
        lows, highs = store.care[slot].view(LANE), store.value[slot].view(LANE)
        for group in range(store.width):
            for seen in range(lows[group] >> COARSE):
                store.rejects[16 * group + seen, block] ^= mark
            for seen in range((highs[group] >> COARSE) + 1, 16):
                store.rejects[16 * group + seen, block] ^= mark
        return
    for group in range(len(store.rejects) >> 4):
        care, value = _nibble(store.care[slot], 4 * group), _nibble(store.value[slot], 4 * group)
        if care:
            for seen in range(16):
                store.rejects[16 * group + seen, block] ^= mark if (seen & care) != value else NONE


@kernel
def _enter_first(store: RuleStore, count: int) -> None:
    for slot in range(count):
        toggle(store, slot)


@helper
def free_slot(store: RuleStore) -> int:
    """Return the first free slot. There must be one."""
    block = 0
    while store.used[block] == ~NONE:
        block += 1
    return 64 * block + trailing_zeros(~store.used[block])  # type: ignore[no-any-return]


@helper
def copy_rule(store: RuleStore, source: int, target: int) -> None:
    """Write the rule of one slot into a free one."""
    store.actions[target] = store.actions[source]
    for word in range(store.care.shape[1]):
        store.care[target, word] = store.care[source, word]
        store.value[target, word] = store.value[source, word]


@helper
def _index_row(store: RuleStore, bits: Array, group: int) -> int:
    """Return the row of the index that holds the rules that reject one group of an input."""
    return 16 * group + _nibble(bits, LANE_BITS * group + COARSE if store.intervals else 4 * group)


@helper(inline=False)
def match(store: RuleStore, bits: Array, matches: Matches) -> int:
    """List the rules that accept `bits` in ``matches.members``, and return their number."""
    found, last = matches.found, (len(store.rejects) >> 4) - 1
    for block in range(len(found)):
        found[block] = store.used[block]
    for group in range(0, last + 1, 3):
        second, third = min(group + 1, last), min(group + 2, last)
        a = store.rejects[_index_row(store, bits, group)]
        b = store.rejects[_index_row(store, bits, second)]
        c = store.rejects[_index_row(store, bits, third)]
        for block in range(len(found)):
            found[block] &= ~(a[block] | b[block] | c[block])
    count = 0
    for block in range(len(found)):
        word = found[block]
        while word:
            matches.members[count] = 64 * block + trailing_zeros(word)
            word &= word - ONE
            count += 1
    if store.intervals:
        candidates, count = matches.members[:count], 0
        for slot in candidates:
            matches.members[count] = slot
            count += contains(store.care[slot], store.value[slot], bits, bits)
    return count


@helper
def _distance(store: RuleStore, slot: int, bits: Array) -> int:
    if store.intervals:
        return distance_outside(store.care[slot], store.value[slot], bits)
    misses = 0
    for word in range(len(bits)):
        misses += count_ones((bits[word] & store.care[slot, word]) ^ store.value[slot, word])
    return misses


@helper(inline=False)
def match_nearest(store: RuleStore, bits: Array, matches: Matches) -> int:
    """List the rules that accept `bits` or, if none does, those that miss it by least."""
    count, least = match(store, bits, matches), np.inf
    for slot in range(0 if count else len(store.actions)):
        if store.used[slot >> 6] & bit(slot):
            distance = _distance(store, slot, bits)
            if distance < least:
                count, least = 0, distance
            matches.members[count] = slot
            count += distance == least
    return count


@helper
def covers(store: RuleStore, slot: int, other: int) -> bool:
    """Return whether a rule accepts every input that another does."""
    if store.intervals:
        return contains(store.care[slot], store.value[slot], store.care[other], store.value[other])
    clash = NONE
    for word in range(store.care.shape[1]):
        care = store.care[slot, word]
        clash |= care & ~store.care[other, word]
        clash |= (store.value[other, word] & care) ^ store.value[slot, word]
    return bool(clash == NONE)


@helper
def specificity(store: RuleStore, slot: int) -> int:
    """Return how many of a condition's symbols are not ``#``, or how many levels it excludes."""
    if store.intervals:
        return TOP * store.width - total_width(store.care[slot], store.value[slot])
    count = 0
    for word in range(store.care.shape[1]):
        count += count_ones(store.care[slot, word])
    return count


@helper(inline=False)
def best_action(store: RuleStore, members: Indices, votes: Floats, totals: Floats) -> int:
    """Return the action of greatest value among those that `members` propose, or 0 for none.

    A rule's row of `votes` is its vote and its weight, and an action's value is the sum of the
    votes, divided by the sum of the weights unless that is 0. The values are left in `totals`.
    """
    for action in range(len(totals)):
        totals[action, 0] = totals[action, 1] = totals[action, 2] = 0.0
    for slot in members:
        total = totals[store.actions[slot]]
        total[0] += votes[slot, 0]
        total[1] += votes[slot, 1]
        total[2] = 1.0
    best, greatest = 0, -np.inf
    for action in range(len(totals)):
        if totals[action, 1] > 0:
            totals[action, 0] /= totals[action, 1]
        if totals[action, 2] and totals[action, 0] > greatest:
            best, greatest = action, totals[action, 0]
    return best


def vote(store: RuleStore, inputs: Array, votes: Floats, weights: Floats | float = 0.0) -> Indices:
    """Return for each packed input the `best_action` of the nearest rules."""
    table = np.zeros((len(votes), 2))
    table[:, 0], table[:, 1] = votes, weights
    chosen = np.empty(len(inputs), np.int64)
    totals = np.empty((store.actions.max() + 1, 3))
    _vote(store, inputs, new_matches(store), table, totals, chosen)
    return chosen


@kernel
def _vote(
    store: RuleStore,
    inputs: Array,
    matches: Matches,
    votes: Floats,
    totals: Floats,
    chosen: Indices,
) -> None:
    for row in range(len(inputs)):
        count = match_nearest(store, inputs[row], matches)
        chosen[row] = best_action(store, matches.members[:count], votes, totals)
