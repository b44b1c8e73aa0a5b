"""What the benchmarks share: the data folder, timing, tables and the command line.

Run a benchmark as ``python benchmarks/NAME.py [--quick] [SECTION ...]`` on an idle machine.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

DATA = Path(os.environ.get("GEOSPIZA_DATA", Path(__file__).parents[2] / "shared" / "data"))
# Code for a process's own peak memory in bytes. getrusage would count its parent's peak too.
PEAK_BYTES = "1024 * int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def seconds(call):
    """Return how long ``call()`` takes, and what it returns."""
    start = time.perf_counter()
    returned = call()
    return time.perf_counter() - start, returned


def microseconds_each(runs, repeats=5):
    """Return the median µs an evaluation of each run, by name.

    A run is a function of a seed that returns its number of evaluations. Each is warmed up once,
    and then they take turns, so that a slow spell of the machine falls on all of them.
    """
    times = {name: [] for name in runs}
    for seed in range(repeats + 1):
        for name, run in runs.items():
            taken, evaluations = seconds(lambda run=run, seed=seed: run(seed))
            times[name].append(1e6 * taken / evaluations)
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def python(code, **environment):
    """Run `code` in a new process, and return what it prints."""
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, check=True, capture_output=True, text=True
    ).stdout


def table(*headings):
    """Start a Markdown table, and return the function that prints a row of it."""

    def row(*cells):
        print("|", " | ".join(map(_cell, cells)), "|", flush=True)

    print()
    row(*headings)
    print("|---" * len(headings) + "|")
    return row


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "" if value is None else str(value)


def main(*sections):
    """Run the sections named on the command line, or all. Each is a function of `quick`."""
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser()
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(by_name))
    parser.add_argument("--quick", action="store_true", help="only check that it runs")
    arguments = parser.parse_args()
    for name in set(arguments.sections) - set(by_name):
        parser.error(f"{name!r} is not one of {', '.join(by_name)}")
    for name in arguments.sections or by_name:
        by_name[name](arguments.quick)
