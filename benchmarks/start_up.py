"""How long a whole process takes: the first ever, which compiles, and a later one.

The unit is ``python -c "import scipy.optimize"``, timed in turn with the later runs.
"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import DATA, main, seconds, table
from interfaces import write_inputs

import geospiza

SEARCH = "import geospiza as gs; gs.minimize({}, max_evals=1000, seed=1)"
REALS = "lambda x: x @ x, gs.Real(-5, 5, size=10)"
MIXED = "dict(a=gs.Real(0, 1), b=gs.Integer(1, 8), c=gs.Choice('xyz'))"
SEARCHES = {
    "`GA` on 10 reals": SEARCH.format(f"{REALS}, algorithm=gs.GA()"),
    "Default on 10 reals": SEARCH.format(REALS),
    "Default on a permutation of 20": SEARCH.format("lambda x: x[0], gs.Permutation(20)"),
    "Default on a mixed space": SEARCH.format(f"lambda x: x['a'] * x['b'], {MIXED}"),
}
COMMANDS = {
    "`tsp`, berlin52": ["tsp", DATA / "tsplib" / "berlin52.tsp"],
    "`vrp`, a table of 4 stops": ["vrp", "stops.csv", "--capacity", "10"],
    "`formula`, 200 rows": ["formula", "amounts.csv", "--target", "amount"],
    "`rules`, 200 rows": ["rules", "labels.csv", "--target", "label"],
}


def process(folder, *arguments):
    """Time a process whose kernel cache is in `folder`."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "kernels"))}
    options = {"cwd": folder, "env": environment, "check": True, "capture_output": True}
    return seconds(lambda: subprocess.run([sys.executable, *arguments], **options))[0]


def first_and_later(jobs, repeats):
    # As pip does when it installs.
    compileall.compile_dir(Path(geospiza.__file__).parent, quiet=1)
    row = table("Process", "First ever, s", "In imports", "Later, s", "In imports", "Import, s")
    for name, arguments in jobs.items():
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(Path(folder), 200)
            first = process(folder, *arguments)
            pairs = [
                (process(folder, *arguments), process(folder, "-c", "import scipy.optimize"))
                for _ in range(repeats)
            ]
        later, unit = map(statistics.median, zip(*pairs, strict=True))
        row(name, first, first / unit, later, later / unit, unit)


def searches(quick):
    first_and_later({name: ["-c", code] for name, code in SEARCHES.items()}, 1 if quick else 5)


def commands(quick):
    jobs = {name: ["-m", "geospiza", *words, "--seed", "0"] for name, words in COMMANDS.items()}
    first_and_later(jobs, 1 if quick else 3)


def ahead(quick):
    with tempfile.TemporaryDirectory() as folder:
        taken = process(folder, "-m", "geospiza", "compile", *(["vrp"] if quick else []))
        sizes = [file.stat().st_size for file in Path(folder).rglob("*.nbc")]
    table("`geospiza compile`, s", "Files", "MB")(taken, len(sizes), sum(sizes) / 1e6)


if __name__ == "__main__":
    main(searches, commands, ahead)
