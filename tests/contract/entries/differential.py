import geospiza as gs
from tests.contract.entries import cases

ENTRIES = [
    ("DE", gs.DE(population=20), cases("reals", "one real", "integers", "numbers")),
    ("L-SHADE", gs.DE(strategy="lshade"), cases("reals", "numbers")),
]
