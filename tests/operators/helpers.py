"""Running one operator on given parents, and comparing counts with a distribution."""

from collections import Counter

import numpy as np
from scipy.stats import chisquare

from geospiza.core.random import new_stream
from geospiza.operators.variation import Variation
from geospiza.spaces.layout import Layout


def digits(text, origin=0):
    return np.array([int(digit) - origin for digit in text])


def spell(genes, origin=0):
    return "".join(str(gene + origin) for gene in genes)


def cross(operator, space, *parents, pairs=1, seed=0):
    """Return the daughters, sons and cuts of the same parents, crossed `pairs` times."""
    layout = Layout(space)
    variation = Variation(layout, operator, 1.0, [])
    population = np.array(parents).astype(layout.blocks[0].dtype)
    picks = np.array([0, 1] * pairs + [2] * pairs * (len(parents) - 2))
    children, cuts = np.zeros((2 * pairs, layout.size), population.dtype), variation.cuts_for(picks)
    for call in variation.crossing_calls([population], picks, [children], cuts, new_stream(seed)):
        call()
    return children[0::2], children[1::2], cuts[0]


def children_at(operator, space, first, second, cuts):
    """Return the children that come of given cut points, by crossing until they are drawn."""
    daughters, sons, drawn = cross(operator, space, first, second, pairs=600)
    pair = drawn.tolist().index(cuts)
    return daughters[pair], sons[pair]


def mutants(operator, space, genome, count=1, seed=0):
    """Return `count` mutated copies of a genome."""
    layout = Layout(space)
    block = np.tile(np.array(genome, layout.blocks[0].dtype), (count, 1))
    Variation(layout, None, 0.0, operator).mutate([block], new_stream(seed))
    return block


def assert_follows(draws, weights):
    """Check draws against exact weights by outcome. The seeds are fixed, so this cannot flicker."""
    counts, weights = Counter(draws), {key: weight for key, weight in weights.items() if weight}
    assert set(counts) <= set(weights)
    expected = np.array(list(weights.values())) / sum(weights.values()) * counts.total()
    assert chisquare([counts[key] for key in weights], expected).pvalue > 1e-3
