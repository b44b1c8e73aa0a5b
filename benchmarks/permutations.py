"""The default for permutations and bits, with the objective as a black box, beside genoxide."""

import csv

import genoxide as gx
import numba
import numpy as np
from harness import DATA, main, microseconds_each, table

import geospiza as gs

BUDGET = 200_000
FAMILIES = {
    "Assignment": ("qaplib", ".dat", gs.problems.read_assignment),
    "Flow shop": ("flowshop", ".fsp", gs.problems.read_flowshop),
    "Job shop": ("jobshop", ".txt", gs.problems.read_jobshop),
}
MOVES = {"swap": gx.SwapMutation, "insert": gx.InsertionMutation, "reverse": gx.InversionMutation}


def default(f, space, budget, seed):
    return gs.minimize(f, space, max_evals=budget, seed=seed, progress=False)


def genetic(genome, crossover, mutation, seed):
    return gx.Ga(
        genome,
        population_size=100,
        select=gx.Tournament(2),
        crossover=crossover,
        mutation=mutation,
        scheme=gx.MuPlusLambda(100),
        objective="minimize",
        seed=seed,
    )


def iterated(genome, move, patience, seed):
    return gx.LocalSearch(
        genome, neighbor=move, restart=(patience, 3), objective="minimize", seed=seed
    )


def order_peers(size, moves):
    """genoxide's GA and its iterated local search with each move, as functions of a seed."""
    genome, crossover, peers = gx.Permutation(size), gx.PartiallyMappedCrossover(), {}
    for name in moves:
        move = MOVES[name]()
        peers[f"GA, {name}"] = lambda seed, move=move: genetic(genome, crossover, move, seed)
        peers[f"ILS, {name}"] = lambda seed, move=move: iterated(genome, move, size * size, seed)
    return peers


def bit_peers(size):
    genome, flip = gx.Binary(size), gx.BitFlip(1 / size)
    return {
        "GA": lambda seed: genetic(genome, gx.UniformCrossover(), flip, seed),
        "ILS": lambda seed: iterated(genome, flip, 20 * size, seed),
    }


def mean_costs(f, space, peers, budget, seeds):
    """Return the mean least cost that the default finds, then each peer."""
    costs = [[default(f, space, budget, seed).fun for seed in seeds]]
    for peer in peers.values():
        costs.append([peer(seed).run(f, evaluations=budget).best_fitness for seed in seeds])
    return np.mean(costs, axis=1)


def instances(family):
    folder, suffix, read = FAMILIES[family]
    with (DATA / folder / "optima.csv").open() as file:
        for name, optimum in list(csv.reader(file))[1:]:
            yield name, read(DATA / folder / (name + suffix)), float(optimum)


def published(quick):
    """The mean gap to the best known cost, in percent."""
    budget, seeds, moves = (
        (500, [1], ["swap"]) if quick else (BUDGET, [1, 2, 3], ["swap", "insert"])
    )
    for family in FAMILIES:
        row, gaps = table(family, "Geospiza", *order_peers(2, moves)), []
        for name, problem, optimum in instances(family):
            peers = order_peers(problem.space.genes.size, moves)
            costs = mean_costs(problem.objective, problem.space, peers, budget, seeds)
            gaps.append(100 * (costs / optimum - 1))
            row(name, *gaps[-1].tolist())
        row("Mean", *np.mean(gaps, axis=0).tolist())


def more_seeds(quick):
    """Mean gaps and their standard errors over 20 other seeds, beside each family's best peer."""
    budget, seeds = (500, [4, 5]) if quick else (BUDGET, range(4, 24))
    for family, move in zip(FAMILIES, ["swap", "insert", "insert"], strict=True):
        row, gaps = table(family, "Geospiza", f"ILS, {move}"), []
        for name, problem, optimum in instances(family):
            f, space = problem.objective, problem.space
            peer = {move: order_peers(space.genes.size, [move])[f"ILS, {move}"]}
            costs = np.array([mean_costs(f, space, peer, budget, [seed]) for seed in seeds])
            gaps.append(100 * (costs / optimum - 1))
            row(name, *map(mean_and_error, gaps[-1].T))
        row("Mean", *map(mean_and_error, np.mean(gaps, axis=0).T))


def mean_and_error(gaps):
    return f"{gaps.mean():.2f} ± {gaps.std(ddof=1) / np.sqrt(len(gaps)):.2f}"


def random_tour(size, rng):
    return gs.problems.travelling_salesman(rng.random((size, 2))).objective


def random_assignment(size, rng):
    sites = rng.integers(100, size=(size, 2))
    flows = rng.integers(10, size=(size, size)) * (rng.random((size, size)) < 0.3)
    return gs.problems.Assignment(flows, np.abs(sites[:, None] - sites).sum(axis=2)).objective


def random_flowshop(size, rng):
    return gs.problems.FlowShop(rng.integers(1, 100, size=(15, size))).objective


def random_tardiness(size, rng):
    """The weighted lateness of jobs on one machine."""
    times, weights = rng.integers(1, 100, size), rng.integers(1, 10, size)
    due = (times.sum() * rng.uniform(0.1, 0.7, size)).astype(int)

    @numba.njit
    def lateness(order):
        now = total = 0
        for job in order:
            now += times[job]
            total += weights[job] * max(0, now - due[job])
        return total

    return lateness


def generated(quick):
    """By how many percent the best of six peers' settings is worse than the default."""
    cells = [(10, 100), (30, 1000), (30, 30_000), (150, 3000), (150, 100_000), (1000, 50_000)]
    cells = cells[:1] if quick else cells
    row = table("Items, evaluations", *(f"{size:,}, {budget:,}" for size, budget in cells))
    for make in random_tour, random_assignment, random_flowshop, random_tardiness:
        excess = []
        for size, budget in cells:
            if size > 500 and make in (random_assignment, random_flowshop):
                excess.append(None)
                continue
            f, peers = make(size, np.random.default_rng(size + budget)), order_peers(size, MOVES)
            seeds = range(20 if budget < 5000 else 3)
            mine, *theirs = mean_costs(f, gs.Permutation(size), peers, budget, seeds)
            excess.append(float(100 * (min(theirs) / mine - 1)))
        row(make.__name__.removeprefix("random_"), *excess)


def knapsack(size, rng, limits=5):
    """Several limits, and values that go with the weights. An overload scores its excess."""
    weights = rng.integers(1, 1000, size=(limits, size))
    values, room = weights.mean(axis=0) + 500 * rng.random(size), weights.sum(axis=1) // 4

    @numba.njit
    def loss(packed):
        excess = sum([max(0, (weights[at] * packed).sum() - room[at]) for at in range(limits)])
        return float(excess) if excess else -(values * packed).sum()

    return loss


def max_cut(size, rng):
    edges = rng.integers(size, size=(3 * size, 2))

    @numba.njit
    def loss(side):
        cut = 0
        for edge in range(len(edges)):
            cut += side[edges[edge, 0]] != side[edges[edge, 1]]
        return -cut

    return loss


def scattered_traps(size, rng):
    order, trap = rng.permutation(size), gs.problems.trap(size // 5, 5).objective
    return numba.njit(lambda bits: -trap(bits[order]))


def nk_landscape(size, rng, k=4):
    reads, tables = rng.integers(size, size=(size, k + 1)), rng.random((size, 2 << k))
    reads[:, 0] = np.arange(size)

    @numba.njit
    def loss(bits):
        total = 0.0
        for part in range(size):
            index = 0
            for at in range(k + 1):
                index = 2 * index + bits[reads[part, at]]
            total += tables[part, index]
        return -total

    return loss


def bits(quick):
    """By how many percent the better of two peers' scores is lower than the default's."""
    cells = [(20, 200), (100, 2000), (100, 100_000), (1000, 5000), (1000, 100_000)]
    cells = cells[:1] if quick else cells
    row = table("Bits, evaluations", *(f"{size:,}, {budget:,}" for size, budget in cells))
    for make in knapsack, max_cut, scattered_traps, nk_landscape:
        lack = []
        for size, budget in cells:
            f = make(size, np.random.default_rng(size + budget))
            seeds = range(20 if budget < 5000 else 3)
            mine, *theirs = mean_costs(f, gs.Binary(size), bit_peers(size), budget, seeds)
            lack.append(float(100 * (min(theirs) - mine) / abs(mine)))
        row(make.__name__.replace("_", " "), *lack)


def overhead(quick):
    """The µs an evaluation of whole runs on an objective that costs next to nothing."""
    row = table("Space, evaluations", "Compiled µs", "Through Python µs", "genoxide's ILS µs")
    cells = [(20, 20_000), (100, 100_000), (1000, 100_000), (100, 2_000_000)]
    for kind, peers in (gs.Permutation, lambda n: order_peers(n, ["swap"])), (gs.Binary, bit_peers):
        for size, budget in [(10, 100)] if quick else cells:
            space, weights = kind(size), np.random.default_rng(0).normal(size=size)
            peer = list(peers(size).values())[-1]
            compiled = gs.problems.problem.bind(weighted_sum, weights)

            def plain(x, compiled=compiled):
                return compiled(x)

            runs = {
                f: lambda seed, f=f, rest=(space, budget): default(f, *rest, seed).nfev
                for f in (compiled, plain)
            }
            runs["peer"] = lambda seed, peer=peer, f=plain, budget=budget: (
                peer(seed).run(f, evaluations=min(budget, BUDGET)).evaluations
            )
            if budget > BUDGET:
                del runs[plain]
            times = microseconds_each(runs, repeats=1 if quick or budget > 20_000 else 5)
            name = f"{kind.__name__}({size}), {budget:,}"
            row(name, times[compiled], times.get(plain), times["peer"])


@numba.njit(fastmath=True)
def weighted_sum(weights, x):
    total = 0.0
    for at in range(len(x)):
        total += weights[at] * x[at]
    return total


if __name__ == "__main__":
    main(published, more_seeds, generated, bits, overhead)
