"""The disk cache, on a copy of `core` that the tests can edit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import geospiza

STEP = "from geospiza.core.jit import helper\n@helper\ndef step(x):\n    return x + {}\n"
OUTER = """import numpy as np
from geospiza.core.jit import kernel
from geospiza.step import step
@kernel(allocates=True)
def outer(x):
    row = np.empty(1)
    row[0] = step(x)
    return row
"""


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "geospiza"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(geospiza.__file__).parent / "core", package / "core", ignore=ignore)
    shutil.copy(geospiza.__file__, package)
    (package / "step.py").write_text(STEP.format(1))
    (package / "outer.py").write_text(OUTER)
    return package


def run(package, before="", after="", **environment):
    """Return the kernel's answer, and how often the process said that it was compiling."""
    code = f"{before}\nfrom geospiza.outer import outer; outer(0.5); print(int(*outer(1)))\n{after}"
    environment = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"} | environment
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=package.parent,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr.count("compiling")


def test_a_changed_helper_or_a_damaged_file_is_compiled_again(package):
    assert run(package) == (2, 1)
    unneeded = "import sys; assert 'numba.np.linalg' not in sys.modules"
    # Loading skips most of Numba's set-up, which a later compile must then make up for.
    later = "import numba; assert numba.njit(lambda x: outer(x).sum())(1) == 2"
    assert run(package, after=f"{unneeded}\n{later}") == (2, 0)
    (package / "step.py").write_text(STEP.format(5))
    assert run(package) == (6, 1)

    for file in package.rglob("*.nbc"):
        saved = bytearray(file.read_bytes())
        saved[1000:2000] = bytes(1000)
        file.write_bytes(saved)
    assert run(package) == (6, 1)


def test_old_code_is_not_cached_under_a_source_that_came_later(package):
    upgrade = f"import geospiza.step as s; open(s.__file__, 'w').write({STEP.format(5)!r})"
    assert run(package, before=upgrade) == (2, 1)
    assert run(package) == (6, 1)


def test_with_no_writable_folder_it_runs_uncached(package):
    # A file in the folder's place stops root too, as permissions would not.
    (package / "__pycache__").touch()
    blocked = str(package / "step.py")
    assert run(package, HOME=blocked, XDG_CACHE_HOME=blocked) == (2, 1)
    assert not list(package.parent.rglob("*.nbc"))


def test_a_read_only_install_is_loaded_and_another_processor_compiles_its_own(package, tmp_path):
    assert run(package) == (2, 1)
    # Root ignores permissions, so the refusal is made where Numba tries the folder.
    read_only = """from numba.core import caching
def refuse(locator): raise PermissionError
caching.InTreeCacheLocator.ensure_cache_path = refuse"""
    own, built = tmp_path / "own", set(package.rglob("*.nbc"))
    assert run(package, before=read_only, NUMBA_CACHE_DIR=str(own)) == (2, 0)
    other = {"NUMBA_CACHE_DIR": str(own), "NUMBA_CPU_NAME": "generic"}
    assert run(package, before=read_only, **other) == (2, 1)
    assert (len(list(own.rglob("*.nbc"))), set(package.rglob("*.nbc"))) == (2, built)
