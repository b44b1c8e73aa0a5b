"""``geospiza compile``. benchmarks/start_up.py runs it whole, from an empty cache."""

import inspect

from typer.testing import CliRunner

import geospiza as gs
from geospiza.cli.ahead import building, jobs
from geospiza.cli.app import build_app
from geospiza.spaces.space import Space


def test_every_public_space_has_a_job():
    public = [getattr(gs, name) for name, home in gs._HOMES.items() if home.startswith("spaces.")]
    kinds = {kind for kind in public if inspect.isclass(kind) and issubclass(kind, Space)}
    assert len(kinds) > 5
    assert kinds <= set(map(type, jobs.SPACES))


def test_it_names_just_the_kernels_that_no_job_calls(monkeypatch):
    known = building.inventory
    new = building.Entry("geospiza.vrp.new", "geospiza.vrp.new.loop", known()[0].folder, False)
    monkeypatch.setattr(building, "inventory", lambda: [*known(), new])
    done = CliRunner().invoke(build_app(), ["compile", "vrp"])
    assert done.exit_code == 0, done.output
    assert done.stderr == "Note: these will compile on first use: geospiza.vrp.new.loop\n"
    assert "kernels are ready" in done.stdout


def test_an_unknown_part_is_refused():
    done = CliRunner().invoke(build_app(), ["compile", "formulas"])
    assert (done.exit_code, "'formula'" in done.stderr) == (2, True)
