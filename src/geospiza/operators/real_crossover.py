"""Crossovers that blend reals. A child's gene that leaves its bounds is moved to the nearer one."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.calls import Call
from geospiza.core.checks import chance, number, one_of, store
from geospiza.core.elementary import exp_in_range, f32, log_of_normal
from geospiza.core.jit import FUSED, helper
from geospiza.core.random import Stream, below, reserve, uniform, word_at
from geospiza.operators.crossover import Crossover, Mating, over_pairs
from geospiza.spaces.genes import REALS, Genes, clip

_FORMS = ("single", "simple", "whole")
# SBX draws its weights for this many genes at once, so that short genomes vectorise too.
_WEIGHTS_AT_ONCE = 512


@dataclass(frozen=True)
class Arithmetic(Crossover):
    """For parents x and y, the children are ``a*y + (1-a)*x`` and the reverse (Michalewicz, 1992).

    Parameters
    ----------
    form
        Blend one random gene ("single"), all from a random gene on ("simple") or all ("whole").
    a
        The weight; None draws one for each pair.
    """

    form: Literal["single", "simple", "whole"] = "whole"
    a: float | None = None
    kinds = REALS

    def __post_init__(self) -> None:
        one_of("form", self.form, _FORMS)
        store(self, a=None if self.a is None else chance("a", self.a))

    @property
    def cut_count(self) -> int:
        return 2

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        a = np.nan if self.a is None else self.a
        return partial(
            _arithmetic_batch, *mating, cuts, genes.low, genes.high, _FORMS.index(self.form), a
        )


@dataclass(frozen=True)
class Blend(Crossover):
    """BLX-α (Eshelman and Schaffer, 1993).

    Each gene is drawn from the parents' interval, widened by `alpha` of it on both sides.
    """

    alpha: float = 0.5
    kinds = REALS

    def __post_init__(self) -> None:
        store(self, alpha=number("alpha", self.alpha, least=0, most=1e6))

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        return partial(_blend_batch, *mating, genes.low, genes.high, self.alpha)


@dataclass(frozen=True)
class SBX(Crossover):
    """Simulated binary crossover (Deb and Agrawal, 1995).

    Each gene is crossed with chance one half, and its two new values go to either child.
    A larger `eta` keeps them nearer the parents' values.
    """

    eta: float = 15.0
    kinds = REALS

    def __post_init__(self) -> None:
        store(self, eta=number("eta", self.eta, least=0, most=1e6))

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        size = genes.size
        pairs = min(-(-_WEIGHTS_AT_ONCE // size), len(mating[1]) // 2)
        words = np.empty((pairs * size + 1) // 2, np.uint64)
        draws, weights = words.view(np.int32), np.empty(2 * len(words), np.float32)
        return partial(_sbx_batch, *mating, genes.low, genes.high, self.eta, words, draws, weights)


@helper(fastmath=FUSED)
def _towards(value: float, other: float, weight: float, low: float, high: float) -> float:
    return clip(value + weight * (other - value), low, high)


@helper
def blend_segment(
    first: Array,
    second: Array,
    daughter: Array,
    son: Array,
    segment: tuple[int, int],
    a: float,
    low: Floats,
    high: Floats,
) -> None:
    """Blend the genes in `segment` with weight `a`, and copy the others."""
    for gene in range(len(first)):
        weight = a if segment[0] <= gene < segment[1] else 0.0
        daughter[gene] = _towards(first[gene], second[gene], weight, low[gene], high[gene])
        son[gene] = _towards(second[gene], first[gene], weight, low[gene], high[gene])


@helper
def _arithmetic(
    first: Array,
    second: Array,
    daughter: Array,
    son: Array,
    pair: int,
    stream: Stream,
    cuts: Indices,
    low: Floats,
    high: Floats,
    form: int,
    a: float,
) -> None:
    cuts[pair, 0] = start = 0 if form == 2 else below(stream, len(first))
    cuts[pair, 1] = stop = start + 1 if form == 0 else len(first)
    weight = uniform(stream) if np.isnan(a) else a
    blend_segment(first, second, daughter, son, (start, stop), weight, low, high)


@helper
def _blend(
    first: Array,
    second: Array,
    daughter: Array,
    son: Array,
    _pair: int,
    stream: Stream,
    low: Floats,
    high: Floats,
    alpha: float,
) -> None:
    for gene in range(len(first)):
        weight = uniform(stream) * (1 + 2 * alpha) - alpha
        daughter[gene] = _towards(first[gene], second[gene], weight, low[gene], high[gene])
        weight = uniform(stream) * (1 + 2 * alpha) - alpha
        son[gene] = _towards(second[gene], first[gene], weight, low[gene], high[gene])


@helper(fastmath=FUSED, inline=False)
def _draw_sbx_weights(
    stream: Stream, eta: float, words: Array, draws: Array, weights: Array
) -> None:
    """Fill `weights` with (1 - beta) / 2. `draws` is a view of `words`, 32 bits to a gene."""
    origin = reserve(stream, len(words))
    for index in range(len(words)):
        words[index] = word_at(origin, index)
    exponent = f32(1 / (eta + 1))
    for index in range(len(weights)):
        bits = draws[index]
        u = (f32(np.int32((bits >> 3) & 0x7FFFFF)) + f32(0.5)) * f32(2.0**-23)
        # Contracting and expanding are equally likely, and their spreads are reciprocals.
        beta = exp_in_range(log_of_normal(u) * (exponent if bits & 1 else -exponent))
        half_spread = beta * (f32(0.5) if bits & 2 else f32(-0.5))
        weights[index] = f32(0.5) - half_spread if bits & 4 else f32(0)


@helper(fastmath=FUSED)
def _sbx(
    first: Array,
    second: Array,
    daughter: Array,
    son: Array,
    pair: int,
    stream: Stream,
    low: Floats,
    high: Floats,
    eta: float,
    words: Array,
    draws: Array,
    weights: Array,
) -> None:
    size = len(first)
    turn = pair % (len(weights) // size)
    if turn == 0:
        _draw_sbx_weights(stream, eta, words, draws, weights)
    mine = weights[turn * size :]
    for gene in range(size):
        one, other = first[gene], second[gene]
        daughter[gene] = _towards(one, other, mine[gene], low[gene], high[gene])
        son[gene] = _towards(other, one, mine[gene], low[gene], high[gene])


_arithmetic_batch = over_pairs(_arithmetic)
_blend_batch = over_pairs(_blend)
_sbx_batch = over_pairs(_sbx)
