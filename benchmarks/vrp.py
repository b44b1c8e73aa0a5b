"""Vehicle routing, beside PyVRP. See docs/benchmarks/vrp.md."""

import csv
import json
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from harness import DATA, main, python, seconds, table

from geospiza import vrp
from geospiza.vrp.annealing import Annealer

FOLDER = DATA / "vrplib"
KNOWN = {row["name"]: row for row in csv.DictReader((FOLDER / "optima.csv").open())}
HELD_OUT = {
    "capacities": ["X-n157-k13", "X-n280-k17", "X-n599-k92", "X-n1001-k43"],
    "time windows": ["C1_10_4", "RC1_10_3"],
    "mixed fleet": ["X322-HD"],
    "several depots": ["PR17B"],
}
TUNED_ON = {
    "capacities": ["X-n101-k25", "X-n200-k36", "X-n401-k29", "X-n801-k40"],
    "time windows": ["R1_10_1", "R2_10_5"],
    "mixed fleet": ["X115-HVRP", "X209-FSMFD"],
    "several depots": ["PR11A"],
}
# The least cost of each generated instance that any run of either solver has found, by seed.
SMALL_HELD_OUT = {
    7000: 1372.2,
    7001: 1051.0,
    7002: 1251.6,
    7003: 857.9,
    7004: 1340.1,
    7005: 1005.1,
    7006: 1036.2,
    7007: 897.5,
}
SMALL_TUNED_ON = {
    20: 1291.5,
    21: 1048.5,
    22: 1193.1,
    23: 946.8,
    24: 1302.7,
    25: 988.0,
    26: 1123.1,
    27: 883.0,
}


def read(name):
    return vrp.read(FOLDER / f"{name}.vrp", rounding=KNOWN[name]["rounding"])


def gap(plan, best):
    return 100 * (plan.cost / float(best) - 1) if plan.feasible else float("inf")


def warm_up():
    vrp.solve(vrp.Problem([(0, 0), (1, 1), (2, 0)]))


def ours(name, limits):
    """Return the gap of a run of each length."""
    warm_up()
    problem = read(name)
    plans = [vrp.solve(problem, max_time=limit, seed=1, progress=False) for limit in limits]
    return [gap(plan, KNOWN[name]["optimum"]) for plan in plans]


def pyvrp_costs(path, rounding, marks):
    """Return PyVRP's best cost at each of these times in one run. It does not plan for a limit."""
    import pyvrp

    data, found = pyvrp.read(path, rounding), {}
    scale = {"round": 1, "dimacs": 10, "exact": 1000}[rounding]
    start = time.perf_counter()

    def stop(best):
        elapsed = time.perf_counter() - start
        found.update({mark: best / scale for mark in marks if elapsed <= mark or mark not in found})
        return elapsed > marks[-1]

    pyvrp.solve(data, stop, seed=1, collect_stats=False, display=False)
    return [found[mark] for mark in marks]


def theirs(name, marks):
    costs = pyvrp_costs(FOLDER / f"{name}.vrp", KNOWN[name]["rounding"], marks)
    return [100 * (cost / float(KNOWN[name]["optimum"]) - 1) for cost in costs]


def published(quick):
    """Two runs at a time, each on a core of its own."""
    scale = 0.02 if quick else 1
    with ProcessPoolExecutor(2) as pool:
        large = pool.submit(ours, "Antwerp1", [60 * scale])
        parts = []
        for families, limits in ((HELD_OUT, [(4, 12), (30, 60)]), (TUNED_ON, [(4, 12)])):
            times = scale * np.transpose(limits)
            runs = {
                name: [pool.submit(theirs, name, times[1]), pool.submit(ours, name, times[0])]
                for names in families.values()
                for name in names
            }
            parts.append((families, limits, runs))
        for families, limits, runs in parts:
            headings = [text for a, b in limits for text in (f"Geospiza, {a} s", f"PyVRP, {b} s")]
            row = table("Instance", *headings)
            for family, names in families.items():
                gaps = [np.ravel([run.result() for run in runs[name][::-1]], "F") for name in names]
                for name, own in zip(names, gaps, strict=True):
                    row(name, *(f"{one:.2f}" for one in own))
                row(f"**{family}**", *(f"**{one:.2f}**" for one in np.mean(gaps, axis=0)))
        print(f"\nAntwerp1 after {60 * scale:g} s: {large.result()[0]:.2f}%")


def write_small(seed, folder):
    """Write 100 stops in the manner of Solomon's: odd seeds have wide windows and long routes."""
    rng, is_wide = np.random.default_rng(seed), seed % 2
    points = rng.integers(0, 80, (101, 2)).astype(float)
    if seed // 2 % 2:
        centres = rng.integers(5, 75, (6, 2))[rng.integers(6, size=50)]
        points[1:51] = np.clip(centres + rng.normal(0, 3, (50, 2)), 0, 80).round()
    points[0], horizon = 40, 1000 if is_wide else 240
    away = np.hypot(*(points - points[0]).T)
    middle = rng.uniform(away, horizon - away - 10)
    half = rng.uniform(*((30, 300) if is_wide else (10, 50)), 101)
    windows = np.column_stack(
        [np.maximum(0, middle - half), np.minimum(horizon - away - 10, middle + half)]
    )
    windows[0], demand = (0, horizon), rng.integers(1, 35, (101, 1))
    demand[0] = 0
    lines = ["TYPE: VRPTW", "DIMENSION: 101", "VEHICLES: 25", "EDGE_WEIGHT_TYPE: EUC_2D"]
    lines += [f"CAPACITY: {1000 if is_wide else 200}", "SERVICE_TIME: 10"]
    for heading, rows in (("NODE_COORD", points), ("DEMAND", demand), ("TIME_WINDOW", windows)):
        lines.append(f"{heading}_SECTION")
        lines += [" ".join(map(str, [at, *map(int, row)])) for at, row in enumerate(rows, 1)]
    path = Path(folder) / f"{seed}.vrp"
    path.write_text("\n".join([*lines, "DEPOT_SECTION", "1", "-1", "EOF", ""]))
    return path


def small(quick):
    """100 stops with time windows, in a second."""
    warm_up()
    row, limit = table("Seed", "Windows", "Geospiza", "PyVRP"), 0.05 if quick else 1
    with tempfile.TemporaryDirectory() as folder:
        for seed, best in SMALL_HELD_OUT.items():
            path = write_small(seed, folder)
            plan = vrp.solve(vrp.read(path, rounding="dimacs"), max_time=limit, seed=1)
            peer = 100 * (pyvrp_costs(path, "dimacs", [limit])[0] / best - 1)
            row(seed, "wide" if seed % 2 else "narrow", f"{gap(plan, best):.2f}", f"{peer:.2f}")


def threads(quick):
    """Moves a second, and the gap when two threads have 1/1.7 of the time that one has."""
    warm_up()
    moves, advance = [], Annealer.advance

    def counting(self, annealings, parts, each, *rest):
        moves.append(len(annealings) * parts * each)
        advance(self, annealings, parts, each, *rest)

    Annealer.advance = counting
    row = table("Instance", "Moves a second", "On two threads", "Gap, 7 s", "Two threads, 4.1 s")
    for name in ["X-n280-k17", "X-n1001-k43", "RC1_10_3", "Antwerp1"]:
        problem, rates, gaps = read(name), [], []
        for workers, limit in ((1, 7), (2, 7 / 1.7)):
            moves.clear()
            options = {"max_time": limit / 10 if quick else limit, "workers": workers, "seed": 1}
            taken, plan = seconds(lambda p=problem, o=options: vrp.solve(p, progress=False, **o))
            rates.append(sum(moves) / taken)
            gaps.append(f"{gap(plan, KNOWN[name]['optimum']):.2f}")
        row(name, round(rates[0], -3), f"{rates[1] / rates[0]:.2f}×", *gaps)
    Annealer.advance = advance


def memory(quick):
    """The peak memory of a new process that solves 20,000 stops."""
    warm_up()
    row = table("Stops", "Time windows", "Peak memory, MB")
    for hours in (False, True):
        peak = python(f"""
import re, numpy as np
from geospiza import vrp
rng, size = np.random.default_rng(0), {2_000 if quick else 20_000} + 1
opens = rng.uniform(0, 600, size) * (np.arange(size) > 0)
closes = np.append(1000, opens[1:] + 150)
hours = dict(earliest=opens, latest=closes, service=5) if {hours} else {{}}
places, demand = rng.random((size, 2)) * 100, rng.integers(1, 10, size)
problem = vrp.Problem(places, vrp.Vehicle(None, 100), demand=demand, **hours)
assert vrp.solve(problem, max_time=5).feasible
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
""")
        row("2,000" if quick else "20,000", "yes" if hours else "no", int(peak) // 1024)


WITHOUT = {
    "nothing": "",
    "exchanging tails and vehicles": "moves._EXCHANGE_TAILS = 0",
    "soft limits": "annealing._FIRST_WEIGHTS = annealing._LEAST_WEIGHTS = 1e6, 1e6",
    "opening routes by chance": "moves._OPEN_ROUTE = moves._OPEN_ROUTE_WITH_HOURS = 0; "
    "removal._TO_SPARE = removal._TO_SPARE_RARELY = 0",
    "annealing (only gains accepted)": "genetic._FIRST_TEMPERATURE = genetic._CHILD_TEMPERATURE = "
    "genetic.LAST_TEMPERATURE = annealing.LAST_TEMPERATURE = 1e-9",
    "crossover": "genetic.exchange_routes = lambda model, ours, *_: ours.copy()",
    "the population": "genetic._SHORTEST = genetic._AMPLE = genetic._AMPLE_WITH_HOURS = 1e9",
}


def parts(quick):
    """The mean gap after a fixed number of moves, with each part of the search switched off."""
    names = {family: names for family, names in TUNED_ON.items() if family != "several depots"}
    names["time windows"] = [*names["time windows"], *TUNED_ON["several depots"]]
    row = table("Without", *names, "100 stops")
    for part, change in WITHOUT.items():
        # Kernels freeze their constants when compiled, so each variant needs an empty cache.
        with tempfile.TemporaryDirectory() as folder:
            code = f"""
import json, sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
from vrp import *
from geospiza.vrp import annealing, genetic, moves, removal
{change}
def solve(problem, best, budget):
    genetic.GeneticSearch._usual_budget = lambda _: budget / {50 if quick else 1}
    return gap(vrp.solve(problem, seed=1), best)
families = {list(names.values())}
gaps = [[solve(read(n), KNOWN[n]["optimum"], 400_000) for n in own] for own in families]
problems = [vrp.read(write_small(seed, {folder!r}), rounding="dimacs") for seed in SMALL_TUNED_ON]
gaps.append([solve(one, best, 200_000) for one, best in zip(problems, SMALL_TUNED_ON.values())])
print(json.dumps(gaps))
"""
            gaps = json.loads(python(code, NUMBA_CACHE_DIR=folder))
        row(part, *(f"{statistics.mean(own):.2f}" for own in gaps))


if __name__ == "__main__":
    main(published, small, threads, memory, parts)
