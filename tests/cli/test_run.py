"""``geospiza run`` and ``geospiza report``."""

import csv
import json
import os
import re
import shutil
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from typer.testing import CliRunner

import geospiza as gs
from geospiza.cli.app import build_app
from geospiza.cli.problem.command import split
from geospiza.cli.problem.job import read_problem
from tests.evaluation.workers.processes import has_ended

PROBLEM = """\
command = ["python", "cost.py", "{n}", "{word}"]

[parameters]
n = { type = "integer", low = 1, high = 6 }
word = { type = "choice", options = ["$(touch planted); a b", "=1+1", "<script>"] }

[objectives]
cost = "min"

[constraints]
load = { min = 20 }

[budget]
max_evals = 40

[run]
seed = 1
"""
SCRIPT = """\
import sys
n, word = int(sys.argv[1]), sys.argv[2]
if n == 5:
    print("<b>no licence</b>", file=sys.stderr)
    sys.exit(3)
print("working")
print(n + len(word), 10 * n)
"""
HANG = """\
import subprocess, sys, time
if sys.argv[1] == "5":
    print("meshing", file=sys.stderr, flush=True)
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"])
    print(child.pid, file=open("pid", "w"), flush=True)
    time.sleep(99)
print(1, 30)
"""


@pytest.fixture(autouse=True)
def python_on_the_path(monkeypatch):
    # On Windows, a virtual environment's python.exe would start a second process for each call.
    folder = sys.base_prefix if sys.platform == "win32" else Path(sys.executable).parent
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


@pytest.fixture
def problem(tmp_path):
    (tmp_path / "cost.py").write_text(SCRIPT)
    (tmp_path / "job.toml").write_text(PROBLEM)
    return tmp_path / "job.toml"


def geospiza(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)))


def edit(problem, old, new):
    assert old in problem.read_text("utf-8")
    problem.write_text(problem.read_text("utf-8").replace(old, new), "utf-8")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.sources = [], "", []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_program_is_tuned_resumed_and_reported(problem, tmp_path):
    edit(problem, "seed = 1", 'seed = 1\n[algorithm]\nname = "RandomSearch"')
    assert geospiza("run", problem).exit_code == 0
    found = json.loads(geospiza("run", problem, "--json", "--max-evals", 90).stdout)
    assert (found["x"], found["fun"], found["nfev"]) == ({"n": 2, "word": "=1+1"}, 6, 90)
    assert json.loads(Path(found["info"]["folder"], "parameters.json").read_text()) == found["x"]
    assert len(list((tmp_path / "job.calls").iterdir())) == 90
    assert not list(tmp_path.rglob("planted"))
    line = "CommandError: the command exited with status 3: <b>no licence</b>"
    assert {(one["x"]["n"], one["error"]) for one in found["failures"]} == {(5, line)}

    refused = geospiza("report", tmp_path / "job.db", "--csv", tmp_path / "all.json")
    assert "must end in .csv, .tsv, .xlsx or .parquet" in refused.stderr
    done = geospiza("report", tmp_path / "job.db", "--json", "--csv", tmp_path / "all.csv")
    summary = json.loads(done.stdout)
    assert (summary["best"]["x"], summary["nfev"]) == (found["x"], 90)
    assert len(summary["failures"]) == len(found["failures"])
    page = Page(tmp_path / "job.html")
    assert "script" not in page.tags
    assert "<b>no licence</b>" in page.text
    assert [source[:5] for source in page.sources] == ["data:"] * 4
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text().splitlines()))
    assert len(rows) == 90
    assert {row["word"] for row in rows} == {"$(touch planted); a b", "'=1+1", "<script>"}


def test_a_changed_script_is_refused_until_accepted(problem, tmp_path):
    edit(problem, 'cost = "min"', 'cost = "min"\nload = "max"')
    assert "cost  load  n  word" in geospiza("run", problem).stdout
    (tmp_path / "cost.py").write_text(SCRIPT + "# A comment.\n")
    refused = geospiza("run", problem)
    assert (refused.exit_code, "the file cost.py changed" in refused.stderr) == (2, True)
    found = json.loads(geospiza("run", problem, "--accept-changes", "--json").stdout)
    summary = json.loads(geospiza("report", tmp_path / "job.db", "--json").stdout)
    assert [one["fun"] for one in summary["front"]] == found["fun"]
    assert "Front of" in Page(tmp_path / "job.html").text


def test_a_hung_program_is_ended_with_its_children_and_quoted(problem, tmp_path):
    (tmp_path / "cost.py").write_text(HANG)
    edit(problem, "seed = 1", 'timeout = 3\nkeep = "failed"\n[start]\nn = 5\nword = "=1+1"')
    edit(problem, "[budget]", '[algorithm]\nname = "RandomSearch"\n[budget]')
    edit(problem, "high = 6", "high = 600")
    (failure,) = json.loads(geospiza("run", problem, "--json", "--max-evals", 3).stdout)["failures"]
    assert failure["error"] == "CommandTimeoutError: the command took more than 3 s"
    (folder,) = (tmp_path / "job.calls").iterdir()
    assert f"meshing\nIts files are in {folder}" in failure["traceback"]
    assert has_ended((folder / "pid").read_text())


def test_a_program_that_always_fails_says_why(problem, tmp_path):
    (tmp_path / "cost.py").write_text("raise SystemExit('no such mesh')")
    done = geospiza("run", problem, "--max-evals", 3)
    assert (done.exit_code, "no such mesh" in done.stderr) == (2, True)
    assert geospiza("report", tmp_path / "job.db").exit_code == 0
    assert "No evaluation has given a value" in Page(tmp_path / "job.html").text
    (tmp_path / "cost.py").write_text("print(1, 30)")
    mended = json.loads(geospiza("run", problem, "--max-evals", 3, "--json").stdout)
    assert (mended["nfev"], mended["failures"]) == (3, [])


@pytest.mark.parametrize(
    "argument",
    [
        "{here}/my decks/a.txt",
        "--deck={here}/my decks/a.txt,1",
        "{here}/my decks/{word}",
        "@PATH",
        "-I{here}/my decks",
    ],
)
def test_each_file_that_the_command_names_is_part_of_the_problem(problem, tmp_path, argument):
    (deck := tmp_path / "my decks" / "a.txt").parent.mkdir()
    deck.write_text("coarse")
    edit(problem, '"{word}"', json.dumps(argument.replace("PATH", str(deck))))
    before = read_problem(problem).command.identity
    deck.write_text("fine")
    assert read_problem(problem).command.identity != before


def test_a_log_that_the_program_writes_is_not(problem, tmp_path):
    edit(problem, '"{word}"', '"{here}/log"')
    (tmp_path / "log").touch()
    (tmp_path / "cost.py").write_text("import sys; open(sys.argv[2], 'a').write('.'); print(1, 30)")
    assert [geospiza("run", problem, "--max-evals", n).exit_code for n in (2, 4, 6)] == [0] * 3


def test_changed_limits_are_applied_to_the_stored_calls(problem):
    def best(*options):
        found = json.loads(geospiza("run", problem, "--json", *options).stdout)
        return found["x"]["n"]

    assert best() == 2
    for old, new, n in [
        ("min = 20", "min = 35", 4),
        ("min = 35", "min = 5", 1),
        ("[constraints]", '[constraints]\nodd = "n > 2"', 3),
    ]:
        edit(problem, old, new)
        assert geospiza("run", problem).exit_code == 2
        assert best("--accept-changes") == n == best()
        reported = geospiza("report", problem.with_suffix(".db"), "--json").stdout
        assert json.loads(reported)["best"]["x"]["n"] == n


def test_known_calls_are_judged_by_the_new_limits(problem, tmp_path):
    geospiza("run", problem)
    geospiza("report", tmp_path / "job.db", "--csv", tmp_path / "old.csv")
    edit(problem, "min = 20", "min = 35")
    edit(problem, "[objectives]", 'wall = { type = "integer", low = 1, high = 9 }\n[objectives]')
    edit(problem, "seed = 1", 'seed = 1\nknown = { file = "job.db", fixed = { wall = 3 } }')
    (tmp_path / "cost.py").write_text("print(99, 99)")
    for known in "job.db", "old.csv":
        edit(problem, "job.db", known)
        options = "--json", "--max-evals", 1, "--checkpoint", tmp_path / f"{known}.db"
        found = json.loads(geospiza("run", problem, *options).stdout)
        assert (found["x"], found["fun"], found["nfev"]) == (
            {"n": 4, "word": "=1+1", "wall": 3},
            8,
            1,
        )


SOLVER = """\
commands = ["python mesh.py in.dat", ["python", "solve.py"]]

[files]
templates = { "in.dat" = "deck.tpl" }
copy = ["lib"]
link = "big.bin"

[parameters]
height = { type = "integer", low = 1, high = 9 }
thick = { type = "choice", options = [1, 2, 4] }
metal = "copper"

[derived]
area = "height * thick"
cost = "area + drag"

[outputs]
cells = { label = "cells" }
drag = { file = "forces.csv", column = "drag", take = "max" }
size = { file = "stderr.txt", pattern = 'read (\\d+)' }

[objectives]
cost = "min"

[constraints]
slender = "height / thick >= 3"
cells = { min = 8 }

[start]
height = 8
thick = 2

[budget]
max_evals = 27
""".replace("\\\\", "\\")
MESH = """\
import sys
print("cells =", open(sys.argv[1]).read().partition("A=")[2], file=open("mesh.out", "w"))
"""
SOLVE = """\
import sys
open("forces.csv", "w").write(open("lib/forces").read())
print("read", len(open("big.bin").read()), file=sys.stderr)
print(open("mesh.out").read())
"""


@pytest.fixture
def solver(tmp_path):
    (tmp_path / "lib").mkdir()
    files = {
        "job.toml": SOLVER,
        "deck.tpl": "# {not ours}\nA={area:03d} M={metal}\n",
        "mesh.py": MESH,
        "solve.py": SOLVE,
        "lib/forces": "t,drag\n0,5\n1,2\n",
        "big.bin": "1234",
        "mesh.out": "cells = 999, from a run by hand",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path / "job.toml"


def test_a_solver_needs_no_wrapper(solver, tmp_path):
    done = geospiza("run", solver, "--json")
    found = json.loads(done.stdout)
    assert (found["x"], found["fun"]) == ({"height": 8, "thick": 1, "metal": "copper"}, 13)
    assert {name: found["info"][name] for name in ("cells", "size")} == {"cells": 8, "size": 4}
    calls = sorted((tmp_path / "job.calls").iterdir())
    assert [call.name for call in calls] == [f"{n + 1:04}" for n in range(found["nfev"])]
    tried = [json.loads((call / "parameters.json").read_text()) for call in calls]
    assert min(x["height"] / x["thick"] for x in tried) >= 3
    assert "best 13" in done.stderr
    edit(solver, "area + drag", "area - drag")
    assert "its formula now gives" in geospiza("run", solver, "--accept-changes").stderr
    edit(solver, "area - drag", "area + drag")
    (tmp_path / "lib" / "forces").write_text("t,drag\n0,1\n")
    assert "the file lib changed" in geospiza("run", solver).stderr


def test_check_shows_one_call_and_stores_nothing(solver, tmp_path):
    shown = geospiza("run", solver, "--check").stdout
    for part in "| A=016 M=copper", "cost = 21", "drag = 5.0  (by the column 'drag'", ">= 3: met":
        assert part in shown
    assert not (tmp_path / "job.db").exists()
    (tmp_path / "solve.py").write_text("print('Diverged at step 7'); raise SystemExit(4)")
    failed = geospiza("run", solver, "--check")
    assert (failed.exit_code, "in.dat" in failed.stdout) == (2, True)
    assert re.search("the command python.* exited with status 4: Diverged at step 7", failed.stderr)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["lib"]', '["lbi"]', "files.copy: there is no"),
        ('["lib"]', '{ "forces.csv" = "lib/forces" }', "an old forces.csv"),
        ('"deck.tpl"', '"big.bin"', "it has no {placeholder}"),
        ("area", "areas", "deck.tpl: {area:03d} is not a parameter"),
        ("thick >= 3", "thikc >= 3", "constraints.slender: 'thikc' is no"),
        ("/ thick >= 3", "/ thick", "must compare by"),
        ("(\\d+)", "\\d+", "one group"),
        ('cost = "min"', 'cots = "min"', "did you mean 'cost'?"),
        ('"forces.csv"', '"../forces.csv"', "in the call's own folder"),
        ('"solve.py"', '"solve.py", "{cost}"', "known only afterwards"),
    ],
)
def test_a_mistake_about_a_solver_is_named(solver, old, new, message):
    edit(solver, old, new)
    assert message in geospiza("run", solver).stderr


def test_a_command_on_windows_loses_its_quotes_and_keeps_its_backslashes():
    words = split(
        r"""C:\bin\python "C:\my models\it's.py" --out="a b" o'clock""", has_escapes=False
    )
    assert words == [r"C:\bin\python", r"C:\my models\it's.py", "--out=a b", "o'clock"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_evals", "max_eval", "[budget]: unknown key 'max_eval'; did you mean 'max_evals'?"),
        ("max_evals", "workers", "unknown key 'workers'; it belongs under [run]"),
        ("[objectives]", "[Objective]", "did you mean 'objectives'?"),
        ("high", "hihg", "parameters.n: unknown key 'hihg'; did you mean 'high'?"),
        (", high = 6", "", "parameters.n: 'high' is missing"),
        ("high = 6", "high = 0", "parameters.n: "),
        ("high = 6", "high = .6", "Write numbers as"),
        ('type = "integer", ', "", "it needs a type"),
        ('"integer"', '"int eger"', "did you mean 'integer'?"),
        ('"min"\n', '"minimise"\n', "objectives.cost must be one of 'min', 'max'"),
        ('"min"\n', "“min”\n", "line 8, column 8)\n    cost = “min”\nUse straight quotes"),
        ("{ min = 20 }", "20", "constraints.load must be a table"),
        ("{word}", "{wrod}", "did you mean 'word'?"),
        ('"{word}"', '">", "out"', "no shell runs it"),
        ('"python"', '"no-such-program"', "'no-such-program' was not found"),
        ('"python"', r'"C:\temp\run.exe"', "backslashes in 'single quotes'"),
        ('"python", ', "", "'cost.py' is not executable"),
        ("seed = 1", 'timeout = "1 min"', "timeout must be a number"),
        ("seed = 1", '[start]\nn = 9\nword = "=1+1"', "[start]['n']"),
        ("seed = 1", '[algorithm]\nname = "GA"\npopsize = 9', "[algorithm]: unknown key 'popsize'"),
    ],
)
def test_a_mistake_is_named_before_any_call(problem, old, new, message):
    edit(problem, old, new)
    done = geospiza("run", problem)
    assert done.exit_code == 2
    assert done.stderr.startswith(f"Error: {problem}: ")
    assert message in done.stderr
    assert len(list(problem.parent.iterdir())) == 2


def test_a_file_as_windows_saves_it(problem):
    def gist():
        job = read_problem(problem)
        return repr([job.space, job.directions, job.options, job.command.identity])

    clean = gist()
    problem.write_text(PROBLEM, encoding="utf-8-sig", newline="\r\n")
    assert gist() == clean
    problem.write_text(PROBLEM.replace('"min"', '"MIN "').replace("integer", "Integer"))
    assert gist() == clean
    problem.write_text(PROBLEM, encoding="utf-16")
    with pytest.raises(ValueError, match="save it as UTF-8"):
        read_problem(problem)


def call(problem, script, x=None):
    problem.with_name("cost.py").write_text(script)
    return read_problem(problem).command(x or {"n": 1, "word": ""})


def test_lists_braces_and_an_output_file(problem, tmp_path):
    edit(problem, '"{word}"]', '"-x={n}", "{{n}}", "{here}"]\noutput = "out.json"')
    edit(problem, "seed = 1", 'keep = "failed"')
    script = "import json, sys; words = sys.argv[1:]; got = ' '.join(words)\n"
    script += "json.dump(dict(cost=len(words), load=0, got=got), open('out.json', 'w'))"
    outcome = call(problem, script, {"n": [1, 0.1]})
    assert (outcome.value, outcome.info["got"]) == (5, f"1 0.1 -x=1,0.1 {{n}} {tmp_path}")
    assert not list((tmp_path / "job.calls").iterdir())


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has batch files")
def test_a_batch_file_is_found_without_its_ending_and_gets_values_as_text(problem, tmp_path):
    (folder := tmp_path / "R&D (new)").mkdir()
    (folder / "solve.bat").write_text('@python "%~dp0cost.py" %*')
    edit(problem, '"python", "cost.py"', '"./solve"')
    problem = problem.rename(folder / problem.name)
    assert call(problem, SCRIPT, {"n": 1, "word": "a&echo>planted"}).value == 15
    assert not list(tmp_path.rglob("planted"))


def test_a_link_needs_no_right_to_make_symbolic_links(solver, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError("A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    edit(solver, 'copy = ["lib"]\nlink = "big.bin"', 'link = ["lib", "big.bin"]')
    info = read_problem(solver).command({"height": 8, "thick": 1, "metal": "tin"}).info
    for name in "big.bin", "lib/forces":
        assert Path(info["folder"], name).samefile(tmp_path / name)


def test_the_example_is_a_problem():
    job = read_problem(Path(__file__).parents[2] / "examples" / "beam" / "beam.toml")
    assert list(job.space) == ["width", "height", "wall", "steel"]


@pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not installed")
def test_the_amplifier_is_tuned_through_ngspice(tmp_path):
    problem = Path(__file__).parents[2] / "examples" / "amplifier" / "amplifier.toml"
    options = "--json", "--seed", 1, "--checkpoint", tmp_path / "run.db"
    found = json.loads(geospiza("run", problem, *options).stdout)
    assert found["info"]["gain"] >= 20
    assert found["info"]["bandwidth"] >= 1e6
    # The load lets Rc be 1.6 kohm at most, and it must drop 3 V: so 1.9 mA, or 22 mW.
    assert 21 < found["fun"] < 30


def test_a_run_still_going_is_reported_even_without_matplotlib(tmp_path, monkeypatch):
    def report(_):
        monkeypatch.setitem(sys.modules, "matplotlib", None)
        return geospiza("report", tmp_path / "run.db").exit_code == 0

    result = gs.minimize(abs, gs.Real(1, 2), checkpoint=tmp_path / "run.db", callback=report)
    text = Page(tmp_path / "run.html").text
    assert all(part in text for part in ("Still running", f"{result.fun:.6g}", "'plot' extra"))


def test_report_refuses_what_is_no_checkpoint(problem):
    for path, message in (problem, "not a Geospiza"), (problem.with_name("a.db"), "no such file"):
        done = geospiza("report", path)
        assert (done.exit_code, message in done.stderr) == (2, True)
    assert len(list(problem.parent.iterdir())) == 2
