"""Every code block of the manual, and every example, runs."""

import os
import sys
from pathlib import Path

import pytest

from tests.pages import BLOCK, ROOT, TUTORIALS, pictures, run, with_code, with_output

PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/**/*.md")) - set(TUTORIALS))]

# Another processor may round differently, so only these parts of the output are compared.
PRINTED = {
    "simulator": ["success: True", "after 60 calls", "hit its stop'"],
    "deliveries": ["3 vehicles, 270.3 km", "9 of 11 stops", "12 stops"],
    "formula": ["Left out as outliers: 6", "(vmax)"],
    "first-ga": ["kg, worth", "of 20 runs"],
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
@pytest.mark.slow
def test_a_page_runs(page, folder):
    with_output(page)


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_shows_its_example_and_does_its_job(page, folder):
    assert page.read_text(encoding="utf-8") == with_code(page), "run python tests/pages.py"
    blocks = BLOCK.findall(with_output(page))
    output = "".join(body for _, language, _, body in blocks if language != "python")
    assert [line for line in PRINTED[page.stem] if line not in output] == []
    assert all((folder / name).exists() for name in pictures(page))


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
@pytest.mark.slow
def test_an_example_runs(example, folder):
    assert run([sys.executable, example]).strip()
