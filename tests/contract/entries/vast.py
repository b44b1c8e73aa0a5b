import numpy as np

import geospiza as gs
from tests.contract.cases import Case, is_array

CASES = {
    "vast reals": Case(
        gs.Real(-1e9, 3e9, size=3),
        lambda x: float(np.sum((x - 20) ** 2) + np.sum(np.sin(5 * x))),
        lambda x: is_array(x, np.float64, 3, -1e9, 3e9),
        np.array([0.1, 0.2, -5.0]),
        budget=30,
    )
}

ENTRIES = [("default", None, CASES)]
