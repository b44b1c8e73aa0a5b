import math
from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest

import geospiza as gs
from geospiza import operators as op
from geospiza.core.jit import kernel
from geospiza.operators.permutation_mutation import insert, invert, swap
from tests.operators.helpers import assert_follows, digits, mutants, spell


def rows(block):
    return map(tuple, block.tolist())


def test_bits_flip_independently():
    chances = {
        bits: 0.2 ** sum(bits) * 0.8 ** (4 - sum(bits)) for bits in product([0, 1], repeat=4)
    }
    assert_follows(rows(mutants(op.BitFlip(0.2), gs.Binary(4), [0] * 4, 20_000)), chances)


@pytest.mark.parametrize(("rate", "ones"), [(0, 0), (1e-300, 0), (1, 50)])
def test_extreme_rates(rate, ones):
    assert mutants(op.BitFlip(rate), gs.Binary(5), [0] * 5, 10).sum() == ones


def test_the_default_rate_is_one_gene_a_genome():
    assert mutants(op.BitFlip(), gs.Binary(50), [0] * 50, 5000).mean() == pytest.approx(0.02, 0.05)


def test_exactly_one_bit_flips():
    flipped = mutants(op.OneBitFlip(), gs.Binary(5), [0] * 5, 2000)
    assert_follows(rows(flipped), dict.fromkeys(rows(np.eye(5, dtype=int)), 1))


def test_random_reset_is_uniform():
    values = mutants(op.RandomReset(1), gs.Integer(-2, 3), [0], 3000).ravel()
    assert_follows(values.tolist(), dict.fromkeys(range(-2, 4), 1))


def test_creep_stops_at_the_bounds_and_always_moves():
    creep, space = op.Creep(1, step=3), gs.Integer(0, 9)
    assert_follows(mutants(creep, space, [2], 3000).ravel(), {0: 2, 1: 1, 3: 1, 4: 1, 5: 1})
    assert_follows(mutants(creep, space, [9], 3000).ravel(), {6: 1, 7: 1, 8: 1})


def test_free_creep_is_log_uniform():
    lengths = mutants(op.Creep(1), gs.Integer(0, 9), [0], 5000).ravel()
    assert_follows(lengths, {length: math.log1p(1 / length) for length in range(1, 10)})


@pytest.mark.parametrize("operator", [op.Creep(1), op.Creep(1, 2**62), op.RandomReset(1)])
@pytest.mark.parametrize("bounds", [(-(2**63), 2**63 - 1), (2**53 + 1, 2**53 + 9), (-7, -7)])
def test_integers_stay_exact(operator, bounds):
    values = mutants(operator, gs.Integer(*bounds, size=2), bounds, 500).ravel().tolist()
    assert bounds[0] <= min(values) <= max(values) <= bounds[1]
    assert any(value % 2 for value in values)


@pytest.mark.parametrize(
    ("operator", "distribution"),
    [
        (op.UniformMutation(1), ("uniform", (-100, 200))),
        (op.Gaussian(1, sigma=0.05), ("norm", (0, 10))),
        (op.Polynomial(1, 20), (lambda x: 0.5 + np.sign(x) * (1 - (1 - abs(x) / 200) ** 21) / 2,)),
    ],
)
def test_reals_have_their_distribution(operator, distribution):
    values = mutants(operator, gs.Real(-100, 100), [0], 10_000).ravel()
    assert kstest(values, *distribution).pvalue > 1e-3


@pytest.mark.parametrize("operator", [op.Gaussian(1, sigma=9), op.Polynomial(1, eta=0)])
def test_reals_stay_in_bounds(operator):
    low, high = [-8e307, 0.1, 2], [8e307, 0.3, 2]
    values = mutants(operator, gs.Real(low, high), high, 500)
    assert np.all((low <= values) & (values <= high))


@kernel(cache=False)
def moved(genomes, one, other):
    insert(genomes[0], other, one + 1)
    swap(genomes[1], one, other)
    invert(genomes[2], one, other)


def test_worked_values():
    genomes = np.tile(digits("123456789"), (3, 1))
    moved(genomes, 1, 4)
    assert list(map(spell, genomes)) == ["125346789", "153426789", "154326789"]


def test_inversion_of_every_span():
    for one, other in permutations(range(40), 2):
        genomes, expected = np.tile(np.arange(41), (3, 1)), np.arange(41)
        moved(genomes, one, other)
        span = slice(min(one, other), max(one, other) + 1)
        expected[span] = expected[span][::-1]
        assert np.array_equal(genomes[2], expected)


def slow_outcomes(name):
    """Yield each way to mutate 0123, with its weight."""
    for one, other in permutations(range(4), 2):
        genome, span = [0, 1, 2, 3], slice(min(one, other), max(one, other) + 1)
        if name == "Insert":
            genome.insert(other, genome.pop(one))
        elif name == "Swap":
            genome[one], genome[other] = other, one
        elif name == "Inversion":
            genome[span] = genome[span][::-1]
        for order in permutations(genome[span]) if name == "Scramble" else [genome[span]]:
            genome[span] = order
            yield tuple(genome), 1 / math.factorial(len(order)) if name == "Scramble" else 1


@pytest.mark.parametrize("kind", [op.Insert, op.Swap, op.Inversion, op.Scramble])
def test_permutation_mutations_have_their_distribution(kind):
    chances = Counter()
    for genome, weight in slow_outcomes(kind.__name__):
        chances[genome] += 0.6 * weight / 12
    chances[0, 1, 2, 3] += 0.4
    assert_follows(rows(mutants(kind(0.6), gs.Permutation(4), range(4), 20_000)), chances)


def test_scrambling_a_subset_has_its_distribution():
    chances = Counter()
    for mask in product([False, True], repeat=4):
        for order in permutations(np.flatnonzero(mask)):
            genome = np.arange(4)
            genome[list(mask)] = order
            chances[tuple(genome.tolist())] += 1 / math.factorial(len(order))
    scrambled = mutants(op.Scramble(1, segment=False), gs.Permutation(4), range(4), 20_000)
    assert_follows(rows(scrambled), chances)


@given(size=st.integers(1, 256), seed=st.integers(0, 99))
def test_a_permutation_stays_one(size, seed):
    every = [op.Insert(1), op.Swap(1), op.Inversion(1), op.Scramble(1), op.Scramble(1, False)]
    assert np.all(
        np.sort(mutants(every, gs.Permutation(size), range(size), 9, seed)) == range(size)
    )
