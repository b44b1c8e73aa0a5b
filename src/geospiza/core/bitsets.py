"""Bit sets, packed into 64-bit words: position i is bit ``i % 64`` of word ``i // 64``."""

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.jit import helper

NONE, ONE = np.uint64(0), np.uint64(1)


def words_for(bits: int) -> int:
    """Return the number of words that hold so many bits."""
    return -(-bits // 64)


def pack(bits: Array) -> Array:
    """Pack the last axis of an array of 0 and 1 into words."""
    octets = np.packbits(bits, axis=-1, bitorder="little")
    padded = np.zeros((*bits.shape[:-1], 8 * words_for(bits.shape[-1])), np.uint8)
    padded[..., : octets.shape[-1]] = octets
    return padded.view("<u8")


def unpack(words: Array, width: int) -> Array:
    """Undo `pack`."""
    return np.unpackbits(words.view(np.uint8), axis=-1, count=width, bitorder="little")


@helper
def bit(position: int) -> np.uint64:
    """Return the word that has only the bit for `position`."""
    return ONE << np.uint64(position & 63)


@helper
def lowest_bits(count: int) -> np.uint64:
    """Return a word with its lowest `count` bits set: none below 0, and all above 64."""
    return ~NONE if count >= 64 else bit(max(count, 0)) - ONE
