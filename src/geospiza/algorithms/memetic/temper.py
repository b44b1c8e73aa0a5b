"""How the walk behaves on each kind of landscape."""

from typing import NamedTuple


class Temper(NamedTuple):
    """Settings of the walk. Changes of cost are in units of its scale, at full heat.

    Attributes
    ----------
    near
        The share of moves that span a distance of random scale, rather than any distance.
    rivals_anywhere, rivals_at_one_place
        How many moves the forecast chooses among.
    restlessness
        How many times more rivals there are while the walk stands still.
    allowance
        The mean rise of cost that is accepted.
    charge_for_trifles
        What is added to the change of a move whose like never changes much.
    credit_for_resting
        What is taken from it for each genome's length of steps that its element has rested.
    credit_for_joint_moves
        What is taken from the change of several moves made at once, which cross a plateau sooner.
    no_change_outcome
        What the forecast holds against a move that changes nothing.
    cooling
        The share of the heat that is left at the end of a round.
    stall
        How many times a solution's neighbours may be tried without a gain, before a new start.
    descending
        The share of a round that descents from random starts may take.
    """

    near: float
    rivals_anywhere: float
    rivals_at_one_place: float
    restlessness: float
    allowance: float
    charge_for_trifles: float
    credit_for_resting: float
    credit_for_joint_moves: float
    no_change_outcome: float
    cooling: float
    stall: float
    descending: float


RUGGED = Temper(0.1, 12.0, 4.0, 1.0, 0.07, 0.3, 0.04, 0.0, 0.6, 0.2, 1.0, 0.25)
"""For orders in which nearly every move matters: many short walks, led by the forecast."""
FLAT = Temper(0.2, 20.0, 10.0, 0.0, 0.04, 0.01, 0.008, 0.1, 2.5, 0.2, 10.0, 0.15)
"""For orders with plateaus, as when a bottleneck sets the cost: one long drift."""
STRING = Temper(0.0, 8.0, 3.0, 2.0, 0.2, 0.0, 0.1, 0.0, 0.6, 0.1, 4.0, 0.3)
"""For bits and choices."""
