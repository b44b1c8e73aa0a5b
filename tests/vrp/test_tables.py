import datetime
import io
import json
import math

import numpy as np
import pandas as pd
import pytest

from geospiza import vrp

STOPS = """name,lat,lon,load,opens,closes,service,note
Depot,52.37,4.90,,07:00,18:00,,
Mill,52.39,4.64,300,08:30,10:00,10,=1+1
Inn,52.16,4.49,450,,12:00,15,007
Farm,52.09,5.12,200,13:00,,5,x
"""
VANS = {"vehicles": 2, "capacity": 800, "speed": 50}
ROADS = "from,Farm,Depot,Inn,Mill\nFarm,0,1,2,3\nDepot,4,0,5,6\nInn,7,8,0,9\nMill,inf,11,12,\n"


def frame(text):
    return pd.read_csv(io.StringIO(text))


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text=STOPS, **options):
        (tmp_path / "stops.csv").write_text(text, encoding="utf-8")
        return vrp.read("stops.csv", **VANS | options)

    return read


def assert_is_the_usual(problem):
    assert problem.places.names == ("Depot", "Mill", "Inn", "Farm")
    assert problem.depots.tolist() == [0]
    assert problem.demand.tolist() == [[0], [300], [450], [200]]
    assert problem.earliest.tolist() == [420, 510, 0, 780]
    assert problem.latest.tolist() == [1080, 600, 720, math.inf]
    assert problem.service.tolist() == [0, 10, 15, 5]


@pytest.mark.parametrize(
    "header",
    [
        "load,opens,closes,service",
        "Weight (kg),From,To,Service (min)",
        "demand,tw_start,tw_end,service_time",
        "Pallets,ReadyTime,DueDate,Time at stop",
        "qty,not before,not after,unloading minutes",
        "items,open_from,open_until,service_min",
        "kg,Window start,Window end,Stop time",
        "parcels,earliest arrival,deliver by,duration",
    ],
)
def test_columns_are_found_by_their_words(read, header):
    text = STOPS.replace("load,opens,closes,service", header)
    assert_is_the_usual(read(text))
    assert_is_the_usual(vrp.read(frame(text), **VANS))


def test_times_as_people_write_them(read):
    text = STOPS.replace("08:30", "8:30 AM").replace("13:00", "1 pm").replace("18:00", "18:00:00")
    assert_is_the_usual(read(text.replace(",10,", ",10 min,").replace(",15,", ",0:15,")))
    stops = frame(STOPS).assign(service=pd.to_timedelta([0, 10, 15, 5], unit="min"))
    stops["opens"] = pd.to_datetime("2027-01-05 " + stops["opens"])
    stops["closes (h)"] = [18, 10, 12, None]
    assert_is_the_usual(vrp.read(stops, ignore="closes", **VANS))
    hours = ["07:00-18:00", "08:30 – 10:00", "-12:00", "13:00-"]
    stops = frame(STOPS).drop(columns=["opens", "closes"]).assign(window=hours)
    assert_is_the_usual(vrp.read(stops, **VANS))


def test_a_workbook_with_a_sheet_of_vehicles(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in STOPS.splitlines():
        cells = row.split(",")[:7]
        book.active.append([datetime.time.fromisoformat(c) if ":" in c else c for c in cells])
    vans = book.create_sheet("Vehicles")
    header = "Van,Count,Capacity (kg),Start,Shift end,Max hours,Cost per km,Cost per hour"
    vans.append([*header.split(","), "Fixed cost", "Returns"])
    vans.append(["Small", 2, 500, datetime.time(8), "17:00", 6, 0.5, 20, 30, "yes"])
    vans.append(["Hired", None, 900, None, None, None, 2, None, None, "no"])
    book.save(tmp_path / "day.xlsx")
    problem = vrp.read(tmp_path / "day.xlsx", speed=50)
    assert_is_the_usual(problem)
    assert problem.fleet.tolist() == [
        (2, 0, 0, 480, 1020, 360, 30, 0.5, 20),
        (1, 0, -1, 420, math.inf, math.inf, 0, 2, 0),
    ]
    assert vrp.solve(problem, seed=1).vehicles == ["Small 1", "Small 2", "Hired"]


def test_several_loads_and_depots():
    stops = frame("name,x,y,weight,volume\nA,1,0,5,1\nNorth,0,0,,\nB,9,0,2,3\nSouth,10,0,,\n")
    vans = frame("plate,depot,max volume,capacity kg\nK1,South,3,4\nK2,North,2,9\n")
    plan = vrp.solve(vrp.read(stops, vehicles=vans))
    assert (plan.vehicles, plan.routes, plan.cost) == (["K1", "K2"], [[2], [0]], 4)
    problem = vrp.read(stops, depot=["North", "South"], capacity={"volume": 3})
    assert (problem.units, vrp.solve(problem).cost) == (("volume",), 4)
    assert vrp.read(stops.assign(type=["shop", "Depot", "shop", "depot"])).depots.tolist() == [1, 3]
    assert vrp.read(stops.assign(name=["Home Depot", "Depot", "b", "c"])).depots.tolist() == [1]


def test_a_load_is_named_without_its_unit():
    stops = frame("x,y,Weight (kg),Weight price,Pallets\n0,0,,,\n1,0,5,9,1\n")
    problem = vrp.read(stops, capacity={"weight": 7, "pallets": 2})
    assert (problem.units, problem.capacity.tolist()) == (("Weight (kg)", "Pallets"), [[7, 2]])
    with pytest.raises(ValueError, match="one column twice"):
        vrp.read(stops, capacity={"weight": 7, "kg": 9})
    with pytest.raises(ValueError, match="no column 'weight'"):
        vrp.read(stops.assign(**{"Weight (lb)": 11}), capacity={"weight": 7})


def test_a_routers_matrices_are_matched_by_name(read, tmp_path):
    (tmp_path / "roads.csv").write_text(ROADS)
    problem = read(speed=None, distances="roads.csv", durations="roads.csv", seconds=True)
    lengths, times = problem.travel([0, 1, 1], [1, 0, 3])
    assert lengths.tolist() == [6, 11, math.inf] == pytest.approx(list(times * 60))
    assert vrp.solve(problem).plot().get_title().startswith("stops: 3 stops")
    unplaced = frame(STOPS).drop(columns=["lat", "lon"])
    assert vrp.read(unplaced, durations=frame(ROADS).set_index("from")).travel(0, 1) == (6, 6)
    assert vrp.read(unplaced, durations=np.arange(16).reshape(4, 4)).travel(1, 0) == (4, 4)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (STOPS.replace("450", ""), {}, "line 4, column 'load': there is no value"),
        (STOPS.replace("450", "450 kg"), {}, "line 4, column 'load': '450 kg'"),
        (STOPS.replace("08:30", "8.30"), {}, "line 3, column 'opens': '8.30' is not a time"),
        (STOPS.replace("08:30", "8"), {}, "line 3, column 'opens': 8 could be hours"),
        ("name;x;y;kg\nDepot;0;0;0\na;1,5;2,5;1.400\n", {}, "'1.400' .* --thousands"),
        (STOPS.replace(":", ""), {}, "700 could be hours"),
        (STOPS.replace("08:30", "morning"), {}, "line 3, column 'opens': 'morning' is not a time"),
        (STOPS.replace("08:30", "11:00"), {}, "'Mill' closes before it opens"),
        (STOPS.replace("closes", "fermeture"), {}, "cannot tell what the times in 'fermeture'"),
        (STOPS.replace("service", "drop (min)"), {}, "cannot tell what the times in 'drop"),
        (STOPS.replace("note", "deadline"), {}, "latest could be"),
        (STOPS.replace("load", "charge"), {}, "no column of loads"),
        (STOPS.replace("Depot,52.37,4.90,", "Yard,52.37,4.90,5"), {}, "name it with --depot"),
        (STOPS, {"speed": None}, "give a speed"),
        (STOPS, {"vehicles": frame("name,tonnage\na,3\n")}, "what the column 'tonnage' limits"),
        (STOPS.replace("load", "kg"), {"vehicles": frame("capacity t\n3\n")}, "cannot tell"),
        (STOPS, {"distances": frame(ROADS.replace("Inn", "Pub")).set_index("from")}, "'Inn'"),
    ],
    ids=range(17),
)
def test_what_is_wrong_or_ambiguous_is_named(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "json"])
def test_a_saved_plan_starts_another_day(read, ending):
    yesterday = vrp.evaluate(read(), [["Farm"], ["Mill", "Inn"]])
    yesterday.write(f"plan.{ending}")
    lines = STOPS.splitlines()
    today = read("\n".join([*lines[:2], *lines[:1:-1], ""]))
    assert vrp.evaluate(today, f"plan.{ending}").routes == [[1], [3, 2]]
    today = read(STOPS.replace("Inn", "Pub"))
    assert vrp.solve(today, initial=f"plan.{ending}", max_time=0).feasible


def test_tables_and_geojson_tell_of_every_stop(read, tmp_path):
    plan = vrp.solve(read(STOPS.replace("200", "900")), seed=1)
    plan.write("plan.csv")
    table = pd.read_csv("plan.csv", dtype=str).fillna("")
    assert table["place"].tolist() == ["Depot", "Mill", "Inn", "Depot", "Farm"]
    assert table["start"][1] == "08:30"
    assert table["load on board"].tolist() == ["750", "450", "0", "0", ""]
    assert table["note"].tolist()[1:3] == ["'=1+1", "007"]
    assert table["left out because"][4] == "too heavy"
    plan.write("plan.geojson")
    line, *points = json.loads((tmp_path / "plan.geojson").read_text())["features"]
    assert line["geometry"]["coordinates"][:2] == [[4.9, 52.37], [4.64, 52.39]]
    assert [point["properties"]["name"] for point in points] == table["place"].tolist()


def test_a_failed_formula_does_not_lift_a_limit(read):
    with pytest.raises(ValueError, match="line 4, column 'closes': #N/A is a formula that failed"):
        read(STOPS.replace("12:00", "#N/A"))
    assert read(STOPS.replace("12:00", "#N/A"), missing=["#N/A"]).latest[2] == math.inf
    assert_is_the_usual(read(STOPS.replace("007", "#N/A")))


def test_a_plan_that_was_sorted_or_lost_a_vehicle_is_refused(read):
    plan = vrp.evaluate(problem := read(), [["Farm"], ["Mill", "Inn"]]).to_frame()
    with pytest.raises(ValueError, match="not in the order of 'visit'"):
        vrp.evaluate(problem, plan.sort_values("place"))
    with pytest.raises(ValueError, match="column 'vehicle': there is no value"):
        vrp.evaluate(problem, plan.assign(vehicle=plan["vehicle"].where(plan["visit"] == 0)))
