"""Four classic design problems, all to be minimised.

The pressure vessel and the gear train are Sandgren's (1990), the spring Belegundu's (1982) and
the welded beam Rao's (1996), in the forms that the later literature uses.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from geospiza.core.arrays import Array
from geospiza.evaluation.outcome import Outcome
from geospiza.problems.problem import Problem
from geospiza.spaces.integer import Integer
from geospiza.spaces.real import Real


@dataclass(frozen=True, kw_only=True)
class Design(Problem):
    """A problem with `constraints`, a function whose values are all 0 or less where feasible.

    Examples
    --------
    >>> import geospiza as gs
    >>> coil = spring()
    >>> result = gs.minimize(coil.objective, coil.space, constraints=coil.constraints, seed=1)
    >>> round(result.fun, 4)
    0.0127
    """

    constraints: Callable[[Any], list[float]]

    def simulate(self, x: Any) -> Outcome:
        """Return the cost and the constraints together, as a simulator would."""
        return Outcome(self.objective(x), self.constraints(x))


def pressure_vessel() -> Design:
    """The cheapest tank of 750 cubic feet. Its plates come in sixteenths of an inch."""
    plate, inches = Integer(1, 99), Real(10, 200)
    space = {"shell": plate, "head": plate, "radius": inches, "length": inches}
    return Design(_vessel_cost, space, optimum=6059.714335048436, constraints=_vessel_limits)


def welded_beam() -> Design:
    """The cheapest cantilever for 6,000 lb: weld thickness and length, bar height and width."""
    space = Real(0.1, [2, 10, 10, 2])
    return Design(_beam_cost, space, optimum=1.7248523085993899, constraints=_beam_limits)


def spring() -> Design:
    """The lightest coil spring: wire diameter, coil diameter and number of active coils."""
    space = Real([0.05, 0.25, 2], [2, 1.3, 15])
    return Design(_spring_weight, space, optimum=0.01266523278831971, constraints=_spring_limits)


def gear_train() -> Problem:
    """The teeth of four gears whose ratio is nearest to 1 / 6.931."""
    return Problem(_gear_error, Integer(12, 60, size=4), optimum=(1 / 6.931 - 304 / 2107) ** 2)


def _vessel_inches(x: Mapping[str, Any]) -> tuple[float, float, float, float]:
    return x["shell"] / 16, x["head"] / 16, x["radius"], x["length"]


def _vessel_cost(x: Mapping[str, Any]) -> float:
    shell, head, radius, length = _vessel_inches(x)
    material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return material + shell**2 * (3.1661 * length + 19.84 * radius)


def _vessel_limits(x: Mapping[str, Any]) -> list[float]:
    shell, head, radius, length = _vessel_inches(x)
    volume = math.pi * radius**2 * (length + 4 / 3 * radius)
    return [0.0193 * radius - shell, 0.00954 * radius - head, 1_296_000 - volume, length - 240]


def _beam_cost(x: Array) -> float:
    weld, length, height, width = map(float, x)
    return 1.10471 * weld**2 * length + 0.04811 * height * width * (14 + length)


def _beam_limits(x: Array) -> list[float]:
    weld, length, height, width = map(float, x)
    load, overhang, young, rigidity = 6000, 14, 30e6, 12e6
    reach = math.hypot(length / 2, (weld + height) / 2)
    inertia = 2 * math.sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    direct = load / (math.sqrt(2) * weld * length)
    twisting = load * (overhang + length / 2) * reach / inertia
    shear = math.sqrt(direct**2 + direct * twisting * length / reach + twisting**2)
    buckling = 4.013 * young * height * width**3 / (6 * overhang**2)
    buckling *= 1 - height / (2 * overhang) * math.sqrt(young / (4 * rigidity))
    return [
        shear - 13_600,
        6 * load * overhang / (width * height**2) - 30_000,
        weld - width,
        0.10471 * weld**2 + 0.04811 * height * width * (14 + length) - 5,
        0.125 - weld,
        4 * load * overhang**3 / (young * height**3 * width) - 0.25,
        load - buckling,
    ]


def _spring_weight(x: Array) -> float:
    wire, coil, turns = map(float, x)
    return (turns + 2) * coil * wire**2


def _spring_limits(x: Array) -> list[float]:
    wire, coil, turns = map(float, x)
    bore = coil * wire**3 - wire**4
    shear = (4 * coil**2 - wire * coil) / (12_566 * bore) if bore else math.inf
    return [
        1 - coil**3 * turns / (71_785 * wire**4),
        shear + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    ]


def _gear_error(x: Array) -> float:
    first, second, third, fourth = map(int, x)
    return (1 / 6.931 - first * second / (third * fourth)) ** 2
