"""The genetic algorithm beside its peers, and how it scales."""

import random
import statistics

import genoxide as gx
import numba
import numpy as np
import pygmo
from harness import PEAK_BYTES, main, microseconds_each, python, table

import geospiza as gs
from geospiza import operators as op

SIZES = [(10, 50), (30, 100), (1000, 1000)]
BOUND = 30.0


def ours(f, space, population, crossover, mutation, generations, **options):
    ga = gs.GA(
        population=population, selection=op.Tournament(2), crossover=crossover, mutation=mutation
    )
    options |= {"algorithm": ga, "max_generations": generations, "progress": False}
    return lambda seed: gs.minimize(f, space, seed=seed, **options).nfev


def genoxide(f, genome, population, crossover, mutation, generations, batch=False):
    def run(seed):
        ga = gx.Ga(
            genome,
            population_size=population,
            select=gx.Tournament(2),
            crossover=crossover,
            mutation=mutation,
            objective="minimize",
            seed=seed,
        )
        return ga.run(f, generations=generations - 1, batch=batch).evaluations

    return run


def pagmo(genes, population, generations):
    def run(seed):
        sga = pygmo.sga(
            generations - 1, eta_c=15, m=1 / genes, param_m=20, crossover="sbx", seed=seed
        )
        start = pygmo.population(pygmo.rosenbrock(genes), population, seed=seed)
        return pygmo.algorithm(sga).evolve(start).problem.get_fevals()

    return run


def real_runs(genes, population, sbx, generations, f=None):
    problem, space = gx.problems.Rosenbrock(genes), gs.Real(-BOUND, BOUND, size=genes)
    compiled = gs.problems.rosenbrock(genes).objective
    mine = op.SBX(15) if sbx else op.OnePoint(), op.Polynomial(eta=20)
    crossover = gx.SimulatedBinaryCrossover(15) if sbx else gx.PointCrossover(1)
    theirs = crossover, gx.PolynomialMutation(20, rate=1 / genes)
    runs = {
        "Geospiza": ours(f or compiled, space, population, *mine, generations),
        "genoxide": genoxide(f or problem, problem.genome, population, *theirs, generations),
    }
    return runs | ({"pygmo": pagmo(genes, population, generations)} if sbx and not f else {})


def batch_runs(f, population, generations, mine, theirs):
    return {
        "Geospiza": ours(f, mine[0], population, *mine[1:], generations, vectorized=True),
        "genoxide": genoxide(f, theirs[0], population, *theirs[1:], generations, batch=True),
    }


def cells(scale):
    """Yield each cell's name and its runs. Peers run the same number of generations."""
    for sbx in True, False:
        for genes, population in SIZES:
            generations = max(3, int(scale * (20 if genes == 1000 else 100_000 / population)))
            name = f"{'SBX' if sbx else 'One-point'}, {genes}×{population}"
            yield name, real_runs(genes, population, sbx, generations)
    generations = max(3, int(500 * scale))
    yield "One-point, 400×100", real_runs(400, 100, False, generations)
    yield "SBX, 30×100, called through Python", real_runs(30, 100, True, generations, _first_two)
    mine = gs.Binary(1000), op.Uniform(), op.BitFlip(0.001)
    theirs = gx.Binary(1000), gx.UniformCrossover(), gx.BitFlip(0.001)
    yield "Bits, 1000×300, uniform", batch_runs(_ones, 300, generations, mine, theirs)
    for name, crossover, their_crossover in [
        ("OX", op.Order(), gx.OrderCrossover()),
        ("PMX", op.PartiallyMapped(), gx.PartiallyMappedCrossover()),
        ("CX", op.Cycle(), gx.CycleCrossover()),
        ("edge", op.EdgeRecombination(), gx.EdgeRecombinationCrossover()),
    ]:
        mine = gs.Permutation(200), crossover, op.Inversion(1.0)
        theirs = gx.Permutation(200), their_crossover, gx.InversionMutation()
        runs = batch_runs(_first_column, 100, generations, mine, theirs)
        yield f"Permutations, 200×100, {name}", runs


def _first_two(x):
    return x[0] * x[1]


def _ones(bits):
    return bits.view(np.uint8).sum(axis=1, dtype=np.uint16).astype(float)


def _first_column(orders):
    return orders[:, 0].astype(float)


def peers(quick):
    row = table("Work, genes×population", "Geospiza µs", "genoxide µs", "pygmo µs", "Ratio")
    ratios = []
    for name, runs in cells(0.02 if quick else 1):
        times = microseconds_each(runs, repeats=1 if quick else 5)
        mine = times.pop("Geospiza")
        ratios.append(min(times.values()) / mine)
        row(name, mine, times["genoxide"], times.get("pygmo"), ratios[-1])
    row("Geometric mean", None, None, None, statistics.geometric_mean(ratios))


def deap(generations):
    from deap import algorithms, base, creator, tools

    creator.create("Cost", base.Fitness, weights=(-1.0,))
    creator.create("Individual", list, fitness=creator.Cost)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda x: (sum(value * value for value in x),))
    toolbox.register("mate", tools.cxSimulatedBinaryBounded, eta=15, low=-5.12, up=5.12)
    toolbox.register("mutate", tools.mutPolynomialBounded, eta=20, low=-5.12, up=5.12, indpb=1 / 30)
    toolbox.register("select", tools.selTournament, tournsize=2)

    def run(seed):
        random.seed(seed)
        rows = np.random.default_rng(seed).uniform(-5.12, 5.12, (100, 30)).tolist()
        population = list(map(creator.Individual, rows))
        _, log = algorithms.eaSimple(population, toolbox, 0.9, 1.0, generations, verbose=False)
        return sum(log.select("nevals"))

    return run


def pymoo(generations):
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    def run(seed):
        ga = GA(pop_size=100, eliminate_duplicates=False)
        result = minimize(get_problem("sphere", n_var=30), ga, ("n_gen", generations), seed=seed)
        return result.algorithm.evaluator.n_eval

    return run


def python_peers(quick):
    sphere, generations = gs.problems.sphere(30), 3 if quick else 200
    mine = ours(sphere.objective, sphere.space, 100, op.SBX(15), op.Polynomial(), generations)
    times = microseconds_each(
        {"Geospiza": mine, "DEAP": deap(generations), "pymoo": pymoo(generations)}, repeats=3
    )
    row = table("Sphere, SBX, 30×100", "µs", "Ratio")
    for name, taken in times.items():
        row(name, taken, taken / times["Geospiza"])


def threads(quick):
    def spinner(turns):
        @numba.njit
        def spin(x):
            total = x[0]
            for _ in range(turns):
                total = np.sin(total) + x[1]
            return total

        return spin

    def run(f, workers):
        settings = gs.Real(-1, 1, size=30), 100, op.SBX(), op.Polynomial(), 5 if quick else 200
        return ours(f, *settings, workers=workers)

    per_thousand = microseconds_each({1: run(spinner(1000), 1)}, repeats=1)[1]
    f = spinner(int(20_000 / per_thousand))
    times = microseconds_each({1: run(f, 1), 2: run(f, 2)})
    table("One thread, µs", "Two threads, µs", "Ratio")(times[1], times[2], times[1] / times[2])


def scaling(quick):
    population = 10_000 if quick else 1_000_000
    row = table("Generations of a million × 100 reals", "Peak MB", "Over the population's bytes")
    for generations in 3, 12:
        code = (
            "import geospiza as gs; p = gs.problems.sphere(100); gs.minimize("
            f"p.objective, p.space, algorithm=gs.GA(population={population}), "
            f"max_generations={generations}); print({PEAK_BYTES})"
        )
        peak = int(python(code))
        row(generations, peak / 1e6, peak / (population * 800))

    def run(genes, population):
        sphere, generations = gs.problems.sphere(genes), 3 if quick else 30
        return ours(sphere.objective, sphere.space, population, op.SBX(), None, generations)

    row = table("From genes×population", "Ten times the genes", "Ten times the population")
    for genes, population in [(100, 100), (100, 1000), (100, 10_000)][: 1 if quick else 3]:
        sizes = [(genes, population), (10 * genes, population), (genes, 10 * population)]
        base, longer, more = microseconds_each({size: run(*size) for size in sizes}, 3).values()
        row(f"{genes}×{population}", longer / base, 10 * more / base)


if __name__ == "__main__":
    main(peers, python_peers, threads, scaling)
