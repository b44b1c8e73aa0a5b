from dataclasses import replace

import geospiza as gs
from geospiza.algorithms.auto import discrete
from tests.contract.entries import cases


class Annealing(gs.Auto):
    """What the default runs on a schedule at budgets too long for this suite."""

    def start(self, setup):
        return discrete.start(setup, None)


class Unmodelled(gs.Auto):
    """What the default runs on a cheap objective at such budgets: all but its models."""

    def start(self, setup):
        return super().start(replace(setup, cheap=True, budget=10**5))


# A model takes milliseconds for each call, so those runs are short.
MODELLED = cases("reals", "one real", "integers", "numbers", "schedule", "mixed", budget=30)

ENTRIES = [
    ("default", None, cases(budget=60) | cases("permutation") | MODELLED),
    ("unmodelled", Unmodelled(), cases("reals", "integers", "numbers", "mixed", budget=200)),
    ("annealing", Annealing(), cases("schedule", budget=60)),
]
