import csv
import math

import pytest

from geospiza import vrp

FLEET = """NAME: fleet
TYPE: MDVRPTW
DIMENSION: 4
VEHICLES: 3
EDGE_WEIGHT_TYPE: EUC_2D
SERVICE_TIME: 1
NODE_COORD_SECTION
1 0 0
2 10 0
3 1 1
4 9 2
DEMAND_SECTION
1 0
2 0
3 5
4 8
TIME_WINDOW_SECTION
1 0 50
2 0 50
3 0 9
4 0 9
CAPACITY_SECTION
1 4
2 5
3 8
VEHICLES_DEPOT_SECTION
1 1
2 1
3 2
DEPOT_SECTION
1
2
-1
EOF
"""
SOLOMON = """R0

VEHICLE
NUMBER     CAPACITY
  2          10

CUSTOMER
CUST NO.  XCOORD.   YCOORD.    DEMAND   READY TIME  DUE DATE   SERVICE   TIME

    0      0       0       0       0     100       0
    1      3       4       4      20      30      10
    2      3       0       4       0      10      10
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "instance.txt").write_text(text)
        return vrp.read(tmp_path / "instance.txt", **options)

    return read


@pytest.mark.parametrize(
    ("rounding", "cost"),
    [("round", 6), ("dimacs", 7.2), ("exact", 2 * (math.sqrt(2) + math.sqrt(5)))],
)
def test_a_route_is_listed_for_its_own_vehicle(read, rounding, cost, tmp_path):
    plan = vrp.solve(read(FLEET, rounding=rounding))
    assert (plan.routes, plan.cost) == ([[], [2], [3]], pytest.approx(cost))
    plan.write(tmp_path / "plan.sol")
    assert (tmp_path / "plan.sol").read_text().startswith("Route #1:\nRoute #2: 2\nRoute #3: 3\n")
    assert vrp.evaluate(plan.problem, tmp_path / "plan.sol").routes == plan.routes


def test_solomons_format(read):
    plan = vrp.solve(read(SOLOMON))
    assert (plan.routes, plan.cost) == ([[2, 1], []], 12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FLEET.replace("4 8\n", ""), "line 15: DEMAND_SECTION has 3 lines, not 4"),
        (FLEET.replace("3 5\n", "3 -5\n"), "line 15: a number is negative"),
        (FLEET.replace("3 0 9", "3 0"), "line 20: has 2 numbers, not 3"),
        (FLEET.replace("3 2\nDEP", "3 7\nDEP"), "no place is called '7'"),
        (FLEET.replace("VEHICLES: 3\n", ""), "without giving VEHICLES"),
        (FLEET.replace("SERVICE_TIME", "VEHICLES_MAX_DISTANCE"), "not supported"),
        (FLEET.replace("DEMAND_", "BACKHAUL_"), "'BACKHAUL_SECTION' is no keyword"),
        (FLEET.partition("TIME_WINDOW")[0], "without a TIME_WINDOW_SECTION"),
        (SOLOMON.replace("20      30", "20"), "line 11: a customer needs"),
    ],
    ids=range(9),
)
def test_damage_and_unsupported_limits_are_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_the_best_known_plans_are_feasible_at_their_published_costs(data):
    folder = data / "vrplib"
    for row in csv.DictReader((folder / "optima.csv").read_text().splitlines()):
        problem = vrp.read(folder / f"{row['name']}.vrp", rounding=row["rounding"])
        plan = vrp.evaluate(problem, folder / f"{row['name']}.sol")
        assert plan.feasible, row
        assert plan.cost == pytest.approx(float(row["optimum"]), rel=1e-5)
