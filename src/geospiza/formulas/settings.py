"""The user's choices for a search, checked, and the grammar that they give."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from geospiza.core.arrays import Indices
from geospiza.core.checks import number, one_of, store, whole
from geospiza.core.threads import worker_count
from geospiza.formulas import nodes, variation
from geospiza.formulas.units import Unit
from geospiza.formulas.variation import Grammar

DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos")
DEFAULT_SIZE = 40
DEFAULT_BATCH = 4096

_CODES = {"add": nodes.ADD, "sub": nodes.ADD, "-": nodes.ADD, "mul": nodes.MUL, "div": nodes.DIV}
_CODES |= {name: code for code, name in enumerate(nodes.NAMES) if code != nodes.LEAF}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See `SymbolicRegressor`."""

    functions: Iterable[str] = DEFAULT_FUNCTIONS
    max_size: int = DEFAULT_SIZE
    max_time: float | None = None
    max_generations: int | None = None
    fit_constants: bool = True
    batch_size: int = DEFAULT_BATCH
    n_jobs: int | None = 1

    def __post_init__(self) -> None:
        names = self.functions
        if isinstance(names, str):
            names = names.replace(",", " ").split()
        if not isinstance(names, Iterable):
            raise TypeError(f"functions must be a list of names, not {names!r}")
        time, generations = self.max_time, self.max_generations
        store(
            self,
            functions=tuple(one_of("each of functions", name, _CODES) for name in names),
            max_size=whole("max_size", self.max_size, least=5, most=200),
            max_time=None if time is None else number("max_time", time, least=0),
            max_generations=None
            if generations is None
            else whole("max_generations", generations, 1),
            fit_constants=one_of("fit_constants", self.fit_constants, (True, False)),
            batch_size=whole("batch_size", self.batch_size, least=nodes.BLOCK),
            n_jobs=worker_count("n_jobs", 1 if self.n_jobs is None else self.n_jobs),
        )
        if not self.functions:
            raise ValueError("functions must name at least one function, such as 'add'")

    @property
    def operations(self) -> set[int]:
        """The codes of the functions."""
        return {_CODES[name] for name in self.functions}

    def grammar(self, units: list[Unit], target: Unit) -> Grammar:
        """Return the rules for trees over these columns. A constant column is left out."""
        allowed = self.operations
        products = _repeated({nodes.MUL: 3, nodes.DIV: 2}, allowed)
        unary = _repeated(dict.fromkeys(range(nodes.SQUARE, nodes.TANH + 1), 1), allowed)
        adds, multiplies, wraps = nodes.ADD in allowed, len(products) > 0, len(unary) > 0
        odds = {
            variation.ADD_TERM: 5 * adds,
            variation.MODULATE: 2 * adds * multiplies,
            variation.DAMP: 1 * multiplies * (nodes.EXP in allowed),
            variation.RAISE: 1 * ({nodes.EXP, nodes.LOG} <= allowed),
            variation.MULTIPLY: 4 * multiplies,
            variation.REPLACE: 4,
            variation.WRAP: 5 * wraps,
            variation.PRUNE: 2,
            variation.SWAP: 2,
            variation.JITTER: 3 if self.fit_constants else 8,
        }
        every = [Unit(0.0, 1.0, 1.0, 1.0, 1.0), *units, target]
        return Grammar(
            moves=_repeated(odds, odds),
            products=products,
            unary=unary,
            powers=_repeated({nodes.SQRT: 2, nodes.SQUARE: 1}, allowed),
            columns=1 + np.flatnonzero([unit.low < unit.high for unit in units]),
            adds=adds,
            entry=0.0 if self.fit_constants else 0.3,
            levels=np.array([unit.level for unit in every]),
            leaf_sizes=np.array([3 if unit.origin else 1 for unit in every]),
            ranges=np.array([(unit.low, unit.high) for unit in every]),
        )


def _repeated(odds: dict[int, int], allowed: Iterable[int]) -> Indices:
    return np.array([key for key in odds if key in allowed for _ in range(odds[key])], np.int64)
