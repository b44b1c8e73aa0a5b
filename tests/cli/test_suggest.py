import csv
import json
import sys
from pathlib import Path

import openpyxl
import pytest

from tests.cli.test_run import edit, geospiza

PROBLEM = """\
[parameters]
water = { type = "real", low = 55, high = 85 }
flour = { type = "choice", options = ["white", "=rye"] }

[objectives]
rise = "max"

[constraints]
dry = "water <= 80"

[run]
seed = 1
"""


@pytest.fixture
def suggest(tmp_path):
    (tmp_path / "bread.toml").write_text(PROBLEM)
    return lambda n=3: geospiza("suggest", tmp_path / "bread.toml", tmp_path / "t.csv", "-n", n)


def rows_in(path):
    return list(csv.reader(path.read_text().splitlines()))


def test_a_few_sittings_find_the_best(suggest, tmp_path):
    for _ in range(6):
        assert suggest().exit_code == 0
        header, *rows = rows_in(tmp_path / "t.csv")
        rows = [[w, f, 9 - (float(w) - 72) ** 2 / 50 - (f != "white")] for w, f, _ in rows]
        with (tmp_path / "t.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
    assert header == ["water", "flour", "rise"]
    assert len({(water, flour) for water, flour, _ in rows}) == 18
    assert {flour for _, flour, _ in rows} == {"white", "'=rye"}
    assert max(float(water) for water, *_ in rows) <= 80
    assert max(rise for *_, rise in rows) > 8.95


@pytest.mark.parametrize("objectives", ['rise = "max"', 'rise = "max"\ncost = "min"'])
def test_the_users_file_keeps_its_style_and_no_row_is_repeated(suggest, tmp_path, objectives):
    edit(
        tmp_path / "bread.toml", '"real", low = 55, high = 85', '"choice", options = [55, 55.5, 56]'
    )
    edit(tmp_path / "bread.toml", 'rise = "max"', objectives)
    old = "\ufeffNotes;Flour;Water;Rise;cost\r\nschön;White;55,5;8,1;2\r\n"
    old += ";white;55;failed;\r\n;white;56;;"
    (tmp_path / "t.csv").write_bytes(old.encode())
    assert "2 done and 1 waiting" in suggest(4).stderr
    kept, _, added = (tmp_path / "t.csv").read_bytes().decode().partition(old + "\r\n")
    assert (kept, sorted(added.split())) == ("", [f";'=rye;{w};;" for w in ("55,5", "55", "56")])


def test_a_header_alone_will_do(suggest, tmp_path):
    (tmp_path / "t.csv").write_text("day,rise,flour,water\n")
    suggest(1)
    assert list(map(bool, rows_in(tmp_path / "t.csv")[1])) == [False, False, True, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "water,flour,rise\n60,white,3\n61,whte,3\n",
            "line 3 has a value that",
        ),
        ("water,flour,rise\n60,white,3\n61,white,high\n", "line 3"),
        ("water,flour,height\n60,white,3\n", "no column"),
    ],
)
def test_a_bad_row_is_named_and_the_file_left_alone(suggest, tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    assert message in suggest().stderr
    assert (tmp_path / "t.csv").read_text() == text


def test_every_kind_of_parameter_goes_through_the_table_the_command_and_the_report(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "problem-files.md").read_text("utf-8")
    kinds = page.partition('title="kinds.toml"\n')[2].partition("```")[0]
    kinds = kinds.replace('"python"', f"'{sys.executable}'")
    kinds = kinds.replace('"{width}"', '"{width}", "{solver.kind} {mix.ash:.1f} {rule}"')
    (problem := tmp_path / "kinds.toml").write_text(kinds + '[algorithm]\nname = "GA"')
    first = json.loads(geospiza("suggest", problem, tmp_path / "t.csv", "-n", 6, "--json").stdout)
    lines = (tmp_path / "t.csv").read_text().splitlines()
    (tmp_path / "t.csv").write_text("\n".join([lines[0], *(f"{row}-1" for row in lines[1:])]))
    assert "had 6 done" in geospiza("suggest", problem, tmp_path / "t.csv").stderr
    done = geospiza("run", problem, "--known", tmp_path / "t.csv", "--max-evals", 12, "--json")
    assert json.loads(done.stdout)["x"]["order"] == first["x"][0]["order"]
    assert geospiza("report", tmp_path / "kinds.db").exit_code == 0


def test_a_workbook_is_begun_read_and_extended(suggest, tmp_path):
    edit(
        tmp_path / "bread.toml",
        "[objectives]",
        'lid = { type = "choice", options = [true, false] }\n[objectives]',
    )
    command = "suggest", tmp_path / "bread.toml", tmp_path / "t.xlsx", "--json"
    (first,) = json.loads(geospiza(*command).stdout)["x"]
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    book.active["D2"] = 8
    book.save(tmp_path / "t.xlsx")
    (second,) = json.loads(geospiza(*command).stdout)["x"]
    assert "1 done and 1 waiting" in geospiza(*command).stderr
    rows = list(openpyxl.load_workbook(tmp_path / "t.xlsx").active.values)
    assert [row[:2] for row in rows[1:3]] == [
        (pytest.approx(x["water"]), x["flour"]) for x in (first, second)
    ]


@pytest.mark.parametrize("top", ["sep=;\n", "# Oven 2, in May\n"])
def test_lines_above_the_header_stay(suggest, tmp_path, top):
    (tmp_path / "t.csv").write_text(old := top + "water;flour;rise\n60;white;3\n")
    assert "had 1 done" in suggest().stderr
    assert (tmp_path / "t.csv").read_text().startswith(old)
