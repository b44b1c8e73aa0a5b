"""Time an evaluation: CMA-ES beside its peers, and the default for reals on its own."""

import statistics

import genoxide
import ioh
import pygmo
from harness import main, microseconds_each, table
from modcma import c_maes

import geospiza as gs
from geospiza.algorithms.cmaes.rates import default_population

BOUND = 2.048
# Genes, and evaluations too few for a run to converge, so that all keep one population size.
CELLS = (10, 4000), (40, 20_000), (200, 10_000)
# The most evaluations for the peers that decompose their matrix in every generation.
SLOW_PEERS_AT_200 = 950


def ours(size, evaluations, algorithm, compiled=True):
    problem = gs.problems.rosenbrock(size)
    f = problem.objective if compiled else lambda x: problem.objective(x)

    def run(seed):
        options = {"algorithm": algorithm, "max_evals": evaluations, "seed": seed}
        return gs.minimize(f, problem.space, progress=False, **options).nfev

    return run


def with_genoxide(size, evaluations, **options):
    problem, genome = genoxide.problems.Rosenbrock(size), genoxide.Real([(-BOUND, BOUND)] * size)

    def run(seed):
        method = genoxide.Cmaes(genome, objective="minimize", seed=seed, **options)
        return method.run(problem, evaluations=evaluations).evaluations

    return run


def with_pygmo(size, evaluations, population):
    problem = pygmo.problem(pygmo.rosenbrock(size))

    def run(seed):
        method = pygmo.cmaes(evaluations // population, ftol=0, xtol=0, seed=seed)
        evolved = pygmo.algorithm(method).evolve(pygmo.population(problem, population, seed=seed))
        return evolved.problem.get_fevals()

    return run


def with_modcma(size, evaluations):
    # modcma has no problems of its own; this Rosenbrock function is in C++.
    problem = ioh.get_problem(8, 1, size)

    def run(seed):
        c_maes.utils.set_seed(seed + 1)
        settings = c_maes.parameters.Settings(size, budget=evaluations, sigma0=2.0)
        method = c_maes.ModularCMAES(c_maes.Parameters(settings))
        method.run(problem)
        return method.p.stats.evaluations

    return run


def speed(quick):
    """µs an evaluation on Rosenbrock's function, with everyone's default population."""
    row = table("Genes", "Geospiza", "genoxide", "pygmo", "modcma", "Fastest peer ÷ Geospiza")
    ratios = []
    for size, evaluations in CELLS:
        population = default_population(size)
        evaluations = 2 * population if quick else evaluations
        fewer = min(evaluations, SLOW_PEERS_AT_200) if size == 200 else evaluations
        runs = {
            "Geospiza": ours(size, evaluations, gs.CMAES()),
            "genoxide": with_genoxide(size, fewer),
            "pygmo": with_pygmo(size, fewer, population),
            "modcma": with_modcma(size, evaluations),
        }
        own, *peers = microseconds_each(runs, 1 if quick else 25 if size == 10 else 3).values()
        ratios.append(min(peers) / own)
        row(size, own, *peers, ratios[-1])
    row("Geometric mean", None, None, None, None, statistics.geometric_mean(ratios))


def restarts(quick):
    """The same at 10 genes in a long run, where each side doubles its population as it sees fit."""
    evaluations = 100 if quick else 100_000
    runs = {
        "Geospiza": ours(10, evaluations, gs.CMAES()),
        "genoxide": with_genoxide(10, evaluations, restarts="ipop"),
    }
    own, peer = microseconds_each(runs, 1 if quick else 5).values()
    table("Genes", *runs, "genoxide ÷ Geospiza")(10, own, peer, peer / own)


def default(quick):
    """µs an evaluation of whole runs of the default, the objective's own time included."""
    row = table("Genes", "Evaluations", "Objective", "µs an evaluation")
    for size, evaluations, compiled in [
        (10, 1000, False),
        (10, 20_000, False),
        (20, 20_000, False),
        (10, 1_000_000, True),
        (100, 200_000, True),
        (5000, 100_000, True),
    ]:
        run = ours(size, 100 if quick else evaluations, None, compiled)
        taken = microseconds_each({"default": run}, 1 if quick else 2)["default"]
        row(size, f"{evaluations:,}", "compiled" if compiled else "Python", taken)


if __name__ == "__main__":
    main(speed, restarts, default)
