"""Reals and integers searched as a string of bits."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Genomes
from geospiza.core.checks import whole
from geospiza.core.jit import kernel
from geospiza.spaces.genes import Genes, Kind, clip
from geospiza.spaces.layout import Layout, Place
from geospiza.spaces.shapes import elements
from geospiza.spaces.space import Space

_MOST_BITS = {Kind.REAL: 53, Kind.INTEGER: 64}


class Encoded(Space):
    """A space of reals or integers, searched as bits with the most significant first.

    A real's codes are evenly spaced from its low bound to its high one, and a start moves to the
    nearest. An integer needs at least as many codes as values; spare codes wrap round to the
    lowest values.

    Parameters
    ----------
    space
        A `Real`, an `Integer` or a dict of them. The objective receives what it gives.
    bits
        The bits of each variable: one number, a sequence of them, or a dict of either by key.
    gray
        Use the Gray code, in which neighbouring values differ by one bit.

    Examples
    --------
    >>> from geospiza import Integer
    >>> Encoded(Integer(0, 1023), bits=10).decode(np.array([[0, 1, 0, 0, 1, 0, 1, 1, 0, 0]]))
    array([300])
    """

    def __init__(
        self, space: Any, bits: int | Sequence[int] | Mapping[Any, Any], gray: bool = False
    ) -> None:
        self.inner, self.gray = Layout(space), bool(gray)
        self._widths = _widths(self.inner, bits)
        self._starts = np.cumsum([0] + [widths.sum() for widths in self._widths])
        self.genes = Genes.indices(Kind.BIT, int(self._starts[-1]), 2)

    def __repr__(self) -> str:
        bits = np.concatenate(self._widths).tolist()
        return f"Encoded({self.inner!r}, bits={bits}, gray={self.gray})"

    def decode(self, block: Array) -> Any:
        return self.inner.decode(self._values(block))

    def solutions(self, block: Array) -> Iterable[Any]:
        return self.inner.solutions(self._values(block))

    def identity(self, block: Array) -> Genomes:
        return self.inner.identity(self._values(block))

    def encode(self, value: Any, name: str) -> Array:
        genomes = self.inner.encode({name: value})
        bits = []
        for place, widths in zip(self.inner.places, self._widths, strict=True):
            genes, values = place.space.genes, genomes[place.block][0, place.columns]
            for gene, low, high, width in zip(
                *(array.tolist() for array in (values, genes.low, genes.high, widths)), strict=True
            ):
                code = gene - low
                if genes.kind is Kind.REAL:
                    code = round(code / (high - low) * (2**width - 1)) if high > low else 0
                bits += [int(bit) for bit in f"{code ^ (code >> 1) * self.gray:0{width}b}"]
        return np.array(bits, np.uint8)

    def _values(self, block: Array) -> Genomes:
        genomes = [np.empty((len(block), genes.size), genes.dtype) for genes in self.inner.blocks]
        for place, widths, start in zip(
            self.inner.places, self._widths, self._starts, strict=False
        ):
            genes = place.space.genes
            codes = np.empty((len(block), genes.size), np.uint64)
            _read_codes(block, start, widths, self.gray, codes)
            convert = _to_reals if genes.kind is Kind.REAL else _to_integers
            convert(codes, widths, genes.low, genes.high, genomes[place.block][:, place.columns])
        return genomes


def _widths(layout: Layout, bits: Any) -> list[Array]:
    """Return the checked width of each gene, an array for each place."""
    if np.ndim(bits) and isinstance(layout.space, dict):
        flat = iter(elements(bits, (layout.size,), "bits"))
        given = [[next(flat)[1] for _ in range(place.space.genes.size)] for place in layout.places]
    else:
        given = [_look_up(bits, place.path) for place in layout.places]
    return [_checked(place, widths) for place, widths in zip(layout.places, given, strict=True)]


def _look_up(bits: Any, path: tuple[Any, ...]) -> Any:
    for key in path:
        if isinstance(bits, Mapping):
            if key not in bits:
                raise ValueError(f"bits lacks the key {key!r}")
            bits = bits[key]
    return bits


def _checked(place: Place, bits: Any) -> Array:
    genes, name = place.space.genes, "bits" + "".join(f"[{key!r}]" for key in place.path)
    if genes.kind not in _MOST_BITS or genes.log.any():
        raise TypeError(f"Encoded takes reals and evenly spaced integers, not {place.space!r}")
    named = elements(bits, (genes.size,), name) if np.ndim(bits) else [(name, bits)] * genes.size
    widths = [whole(*pair, least=1, most=_MOST_BITS[genes.kind]) for pair in named]
    if genes.kind is Kind.INTEGER:
        for width, low, high in zip(widths, genes.low.tolist(), genes.high.tolist(), strict=True):
            if width < (needed := (high - low).bit_length()):
                raise ValueError(f"{name} is {width}, but {low}..{high} needs {needed} bits")
    return np.array(widths)


@kernel
def _read_codes(block: Array, start: int, widths: Array, gray: bool, codes: Array) -> None:
    for row in range(len(block)):
        column = start
        for gene in range(len(widths)):
            code = np.uint64(0)
            for _ in range(widths[gene]):
                previous = code & np.uint64(gray)
                code = (code << np.uint64(1)) | (np.uint64(block[row, column]) ^ previous)
                column += 1
            codes[row, gene] = code


@kernel
def _to_reals(codes: Array, widths: Array, low: Array, high: Array, values: Array) -> None:
    for gene in range(len(widths)):
        last = math.ldexp(1.0, widths[gene]) - 1.0
        for row in range(len(codes)):
            share = codes[row, gene] / last
            value = low[gene] + share * (high[gene] - low[gene]) if share < 1.0 else high[gene]
            values[row, gene] = clip(value, low[gene], high[gene])


@kernel
def _to_integers(codes: Array, _widths: Array, low: Array, high: Array, values: Array) -> None:
    for gene in range(len(low)):
        span = np.uint64(high[gene]) - np.uint64(low[gene])
        for row in range(len(codes)):
            code = codes[row, gene]
            if code > span:
                code %= span + np.uint64(1)
            values[row, gene] = np.int64(np.uint64(low[gene]) + code)
