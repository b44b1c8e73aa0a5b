import geospiza as gs
from tests.contract.entries import cases

MIXED = gs.Islands(algorithms=[gs.GA(population=10), gs.RandomSearch(population=5)], interval=3)
FULL = gs.Islands(algorithms=[gs.CMAES(), gs.DE(population=8), None], topology="full", interval=2)

ENTRIES = [
    ("Islands", MIXED, cases("mixed", "permutation")),
    ("full Islands", FULL, cases("reals")),
]
