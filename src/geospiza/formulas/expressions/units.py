"""Physical units, by dimensional analysis. A formula's constants are then pure numbers."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.checks import suggest
from geospiza.core.extras import needs_extra
from geospiza.formulas.expressions.formula import GIVEN, Formula, apply, as_exponent, column, number

_SAME = 1e-9
_LARGEST_DENOMINATOR = 60
_MOST_SUBSETS, _MOST_PRODUCTS = 3000, 40


class Dimensions(NamedTuple):
    """The exponents of length, mass and so on, a row for each column, and for the target.

    The target's are NaN if it may have any unit.
    """

    columns: Floats
    target: Floats

    @property
    def is_dimensionless(self) -> bool:
        """Whether the target is a pure number."""
        return not self.target.any()

    def hashed(self) -> Floats:
        """Return one number for the ones, each column and the target. See `has_dimension`."""
        weights = np.exp(np.arange(len(self.target)) / math.pi)
        return np.array([0.0, *self.columns @ weights, self.target @ weights])

    def fit(self, formula: Formula) -> bool:
        """Return whether a formula is consistent, and has the target's dimension."""
        found = self._of(formula)
        return not (np.isnan(found).any() or (np.abs(found - self.target) > _SAME).any())

    def with_exact_powers(self, formula: Formula) -> Formula:
        """Fix the exponent of each quantity that has a unit, at the nearest simple fraction."""

        def fixed(node: Formula) -> Formula:
            if node.op != "**" or node.args[1].op != "number" or not self._of(node.args[0]).any():
                return node
            power = Fraction(node.args[1].value).limit_denominator(_LARGEST_DENOMINATOR)
            return apply("**", node.args[0], number(float(power), GIVEN))

        return formula.rewritten(fixed)

    def monomials(self, usable: Sequence[int]) -> list[Formula]:
        """Return the products of fewest columns that have the target's dimension."""
        found = []
        for subset in self._subsets(usable):
            powers, _, rank, _ = np.linalg.lstsq(self.columns[subset].T, self.target)
            is_solved = np.allclose(powers @ self.columns[subset], self.target, atol=_SAME)
            if is_solved and rank == len(subset) and np.abs(powers).min() > _SAME:
                found.append(_product(subset, powers))
        return found[:_MOST_PRODUCTS]

    def groups(self, usable: Sequence[int]) -> list[Formula]:
        """Return Buckingham's (1914) dimensionless groups, and their reciprocals."""
        found = []
        for subset in self._subsets(usable):
            _, sizes, directions = np.linalg.svd(self.columns[subset].T)
            if (sizes > _SAME).sum() == len(subset) - 1 and np.abs(directions[-1]).min() > _SAME:
                powers = directions[-1] / np.abs(directions[-1]).min()
                found += [_product(subset, powers), _product(subset, -powers)]
        return found[:_MOST_PRODUCTS]

    def _subsets(self, usable: Sequence[int]) -> Iterator[list[int]]:
        sizes = range(1, len(self.target) + 2)
        subsets = (list(one) for size in sizes for one in itertools.combinations(usable, size))
        return itertools.islice(subsets, _MOST_SUBSETS)

    def _of(self, formula: Formula) -> Floats:
        """Return a formula's exponents, which are NaN if it is not consistent."""
        op, none = formula.op, np.zeros(len(self.target))
        if op in ("column", "number", "category"):
            return self.columns[formula.column] if op == "column" else none
        first, last = (found := [self._of(argument) for argument in formula.args])[0], found[-1]
        if op in ("*", "/"):
            return first + last if op == "*" else first - last
        if op == "sqrt" or (op == "**" and formula.args[1].op == "number"):
            return first * (0.5 if op == "sqrt" else formula.args[1].value)
        own = first if op in ("+", "-", "neg", "abs", "minimum", "maximum") else none
        return own if np.abs([first - own, last - own]).max() < _SAME else none + np.nan


def dimensions_of(units: Mapping[str, str], names: Sequence[str], target: str | None) -> Dimensions:
    """Read the unit of each column that has one, and that of the target, which is also "y"."""
    targets = [name for name in dict.fromkeys([target, "y"]) if name and name not in names]
    for name in units:
        if name not in names and name not in targets:
            raise ValueError(
                f"units names {name!r}, which is neither a column nor the target"
                + (suggest(name, [*names, *targets]) or "; call the target 'y'")
            )
    read = {name: _exponents(name, unit) for name, unit in units.items()}
    bases = sorted({base for exponents in read.values() for base in exponents}) or [""]

    def row(name: str) -> list[float]:
        return [read.get(name, {}).get(base, 0.0) for base in bases]

    given = next((row(name) for name in targets if name in read), [math.nan] * len(bases))
    return Dimensions(np.array([row(name) for name in names], float), np.array(given, float))


def _exponents(name: str, unit: str) -> dict[str, float]:
    registry = _registry()
    try:
        return dict(registry.parse_units(unit).dimensionality)
    # Pint's parser raises errors of many types.
    except Exception as error:
        raise ValueError(f"units: {unit!r}, for {name!r}, cannot be read: {error}") from None


@functools.cache
def _registry() -> Any:
    with needs_extra("learn"):
        import pint
    return pint.UnitRegistry()


def _product(subset: Sequence[int], powers: Array) -> Formula:
    product = number(1)
    for index, power in zip(subset, powers.tolist(), strict=True):
        factor = apply("**", column(index), as_exponent(round(abs(power), 12)))
        product = apply("*" if power > 0 else "/", product, factor)
    return product
