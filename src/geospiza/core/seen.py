"""The store of what has been evaluated: a hash table of genomes, in bounded memory."""

import numpy as np

from geospiza.core.arrays import Array, Floats, Genomes, Indices
from geospiza.core.jit import helper, kernel
from geospiza.core.random import mix
from geospiza.core.ranking import FAILED

_SALT = np.uint64(0xD6E8FEB86659FD93)
_EMPTY = -1
_ROWS_AT_ONCE = 16


def digests(genomes: Genomes) -> Array:
    """Return 128 bits for each row, which in practice are equal only for equal rows."""
    keys = np.zeros((len(genomes[0]), 2), np.uint64)
    for block in genomes:
        # Adding zero turns -0.0 into 0.0.
        exact = block + 0.0 if block.dtype.kind == "f" else block
        _absorb(np.ascontiguousarray(exact).view(f"u{block.itemsize}"), keys)
    return keys


@kernel
def _absorb(block: Array, keys: Array) -> None:
    # Each gene waits for the one before, so several rows go side by side.
    for start in range(0, len(block), _ROWS_AT_ONCE):
        for gene in range(block.shape[1]):
            for row in range(np.uint64(start), np.uint64(min(start + _ROWS_AT_ONCE, len(block)))):
                word = np.uint64(block[row, gene])
                keys[row, 0] = mix((keys[row, 0] ^ word) + _SALT)
                keys[row, 1] = mix((keys[row, 1] + word) ^ _SALT)


class Seen:
    """Numbers digests in their order of first appearance, and keeps a score under each number.

    Past `limit` digests it forgets the older half, and the rest are numbered from 0 again.

    Attributes
    ----------
    costs, violations
        By number, for the caller to fill in; `FAILED` until then. A cost has the given `shape`.
    """

    def __init__(self, limit: int, shape: tuple[int, ...] = ()) -> None:
        self.limit = limit
        self.count = 0
        self.keys: Array = np.empty((0, 2), np.uint64)
        self.costs: Floats = np.empty((0, *shape))
        self.violations: Floats = np.empty(0)
        self._slots: Array = np.full(1, _EMPTY, np.int32)

    def make_room(self, extra: int) -> int:
        """Get ready for `extra` more digests, and return how many old ones were forgotten."""
        if self.count + extra <= len(self.keys):
            return 0
        forgotten = max(0, self.count - self.limit // 2) if self.count + extra > self.limit else 0
        kept = slice(forgotten, self.count)
        keys, costs, violations = self.keys[kept], self.costs[kept], self.violations[kept]
        capacity = 1 << max(8, (len(keys) + extra - 1).bit_length())
        self.keys = np.empty((capacity, 2), np.uint64)
        self.costs = np.full((capacity, *costs.shape[1:]), FAILED)
        self.violations = np.full(capacity, FAILED)
        self.costs[: len(keys)], self.violations[: len(keys)] = costs, violations
        self._slots = np.full(2 * capacity, _EMPTY, np.int32)
        self.count = 0
        self.number(keys)
        return forgotten

    def number(self, keys: Array) -> tuple[Indices, Indices]:
        """Return each digest's number, and the rows of those not met before. Make room first."""
        numbers, fresh = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
        added = _number(keys, self.keys, self._slots, self.count, numbers, fresh)
        self.count += added
        return numbers, fresh[:added]

    def lacks(self, keys: Array) -> Array:
        """Return for each digest whether it is new, and remember none of them."""
        is_new = np.empty(len(keys), bool)
        _lack(keys, self.keys, self._slots, is_new)
        return is_new


@helper
def _find_slot(key: Array, known: Array, slots: Array) -> int:
    mask = len(slots) - 1
    slot = np.int64(key[0]) & mask
    while slots[slot] != _EMPTY:
        if known[slots[slot], 0] == key[0] and known[slots[slot], 1] == key[1]:
            break
        slot = (slot + 1) & mask
    return int(slot)


@kernel
def _number(
    keys: Array, known: Array, slots: Array, count: int, numbers: Indices, fresh: Indices
) -> int:
    added = 0
    for row in range(len(keys)):
        slot = _find_slot(keys[row], known, slots)
        if slots[slot] == _EMPTY:
            slots[slot] = count + added
            known[count + added, 0], known[count + added, 1] = keys[row, 0], keys[row, 1]
            fresh[added] = row
            added += 1
        numbers[row] = slots[slot]
    return added


@kernel
def _lack(keys: Array, known: Array, slots: Array, is_new: Array) -> None:
    for row in range(len(keys)):
        is_new[row] = slots[_find_slot(keys[row], known, slots)] == _EMPTY
