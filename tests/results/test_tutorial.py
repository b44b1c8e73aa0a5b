import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_tutorial_shows_its_example_and_what_that_prints(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example = ROOT / "examples" / "first_ga.py"
    runpy.run_path(str(example))
    page = (ROOT / "docs" / "genetic-algorithms.md").read_text(encoding="utf-8")
    assert example.read_text(encoding="utf-8").split('"""\n\n')[1] in page
    assert f"```text\n{capsys.readouterr().out}```" in page
