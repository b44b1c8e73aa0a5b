"""Mutations of bits, symbols and numbers (Eiben and Smith, 2015).

The rate is per gene, and by default one over the number of genes in the space (0.5 at most).
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.calls import Call
from geospiza.core.checks import number, positive, store, whole
from geospiza.core.elementary import exp_in_range, f32, log_of_normal
from geospiza.core.jit import helper
from geospiza.core.random import Stream, below, between, next_word, normal, to_unit, uniform
from geospiza.operators.mutation import Mutation, over_genes, over_genomes
from geospiza.spaces.genes import REALS, Genes, Kind, clip, draw_integer, draw_real

_BITS = frozenset({Kind.BIT})


@dataclass(frozen=True)
class BitFlip(Mutation):
    """Flip each bit with chance `rate`."""

    kinds = _BITS

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        return partial(_flip_batch, block, self.rate, stream)


@dataclass(frozen=True)
class OneBitFlip(Mutation):
    """Flip exactly one bit of a genome, with chance `rate` per genome."""

    rate: float | None = 1.0
    kinds = _BITS
    per_genome = True

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        return partial(_flip_one_batch, block, self.rate, stream)


@dataclass(frozen=True)
class RandomReset(Mutation):
    """Draw a bit, choice or integer afresh; it may get the value that it had."""

    kinds = frozenset({Kind.BIT, Kind.CHOICE, Kind.INTEGER})

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        return partial(_reset_batch, block, self.rate, stream, genes.low, genes.high, genes.log)


@dataclass(frozen=True)
class Creep(Mutation):
    """Move an integer up or down, stopping at its bounds.

    Parameters
    ----------
    step
        Each move is from 1 to `step` long. With None, its length is log-uniform over the whole
        range, so that small moves are common and every scale is tried.
    """

    step: int | None = None
    kinds = frozenset({Kind.INTEGER})

    def __post_init__(self) -> None:
        super().__post_init__()
        store(self, step=None if self.step is None else whole("step", self.step, 1, 2**63 - 1))

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        return partial(
            _creep_batch, block, self.rate, stream, genes.low, genes.high, self.step or 0
        )


@dataclass(frozen=True)
class UniformMutation(Mutation):
    """Draw a real afresh from its range."""

    kinds = REALS

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        return partial(_redraw_batch, block, self.rate, stream, genes.low, genes.high)


@dataclass(frozen=True)
class Gaussian(Mutation):
    """Add normal noise to a real, stopping at its bounds. `sigma` is a share of its range."""

    sigma: float = 0.1
    kinds = REALS

    def __post_init__(self) -> None:
        super().__post_init__()
        store(self, sigma=positive("sigma", self.sigma))

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        return partial(_gaussian_batch, block, self.rate, stream, genes.low, genes.high, self.sigma)


@dataclass(frozen=True)
class Polynomial(Mutation):
    """Move a real by a share d of its range, with density in proportion to (1 - |d|)**eta.

    It stops at its bounds (Deb and Goyal, 1996).
    """

    eta: float = 20.0
    kinds = REALS

    def __post_init__(self) -> None:
        super().__post_init__()
        store(self, eta=number("eta", self.eta, least=0, most=1e4))

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        return partial(
            _polynomial_batch, block, self.rate, stream, genes.low, genes.high, 1 / (self.eta + 1)
        )


@helper
def _flip(bit: int, _gene: int, _stream: Stream) -> int:
    return bit ^ 1


@helper
def _flip_one(genome: Array, stream: Stream) -> None:
    genome[below(stream, len(genome))] ^= 1


@helper
def _reset(_value: int, gene: int, stream: Stream, low: Array, high: Array, log: Array) -> int:
    return draw_integer(stream, low[gene], high[gene], log[gene])


@helper
def creep(value: int, gene: int, stream: Stream, low: Array, high: Array, step: int) -> int:
    """Return `value` moved by 1 to `step`, or by a log-uniform length if `step` is 0."""
    # Unsigned distances stay exact where the range is wider than int64.
    here = np.uint64(np.int64(value))
    down, up = here - np.uint64(low[gene]), np.uint64(high[gene]) - here
    if step:
        length = np.uint64(between(stream, 1, step))
    else:
        length = np.uint64(math.exp(uniform(stream) * math.log(min(down + up + 1.0, 1e19))))
    if not up or (down and below(stream, 2)):
        return int(np.int64(here - min(length, down)))
    return int(np.int64(here + min(length, up)))


@helper
def _redraw(_value: float, gene: int, stream: Stream, low: Array, high: Array) -> float:
    return draw_real(stream, low[gene], high[gene])


@helper
def _gaussian(
    value: float, gene: int, stream: Stream, low: Array, high: Array, sigma: float
) -> float:
    return clip(value + sigma * (high[gene] - low[gene]) * normal(stream), low[gene], high[gene])


@helper
def _polynomial(
    value: float, gene: int, stream: Stream, low: Array, high: Array, exponent: float
) -> float:
    word = next_word(stream)
    share = 1.0 - exp_in_range(log_of_normal(f32(1.0 - to_unit(word))) * f32(exponent))
    sign = 1 - 2 * np.int64(word & np.uint64(1))
    return clip(value + sign * share * (high[gene] - low[gene]), low[gene], high[gene])


_flip_batch = over_genes(_flip)
_flip_one_batch = over_genomes(_flip_one)
_reset_batch = over_genes(_reset)
_creep_batch = over_genes(creep)
_redraw_batch = over_genes(_redraw)
_gaussian_batch = over_genes(_gaussian)
_polynomial_batch = over_genes(_polynomial)
