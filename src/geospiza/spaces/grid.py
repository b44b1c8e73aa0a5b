"""Numbers in steps, which are searched as integers."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.checks import number, whole
from geospiza.spaces.bounds import Box
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.shapes import subscript

# A real that is within this share of a step from a value of the grid stands for that value.
_DUST = 1e-6
# Floats hold every whole number up to here.
_EXACT = 2**53


class Grid:
    """The values ``low + k * step``. A gene is k, shifted on a log scale to about value / step.

    A real is worked out as one whole number divided by another, which rounds only once: three
    steps of 0.1 are 3 / 10, and not 0.30000000000000004.
    """

    def __init__(self, box: Box) -> None:
        assert box.step is not None
        self.box, self.is_real = box, box.low.dtype.kind == "f"
        if self.is_real:
            finest = 4 * np.spacing(np.maximum(np.abs(box.low), np.abs(box.high)))
            box.refuse(box.step < finest, "step is too small for a float to tell values apart")
        else:
            box.refuse(box.high / box.step - box.low / box.step > 2**62, "there are too many steps")
        axes = np.column_stack([box.low, box.high, box.step])
        distinct, which = np.unique(axes, axis=0, return_inverse=True)
        terms = [(_real_terms if self.is_real else _whole_terms)(*a) for a in distinct.tolist()]
        self.origin, self.stride, self.divisor, last = np.array(terms)[which.ravel()].T
        self.first = np.zeros(len(last), np.int64)
        if box.log:
            self.first += np.clip(np.rint(box.low / box.step), 1, _EXACT).astype(np.int64)
        high = self.first + last.astype(np.int64)
        self.genes = Genes(Kind.INTEGER, self.first, high, np.full(len(high), box.log))

    def values(self, block: Array) -> Array:
        """Return the numbers that genes stand for."""
        values: Array = self.origin + (block - self.first) * self.stride
        return np.minimum(values / self.divisor, self.box.high) if self.is_real else values

    def encode(self, value: Any, name: str) -> Array:
        """Return the genes of one solution, or name a number that lies between two steps."""
        box, step = self.box, self.box.step
        assert step is not None
        if self.is_real:
            given = box.read(value, name, _dusty_number)
            genes: Array = self.first + np.rint((given - box.low) / step).astype(np.int64)
            is_off = np.abs(self.values(genes) - given) > _DUST * step + np.spacing(np.abs(given))
        else:
            given = box.read(value, name, whole)
            genes = self.first + ((given.astype(object) - box.low) // step).astype(np.int64)
            is_off = self.values(genes) != given
        if (is_off := is_off | (genes < self.first) | (genes > self.genes.high)).any():
            gene = int(is_off.argmax())
            near = self.values(np.clip(genes, self.first, self.genes.high))[gene]
            raise ValueError(
                f"{name}{subscript(gene, box.shape)} must be {box.low[gene]} plus whole steps of "
                f"{step[gene]}, such as {near}, not {given[gene]}"
            )
        return genes


def _dusty_number(name: str, value: Any, low: float, high: float) -> float:
    nearest = min(max(number(name, value), low), high)
    return (
        nearest if math.isclose(value, nearest, rel_tol=1e-14) else number(name, value, low, high)
    )


def _whole_terms(low: int, high: int, step: int) -> tuple[int, ...]:
    return low, step, 1, (high - low) // step


def _real_terms(low: float, high: float, step: float) -> tuple[float, ...]:
    """Return a, b and c such that a value is (a + k * b) / c, and the greatest k."""
    start, end, stride = map(_as_written, (low, high, step))
    last = math.floor((end - start) / stride + Fraction(_DUST))
    divisor = math.lcm(start.denominator, stride.denominator)
    if float(min(divisor, 10**30)) != divisor or (abs(start) + last * stride) * divisor > _EXACT:
        return low, step, 1.0, last
    return float(start * divisor), float(stride * divisor), float(divisor), last


def _as_written(value: float) -> Fraction:
    """Return the fraction that a user who wrote this float meant, such as 1/10 or 1/3."""
    decimal = Fraction(repr(value))
    simple = decimal.limit_denominator(10_000)
    return simple if float(simple) == value else decimal
