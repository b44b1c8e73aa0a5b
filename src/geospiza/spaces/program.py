"""The space of strongly typed genetic programming (Montana, 1995), over the user's functions."""

import collections
import functools
import itertools
import math
from collections.abc import Iterable, Mapping
from operator import add, mul, neg, sub, truediv
from typing import Any

import numpy as np

from geospiza.core.arrays import Array, Genomes
from geospiza.core.checks import whole
from geospiza.spaces.space import Space
from geospiza.spaces.trees.genes import IMPOSSIBLE, Rules, TreeGenes, tabulate
from geospiza.spaces.trees.language import Language
from geospiza.spaces.trees.symbols import MOST_DEPTH, Role, Symbol, type_name
from geospiza.spaces.trees.text import Parser
from geospiza.spaces.trees.tree import Tree
from geospiza.spaces.trees.vocabulary import read_constants, read_functions, read_inputs, with_types

MOST_NODES = 10_000
_ARITHMETIC = add, sub, mul, truediv, neg, math.sin, math.cos, math.exp, math.log, math.sqrt


class Program(Space):
    """Programs built from `functions`, `inputs` and `constants`. The objective receives a `Tree`.

    Parameters
    ----------
    functions
        A list of functions, or a dict of them by name. Types come from annotations, or give
        ``(function, arity)`` or ``(function, [argument types], result type)``. An argument of type
        ``Callable[[], T]`` is lazy: the function calls it if, and as often as, it wants the value.
    inputs
        The names of a program's arguments, or a dict of their types by name.
    constants
        A list of literals, of `Real` or `Integer` ranges to draw random constants from, and of
        dicts of any other values by name.
    returns
        The type of a program's result. Types may be left out where only one is in use.
    max_size, max_depth
        The most nodes, and the most steps from the root to a leaf.
    initial_depth
        The range of depths of the first programs.

    Examples
    --------
    >>> from operator import add, mul
    >>> space = Program([add, mul], ["x"], constants=[1, 2])
    >>> program = space.parse("x * (x + 2)")
    >>> program(3), len(program), program.depth
    (15, 5, 2)
    """

    genes: TreeGenes

    def __init__(
        self,
        functions: Iterable[Any] | Mapping[str, Any],
        inputs: Iterable[str] | Mapping[str, Any] = (),
        constants: Any = (),
        *,
        returns: Any = Any,
        max_size: int = 128,
        max_depth: int = 17,
        initial_depth: tuple[int, int] = (2, 6),
    ) -> None:
        symbols = [*read_functions(functions), *read_inputs(inputs), *read_constants(constants)]
        _check_names(symbols)
        symbols, self.returns = with_types(symbols, returns)
        self.max_size = whole("max_size", max_size, 1, MOST_NODES)
        self.max_depth = whole("max_depth", max_depth, 0, MOST_DEPTH)
        rules = tabulate(symbols, self.returns, self.max_depth)
        self.genes = TreeGenes.of(rules, self.max_size, self._checked_depths(initial_depth))
        self._check_usable(symbols, rules)
        self.symbols = symbols

    # A checkpoint compares a space's attributes but not its cached properties.
    @functools.cached_property
    def _language(self) -> Language:
        return Language(self.symbols)

    @functools.cached_property
    def _is_number(self) -> Array:
        return np.array([False, *(symbol.is_number for symbol in self.symbols)])

    @functools.cached_property
    def _is_foldable(self) -> Array:
        """Whether each symbol is a number, or a function known to have no side effects."""
        known = (s.is_number or _is_arithmetic(s) for s in self.symbols)
        return np.array([False, *known])

    @functools.cached_property
    def _neutral_wrappers(self) -> dict[Any, list[list[float]]]:
        """By type, the genes that begin ``1.0 * ...`` and ``0.0 + ...``."""
        wrappers: dict[Any, list[list[float]]] = {}
        numbered = list(enumerate(self.symbols, 1))
        reals = [(at, s) for at, s in numbered if s.role is Role.REAL and s.low < s.high]
        for (number, real), (at, symbol) in itertools.product(reals, numbered):
            is_closed = symbol.takes == (real.returns,) * 2 and symbol.returns == real.returns
            for function, neutral in (mul, 1.0), (add, 0.0):
                if is_closed and symbol.value is function:
                    start = min(max(neutral, real.low), real.high)
                    wrappers.setdefault(real.returns, []).append([at, 0.0, number, start])
        return wrappers

    @functools.cached_property
    def _alike(self) -> Array:
        """Each symbol's first equal: two ranges of constants may hold the same number."""
        first: dict[Any, int] = {}
        keys = ((s.role, s.returns) if s.is_number else s.name for s in self.symbols)
        return np.array([0, *(first.setdefault(k, at) for at, k in enumerate(keys, 1))], np.int32)

    def __repr__(self) -> str:
        return (
            f"Program([{', '.join(map(_describe, self.symbols))}], "
            f"returns={type_name(self.returns)}, max_size={self.max_size}, "
            f"max_depth={self.max_depth}, initial_depth={self.genes.initial_depth})"
        )

    def parse(self, text: str) -> Tree:
        """Return the program that prints as `text`. The text is never run."""
        return self.solutions(self.encode(text, "text")[None])[0]

    def solutions(self, block: Array) -> list[Tree]:
        used = block[:, ::2] != 0
        symbols = block[:, ::2][used].astype(np.intp)
        ends = np.count_nonzero(used, axis=1).cumsum()
        numeric = self._is_number[symbols]
        numbers = block[:, 1::2][used][numeric] if numeric.any() else symbols[:0]
        trees = _cut(symbols, ends), _cut(numbers, numeric.cumsum()[ends - 1])
        return list(map(Tree, itertools.repeat(self._language), zip(*trees, strict=True)))

    def decode(self, block: Array) -> Array:
        return np.fromiter(self.solutions(block), object, len(block))

    def encode(self, value: Any, name: str) -> Array:
        if not isinstance(value, str | Tree):
            raise TypeError(f"{name} must be a program or its text, not {value!r}")
        try:
            nodes = Parser(self.symbols).parse(str(value), self.returns)
        except ValueError as error:
            raise ValueError(f"{name} is not a program of this space: {error}") from None
        if len(nodes) > self.max_size:
            raise ValueError(f"{name} has {len(nodes)} nodes, but max_size is {self.max_size}")
        row = np.zeros(self.genes.size)
        row[: 2 * len(nodes)] = np.ravel(nodes)
        if not self.genes.holds(row[None]):
            raise ValueError(f"{name} is deeper than max_depth, which is {self.max_depth}")
        return row

    def fold(self, subtree: Array) -> Array | None:
        """Return the genes of a constant that equals a subtree of plain arithmetic, if any does."""
        if not self._is_foldable[subtree[::2].astype(np.intp)].all():
            return None
        program, kind = self.solutions(subtree[None])[0], self.symbols[int(subtree[0]) - 1].returns
        try:
            with np.errstate(all="ignore"):
                value = np.asarray(program(*self._language.inputs)).item()
            return np.ravel(Parser(self.symbols).parse(repr(value), kind))
        except (ArithmeticError, TypeError, ValueError):
            return None

    def with_coefficient(self, tree: Array, draws: np.random.Generator) -> Array | None:
        """Return a tree with a random subtree multiplied by a real 1, or added to a real 0.

        Return None if the functions, the constants or the limits do not allow it.
        """
        size = np.count_nonzero(tree[::2])
        node = draws.integers(size)
        kind = self.symbols[int(tree[2 * node]) - 1].returns
        if size + 2 > self.max_size or not (wrappers := self._neutral_wrappers.get(kind)):
            return None
        wrapped = np.insert(tree, 2 * node, wrappers[draws.integers(len(wrappers))])[: len(tree)]
        return wrapped if size < self.max_depth or self.genes.holds(wrapped[None]) else None

    def identity(self, block: Array) -> Genomes:
        symbols = self._alike[block[:, ::2].astype(np.intp)]
        return [symbols, block[:, 1::2]] if self._is_number.any() else [symbols]

    def _checked_depths(self, depths: Any) -> tuple[int, int]:
        if not isinstance(depths, list | tuple) or len(depths) != 2:
            raise TypeError(f"initial_depth must be a pair such as (2, 6), not {depths!r}")
        low = whole("initial_depth[0]", depths[0], least=0)
        high = whole("initial_depth[1]", depths[1], least=low)
        return min(low, self.max_depth), min(high, self.max_depth)

    def _check_usable(self, symbols: list[Symbol], rules: Rules) -> None:
        """Refuse a space with no programs, or with a symbol that its types keep out of them all."""
        unlimited = tabulate(symbols, self.returns, len(rules.varied) + 1).least_of_type[:, -1]
        wanted = [(self.returns, 0)] + [
            (kind, rules.takes[at, place])
            for at, symbol in enumerate(symbols, 1)
            for place, kind in enumerate(symbol.takes)
        ]
        for kind, number in wanted:
            if unlimited[number] == IMPOSSIBLE:
                of_type = "" if kind is Any else f" of type {type_name(kind)}"
                raise ValueError(f"no program can be finished: add an input or constant{of_type}")
        reached = {self.returns}
        for _ in rules.varied:
            reached |= {kind for s in symbols if s.returns in reached for kind in s.takes}
        for symbol in symbols:
            if symbol.returns not in reached:
                raise TypeError(
                    f"the {symbol.role.value} {symbol.name} can never be used: nothing in a "
                    f"program takes its type, {type_name(symbol.returns)}"
                )
        if rules.least_of_type[0, -1] > self.max_size:
            raise ValueError("no program is small enough for max_size and max_depth")


def _is_arithmetic(symbol: Symbol) -> bool:
    function = symbol.value if symbol.role is Role.FUNCTION else None
    is_numpys = isinstance(function, np.ufunc) and getattr(np, function.__name__, None) is function
    return is_numpys or any(function is known for known in _ARITHMETIC)


def _check_names(symbols: list[Symbol]) -> None:
    if not any(symbol.role is Role.FUNCTION for symbol in symbols):
        raise ValueError("functions must not be empty")
    for name, count in collections.Counter(symbol.name for symbol in symbols).items():
        if count > 1:
            raise ValueError(f"{name} is given {count} times; a dict can give each its own name")


def _describe(symbol: Symbol) -> str:
    text = symbol.name
    if symbol.role is Role.FUNCTION:
        takes = zip(symbol.takes, symbol.lazy, strict=True)
        text += f"({', '.join('lazy ' * lazy + type_name(kind) for kind, lazy in takes)})"
    elif symbol.role is Role.VALUE and isinstance(symbol.value, int | float | complex | str):
        text += f" = {symbol.value!r}" * (text != repr(symbol.value))
    return text if symbol.returns is Any else f"{text}: {type_name(symbol.returns)}"


def _cut(values: Array, ends: Array) -> list[list[Any]]:
    flat = values.tolist()
    return [flat[start:stop] for start, stop in itertools.pairwise([0, *ends.tolist()])]
