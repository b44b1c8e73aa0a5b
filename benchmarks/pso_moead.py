"""PSO and MOEA/D: what they find beside pymoo's, and their speed beside all three peers'."""

import statistics

import genoxide as gx
import ioh
import numpy as np
import pygmo
import pymoo.algorithms.moo.moead
import pymoo.algorithms.soo.nonconvex.pso
from fronts import GENES, PROBLEMS, ours, volume, zdt1
from harness import main, microseconds_each, table
from pymoo.core.problem import Problem
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions

import geospiza as gs

PymooPSO, PymooMOEAD = pymoo.algorithms.soo.nonconvex.pso.PSO, pymoo.algorithms.moo.moead.MOEAD
GROUPS = {
    "Separable": range(1, 6),
    "Moderate conditioning": range(6, 10),
    "High conditioning": range(10, 15),
    "Multimodal, with structure": range(15, 20),
    "Multimodal, with little": range(20, 25),
    "All": range(1, 25),
}
FRONTS = "ZDT1", "ZDT2", "ZDT3", "ZDT4", "ZDT6", "DTLZ1", "DTLZ2", "DTLZ4", "DTLZ7"


class Boxed(Problem):
    def __init__(self, f, genes):
        super().__init__(n_var=genes, n_obj=1, xl=-5.0, xu=5.0)
        self.f = f

    def _evaluate(self, x, out, *args, **kwargs):
        out["F"] = np.array(self.f(x))


def pso_quality(quick):
    """The mean log10 of the error, down to 1e-8, on BBOB in 10 dimensions. All use defaults."""
    budget, errors = 100 if quick else 5000, {}
    for function in GROUPS["All"]:
        for instance in [1] if quick else [1, 2, 3]:
            f = ioh.get_problem(function, instance, 10)
            options = {"algorithm": gs.PSO(), "max_evals": budget, "seed": instance}
            found = [
                gs.minimize(f, gs.Real(-5, 5, size=10), progress=False, **options).fun,
                minimize(Boxed(f, 10), PymooPSO(), ("n_eval", budget), seed=instance).F[0],
            ]
            logs = np.log10(np.maximum(np.subtract(found, f.optimum.y), 1e-8))
            errors.setdefault(function, []).append(logs)
    row = table("Functions", "Geospiza", "pymoo", "Functions where Geospiza leads")
    for name, group in GROUPS.items():
        means = np.array([np.mean(errors[function], axis=0) for function in group])
        leads = f"{np.sum(means[:, 0] < means[:, 1])} of {len(group)}"
        row(name, *(f"{mean:.2f}" for mean in means.mean(axis=0)), leads)


def directions(objectives, population=100):
    divisions = population - 1 if objectives == 2 else 12
    return get_reference_directions("das-dennis", objectives, n_partitions=divisions)


def pymoo_front(problem, budget, seed):
    """Return the values of all the solutions that pymoo's MOEA/D tried."""
    tried = []
    algorithm = PymooMOEAD(directions(problem.n_obj))
    problem.callback = lambda _, out: tried.append(out["F"])
    minimize(problem, algorithm, ("n_eval", budget), seed=seed)
    problem.callback = None
    return np.concatenate(tried)


def moead_quality(quick):
    """The median hypervolume of all that each library evaluated."""
    budget, row = 200 if quick else 10_000, table("Problem", "Geospiza", "pymoo")
    for name in FRONTS:
        problem, reference = PROBLEMS[name]
        volumes = [
            [
                volume(ours(problem, gs.MOEAD(), budget, seed), reference),
                volume(pymoo_front(problem, budget, seed), reference),
            ]
            for seed in ([1] if quick else [1, 2, 3])
        ]
        row(name, *(f"{median:.4f}" for median in np.median(volumes, axis=0)))


def pso_runs(genes, population, generations):
    """Each library's swarm follows its overall best on a Rosenbrock function of its own."""
    f, space = gs.problems.rosenbrock(genes).objective, gs.Real(-30, 30, size=genes)
    problem = gx.problems.Rosenbrock(genes)

    def geospiza(seed):
        options = {"max_generations": generations, "seed": seed, "progress": False}
        return gs.minimize(f, space, algorithm=gs.PSO(population=population), **options).nfev

    def genoxide(seed):
        pso = gx.Pso(problem.genome, population_size=population, objective="minimize", seed=seed)
        return pso.run(problem, generations=generations - 1).evaluations

    def pagmo(seed):
        start = pygmo.population(pygmo.rosenbrock(genes), population, seed=seed)
        pso = pygmo.pso(generations - 1, neighb_type=1, seed=seed)
        return pygmo.algorithm(pso).evolve(start).problem.get_fevals()

    def in_pymoo(seed):
        problem, pso = get_problem("rosenbrock", n_var=genes), PymooPSO(population)
        return minimize(problem, pso, ("n_eval", 1000), seed=seed).algorithm.evaluator.n_eval

    return {"Geospiza": geospiza, "genoxide": genoxide, "pygmo": pagmo, "pymoo": in_pymoo}


def moead_runs(population, generations):
    """Each library runs MOEA/D, with 20 neighbours, on a ZDT1 of its own."""
    space, problem = gs.Real(0, 1, size=GENES), gx.problems.Zdt1(GENES)

    def geospiza(seed):
        options = {"max_generations": generations, "seed": seed, "progress": False}
        algorithm = gs.MOEAD(population=population)
        return gs.pareto(zdt1, space, ("min", "min"), algorithm=algorithm, **options).nfev

    def genoxide(seed):
        moead = gx.Moead(
            problem.genome,
            objectives=["minimize"] * 2,
            weights=gx.das_dennis(2, population - 1),
            crossover=gx.SimulatedBinaryCrossover(15),
            mutation=gx.PolynomialMutation(20, rate=1 / GENES),
            seed=seed,
        )
        return moead.run(problem, generations=generations - 1).evaluations

    def pagmo(seed):
        start = pygmo.population(pygmo.zdt(1, GENES), population, seed=seed)
        moead = pygmo.moead(generations - 1, seed=seed)
        return pygmo.algorithm(moead).evolve(start).problem.get_fevals()

    def in_pymoo(seed):
        moead = PymooMOEAD(directions(2, population))
        result = minimize(get_problem("zdt1"), moead, ("n_gen", 2), seed=seed)
        return result.algorithm.evaluator.n_eval

    return {"Geospiza": geospiza, "genoxide": genoxide, "pygmo": pagmo, "pymoo": in_pymoo}


def speed(quick):
    """µs an evaluation over whole runs. pymoo's runs are cut short."""
    row = table("Work, genes×population", "Geospiza µs", "genoxide", "pygmo", "pymoo", "Ratio")
    pso = [(10, 25, 4000), (30, 100, 1000), (1000, 1000, 20)]
    moead = [(100, 250), (1000, 100)]
    if quick:
        pso, moead = [(10, 25, 3)], [(100, 3)]
    for method, cells in [
        ("PSO", {size[:2]: pso_runs(*size) for size in pso}),
        ("MOEA/D", {(GENES, size[0]): moead_runs(*size) for size in moead}),
    ]:
        ratios = []
        for (genes, population), runs in cells.items():
            mine, *theirs = microseconds_each(runs, repeats=1 if quick else 3).values()
            ratios.append(min(theirs) / mine)
            row(f"{method}, {genes}×{population}", mine, *theirs, ratios[-1])
        row(f"{method}, geometric mean", *[None] * 4, statistics.geometric_mean(ratios))


if __name__ == "__main__":
    main(pso_quality, moead_quality, speed)
