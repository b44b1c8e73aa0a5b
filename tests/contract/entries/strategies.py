import geospiza as gs
from tests.contract.entries import cases

ENTRIES = [
    ("ES", gs.ES(population=20), cases("reals", "integers", "numbers")),
    ("(1+1)-ES", gs.ES(population=1, plus=True, adaptation="one_fifth"), cases("one real")),
    ("EP", gs.EP(population=20), cases("reals", "permutation", "mixed")),
]
