"""The travelling salesman solver beside fast-tsp and LKH (through elkai).

docs/benchmarks/tsp.md gives the method. Every section but `reliability` measures time.
"""

import json
import multiprocessing
import statistics
import tempfile
from pathlib import Path

import fast_tsp
import numpy as np
from elkai import _elkai
from harness import DATA, main, python, seconds, table
from scipy.spatial.distance import cdist

from geospiza import tsp
from geospiza.tsp.metric import distances

FOLDER = DATA / "tsplib"
OPTIMA = dict(line.split(",") for line in (FOLDER / "optima.csv").read_text().split()[1:])
SCRATCH = tempfile.TemporaryDirectory()
PUBLISHED = ["pcb442", "att532", "gr666", "rat783", "dsj1000", "pr1002", "pr2392"]
GENERATED = ["uniform600", "uniform1500", "clustered600", "clustered1500"]
FAST_TSP_CAP, LKH_CAP = 4.0, 8.0
LARGEST_FAST_TSP_COST = 65_535


def generate(name):
    """Write points as the DIMACS challenge makes them, on a square that suits fast-tsp."""
    kind = name.rstrip("0123456789")
    size, side = int(name.removeprefix(kind)), 40_000
    rng = np.random.default_rng([size, len(kind)])
    points = side * rng.random((size, 2))
    if kind == "clustered":
        centres = points[rng.integers(size // 100, size=size)]
        points = centres + rng.normal(scale=side / size**0.5, size=(size, 2))
    lines = [f"{number} {x:.0f} {y:.0f}" for number, (x, y) in enumerate(points, 1)]
    head = f"TYPE: TSP\nDIMENSION: {size}\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION"
    path = Path(SCRATCH.name, f"{name}.tsp")
    path.write_text("\n".join([head, *lines, "EOF\n"]))
    return path


def path_of(name):
    return next(FOLDER.glob(f"{name}.*tsp")) if name in OPTIMA else generate(name)


def matrix_for_fast_tsp(problem):
    """Return whole costs, scaled down only if fast-tsp could not hold them."""
    size = len(problem)
    costs = distances(problem.data, problem.kind, *np.divmod(np.arange(size**2), size))
    costs = np.rint(costs * min(1, LARGEST_FAST_TSP_COST / costs.max())).reshape(size, size)
    np.fill_diagonal(costs, 0)
    return costs.astype(np.int32)


def fast_tsp_seconds(costs, target, first, cap):
    """Return the least budget, of a series that grows by √2, within which it reaches `target`."""
    budget = first
    while budget <= cap * 1.01:
        if fast_tsp.compute_cost(fast_tsp.find_tour(costs, budget), costs) <= target:
            return budget, False
        budget *= 2**0.5
    return cap, True


def run_lkh(text, target, seed, sender):
    # The optimum ends only the run that finds it, so there is one run, with trials to spare.
    settings = f"RUNS = 1\nMAX_TRIALS = 10000000\nOPTIMUM = {target:.0f}\nSEED = {seed + 1}\n"
    settings += "PROBLEM_FILE = :stdin:\n"
    sender.send(seconds(lambda: _elkai.solve_problem(settings, text)))


def lkh_seconds(path, problem, target, seed, cap):
    """Return the time that LKH, with its default search and told the optimum, takes to stop."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    arguments = path.read_text(), target, seed, sender
    process = multiprocessing.get_context("fork").Process(target=run_lkh, args=arguments)
    process.start()
    sender.close()
    taken, order = receiver.recv() if receiver.poll(cap) else (cap, None)
    process.kill()
    process.join()
    return taken, order is None or problem.length(np.array(order) - 1) > target


def our_seconds(problem, target, seed, cap=20):
    taken, tour = seconds(lambda: tsp.solve(problem, target=target, max_time=cap, seed=seed))
    return taken, tour.length > target


def summary(runs):
    """Return the geometric mean of the runs' times, and a cell that also counts capped runs."""
    mean, capped = statistics.geometric_mean(run[0] for run in runs), sum(run[1] for run in runs)
    return mean, f"over {mean:.3g} ({capped} of {len(runs)} capped)" if capped else f"{mean:.3g}"


def warm_up():
    tsp.solve(np.random.default_rng(0).random((50, 2)))


def optimum(quick):
    """Seconds to reach the optimum. For generated cities that is our own converged tour."""
    warm_up()
    row = table("Instance", "Geospiza, s", "fast-tsp, s", "LKH, s", "× fast-tsp", "× LKH")
    groups = {"TSPLIB": PUBLISHED[:1], "generated": GENERATED[:1]}
    for group, names in (
        groups if quick else {"TSPLIB": PUBLISHED, "generated": GENERATED}
    ).items():
        ratios = []
        for name in names:
            problem = tsp.read(path := path_of(name))
            best = tsp.solve(problem, target=float(OPTIMA.get(name, 0)), seed=100)
            target, costs = float(OPTIMA.get(name, best.length)), matrix_for_fast_tsp(problem)
            scaled = min(target, fast_tsp.compute_cost(best.order.tolist(), costs))
            share, repeats = (0.1, 1) if quick else (1, 3)
            means, cells = zip(
                summary([our_seconds(problem, target, seed) for seed in range(3 * repeats)]),
                summary(
                    [
                        fast_tsp_seconds(costs, scaled, 1 / 32, share * FAST_TSP_CAP)
                        for _ in range(repeats)
                    ]
                ),
                summary(
                    [
                        lkh_seconds(path, problem, target, seed, share * LKH_CAP)
                        for seed in range(repeats)
                    ]
                ),
                strict=True,
            )
            ratios.append((means[1] / means[0], means[2] / means[0]))
            row(name, *cells, *ratios[-1])
        overall = map(statistics.geometric_mean, zip(*ratios, strict=True))
        row(f"**Geometric mean, {group}**", None, None, None, *overall)


def large(quick):
    """fnl4461 against fast-tsp, then usa13509 in two minutes and 100,000 cities in one."""
    warm_up()
    row, scale = table("Instance", "Measure", "Result"), 0.02 if quick else 1
    problem, best = tsp.read(path_of("fnl4461")), float(OPTIMA["fnl4461"])
    theirs = fast_tsp_seconds(matrix_for_fast_tsp(problem), 1.0003 * best, 2.0, 16 * scale)
    row("fnl4461", "fast-tsp, s to 0.03%", summary([theirs])[1])
    ours = [our_seconds(problem, 1.0001 * best, seed, 20 * scale) for seed in range(3)]
    row("fnl4461", "Geospiza, s to 0.01%", summary(ours)[1])

    problem, best = tsp.read(path_of("usa13509")), float(OPTIMA["usa13509"])
    row("usa13509", "s to 0.1%", summary([our_seconds(problem, 1.001 * best, 0, 20 * scale)])[1])
    taken, tour = seconds(lambda: tsp.solve(problem, max_time=120 * scale, seed=1))
    row("usa13509", f"above the optimum after {taken:.0f} s", f"{tour.length / best - 1:.4%}")

    marks, peak = json.loads(
        python(f"""
import json, re, time, numpy as np
from geospiza import tsp
size, marks = {round(100_000 * scale)}, []
points = np.random.default_rng(0).random((size, 2))
estimate = 0.7124 * size**0.5 * (1 + 0.33 / size**0.5)
tsp.solve(points[:50])
start = time.perf_counter()
note = lambda tour: marks.append((time.perf_counter() - start, tour.length / estimate - 1))
note(tsp.solve(points, max_time={60 * scale}, seed=1, callback=note))
print(json.dumps([marks, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])]))
""")
    )
    name = f"{100_000 * scale:,.0f} uniform"
    row(name, "s to 5% above the estimate", next((at for at, gap in marks if gap <= 0.05), "never"))
    row(name, f"above the estimate after {marks[-1][0]:.0f} s", f"{marks[-1][1]:.2%}")
    row(name, "peak memory, MB", peak // 1024)


def threads(quick):
    """A whole search on one thread and on two. The tours must be the same."""
    warm_up()
    row = table("Instance", "One thread, s", "Two threads, s", "Speed-up")
    for name in ["a280"] if quick else ["pr1002", "pr2392", "fnl4461"]:
        problem = tsp.read(path_of(name))
        (one, first), (two, second) = (
            seconds(lambda p=problem, w=workers: tsp.solve(p, seed=1, workers=w))
            for workers in (1, 2)
        )
        assert np.array_equal(first.order, second.order)
        row(name, one, two, one / two)


def interfaces(quick):
    """Each way in, from the call to the converged tour."""
    warm_up()
    row, rng = table("Call", "Cities", "Seconds"), np.random.default_rng(0)
    for size in [50] if quick else [100, 1000]:
        points = rng.random((size, 2))
        matrix = cdist(points, points)
        calls = {
            "points": (points, {}),
            "points, open path": (points, {"open_path": True, "start": 0}),
            "latitude and longitude": (tsp.Problem.from_degrees(*(40 + 10 * points).T), {}),
            "matrix": (matrix, {}),
            "asymmetric matrix": (matrix * rng.uniform(1, 1.3, matrix.shape), {}),
        }
        for name, (given, options) in calls.items():
            taken = seconds(lambda g=given, o=options: tsp.solve(g, seed=1, **o))[0]
            row(f"`solve`: {name}", size, taken)

    places = Path(SCRATCH.name, "places.csv")
    rows = [f"place {at},{45 + 8 * a},{10 * b}" for at, (a, b) in enumerate(rng.random((500, 2)))]
    places.write_text("\n".join(["name,latitude,longitude", *rows, ""]))
    commands = [("TSPLIB", path_of("berlin52"), 52, {}), ("table", places, 500, {})]
    if not quick:
        commands.append(("table, first run ever", places, 500, {"NUMBA_CACHE_DIR": SCRATCH.name}))
    for name, path, size, environment in commands:
        code = f"import sys; sys.argv[1:] = ['tsp', {str(path)!r}, '--seed', '1']\n"
        code += "from geospiza.cli.app import main; main()"
        row(
            f"`geospiza tsp`: {name}",
            size,
            seconds(lambda c=code, e=environment: python(c, **e))[0],
        )


def reliability(quick):
    """How often a search that is told nothing, and stops by itself, ends at the optimum."""
    row, runs = table("Instance", "Runs at the optimum", "Worst excess"), 2 if quick else 10
    for name in ["berlin52"] if quick else [*OPTIMA, *GENERATED]:
        problem = tsp.read(path_of(name))
        if len(problem) <= 2392:
            lengths = [tsp.solve(problem, seed=seed).length for seed in range(runs)]
            best = float(OPTIMA.get(name, min(lengths)))
            row(name, f"{lengths.count(best)} of {runs}", f"{max(lengths) / best - 1:.4%}")


if __name__ == "__main__":
    main(optimum, large, threads, interfaces, reliability)
