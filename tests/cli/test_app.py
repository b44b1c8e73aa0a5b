import re
import subprocess
import sys

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from geospiza.cli import options, printing, saving
from geospiza.cli.app import _reporting_errors


def invoke(command, *arguments):
    app = typer.Typer()
    app.command()(_reporting_errors(command))
    return CliRunner().invoke(app, list(arguments))


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "geospiza", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "pandas", "scipy", "sklearn"}
    assert "formula" in done.stdout


def test_bad_input_is_one_message(tmp_path):
    def command():
        (tmp_path / "[red]none.csv").read_text()

    done = invoke(command)
    assert (done.exit_code, done.stdout) == (2, "")
    assert done.stderr == f"Error: {tmp_path / '[red]none.csv'}: No such file or directory\n"


def test_table_options_are_gathered():
    @options.with_table_options
    def command(table_options):
        printing.show_json(table_options)

    done = invoke(command, "--skip-lines", "2,5-7", "--header-line", "0")
    assert done.stdout == '{"header_line": 0, "skip_lines": [2, 5, 6, 7]}\n'
    assert invoke(command, "--skip-lines", "7-5").exit_code == 2


def test_output_is_strict_and_inert(capsys):
    printing.show_json({"x": np.array([1.5, np.nan]), "ok": np.True_})
    printing.show("[bold]\x1b[2J")
    assert capsys.readouterr().out == '{"x": [1.5, null], "ok": true}\n[bold]\\x1b[2J\n'


def test_ctrl_c_reports_the_best_so_far():
    def search():
        error = KeyboardInterrupt()
        error.result = "best"
        raise error

    def command():
        with printing.best_so_far(search) as found:
            printing.show(found)

    done = invoke(command)
    assert (done.exit_code, done.stdout) == (130, "best\n")


def test_an_input_is_never_written_over(tmp_path):
    (tmp_path / "t.csv").touch()
    with pytest.raises(ValueError, match="is an input"):
        saving.check_outputs([tmp_path / "." / "t.csv"], output=tmp_path / "t.csv")


WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["pandas", "sklearn", "sympy", "matplotlib", "gymnasium"]))
from typer.testing import CliRunner
import geospiza as gs
from geospiza.cli.app import build_app

for line in sys.argv[1:]:
    print(CliRunner().invoke(build_app(), line).stderr.strip())
for name in "RuleClassifier", "SymbolicRegressor":
    try:
        getattr(gs, name)
    except ImportError as error:
        print(error)
"""


def test_a_missing_extra_is_named(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,2\n")
    lines = ["tsp t.csv --plot t.png", "tsp t.csv"] + [
        f"{command} t.csv {job}"
        for command in ("formula", "rules")
        for job in ("--target y", "--model m.json")
    ]
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *lines]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert re.findall(r"Geospiza's '(\w+)' extra", done.stdout) == ["plot"] + ["learn"] * 7
