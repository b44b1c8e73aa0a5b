from operator import add, mul, sub

import geospiza as gs
from geospiza.spaces.trees.tree import Tree
from tests.contract.cases import Case

SPACE = gs.Program([add, sub, mul], ["x", "y"], [1, gs.Real(-2, 2)], max_size=25, max_depth=5)


def cost(program):
    return float(sum(abs(program(x, 0.5) - x * x - 0.3) for x in (-1.0, 0.25, 2.0)))


def is_valid(program):
    return type(program) is Tree and len(program) <= 25 and program.depth <= 5


START = SPACE.parse("x * (y - -0.125) + 1")
CASES = {
    "program": Case(SPACE, cost, is_valid, START),
    "program in a dict": Case(
        {"gain": gs.Real(0, 1), "law": SPACE},
        lambda x: cost(x["law"]) + x["gain"],
        lambda x: 0 <= x["gain"] <= 1 and is_valid(x["law"]),
        {"gain": 0.5, "law": START},
    ),
}

ENTRIES = [
    ("default", None, CASES),
    ("GA", gs.GA(population=20), CASES),
    ("EP", gs.EP(population=20), {"program": CASES["program"]}),
]
