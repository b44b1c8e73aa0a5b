"""Install Geospiza into a clean environment outside the checkout, and run the README's example.

    python tests/check_install.py [--python python3.13] [--git] [--extras all]

The install is made read-only first. As root ignores permissions, a file also takes the place of
each ``__pycache__`` folder, which is where Numba would cache.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--git", action="store_true", help="from a git URL rather than a wheel")
    parser.add_argument("--extras", default="")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        check(Path(name), options)


def check(folder, options):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment["XDG_CACHE_HOME"] = str(folder / "cache")

    def run(*command, **extra):
        return subprocess.run(
            command, cwd=folder, env=environment, text=True, **{"check": True} | extra
        )

    run(options.python, "-m", "venv", "env")
    programs = folder / "env" / "bin"
    pip = programs / "python", "-m", "pip", "--quiet"
    # The pip that comes with Python 3.11 refuses a URL without a host.
    source = f"git+file://localhost{ROOT.as_posix()}"
    if not options.git:
        run(*pip, "wheel", "--no-deps", ROOT)
        source = next(folder.glob("geospiza-*.whl")).as_uri()
    run(*pip, "install", f"geospiza[{options.extras}] @ {source}")

    (package,) = folder.glob("env/lib/*/site-packages/geospiza")
    assert (package / "py.typed").exists()
    for cache in list(package.rglob("__pycache__")):
        shutil.rmtree(cache)
        cache.touch()
    run("chmod", "-R", "a-w", package)

    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    run(programs / "python", "-c", re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1])
    assert list((folder / "cache").rglob("*.nbc")), "no kernel reached the user's cache folder"
    run(programs / "geospiza", "--help", stdout=subprocess.DEVNULL)

    (folder / "table.csv").write_text("x,y\n" + "".join(f"{x},{x > 9}\n" for x in range(20)))
    command = programs / "geospiza", "rules", "table.csv", "--target", "y"
    rules = run(*command, check=False, capture_output=True)
    if options.extras:
        assert rules.returncode == 0, rules.stderr
    else:
        assert (rules.returncode, "'learn' extra" in rules.stderr) == (2, True), rules.stderr
    print("The install works.")


if __name__ == "__main__":
    main()
