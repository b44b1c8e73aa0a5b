"""The user's choices for a search, checked."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from geospiza.core.checks import number, one_of, store, whole
from geospiza.core.threads import worker_count
from geospiza.formulas.fitting import losses
from geospiza.formulas.gp import nodes

DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos")
DEFAULT_SIZE = 40
DEFAULT_BATCH = 4096

CODES = {"add": nodes.ADD, "sub": nodes.ADD, "-": nodes.ADD, "mul": nodes.MUL, "div": nodes.DIV}
"""The operation that each name in `functions` allows."""
CODES |= {"pow": nodes.POW, "min": nodes.MIN, "max": nodes.MAX, "log10": nodes.LOG}
CODES |= {name: code for code, name in enumerate(nodes.NAMES) if code and "call" not in name}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See `SymbolicRegressor`."""

    functions: Iterable[str] = DEFAULT_FUNCTIONS
    loss: str | Callable[..., Any] = "auto"
    template: str | None = None
    guesses: Iterable[str] | None = None
    units: Mapping[str, str] | None = None
    max_size: int = DEFAULT_SIZE
    max_time: float | None = None
    max_generations: int | None = None
    fit_constants: bool = True
    batch_size: int = DEFAULT_BATCH
    n_jobs: int | None = 1

    def __post_init__(self) -> None:
        names, guesses, units = self.functions, self.guesses, self.units
        if isinstance(names, str):
            names = [names] if "=" in names else names.replace(",", " ").split()
        if not isinstance(names, Iterable):
            raise TypeError(f"functions must be a list of names, not {names!r}")
        if not (units is None or isinstance(units, Mapping)):
            raise TypeError(f"units must be a dict such as {{'mass': 'kg'}}, not {units!r}")
        if units and self.template:
            raise ValueError(
                "give units or a template, not both: a template's constants have units"
            )
        time, generations = self.max_time, self.max_generations
        store(
            self,
            functions=tuple(
                name if "=" in str(name) else one_of("each of functions", name, CODES)
                for name in names
            ),
            loss=self.loss if callable(self.loss) else one_of("loss", self.loss, losses.NAMES),
            guesses=None
            if guesses is None
            else (guesses,)
            if isinstance(guesses, str)
            else tuple(guesses),
            units={str(name): str(unit) for name, unit in units.items()} if units else None,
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
        """The codes of the functions that are built in."""
        return {CODES[name] for name in self.functions if name in CODES}

    @property
    def has_powers(self) -> bool:
        """Whether a formula may have a constant power, such as ``x**0.8``."""
        return nodes.POW in self.operations or {nodes.EXP, nodes.LOG} <= self.operations
