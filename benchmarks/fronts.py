"""Several objectives: the hypervolume beside pymoo, and NSGA-II's speed beside its peers."""

import math
import statistics

import genoxide as gx
import moocore
import numba
import numpy as np
import pygmo
from harness import main, microseconds_each, table
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions

import geospiza as gs

# The reference points lie a tenth of the true front's extent beyond its worst values.
PROBLEMS = {
    "ZDT1": (get_problem("zdt1"), [1.1, 1.1]),
    "ZDT2": (get_problem("zdt2"), [1.1, 1.1]),
    "ZDT3": (get_problem("zdt3"), [0.94, 1.18]),
    "ZDT4": (get_problem("zdt4"), [1.1, 1.1]),
    "ZDT6": (get_problem("zdt6"), [1.07, 1.01]),
    "DTLZ1": (get_problem("dtlz1"), [0.55] * 3),
    "DTLZ2": (get_problem("dtlz2"), [1.1] * 3),
    "DTLZ3": (get_problem("dtlz3"), [1.1] * 3),
    "DTLZ4": (get_problem("dtlz4"), [1.1] * 3),
    "DTLZ7": (get_problem("dtlz7"), [0.95, 0.95, 6.34]),
    "DTLZ2, 5 objectives": (get_problem("dtlz2", n_var=14, n_obj=5), [1.1] * 5),
    "OSY, constrained": (get_problem("osy"), [-18.8, 83.2]),
    "TNK, constrained": (get_problem("tnk"), [1.14, 1.14]),
    "Welded beam, constrained": (get_problem("welded_beam"), [40, 0.0173]),
}
GENES = 30


def volume(values, reference):
    return moocore.hypervolume(values, ref=reference) if len(values) else 0.0


def ours(problem, algorithm, budget, seed):
    """Return the values of the front that Geospiza finds for one of pymoo's problems."""

    def f(x):
        values, excesses = problem.evaluate(x, return_values_of=["F", "G"])
        return gs.Outcome(values, constraints=list(excesses.T))

    options = {"algorithm": algorithm, "max_evals": budget, "seed": seed, "progress": False}
    space, directions = gs.Real(problem.xl, problem.xu), ["min"] * problem.n_obj
    front = gs.pareto(f, space, directions, vectorized=True, **options)
    return front.fun if front.feasible else front.fun[:0]


def pymoo(problem, budget, seed):
    """Return the values of pymoo's last front, and of every feasible solution that it tried."""
    tried = []

    def keep(algorithm):
        values, feasible = algorithm.off.get("F", "feas")
        tried.append(values[feasible])

    algorithm = NSGA2(pop_size=100)
    if problem.n_obj > 2:
        divisions = {3: 12, 5: 4}[problem.n_obj]
        lines = get_reference_directions("das-dennis", problem.n_obj, n_partitions=divisions)
        algorithm = NSGA3(lines, pop_size=100)
    last = minimize(problem, algorithm, ("n_eval", budget), seed=seed, callback=keep).F
    return [] if last is None else last, np.concatenate(tried)


def compare(problems, budget, seeds):
    row = table(f"{budget:,} evaluations", "Default", "NSGA2 or 3", "pymoo", "pymoo, all it tried")
    for name, (problem, reference) in problems.items():
        named, volumes = gs.NSGA2() if problem.n_obj == 2 else gs.NSGA3(), []
        for seed in seeds:
            fronts = [ours(problem, algorithm, budget, seed) for algorithm in (None, named)]
            fronts += pymoo(problem, budget, seed)
            volumes.append([volume(values, reference) for values in fronts])
        row(name, *(f"{median:.5g}" for median in np.median(volumes, axis=0)))


def hypervolume(quick):
    """The median hypervolume, at a usual budget and at a small one."""
    for budget in [200] if quick else [20_000, 2000]:
        compare(PROBLEMS, budget, [1] if quick else range(1, 6))


@numba.njit(fastmath=True)
def zdt1(x):
    g = 1 + 9 * x[1:].sum() / (len(x) - 1)
    return x[0], g - math.sqrt(g * x[0])


def speed_runs(population, generations):
    """Each library runs NSGA-II on a ZDT1 that is compiled on its own side."""
    space, problem = gs.Real(0, 1, size=GENES), gx.problems.Zdt1(GENES)

    def geospiza(seed):
        options = {"max_generations": generations, "seed": seed, "progress": False}
        algorithm = gs.NSGA2(population=population)
        front = gs.pareto(zdt1, space, ("min", "min"), algorithm=algorithm, **options)
        assert len(front.x) == len(front.fun)
        return front.nfev

    def genoxide(seed):
        nsga = gx.Nsga2(
            problem.genome,
            objectives=["minimize"] * 2,
            population_size=population,
            crossover=gx.SimulatedBinaryCrossover(15),
            mutation=gx.PolynomialMutation(20, rate=1 / GENES),
            eliminate_duplicates=False,
            seed=seed,
        )
        return nsga.run(problem, generations=generations - 1).evaluations

    def pagmo(seed):
        # Its time grows with the square of the population, so large ones get few generations.
        brief = min(generations - 1, max(1, 10_000 // population))
        nsga = pygmo.nsga2(brief, cr=0.9, eta_c=15, m=1 / GENES, eta_m=20, seed=seed)
        start = pygmo.population(pygmo.zdt(1, GENES), population, seed=seed)
        return pygmo.algorithm(nsga).evolve(start).problem.get_fevals()

    return {"Geospiza": geospiza, "genoxide": genoxide, "pygmo": pagmo}


def speed(quick):
    row, ratios = table("Population", "Geospiza µs", "genoxide µs", "pygmo µs", "Ratio"), []
    for population, generations in [(100, 3)] if quick else [(100, 250), (1000, 100), (10_000, 30)]:
        runs = speed_runs(population, generations)
        mine, *theirs = microseconds_each(runs, repeats=1 if quick else 3).values()
        ratios.append(min(theirs) / mine)
        row(f"{population:,}", mine, *theirs, ratios[-1])
    row("Geometric mean", None, None, None, statistics.geometric_mean(ratios))


if __name__ == "__main__":
    main(hypervolume, speed)
