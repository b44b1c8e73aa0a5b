"""A small problem on each kind of space."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import geospiza as gs


class Case(NamedTuple):
    space: Any
    cost: Callable[[Any], float]
    is_valid: Callable[[Any], bool]
    start: Any
    budget: int = 130


def is_array(x, dtype, size, low, high):
    right_form = isinstance(x, np.ndarray) and x.dtype == dtype and x.shape == (size,)
    return right_form and bool(np.all((low <= x) & (x <= high)))


def is_mixed(x):
    return (
        list(x) == ["rate", "layers", "solver", "order", "on"]
        and type(x["rate"]) is float
        and 1e-6 <= x["rate"] <= 1e-1
        and type(x["layers"]) is int
        and 1 <= x["layers"] <= 8
        and x["solver"] in ("cg", "lu", "qr")
        and type(x["order"]) is list
        and sorted(x["order"]) == [10, 20, 35, 80]
        and is_array(x["on"], bool, 3, 0, 1)
    )


SPACES = {
    "reals": Case(
        gs.Real(-5, [5, 5, 5, 1]),
        lambda x: float(np.sum((x - 2) ** 2) + np.sum(np.sin(5 * x))),
        lambda x: is_array(x, np.float64, 4, -5, np.array([5, 5, 5, 1])),
        np.array([0.1, 0.2, -5.0, 1.0]),
    ),
    "one real": Case(
        gs.Real(1e-3, 10, log=True),
        lambda x: float(np.sin(40 * x) + x),
        lambda x: type(x) is float and 1e-3 <= x <= 10,
        0.1,
    ),
    "integers": Case(
        gs.Integer(-50, 1000, size=6),
        lambda x: float(np.abs(x - 7).sum() + x[0] % 5),
        lambda x: is_array(x, np.int64, 6, -50, 1000),
        np.array([1, 2, 3, 4, -50, 1000]),
    ),
    "numbers": Case(
        {"count": gs.Integer(1, 8), "ratio": gs.Real(0, 1, size=2)},
        lambda x: float((x["count"] - 3) ** 2 + np.sin(20 * x["ratio"]).sum()),
        lambda x: (
            type(x["count"]) is int
            and 1 <= x["count"] <= 8
            and is_array(x["ratio"], np.float64, 2, 0, 1)
        ),
        {"count": 8, "ratio": np.array([0.25, 0.3])},
    ),
    "bits": Case(
        gs.Binary(40),
        lambda x: float(np.sin(np.arange(40)) @ x),
        lambda x: is_array(x, bool, 40, 0, 1),
        np.arange(40) % 3 == 0,
    ),
    "choices": Case(
        gs.Choice("ACGT", size=12),
        lambda x: float(sum(ord(base) * np.sin(at) for at, base in enumerate(x))),
        lambda x: type(x) is list and len(x) == 12 and set(x) <= set("ACGT"),
        list("GATTACAGATTA"),
    ),
    "permutation": Case(
        gs.Permutation(12),
        lambda x: float(np.sin(np.arange(12)) @ x),
        lambda x: is_array(x, np.int64, 12, 0, 11) and len(set(x)) == 12,
        np.arange(12)[::-1],
    ),
    "schedule": Case(
        {"order": gs.Permutation(10), "machine": gs.Integer(1, 3, size=10)},
        lambda x: float(np.sin(np.arange(10) * x["machine"]) @ x["order"]),
        lambda x: (
            is_array(x["order"], np.int64, 10, 0, 9)
            and len(set(x["order"])) == 10
            and is_array(x["machine"], np.int64, 10, 1, 3)
        ),
        {"order": np.arange(10)[::-1], "machine": np.arange(10) % 3 + 1},
    ),
    "encoded": Case(
        gs.Encoded(gs.Integer(0, 1000, size=3), bits=10, gray=True),
        lambda x: float(np.abs(x - 300).sum()),
        lambda x: is_array(x, np.int64, 3, 0, 1000),
        np.array([0, 1000, 77]),
    ),
    "mixed": Case(
        {
            "rate": gs.Real(1e-6, 1e-1, log=True),
            "layers": gs.Integer(1, 8),
            "solver": gs.Choice(["cg", "lu", "qr"]),
            "order": gs.Permutation([10, 20, 35, 80]),
            "on": gs.Binary(3),
        },
        lambda x: (
            float(np.sin(np.log(x["rate"])) + x["layers"] + x["order"][0] + x["on"].sum())
            + (x["solver"] != "lu")
        ),
        is_mixed,
        {
            "rate": 1e-3,
            "layers": 2,
            "solver": "qr",
            "order": [80, 10, 35, 20],
            "on": np.ones(3, bool),
        },
    ),
}


class Recorder:
    """An objective that remembers a copy of every argument, and every value."""

    def __init__(self, cost):
        self.cost, self.xs, self.values = cost, [], []

    def __call__(self, x):
        self.xs.append(copy.deepcopy(x))
        self.values.append(self.cost(x))
        return self.values[-1]


def text(x):
    """Equal for equal solutions, to the last digit."""
    with np.printoptions(precision=17):
        return repr(x)
