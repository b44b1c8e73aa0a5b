import geospiza as gs
from geospiza import operators as op
from tests.contract.entries import cases

TEXTBOOK = gs.GA(
    population=15, scaling=op.Windowing(), selection=op.Roulette(), replacement=op.Generational()
)

ENTRIES = [
    ("RandomSearch", gs.RandomSearch(population=20), cases()),
    ("GA", gs.GA(population=20), cases()),
    ("textbook GA", TEXTBOOK, cases("reals", "bits", "mixed")),
    ("steady GA", gs.GA(population=10, replacement=op.SteadyState(3)), cases("permutation")),
]
