"""Simulated annealing's settings for each kind of landscape."""

from typing import NamedTuple


class AnnealingSettings(NamedTuple):
    """Changes of cost are in units of the chain's `scale`, and apply at full temperature.

    Attributes
    ----------
    near
        The share of moves whose length is log-uniform, and so mostly short.
    candidates_anywhere, candidates_at_one_place
        How many moves the surrogate screens for each one evaluated. More save calls and cost time.
    candidates_when_stuck
        How many times as many again it screens while every step is rejected.
    threshold
        The mean rise of cost that is accepted.
    low_impact_penalty
        Added to the change of a move whose positions or elements never matter much.
    age_bonus
        Taken from it for each genome's length of steps in which its element has not moved.
    compound_bonus
        Taken from the change of several moves made at once, which cross a plateau sooner.
    neutral_penalty
        Added to what the surrogate learns of a move that changes nothing.
    cooling
        The share of the temperature that is left at the end of a round.
    stall
        How many times a solution's neighbours may be tried without a gain, before a restart.
    descending
        The share of a round that local descents from random starts may take.
    """

    near: float
    candidates_anywhere: float
    candidates_at_one_place: float
    candidates_when_stuck: float
    threshold: float
    low_impact_penalty: float
    age_bonus: float
    compound_bonus: float
    neutral_penalty: float
    cooling: float
    stall: float
    descending: float


RUGGED = AnnealingSettings(
    near=0.1, candidates_anywhere=12.0, candidates_at_one_place=4.0, candidates_when_stuck=1.0,
    threshold=0.07, low_impact_penalty=0.3, age_bonus=0.04, compound_bonus=0.0,
    neutral_penalty=0.6, cooling=0.2, stall=1.0, descending=0.25,
)  # fmt: skip
"""For orders in which nearly every move matters: many short runs, led by the surrogate."""
FLAT = AnnealingSettings(
    near=0.2, candidates_anywhere=20.0, candidates_at_one_place=10.0, candidates_when_stuck=0.0,
    threshold=0.04, low_impact_penalty=0.01, age_bonus=0.008, compound_bonus=0.1,
    neutral_penalty=2.5, cooling=0.2, stall=10.0, descending=0.15,
)  # fmt: skip
"""For orders with plateaus, as when a bottleneck sets the cost: one long run."""
STRING = AnnealingSettings(
    near=0.0, candidates_anywhere=8.0, candidates_at_one_place=3.0, candidates_when_stuck=2.0,
    threshold=0.2, low_impact_penalty=0.0, age_bonus=0.1, compound_bonus=0.0,
    neutral_penalty=0.6, cooling=0.1, stall=4.0, descending=0.3,
)  # fmt: skip
"""For bits and choices."""
LIGHT_SCREENING = {
    "candidates_anywhere": 3.0, "candidates_at_one_place": 2.0, "candidates_when_stuck": 0.0,
}  # fmt: skip
"""What changes when an evaluation takes less time than choosing it would."""
