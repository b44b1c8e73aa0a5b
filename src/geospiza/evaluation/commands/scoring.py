"""From parameters and a program's outputs to objectives, derived values and constraints."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from geospiza.evaluation.commands.expressions import Expression
from geospiza.evaluation.commands.templates import look_up
from geospiza.evaluation.errors import SetupError
from geospiza.evaluation.outcome import Outcome
from geospiza.files.json_values import jsonable

SIGNS = {"min": ">=", "max": "<=", "equal": "=="}
_MIRRORED = str.maketrans("<>", "><")
# By this much, a value that equals its limit breaks a strict inequality.
_STRICT_EXCESS = 1e-12


@dataclass(frozen=True)
class Limit:
    """A constraint, ``quantity sign bound``. With no `formula`, the quantity is a value's name."""

    name: str
    quantity: str
    sign: str
    bound: float
    formula: Expression | None = None

    def excess(self, value: float) -> float:
        """Return by how much a value breaks the limit; for an equality, the signed difference."""
        excess = self.bound - value if self.sign[0] == ">" else value - self.bound
        return _STRICT_EXCESS if excess == 0 and self.sign in ("<", ">") else excess

    def is_met(self, value: float) -> bool:
        """Return whether a value keeps to the limit."""
        # Imported here, as it loads Numba, which a worker does without.
        from geospiza.core.ranking import EQUALITY_TOLERANCE

        excess = self.excess(value)
        return abs(excess) <= EQUALITY_TOLERANCE if self.sign == "==" else excess <= 0


class Scoring:
    """The arithmetic of a problem file. Its arguments are JSON, so that a checkpoint can hold them.

    Parameters
    ----------
    parameters, outputs, objectives
        Names. An objective may be any of the others, or a derived value.
    derived
        A formula by name, which may use those before it.
    constraints
        By name, a comparison as text, or the "min", "max" or "equal" of the value of that name.

    Attributes
    ----------
    early
        The parameters and derived values that are known before the program runs.
    cheap, costly
        The limits that need only those, and the others.
    """

    def __init__(
        self,
        parameters: list[str],
        outputs: list[str],
        objectives: list[str],
        derived: dict[str, str],
        constraints: dict[str, Any],
    ) -> None:
        self.parameters, self.outputs, self.objectives = parameters, outputs, objectives
        self.derived, self.constraints = derived, constraints
        self.early, self.formulas = set(parameters), dict[str, Expression]()
        known = [*parameters, *outputs]
        for name, text in derived.items():
            with within(f"derived.{name}"):
                self.formulas[name] = formula = Expression(text, known)
            known.append(name)
            self.early |= {name} if formula.names <= self.early else set()
        self.limits: list[Limit] = []
        for name, rule in constraints.items():
            with within(f"constraints.{name}"):
                self.limits += _limits(name, rule, known)
        self.cheap = [limit for limit in self.limits if self._is_cheap(limit)]
        self.costly = [limit for limit in self.limits if not self._is_cheap(limit)]

    def settings(self) -> dict[str, Any]:
        """Return its arguments."""
        names = "parameters", "outputs", "objectives", "derived", "constraints"
        return {name: getattr(self, name) for name in names}

    def values(self, x: Any, outputs: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Return the parameters, any outputs, and all that can be derived from those."""
        values = {name: (outputs or {}).get(name, math.nan) for name in self.outputs}
        values.update(jsonable(x))
        for name, formula in self.formulas.items():
            if outputs is not None or name in self.early:
                values[name] = formula(values)
        return values

    def measure(self, limit: Limit, values: Mapping[str, Any], outputs: Mapping[str, Any]) -> float:
        """Return the quantity that a limit is on."""
        if limit.formula is not None:
            return _as_float(limit.quantity, limit.formula(values))
        return self._named(limit.quantity, values, outputs)

    def inequalities(self, x: Any) -> list[float]:
        """Return the excess of each cheap inequality."""
        return self._excesses(self.cheap, self.values(x), {}, are_equalities=False)

    def equalities(self, x: Any) -> list[float]:
        """Return the difference in each cheap equality."""
        return self._excesses(self.cheap, self.values(x), {}, are_equalities=True)

    def outcome(self, x: Any, outputs: Mapping[str, Any]) -> Outcome:
        """Return a call's outcome. Its info has the outputs and derived values but objectives."""
        values = self.values(x, outputs)
        scores = [self._named(name, values, outputs) for name in self.objectives]
        info = dict(outputs) | {name: values[name] for name in self.formulas}
        return Outcome(
            scores if len(scores) > 1 else scores[0],
            self._excesses(self.costly, values, outputs, are_equalities=False),
            {name: value for name, value in info.items() if name not in self.objectives},
            equalities=self._excesses(self.costly, values, outputs, are_equalities=True),
        )

    def _is_cheap(self, limit: Limit) -> bool:
        if limit.formula is None:
            return limit.quantity in self.early and limit.quantity not in self.outputs
        return limit.formula.names <= self.early

    def _named(self, name: str, values: Mapping[str, Any], outputs: Mapping[str, Any]) -> float:
        # An output may have the name of a parameter.
        return _as_float(name, outputs.get(name) if name in self.outputs else look_up(values, name))

    def _excesses(
        self, limits: list[Limit], values: Any, outputs: Any, are_equalities: bool
    ) -> list[float]:
        chosen = (limit for limit in limits if (limit.sign == "==") == are_equalities)
        return [limit.excess(self.measure(limit, values, outputs)) for limit in chosen]


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    """Put the place in the problem file before the message of an error."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"{place}: {error}") from None


def _as_float(name: str, value: Any) -> float:
    if not isinstance(value, int | float | None):
        raise SetupError(f"{name} must be a number, not {value!r}")
    return math.nan if value is None else float(value)


def _limits(name: str, rule: Any, known: list[str]) -> Iterator[Limit]:
    if isinstance(rule, dict):
        yield from (
            Limit(name, name, sign, rule[key]) for key, sign in SIGNS.items() if key in rule
        )
        return
    for left, sign, right in Expression(rule, known).comparisons():
        if not Expression(left, known).names:
            left, sign, right = right, sign.translate(_MIRRORED), left
        if Expression(right, known).names:
            left, right = Expression(f"({left}) - ({right})", known).tidied(), "0"
        bound = _as_float(right, Expression(right, known)({}))
        yield Limit(name, left, sign, bound, Expression(left, known))
