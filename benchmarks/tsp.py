"""The travelling salesman solver beside fast-tsp and LKH (through elkai).

docs/benchmarks/tsp.md gives the method. All but `reliability` and `kinds` measure time.
"""

import json
import multiprocessing
import statistics
import tempfile
from functools import partial
from pathlib import Path

import fast_tsp
import numpy as np
from elkai import _elkai
from harness import DATA, main, python, seconds, table
from scipy.spatial.distance import cdist

from geospiza import tsp
from geospiza.places.distances import distances

FOLDER = DATA / "tsplib"
OPTIMA = dict(line.split(",") for line in (FOLDER / "optima.csv").read_text().split()[1:])
SCRATCH = tempfile.TemporaryDirectory()
PUBLISHED = ["pcb442", "att532", "gr666", "rat783", "dsj1000", "pr1002", "pr2392"]
GENERATED = ["uniform600", "uniform1500", "clustered600", "clustered1500"]
SMALL = ["uniform150", "drilling180", "clustered400", "grid450"]
OTHER_KINDS = ["grid1000", "drilling1000", "roads250", "flowshop250", "random250"]
FAST_TSP_CAP, LKH_CAP = 4.0, 10.0
LARGEST_FAST_TSP_COST = 65_535
SIDE = 40_000


def uniform(rng, size):
    return SIDE * rng.random((size, 2))


def clustered(rng, size):
    centres = uniform(rng, size // 100)[rng.integers(size // 100, size=size)]
    return centres + rng.normal(scale=SIDE / size**0.5, size=(size, 2))


def grid(rng, size):
    side = round((1.25 * size) ** 0.5)
    return 100 * np.column_stack(np.divmod(rng.permutation(side**2)[:size], side))


def drilling(rng, size):
    pins = np.column_stack(np.divmod(np.arange(20), 10)) * (3, 1)
    chips = [rng.integers(150, size=2) + rng.permutation(pins.T).T for _ in range(size // 20)]
    return 25.4 * np.concatenate(chips)


def roads(rng, size):
    points = uniform(rng, size)
    return cdist(points, points) * rng.uniform(1, 1.3, (size, size))


def flowshop(rng, size):
    """The delay between jobs that pass twenty machines without waiting."""
    times = rng.integers(1, 100, (size, 20))
    ends = times.cumsum(axis=1)
    return (ends[:, None] - (ends - times)).max(axis=2)


def random(rng, size):
    return rng.integers(SIDE, size=(size, size))


def generate(name):
    """Write an instance, such as uniform600, as a TSPLIB file."""
    kinds = uniform, clustered, grid, drilling, roads, flowshop, random
    kind = next(kind for kind in kinds if name.startswith(kind.__name__))
    size = int(name.removeprefix(kind.__name__))
    rows = np.rint(kind(np.random.default_rng([size, len(kind.__name__)]), size))
    if rows.shape[1] == 2:
        head = "TSP", "EUC_2D\nNODE_COORD_SECTION"
        rows = np.column_stack([np.arange(1, size + 1), rows])
    else:
        head = "ATSP", "EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\nEDGE_WEIGHT_SECTION"
    header = f"TYPE: {head[0]}\nDIMENSION: {size}\nEDGE_WEIGHT_TYPE: {head[1]}"
    path = Path(SCRATCH.name, f"{name}.tsp")
    np.savetxt(path, rows, "%d", header=header, footer="EOF", comments="")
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


def race(names, quick):
    """Seconds to reach the optimum. For generated cities that is our own converged tour."""
    warm_up()
    row = table("Instance", "Geospiza, s", "fast-tsp, s", "LKH, s", "× fast-tsp", "× LKH")
    share, seeds, ratios = (0.1, range(1), []) if quick else (1, range(3), [])
    for name in names[:1] if quick else names:
        problem = tsp.read(path := path_of(name))
        best = tsp.solve(problem, target=float(OPTIMA.get(name, 0)), seed=100)
        target, costs = float(OPTIMA.get(name, best.length)), matrix_for_fast_tsp(problem)
        scaled = min(target, fast_tsp.compute_cost(best.order.tolist(), costs))
        runs = [
            [our_seconds(problem, target, seed) for seed in range(3 * len(seeds) + 1)],
            [fast_tsp_seconds(costs, scaled, 1 / 32, share * FAST_TSP_CAP) for _ in seeds],
            [lkh_seconds(path, problem, target, seed, share * LKH_CAP) for seed in seeds],
        ]
        means, cells = zip(*map(summary, runs), strict=True)
        ratios.append((means[1] / means[0], means[2] / means[0]))
        row(name, *cells, *ratios[-1])
    overall = map(statistics.geometric_mean, zip(*ratios, strict=True))
    row("**Geometric mean**", None, None, None, *overall)


def published(quick):
    race(PUBLISHED, quick)


def generated(quick):
    race(GENERATED, quick)


def large(quick):
    """fnl4461 against fast-tsp, then usa13509, and 100,000 cities in a minute."""
    warm_up()
    row, scale = table("Instance", "Measure", "Result"), 0.02 if quick else 1
    problem, best = tsp.read(path_of("fnl4461")), float(OPTIMA["fnl4461"])
    theirs = fast_tsp_seconds(matrix_for_fast_tsp(problem), 1.0003 * best, 2.0, 16 * scale)
    row("fnl4461", "fast-tsp, s to 0.03%", summary([theirs])[1])
    ours = [our_seconds(problem, 1.0001 * best, seed, 20 * scale) for seed in range(3)]
    row("fnl4461", "Geospiza, s to 0.01%", summary(ours)[1])

    problem, best = tsp.read(path_of("usa13509")), float(OPTIMA["usa13509"])
    row("usa13509", "s to 0.1%", summary([our_seconds(problem, 1.001 * best, 0, 20 * scale)])[1])
    taken, tour = seconds(lambda: tsp.solve(problem, max_time=20 * scale, seed=1))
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
        taken = {1: 0.0, 2: 0.0}
        for seed in range(2):
            orders = set()
            for workers in taken:
                more, tour = seconds(partial(tsp.solve, problem, seed=seed, workers=workers))
                taken[workers] += more / 2
                orders.add(tour.order.tobytes())
            assert len(orders) == 1
        row(name, taken[1], taken[2], taken[1] / taken[2])


def interfaces(quick):
    """Each way in. A search runs until it stops by itself."""
    warm_up()
    row, rng = table("Call", "Cities", "Seconds"), np.random.default_rng(0)
    for size in [50] if quick else [100, 1000]:
        points = rng.random((size, 2))
        calls = {
            "points": (points, {}),
            "points, open path": (points, {"open_path": True, "start": 0}),
            "latitude and longitude": (tsp.Problem.from_degrees(*(40 + 10 * points).T), {}),
            "matrix": (cdist(points, points), {}),
            "asymmetric matrix (`roads`)": (roads(rng, size // 2), {}),
        }
        for name, (given, options) in calls.items():
            taken = seconds(partial(tsp.solve, given, seed=1, **options))[0]
            row(f"`solve`: {name}", len(given), taken)

    tsp.read(places(2))
    small = {"TSPLIB points": path_of("berlin52"), "table": places(500)}
    big = {"TSPLIB points": "uniform100000", "TSPLIB matrix": "random1000"}
    big = {} if quick else {name: generate(big[name]) for name in big} | {"table": places(100_000)}
    for name, path in [*small.items(), *big.items()]:
        taken, problem = seconds(partial(tsp.read, path))
        row(f"`read`: {name}", len(problem), taken)

    commands = [(name, path, {}) for name, path in small.items()]
    if not quick:
        commands += [("table, first run ever", small["table"], {"NUMBA_CACHE_DIR": SCRATCH.name})]
    for name, path, environment in commands:
        code = f"import sys; sys.argv[1:] = ['tsp', {str(path)!r}, '--seed', '1']\n"
        code += "from geospiza.cli.app import main; main()"
        taken = seconds(partial(python, code, **environment))[0]
        row(f"`geospiza tsp`: {name}", len(tsp.read(path)), taken)


def places(size):
    degrees = (45, 0) + (8, 10) * np.random.default_rng(0).random((size, 2))
    rows = [f"place {at},{north:.6f},{east:.6f}" for at, (north, east) in enumerate(degrees)]
    path = Path(SCRATCH.name, f"places{size}.csv")
    path.write_text("\n".join(["name,latitude,longitude", *rows, ""]))
    return path


def ten_runs(problem, best):
    """Return the lengths at which searches stop. With no `max_time`, a target only saves time."""
    return [tsp.solve(problem, target=best, seed=seed).length for seed in range(10)]


def reliability(quick):
    """How often a search ends at the published optimum."""
    row = table("Instance", "Runs of 10 at the optimum", "Worst excess")
    for name in ["berlin52"] if quick else OPTIMA:
        if len(problem := tsp.read(path_of(name))) <= 2392:
            lengths = ten_runs(problem, best := float(OPTIMA[name]))
            row(name, lengths.count(best), f"{max(lengths) / best - 1:.4%}")


def generations(problem, seed):
    """Return a whole search's length, its generations until it had that, and those in all."""
    lengths = []
    length = tsp.solve(
        problem, seed=seed, callback=lambda so_far: lengths.append(so_far.length)
    ).length
    return length, lengths.index(length) + 1, len(lengths)


def kinds(quick):
    """How often a search ends at the best that it or one default run of LKH finds, and when."""
    headings = "Runs of 10 at the best", "Worst excess", "LKH's excess"
    row = table("Instance", *headings, "Generations to find", "To stop")
    for name in ["roads30"] if quick else [*SMALL, *OTHER_KINDS, *GENERATED]:
        problem = tsp.read(path := generate(name))
        settings = f"RUNS = 1\nTIME_LIMIT = {LKH_CAP}\nPROBLEM_FILE = :stdin:\n"
        order = _elkai.solve_problem(settings, path.read_text())
        theirs = problem.length(np.array(order) - 1)
        lengths, *counts = zip(*(generations(problem, seed) for seed in range(10)), strict=True)
        best = min(theirs, *lengths)
        excesses = (f"{one / best - 1:.4%}" for one in (max(lengths), theirs))
        row(name, lengths.count(best), *excesses, *(round(statistics.fmean(c)) for c in counts))


if __name__ == "__main__":
    main(published, generated, large, threads, interfaces, reliability, kinds)
