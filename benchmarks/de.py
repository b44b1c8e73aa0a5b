"""Differential evolution (rand/1/bin) beside its peers."""

import statistics

import genoxide as gx
import pygmo
from harness import main, microseconds_each, table

import geospiza as gs

SIZES = [(10, 50), (30, 100), (1000, 1000)]
F, CR = 0.8, 0.9


class PagmoProblem:
    def __init__(self, f, genes):
        self.f, self.genes = f, genes

    def fitness(self, x):
        return [self.f(x)]

    def get_bounds(self):
        return [-30] * self.genes, [30] * self.genes


def runs(genes, population, generations, through_python):
    """Each library minimises Rosenbrock's function: its own, or all the same Python function."""
    compiled, problem = gs.problems.rosenbrock(genes).objective, gx.problems.Rosenbrock(genes)

    def plain(x):
        return compiled(x)

    def ours(seed):
        return gs.minimize(
            plain if through_python else compiled,
            gs.Real(-30, 30, size=genes),
            algorithm=gs.DE(population=population, strategy="rand1bin", f=F, cr=CR),
            max_generations=generations,
            seed=seed,
            progress=False,
        ).nfev

    def genoxide(seed):
        de = gx.De(
            problem.genome,
            population_size=population,
            strategy="rand1",
            control={"f": F, "cr": CR},
            restarts="never",
            objective="minimize",
            seed=seed,
        )
        return de.run(plain if through_python else problem, generations=generations - 1).evaluations

    def pagmo(seed):
        de = pygmo.de(generations - 1, F, CR, variant=7, ftol=0, xtol=0, seed=seed)
        theirs = PagmoProblem(plain, genes) if through_python else pygmo.rosenbrock(genes)
        start = pygmo.population(theirs, population, seed=seed)
        return pygmo.algorithm(de).evolve(start).problem.get_fevals()

    return {"Geospiza": ours, "genoxide": genoxide, "pygmo": pagmo}


def peers(quick):
    row = table("Objective, genes×population", "Geospiza µs", "genoxide µs", "pygmo µs", "Ratio")
    ratios = []
    for through_python in False, True:
        for genes, population in SIZES:
            generations = 3 if quick else 30 if genes == 1000 else 100_000 // population
            cell = runs(genes, population, generations, through_python)
            mine, *theirs = microseconds_each(cell, repeats=1 if quick else 5).values()
            ratios.append(min(theirs) / mine)
            name = "Through Python" if through_python else "Compiled"
            row(f"{name}, {genes}×{population}", mine, *theirs, ratios[-1])
    row("Geometric mean", None, None, None, statistics.geometric_mean(ratios))


if __name__ == "__main__":
    main(peers)
