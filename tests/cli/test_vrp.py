import json

import pytest
from typer.testing import CliRunner

from geospiza.cli.app import build_app

STOPS = "name,x,y,load,from,to\nDepot,0,0,,,\nmill,30,0,5,08:00,08:30\ninn,30,40,3,10:00,11:00\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stops.csv").write_text(STOPS)
    (tmp_path / "vans.csv").write_text("name,capacity\nsmall,3\nlarge,5\n")
    return lambda line: CliRunner().invoke(build_app(), ["vrp", "stops.csv", *line.split()])


def test_timetables_are_printed(run):
    ran = run("--vehicles 2 --capacity 8 --speed 60 --service 10 --seed 1")
    lines = ran.stdout.splitlines()
    assert lines[4].split() == ["09:20", "40", "10:10", "40", "0", "inn"]
    assert (ran.exit_code, lines[-2]) == (0, "2 stops, 1 vehicle, distance 120")


def test_a_stop_left_out_is_named_and_sets_the_status(run):
    ran = run("--capacity load=4 --speed 60")
    assert "Left out: mill (too heavy)" in ran.stdout
    assert ran.exit_code == 1


def test_json_and_files(run, tmp_path):
    line = "--vehicles vans.csv --speed 60 --open --json -o plan.json -o plan.xlsx --plot plan.png"
    found = json.loads(run(line).stdout)
    assert (found["routes"], found["cost"], found["feasible"]) == ([[2], [1]], 80, True)
    assert json.loads((tmp_path / "plan.json").read_text()) == found
    assert (tmp_path / "plan.png").read_bytes().startswith(b"\x89PNG")
    assert run("--speed 60 --initial plan.xlsx -o plan.xlsx").exit_code == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--speed 60 -o plan.geojson", "needs latitudes"),
        ("--speed 60 --vehicles vans.csv -o vans.csv", "is an input"),
        ("--speed 60 --capacity 1,200", "write --capacity 800"),
        ("--speed 60 --vehicles 2.5", "whole number"),
    ],
)
def test_bad_options_are_refused_before_the_search(run, line, message):
    ran = run(line)
    assert (ran.exit_code, message in ran.stderr) == (2, True)
