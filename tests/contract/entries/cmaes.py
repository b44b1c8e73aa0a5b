import geospiza as gs
from tests.contract.entries import cases

ENTRIES = [
    ("CMAES", gs.CMAES(), cases("reals", "one real", "integers", "numbers")),
    ("diagonal BIPOP", gs.CMAES(covariance="diagonal", restarts="bipop"), cases("numbers")),
]
