"""Simulated annealing's settings for each kind of landscape."""

from typing import Any, NamedTuple


class AnnealingSettings(NamedTuple):
    """What the search does differently on one kind of landscape.

    Attributes
    ----------
    candidates_anywhere, candidates_at_one_place
        How many moves the surrogate screens for each one evaluated. More save calls and cost time.
    tie_penalty
        What the surrogate learns of a move that changes nothing. A very bad one teaches it 4.5.
    temperature
        The mean rise of cost that is accepted at first, in units of the chain's `scale`.
    short_round_power
        A round that is too short for that temperature has it lowered by this power of the ratio.
    cooling
        The share of the temperature that is left at the end of a round.
    stall
        How many times a solution's neighbours may be tried without a gain, before a restart.
    descending
        The share of a round that local descents from random starts may take.
    near
        The share of moves whose length is log-uniform, and so mostly short.
    """

    candidates_anywhere: int
    candidates_at_one_place: int
    tie_penalty: float
    temperature: float
    short_round_power: float
    cooling: float
    stall: float
    descending: float
    near: float = 0.0


RUGGED = AnnealingSettings(
    candidates_anywhere=12, candidates_at_one_place=4, tie_penalty=0.6,
    temperature=0.16, short_round_power=1.0, cooling=0.2, stall=1.0, descending=0.2,
)  # fmt: skip
"""For orders in which nearly every move matters: many short runs, led by the surrogate."""
LONG_RUGGED = RUGGED._replace(candidates_anywhere=20, candidates_at_one_place=8, near=0.1)
"""For long ones, in which few of the moves drawn at random are short or good."""
FLAT = AnnealingSettings(
    candidates_anywhere=20, candidates_at_one_place=10, tie_penalty=3.6,
    temperature=0.095, short_round_power=0.25, cooling=0.11, stall=15.0, descending=0.0,
)  # fmt: skip
"""For orders with plateaus, as when a bottleneck sets the cost: one long run."""
STRING = AnnealingSettings(
    candidates_anywhere=10, candidates_at_one_place=4, tie_penalty=0.6,
    temperature=0.2, short_round_power=1.0, cooling=0.1, stall=4.0, descending=0.3,
)  # fmt: skip
"""For bits and choices."""
LIGHT_SCREENING: dict[str, Any] = {"candidates_anywhere": 3, "candidates_at_one_place": 2}
"""What changes when an evaluation takes less time than choosing it would."""
