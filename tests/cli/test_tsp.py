import json

import numpy as np
import pytest
from typer.testing import CliRunner

from geospiza import tsp
from geospiza.cli.app import build_app


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stops.csv").write_text("stop,x,y\nmill,0,0\ninn,3,4\nfarm,3,0\nweir,0,4\n")
    (tmp_path / "costs.csv").write_text("from,a,b,c\na,0,1,2\nb,3,0,4\nc,5,6,0\n")
    return lambda line: CliRunner().invoke(build_app(), ["tsp", *line.split()])


def test_the_route_is_listed_with_its_length(run):
    lines = run("stops.csv --seed 1").stdout.splitlines()
    assert [line.split()[-1] for line in lines[1:5]] == ["mill", "farm", "inn", "weir"]
    assert lines[-2:] == ["Round trip through 4 places: length 14", "Converged. Seed 1."]


def test_json_and_files(run, tmp_path):
    ran = run("stops.csv --start inn --end weir --json -o route.tour --plot route.png")
    found = json.loads(ran.stdout)
    assert (found["names"], found["length"]) == (["inn", "farm", "mill", "weir"], 11)
    assert tsp.read_tour("route.tour").tolist() == found["order"] == [1, 2, 0, 3]
    assert (tmp_path / "route.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_resumes_its_checkpoint_and_refuses_that_of_another_route(run):
    points = np.random.default_rng(0).random((150, 2))
    np.savetxt("many.csv", points, delimiter=",", header="x,y", comments="")
    hasty = json.loads(run("many.csv --json --checkpoint run.db --max-time 0").stdout)
    resumed = json.loads(run("many.csv --json --checkpoint run.db").stdout)
    assert resumed == json.loads(run(f"many.csv --json --seed {hasty['seed']}").stdout)
    assert resumed["length"] < hasty["length"]
    assert "another open_path" in run("many.csv --checkpoint run.db --open").stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.tsp", "absent.tsp"),
        ("stops.csv --start mil", "did you mean 'mill'"),
        ("stops.csv --start 7", "'7' in the column 'stop' (--name"),
        ("stops.csv -o route.xls", "must end in .csv, .tsv, .xlsx, .parquet or .tour"),
        ("stops.csv -o stops.csv", "is an input"),
        ("stops.csv --plot route.doc", ".png, .svg or .pdf"),
        ("costs.csv --plot route.png", "needs coordinates"),
    ],
)
def test_bad_input_gets_one_message(run, line, message):
    ran = run(line)
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert message in ran.stderr


def test_edges_can_be_forbidden_or_fixed(run, tmp_path):
    (tmp_path / "costs.csv").write_text("from,a,b,c\na,0,inf,2\nb,3,0,4\nc,5,6,0\n")
    assert json.loads(run("costs.csv --json").stdout)["names"] == ["a", "c", "b"]
    assert "forbidden edge" in run("costs.csv --fixed a,b").stdout
    assert json.loads(run("stops.csv --fixed mill,inn --json").stdout)["length"] == 16
    assert "two places" in run("stops.csv --fixed mill").stderr
