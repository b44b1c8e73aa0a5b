import geospiza as gs
from tests.contract.entries import cases
from tests.contract.entries.spaces import NUMBERS

ENTRIES = [
    ("DE", gs.DE(population=20), cases("reals", "one real", "integers", "numbers")),
    ("PSO", gs.PSO(), cases("reals", "one real", "integers", "numbers")),
    ("PSO", gs.PSO(population=9), {"steps and shares": NUMBERS}),
    ("ring PSO", gs.PSO(population=9, neighbours=2), cases("reals")),
    ("L-SHADE", gs.DE(strategy="lshade"), cases("reals", "numbers")),
]
