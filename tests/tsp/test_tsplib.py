import csv
import gzip
import random
import re

import numpy as np
import pytest

from geospiza import tsp

POINTS = """NAME : five
TYPE : TSP
COMMENT : a house
DIMENSION : 5
EDGE_WEIGHT_TYPE : EUC_2D
FIXED_EDGES_SECTION
1 3
-1
NODE_COORD_SECTION
1 0 0
2 40 0
3 40 30
4 20 45
5 0 30
EOF
"""
COSTS = np.array([[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]])
LAYOUTS = {
    "FULL_MATRIX": "9 1 2 3 1 9 4 5\n2 4 9 6 3 5 6 9",
    "UPPER_ROW": "1 2 3\n4 5\n6",
    "LOWER_ROW": "1 2 4 3 5 6",
    "UPPER_DIAG_ROW": "0 1 2 3 0 4 5 0 6 0",
    "LOWER_DIAG_ROW": "0 1 0 2 4 0 3 5 6 0",
    "UPPER_COL": "1 2 4 3 5 6",
    "LOWER_COL": "1 2 3 4 5 6",
    "UPPER_DIAG_COL": "0 1 0 2 4 0 3 5 6 0",
    "LOWER_DIAG_COL": "0 1 2 3 0 4 5 0 6 0",
}


def explicit(layout="FULL_MATRIX"):
    return (
        f"TYPE: TSP\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
        f"EDGE_WEIGHT_SECTION\n{LAYOUTS[layout]}\nEOF\n"
    )


@pytest.fixture
def read(tmp_path):
    def read(content, name="case.tsp", reader=tsp.read):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return reader(tmp_path / name)

    return read


def table_of(problem):
    return [[problem.distance(a, b) for b in range(len(problem))] for a in range(len(problem))]


@pytest.mark.parametrize(
    ("kind", "one", "other", "distance"),
    [
        ("EUC_2D", "0 0", "4.5 0", 5),  # Halves round up, not to even.
        ("EUC_2D", "0 0", "1 1", 1),
        ("EUC_3D", "0 0 0", "2 3 6", 7),
        ("CEIL_2D", "0 0", "1 1", 2),
        ("CEIL_2D", "0 0", "3 4", 5),
        ("MAN_2D", "0 0", "1.3 -1.3", 3),
        ("MAN_3D", "0 0 0", "1 2 -3", 6),
        ("MAX_2D", "0 0", "1.3 -2.5", 3),
        ("MAX_3D", "0 0 0", "1 2 -3", 3),
        ("ATT", "0 0", "10 0", 4),
        ("ATT", "0 0", "30 10", 10),
        ("GEO", "0 0", "0 1", 112),
        ("GEO", "0 -0.30", "0 0.30", 112),  # Thirty minutes each way.
        ("GEO", "0 0", "0 0.59", 110),
        ("XRAY1", "1 0 0", "359 1 1", 200),  # The first motor turns full circle.
        ("XRAY2", "0 0 0", "1 3 1", 200),
    ],
)
def test_distances_are_rounded_as_the_format_says(read, kind, one, other, distance):
    text = f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n1 {one}\n2 {other}\n"
    assert read(text).distance(0, 1) == distance


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_matrix_layout(read, layout):
    assert table_of(read(explicit(layout))) == COSTS.tolist()


def test_an_asymmetric_matrix_runs_from_row_to_column(read):
    problem = read(explicit().replace("TSP", "ATSP").replace("9 1 2", "9 7 2"))
    assert (problem.distance(0, 1), problem.distance(1, 0)) == (7, 1)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("\ufeff" + POINTS.replace("\n", "\r\n"), "a.tsp"),
        (POINTS.replace("\n", "\r"), "a.tsp"),
        (POINTS.replace("\n", " \n\n  ").replace(" ", "\t"), "a.txt"),
        (POINTS.lower().replace(" :", ""), "a"),
        (POINTS.replace("house", "café\nCOMMENT: more").encode("latin-1"), "a.tsp"),
        (POINTS.replace("EOF\n", "").replace(": TSP", ": TSP (Anon)"), "a.tsp"),
        (POINTS.replace("1 0 0\n2 40 0", "002 4.0e+01 0\n001 0 0"), "a.tsp"),
        (gzip.compress(POINTS.encode()), "a.tsp.gz"),
    ],
    ids=range(8),
)
def test_files_as_people_save_them(read, content, name):
    problem = read(content, name)
    assert table_of(problem) == table_of(read(POINTS))
    assert problem.fixed.tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (POINTS.replace("EUC_2D", "EUC_4D"), "line 5: EDGE_WEIGHT_TYPE 'EUC_4D' is not one of"),
        (POINTS.replace(": TSP", ": CVRP"), "line 2: TYPE 'CVRP'"),
        (POINTS.replace(": 5", ": 6"), "line 14: .* has 5 cities, but DIMENSION 6 on line 4"),
        (POINTS.replace(": 5", ": 4"), "line 14: .* DIMENSION is wrong"),
        (POINTS.replace(": 5", ": five"), "line 4: DIMENSION must be"),
        (POINTS.replace(": 5", ": 999999999999"), "line 4: .* limit of 200,000"),
        (explicit().replace(": 4", ": 10001"), "line 2: .* limit of 10,000"),
        (POINTS.replace("20 45", "20 nan"), "line 13: NaN"),
        (POINTS.replace("20 45", "20 4,5"), "line 13: '4,5' is not a number; use a decimal point"),
        (POINTS.replace("20 45", "20"), "line 13: has 2 numbers"),
        (POINTS.replace("4 20", "3 20"), "line 13: city 3 comes twice"),
        (POINTS.replace("1 0 0", "0 0 0"), "line 10: cities are numbered from 1"),
        (POINTS.replace("1 3\n", "1 3\n3 2\n2 1\n"), "line 9: this fixed edge closes a loop"),
        (POINTS.replace("COORD_", "COORDS_"), "line 9: .* did you mean 'NODE_COORD_SECTION'"),
        (explicit().replace("9 1 2", "9 7 2"), "line 6: .* make the TYPE ATSP"),
        (explicit().replace(" 6 9", ""), "line 7: .* 14 numbers .* cut short"),
        (POINTS.encode("utf-16"), "line 1: is not UTF-8"),
        ("", "without giving DIMENSION"),
    ],
    ids=range(18),
)
def test_damage_is_named_with_its_line(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", [POINTS, explicit("UPPER_ROW"), explicit()], ids=range(3))
def test_a_file_cut_anywhere_is_never_misread_in_silence(read, text):
    whole = table_of(read(text))
    for size in range(1, len(text)):
        try:
            found = table_of(read(text[:size]))
        except (ValueError, UserWarning) as error:
            found = whole if re.search(r"case.tsp, line \d+: ", str(error)) else error
        assert found == whole


@pytest.mark.filterwarnings("ignore:.*no EOF")
def test_generated_damage_gives_a_located_error_or_a_usable_problem(read):
    rng = random.Random(0)
    junk = ["", "nan", "-inf", "1e999", "1e200", "-1", "0", "2.5", "x", "\n", ":", "EOF", "\0", "é"]
    refusals = []
    for _ in range(800):
        pieces = re.split(r"(\s+)", rng.choice([POINTS, explicit(rng.choice(list(LAYOUTS)))]))
        for _ in range(rng.randint(1, 3)):
            pieces[rng.randrange(len(pieces))] = rng.choice(rng.choice([junk, pieces]))
        try:
            problem = read("".join(pieces))
        except ValueError as error:
            refusals.append(str(error))
        else:
            assert np.isfinite(tsp.solve(problem, max_time=0).length)
    assert 400 < len(refusals) < 800
    assert [text for text in refusals if not re.search(r"case.tsp, line \d+: ", text)] == []


def test_tour_files_go_both_ways(read, tmp_path):
    tour = tsp.solve(read(POINTS), start="2")
    tour.write(tmp_path / "five.tour")
    text = (tmp_path / "five.tour").read_text()
    assert "TOUR_SECTION\n2\n" in text
    assert np.array_equal(tsp.read_tour(tmp_path / "five.tour"), tour.order)
    with pytest.raises(ValueError, match="city 2 comes twice"):
        read(text.replace("\n4\n", "\n2\n"), reader=tsp.read_tour)
    with pytest.raises(ValueError, match="has 4 cities"):
        read(text.replace("\n4\n", "\n"), reader=tsp.read_tour)
    with pytest.raises(ValueError, match="repeats city 1 and lacks city 2"):
        tsp.write_tour(tmp_path / "bad.tour", [0, 1, 1])


def test_every_published_tour_has_its_listed_length(data):
    folder = data / "tsplib"
    optima = dict(csv.reader((folder / "optima.csv").read_text().splitlines()))
    problems = {path.stem: tsp.read(path) for path in folder.glob("*tsp")}
    tours = {path.name.split(".")[0]: tsp.read_tour(path) for path in folder.glob("*.opt.tour")}
    assert tours
    for name, order in tours.items():
        assert problems[name].length(order) == int(optima[name]), name
