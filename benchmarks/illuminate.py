"""`illuminate` beside pyribs: QD score at equal evaluations, and time without the objective."""

import statistics
import time
from typing import NamedTuple

import numpy as np
from harness import main, table

import geospiza as gs

CELLS, EMITTERS, POPULATION = 100, 15, 36


def arm(angles):
    """A planar arm with links of length 1: even joints are good, and the features are its tip."""
    headings = angles.cumsum(axis=1)
    tip = np.column_stack([np.cos(headings).sum(axis=1), np.sin(headings).sum(axis=1)])
    return 100 * (1 - angles.var(axis=1)), tip


def sphere(x):
    """The linear projection of Fontaine and others (2020): the features are sums of half of x."""
    values = 100 * (1 - np.square(x - 2.048).mean(axis=1) / (5.12 + 2.048) ** 2)
    folded = np.divide(5.12, x, out=x.copy(), where=np.abs(x) > 5.12)
    return values, folded.reshape(len(x), 2, -1).sum(axis=2)


class Task(NamedTuple):
    """`bound` limits Geospiza's genes and `reach` the features. `sigma` is pyribs' first step."""

    function: object
    genes: int
    bound: float
    reach: float
    sigma: float


def arm_of(joints):
    return Task(arm, joints, np.pi, joints, 0.2)


def sphere_of(genes):
    # pyribs searches without bounds. These are wide enough to say nothing of where features peak.
    return Task(sphere, genes, 10.24, 2.56 * genes, 0.5)


TASKS = {
    "Arm, 30 joints": arm_of(30),
    "Arm, 100 joints": arm_of(100),
    "Sphere, 20 genes": sphere_of(20),
    "Sphere, 100 genes": sphere_of(100),
}


def ours(task, function, budget, seed, algorithm=None):
    def f(x):
        values, features = function(x)
        return gs.Outcome(values, features=features)

    archive = gs.illuminate(
        f,
        gs.Real(-task.bound, task.bound, size=task.genes),
        [(-task.reach, task.reach, CELLS)] * 2,
        algorithm=algorithm,
        vectorized=True,
        max_evals=budget,
        seed=seed,
        progress=False,
    )
    return archive.qd_score(0), archive.coverage


def pyribs(task, function, budget, seed, is_line=False):
    """CMA-MAE, or MAP-Elites with Iso+LineDD, with the settings of pyribs' examples."""
    from ribs import archives, emitters, schedulers

    def grid(**options):
        ranges = [(-task.reach, task.reach)] * 2
        return archives.GridArchive(
            solution_dim=task.genes, dims=(CELLS, CELLS), ranges=ranges, seed=seed, **options
        )

    best, x0 = grid(), np.zeros(task.genes)
    if is_line:
        steps = {"iso_sigma": 0.1 if task.function is arm else 0.5, "line_sigma": 0.2}
        size = EMITTERS * POPULATION
        line = emitters.IsoLineEmitter(best, x0=x0, batch_size=size, seed=seed, **steps)
        scheduler = schedulers.Scheduler(best, [line])
    else:
        annealed = grid(learning_rate=0.01, threshold_min=0.0)
        rules = {"ranker": "imp", "selection_rule": "mu", "restart_rule": "basic"}
        several = [
            emitters.EvolutionStrategyEmitter(
                annealed, x0=x0, sigma0=task.sigma, batch_size=POPULATION, seed=own, **rules
            )
            for own in range(seed * EMITTERS, (seed + 1) * EMITTERS)
        ]
        scheduler = schedulers.Scheduler(annealed, several, result_archive=best)
    for _ in range(budget // (EMITTERS * POPULATION)):
        scheduler.tell(*function(scheduler.ask()))
    return best.data("objective").clip(0).sum(), best.stats.coverage


def quality(quick):
    """The QD score over the number of cells, and the coverage, as medians of three seeds."""
    runs = {
        "Geospiza": ours,
        "pyribs' CMA-MAE": pyribs,
        "`MAPElites`": lambda *given: ours(*given, gs.MAPElites()),
        "pyribs' MAP-Elites": lambda *given: pyribs(*given, is_line=True),
    }
    row = table("Task", "Evaluations", *runs)
    for name, task in TASKS.items():
        for budget in [1080] if quick else [27_000, 270_000]:
            cells = []
            for run in runs.values():
                found = [run(task, task.function, budget, seed) for seed in (11, 12, 13)]
                score, coverage = np.median(found, axis=0)
                cells.append(f"{score / CELLS**2:.1f} ({coverage:.0%})")
            row(name, f"{budget:,}", *cells)


def own_microseconds(run, task, budget, seed):
    """Return the time that an evaluation takes outside the objective."""
    inside = 0.0

    def timed(x):
        nonlocal inside
        start = time.perf_counter()
        returned = task.function(x)
        inside += time.perf_counter() - start
        return returned

    start = time.perf_counter()
    run(task, timed, budget, seed)
    return 1e6 * (time.perf_counter() - start - inside) / budget


def speed(quick):
    """CMA-MAE's own µs an evaluation, as medians of three runs in turn, after one to warm up."""
    row, budget = table("Task", "Geospiza", "pyribs", "Ratio"), 1080 if quick else 108_000
    for name, task in TASKS.items():
        for run in ours, pyribs:
            run(task, task.function, 5400, 0)
        times = [
            [own_microseconds(run, task, budget, seed) for run in (ours, pyribs)]
            for seed in (11, 12, 13)
        ]
        own, theirs = map(statistics.median, zip(*times, strict=True))
        row(name, own, theirs, theirs / own)


if __name__ == "__main__":
    main(quality, speed)
