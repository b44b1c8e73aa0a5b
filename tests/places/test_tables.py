import datetime
import math

import numpy as np
import openpyxl
import pandas as pd
import pytest

from geospiza import tsp

PLACES = "Name,Lat,Lon,note\nOslo,59.91,10.75,a\nRome,41.9,12.5,b\nLima,-12.05,-77.04,c\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "places.csv").write_text(text, encoding="utf-8")
        return tsp.read(tmp_path / "places.csv", **options)

    return read


@pytest.mark.parametrize("degrees", [1e-6, 1, 4.5, 4.7, 90, 179])
def test_great_circles_are_accurate_near_and_far(degrees):
    problem = tsp.Problem.from_degrees([0, 0], [179.5, 179.5 + degrees])
    assert problem.distance(0, 1) == pytest.approx(6371.0088 * math.radians(degrees), abs=1e-9)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (PLACES, {}),
        ("\ufeff" + PLACES.replace(",", " ; ").replace("\n", "\r\n\r\n"), {}),
        (PLACES.replace(",", ";").replace(".", ","), {"decimal": ","}),
        (PLACES.replace("Name,Lat,Lon", "Town,Latitude (deg),stop_lng"), {}),
        (PLACES.replace("Name,Lat,Lon", "who,n,e"), {"latitude": "N", "longitude": "e"}),
    ],
)
def test_tables_of_places(read, text, options):
    problem = read(text, **options)
    assert problem.names == ("Oslo", "Rome", "Lima")
    assert problem.distance("oslo", "Rome") == pytest.approx(2006, abs=1)


def test_plane_coordinates_and_codes(read):
    problem = read("id,y,x\n007,0,0\n010,0.3,0.4\n")
    assert problem.names == ("007", "010")
    assert problem.points.tolist() == [[0, 0], [0.4, 0.3]]
    assert problem.distance(0, 1) == pytest.approx(0.5)


@pytest.mark.parametrize("header", ["client,ville", "id,ville", "stop,city"])
def test_words_are_preferred_to_digits_as_names(read, header):
    text = f"{header},x,y\n001,Besançon 2,0,0\n002,Nîmes,3,4\n"
    assert read(text).names == ("Besançon 2", "Nîmes")
    assert read(text, name=header.split(",")[0]).names == ("001", "002")


def test_a_workbooks_cells_reach_the_route_with_their_types(tmp_path):
    day, noon = datetime.datetime(2026, 3, 1), datetime.datetime(2026, 3, 1, 12)
    rows = [
        ("a", 0, 0, day, noon, datetime.time(9, 30), datetime.timedelta(hours=30), True, "12", 5),
        ("b", 3, 0, None, day, None, datetime.timedelta(hours=2), False, "13", "NA"),
        ("c", 3, 4.5, "soon", noon, datetime.time(17), None, None, "14", 1.5),
    ]
    book = openpyxl.Workbook()
    for row in [(), ("name", "x", "y", *"defghij"), rows[0], (), *rows[1:]]:
        book.active.append([None, *row])
    book.save(tmp_path / "places.xlsx")
    tour = tsp.solve(tmp_path / "places.xlsx", start="a", end="c")
    tour.write(tmp_path / "route.xlsx")
    written = list(openpyxl.load_workbook(tmp_path / "route.xlsx").active.values)
    assert repr([row[1:-1] for row in written[1:]]) == repr(rows)
    tour.write(tmp_path / "route.csv")
    assert ",2026-03-01,,2:00:00,False,13,NA," in (tmp_path / "route.csv").read_text()
    with pytest.raises(ValueError, match="must end in"):
        tour.write(tmp_path / "route.json")


def test_a_table_of_costs_is_matched_by_name(read):
    problem = read("from,b,a,c\na,1,,2\nb,,3,4\nc,5,6,\n")
    assert problem.data.tolist() == [[0, 1, 2], [3, 0, 4], [6, 5, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLACES.replace("41.9", ""), "line 3, column 'Lat': there is no value"),
        (PLACES.replace("41.9", "141.9"), "line 3, column 'Lat': 141.9 .* swapped"),
        (PLACES.replace("Lat", "North"), "no pair of coordinates .* --latitude"),
        ("name,lat,lon,x,y\na,1,2,3,4\nb,5,6,7,8\n", "two kinds of coordinates"),
        ("name,from_x,to_x,y\na,1,2,3\nb,5,6,7\n", "x could be any of"),
        ("from;a;b\na;0;1.500\nb;2,25;0\n", "line 2, column 'b': '1.500'"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_table_of_costs_needs_no_names_down_its_side(read):
    problem = read("a,b,c,d\n0,1,2,3\n4,0,5,6\n7,8,0,9\n1,1,1,0\n")
    assert (problem.distance("b", "c"), problem.distance("c", "b")) == (5, 8)


def test_a_data_frame_is_taken_by_its_columns_names():
    frame = pd.DataFrame({"id": [10, 70, 30, 90], "y": [0, 4, 0, 4], "x": [0, 3, 3, 0]})
    for given in (frame, frame.set_index("id")):
        tour = tsp.solve(given)
        assert (tour.length, tour.names) == (14, ["10", "30", "70", "90"])
        assert tour.to_frame()["x"].tolist() == [0, 3, 3, 0]
    degrees = pd.DataFrame({"lat": [60, 60, 61, 61], "lon": [0, 1, 1, 0]}, index=list("abcd"))
    assert tsp.solve(degrees, start="c").length == pytest.approx(331.9, abs=0.1)
    costs = pd.DataFrame([[1, 0, 9], [0, 9, 1], [9, 1, 0]], list("abc"), list("bac"))
    assert tsp.solve(costs).names == ["a", "b", "c"]
    assert tsp.solve(pd.DataFrame(frame[["x", "y"]].to_numpy())).length == 14
    with pytest.raises(ValueError, match=r"no pair of coordinates .* Problem\.from_points"):
        tsp.solve(frame.set_axis(list("abc"), axis=1))


def test_a_route_is_written_with_its_columns_and_reads_back(read, tmp_path):
    tour = tsp.solve(read(PLACES.replace("Oslo", "=1+1")), start="Rome", end="Lima")
    tour.write(tmp_path / "route.csv")
    lines = (tmp_path / "route.csv").read_text().splitlines()
    assert lines[0] == "visit order,Name,Lat,Lon,note,distance to next"
    assert lines[2].startswith("2,'=1+1,59.91,10.75,a,")
    again = tsp.read(tmp_path / "route.csv")
    assert list(again.names) == tour.names == ["Rome", "=1+1", "Lima"]
    assert again.length(np.arange(3), open_path=True) == pytest.approx(tour.length)


@pytest.mark.filterwarnings("error")
def test_other_columns_reach_the_route_as_they_were_written(read, tmp_path):
    rows = ["a,0,0,01185,1.5", "b,3,0,01185,about 2", 'c,3,4,20500,"1,500"']
    tsp.solve(read("\n".join(["name,x,y,zip,load", *rows]))).write(tmp_path / "route.csv")
    lines = (tmp_path / "route.csv").read_text().splitlines()[1:]
    assert [line.partition(",")[2].rpartition(",")[0] for line in lines] == rows


def test_the_picture_follows_the_tour_across_the_date_line():
    from matplotlib.figure import Figure

    problem = tsp.Problem.from_degrees([0, 1, 1, 0], [179, -179, 179, -179], names="ab$d")
    axes = tsp.solve(problem).plot(Figure().add_subplot())
    assert axes.lines[0].get_xydata().tolist() == [[179, 0], [179, 1], [181, 1], [181, 0], [179, 0]]
    assert not any(label.get_parse_math() for label in axes.texts)


@pytest.mark.parametrize("labels", ["id", "id beside names", "index", "padded"])
def test_a_number_is_never_taken_for_a_position_where_it_could_be_an_id(labels):
    def places(ids):
        frame = pd.DataFrame({"x": [0, 3, 3, 0], "y": [0, 0, 4, 4]})
        if labels == "index":
            return frame.set_axis(ids)
        frame["id"] = [f"{one:04}" for one in ids] if labels == "padded" else ids
        return frame.assign(name=list("abcd")) if labels == "id beside names" else frame

    for role in ("start", "end"):
        with pytest.raises(ValueError, match=f"{role}: 1 could be .* write '1' in quotes"):
            tsp.solve(places([1, 2, 3, 4]), **{role: 1})
    tour = tsp.solve(places([1, 2, 3, 4]), start="1", end=4)
    assert tour.order.tolist() == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="could be"):
        tour.problem.with_fixed([(1, 2)])
    with pytest.raises(ValueError, match="could be"):
        tour.problem.distance(1, 2)
    assert tsp.solve(places([101, 102, 103, 104]), start=103).order[0] == 2
    assert tsp.solve(places([101, 102, 103, 104]), start=3).order[0] == 3
    assert tsp.solve(places([0, 1, 2, 3]), start=2).order[0] == 2


@pytest.mark.parametrize("word", ["inf", "Inf", "Infinity"])
def test_infinity_in_a_table_of_costs_forbids_an_edge(read, word):
    problem = read(f"from,a,b,c\na,{word},{word},2\nb,1,,4\nc,5,6,\n")
    assert problem.data.tolist() == [[0, math.inf, 2], [1, 0, 4], [5, 6, 0]]
    with pytest.raises(ValueError, match="line 2, column 'b'"):
        read(f"from,a,b,c\na,0,-{word},2\nb,1,,4\nc,5,6,\n")


COSTS = "from,Oslo,Rome,Lima,Bern\nOslo,0,1,2,3\nRome,4,0,5,6\nLima,7,8,0,9\nBern,1,1,1,0\n"


def test_a_matrix_may_have_remarks_and_another_letter_case(read):
    header, *rows = COSTS.splitlines()
    problem = read("\n".join([header.upper() + ",note", *(row + ",new" for row in rows)]))
    assert problem.names == ("Oslo", "Rome", "Lima", "Bern")
    assert problem.data.tolist() == read(COSTS).data.tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\nRome", "\nRoma", "line 3: the place 'Roma' has no column; did you mean 'Rome'"),
        ("\nRome", "\nOslo", "line 3: the place 'Oslo' comes twice"),
        ("Bern,1,1,1,0\n", "", "the column 'Bern' has no row"),
    ],
)
def test_a_place_that_spoils_a_matrix_is_named(read, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(COSTS.replace(old, new))
