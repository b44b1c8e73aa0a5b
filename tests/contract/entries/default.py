import geospiza as gs
from geospiza.algorithms.auto import discrete
from tests.contract.entries import cases


class Annealing(gs.Auto):
    """What the default runs on a schedule at budgets too long for this suite."""

    def start(self, setup):
        return discrete.start(setup, None)


ENTRIES = [
    ("default", None, cases()),
    ("default at length", None, cases("reals", "numbers", budget=310)),
    ("annealing", Annealing(), cases("schedule")),
]
