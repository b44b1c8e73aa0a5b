import numpy as np

import geospiza as gs
from tests.contract.cases import Case, is_array

SIZES = ["XS", "S", "M", "L", "XL"]


def is_shares(x):
    return is_array(x, np.float64, 3, 0, 0.8) and abs(x.sum() - 1) < 1e-14


def is_subset(x):
    return is_array(x, np.int64, len(x), 0, 19) and 2 <= len(x) <= 5 and all(np.diff(x) > 0)


def is_numbers(x):
    return (
        x["metal"] == "copper"
        and x["gap"] in [k / 10 for k in range(21)]
        and x["size"] in SIZES
        and x["weights"].shape == (2, 2)
        and set(x["weights"].flat) <= {8, 16, 24}
        and is_shares(x["mix"])
    )


def is_conditional(x):
    match x:
        case {"kind": "a", "rate": float(rate), "then": None | int(1 | 2 | 3), **rest}:
            return not rest and 0 <= rate <= 1
        case {"kind": "b", "sites": sites, "mix": mix, **rest}:
            return not rest and is_subset(sites) and is_shares(mix)
    return x == "none"


def conditional_cost(x):
    if x == "none":
        return 1.0
    if x["kind"] == "a":
        return (x["rate"] - 0.3) ** 2 + (x["then"] or 2) / 9
    return float(np.sin(x["sites"]).sum() + x["mix"][0])


NUMBERS = Case(
    {
        "metal": "copper",
        "gap": gs.Real(0, 2, step=0.1),
        "size": gs.Choice(SIZES, ordered=True),
        "weights": gs.Integer(8, 30, (2, 2), step=8),
        "mix": gs.Simplex(3, high=0.8),
    },
    lambda x: float(np.sin(5 * x["gap"]) + len(x["size"]) + x["weights"][0, 1] * x["mix"][0]),
    is_numbers,
    {
        "metal": "copper",
        "gap": 0.3,
        "size": "XL",
        "weights": np.array([[8, 16], [24, 8]]),
        "mix": np.array([0.1, 0.2, 0.7]),
    },
    budget=40,
)
SUBSET = Case(
    gs.Subset(20, size=(2, 5)),
    lambda x: float(np.sin(x).sum()),
    is_subset,
    np.array([3, 19]),
    budget=45,
)
CONDITIONAL = Case(
    gs.Choice(
        [
            {"kind": "a", "rate": gs.Real(0, 1), "then": gs.Choice([None, gs.Integer(1, 3)])},
            {"kind": "b", "sites": SUBSET.space, "mix": gs.Simplex(3, high=0.8)},
            "none",
        ]
    ),
    conditional_cost,
    is_conditional,
    {"kind": "a", "rate": 0.5, "then": 3},
    budget=40,
)

ENTRIES = [
    ("default", None, {"steps and shares": NUMBERS, "subset": SUBSET, "conditional": CONDITIONAL}),
    ("GA", gs.GA(population=12), {"conditional": CONDITIONAL}),
    ("CMAES", gs.CMAES(), {"steps and shares": NUMBERS}),
]
