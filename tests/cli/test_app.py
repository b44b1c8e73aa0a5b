import subprocess
import sys

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from geospiza.cli import common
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
    assert done.stderr == f"Error: {tmp_path}/[red]none.csv: No such file or directory\n"


def test_table_options_are_gathered():
    @common.with_table_options
    def command(table_options):
        common.show_json(table_options)

    done = invoke(command, "--skip-lines", "2,5-7", "--header-line", "0")
    assert done.stdout == '{"header_line": 0, "skip_lines": [2, 5, 6, 7]}\n'
    assert invoke(command, "--skip-lines", "7-5").exit_code == 2


def test_output_is_strict_and_inert(capsys):
    common.show_json({"x": np.array([1.5, np.nan]), "ok": np.True_})
    common.show("[bold]\x1b[2J")
    assert capsys.readouterr().out == '{"x": [1.5, null], "ok": true}\n[bold]\\x1b[2J\n'


def test_ctrl_c_reports_the_best_so_far():
    def search():
        error = KeyboardInterrupt()
        error.result = "best"
        raise error

    def command():
        with common.best_so_far(search) as found:
            common.show(found)

    done = invoke(command)
    assert (done.exit_code, done.stdout) == (130, "best\n")


def test_an_input_is_never_written_over(tmp_path):
    (tmp_path / "t.csv").touch()
    with pytest.raises(ValueError, match="is an input"):
        common.check_output(tmp_path / "t.csv", tmp_path / "." / "t.csv")
