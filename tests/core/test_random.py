import numpy as np
import pytest
from scipy.stats import binom

from geospiza.core.jit import kernel
from geospiza.core.random import binomial, new_stream, next_word, reserve, resolve_seed, word_at
from tests.operators.helpers import assert_follows

# SplitMix64 from the state 1234567, as its reference implementation gives it.
REFERENCE = [
    6457827717110365317,
    3203168211198807973,
    9817491932198370423,
    4593380528125082431,
    16408922859458223821,
]


@kernel(cache=False)
def draw_five(stream, words):
    words[0] = next_word(stream)
    origin = reserve(stream, 3)
    words[4] = next_word(stream)
    for index in range(3):
        words[1 + index] = word_at(origin, index)


def test_single_and_reserved_draws_give_the_reference_sequence():
    words = np.zeros(5, np.uint64)
    draw_five(np.array([1234567], np.uint64), words)
    assert words.tolist() == REFERENCE


def test_seeds_and_keys_give_different_streams():
    streams = [new_stream(0), new_stream(1), new_stream(0, 1), new_stream(2**80)]
    assert len({stream.item() for stream in streams}) == 4


def test_binomial():
    stream, draw = new_stream(0), kernel(cache=False)(lambda stream: binomial(stream, 5, 0.4))
    draws = [draw(stream) for _ in range(3000)]
    assert_follows(draws, {count: binom.pmf(count, 5, 0.4) for count in range(6)})


@pytest.mark.parametrize("source", [np.random.default_rng, np.random.RandomState])
def test_a_generator_gives_a_seed_and_moves_on(source):
    generator = source(0)
    assert resolve_seed(generator) == resolve_seed(source(0)) != resolve_seed(generator)
