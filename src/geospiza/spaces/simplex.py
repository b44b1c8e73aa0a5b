"""Shares that add up to a total."""

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from geospiza.core.arrays import Array
from geospiza.core.checks import number, positive, suggest, whole
from geospiza.core.jit import helper, kernel
from geospiza.spaces.bounds import Box
from geospiza.spaces.genes import MOST_GENES, Genes, Kind, clip
from geospiza.spaces.shapes import elements
from geospiza.spaces.space import Space, object_array

# As shares of the total: how far from it a sum may be by rounding alone, and a start's sum.
_ROUNDING, _START_ERROR = 1e-14, 1e-6


class Simplex(Space):
    """Real shares that add up to `total`.

    Parameters
    ----------
    parts
        The number of shares, which the objective receives as a float64 array; or their names,
        for a dict.
    low, high
        Each share's bounds: a number, a sequence with one for each share, or a dict by name for
        some of them. By default a share may be anything from 0 to the total.

    Examples
    --------
    >>> Simplex(["sand", "lime", "clay"], total=100, high={"clay": 20})
    Simplex(['sand', 'lime', 'clay'], total=100.0, low=0.0, high=[100.0, 100.0, 20.0])
    """

    def __init__(
        self,
        parts: int | Iterable[Any],
        total: float = 1.0,
        low: ArrayLike | Mapping[Any, float] = 0.0,
        high: ArrayLike | Mapping[Any, float] | None = None,
    ) -> None:
        self.names = (
            None if isinstance(parts, numbers.Real) else object_array("parts", parts).tolist()
        )
        size = len(self.names) if self.names else whole("n", parts, 1, MOST_GENES)
        if self.names and len(set(self.names)) < size:
            raise ValueError(f"the shares' names must differ, but are {self.names}")
        self.total = total = positive("total", total)
        high = self._each("high", total if high is None else high, total)
        self.box = box = Box.checked(self._each("low", low, 0.0), high, None, size, False, number)
        box.refuse(~np.isfinite(box.low), "low must be finite")
        least, most = math.fsum(box.low), math.fsum(box.high)
        if least > total * (1 + _ROUNDING) or most < total * (1 - _ROUNDING):
            raise ValueError(
                f"no shares can add up to total={total}, as their bounds add up to "
                f"low={least} and high={most}"
            )
        # No share can take more than the others leave.
        reach = np.clip(box.low + (total - least), box.low, box.high)
        self.genes = Genes(Kind.REAL, box.low, reach, np.zeros(size, bool))

    def __repr__(self) -> str:
        low, high = self.box.text(self.box.low), self.box.text(self.box.high)
        return (
            f"Simplex({self.names or self.genes.size}, total={self.total}, low={low}, high={high})"
        )

    def shares(self, block: Array) -> Array:
        """Return the shares that genes stand for, which are also genes for the same shares.

        What each gene has above its low bound is scaled by one factor, up to its high bound. So
        a share reaches either bound exactly, and changes smoothly between them.
        """
        shares = np.array(block, np.float64, order="C")
        _rescale(shares, self.genes.low, self.genes.high, self.total)
        return shares

    def decode(self, block: Array) -> Any:
        shares = self.shares(block)
        return dict(zip(self.names, shares.T.copy(), strict=True)) if self.names else shares

    def solutions(self, block: Array) -> Iterable[Any]:
        shares, names = self.shares(block), self.names
        return [dict(zip(names, row, strict=True)) for row in shares.tolist()] if names else shares

    def encode(self, value: Any, name: str) -> Array:
        box = self.box
        if not self.names:
            named = elements(value, box.shape, name)
        elif not isinstance(value, Mapping):
            raise TypeError(f"{name} must be a dict with the keys {self.names}, not {value!r}")
        else:
            self._check_names(name, value)
            if lacking := [key for key in self.names if key not in value]:
                raise ValueError(f"{name} lacks the key {lacking[0]!r}")
            named = [elements(value[key], (), f"{name}[{key!r}]")[0] for key in self.names]
        # A share that is written as the total less the others may be a rounding out of bounds.
        slack = _ROUNDING * self.total
        bounded = zip(named, box.low.tolist(), box.high.tolist(), strict=True)
        shares = [
            number(*pair)
            if low - slack <= number(*pair) <= high + slack
            else number(*pair, low, high)
            for pair, low, high in bounded
        ]
        if abs(math.fsum(shares) - self.total) > _START_ERROR * self.total:
            raise ValueError(f"{name} must add up to {self.total}, not {math.fsum(shares)}")
        return np.clip(shares, self.genes.low, self.genes.high)

    def identity(self, block: Array) -> list[Array]:
        # Genes that differ by a factor give the same shares, but for rounding.
        return [np.rint(self.shares(block) * (2**46 / self.total))]

    def _each(self, name: str, bound: Any, usual: float) -> Any:
        if not isinstance(bound, Mapping) or not self.names:
            return bound
        self._check_names(name, bound)
        return [number(f"{name}[{key!r}]", bound.get(key, usual)) for key in self.names]

    def _check_names(self, name: str, given: Mapping[Any, Any]) -> None:
        names = self.names or []
        for key in given:
            if key not in names:
                raise ValueError(f"{name} has the unknown key {key!r}{suggest(key, names)}")


@kernel
def _rescale(rows: Array, low: Array, high: Array, total: float) -> None:
    for row in range(len(rows)):
        shares = rows[row]
        if abs(shares.sum() - total) > _ROUNDING * total and not _fill(shares, low, high, total):
            # Too few genes are above their low bounds to hold the total, so the rest share it.
            missing, room = total - shares.sum(), (high.sum() - shares.sum())
            for gene in range(len(shares)):
                gain = (high[gene] - shares[gene]) * missing / room if room > 0.0 else 0.0
                shares[gene] = clip(shares[gene] + gain, low[gene], high[gene])


@helper
def _fill(shares: Array, low: Array, high: Array, total: float) -> bool:
    """Scale the shares in place, and return whether they have reached the total."""
    is_first = True
    while True:
        # Shares only grow after the first pass, so one that is full stays full.
        spare, scaled = total, 0.0
        for gene in range(len(shares)):
            is_full = shares[gene] >= high[gene] and not is_first
            spare -= high[gene] if is_full else low[gene]
            scaled += 0.0 if is_full else shares[gene] - low[gene]
        if scaled == 0.0:
            return spare <= _ROUNDING * total
        has_overflowed = False
        for gene in range(len(shares)):
            if is_first or shares[gene] < high[gene]:
                share = low[gene] + (shares[gene] - low[gene]) / scaled * spare
                has_overflowed |= share > high[gene]
                shares[gene] = clip(share, low[gene], high[gene])
        if not has_overflowed:
            return True
        is_first = False
