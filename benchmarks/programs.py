"""Genetic programming over the user's own functions, beside DEAP's."""

import functools
import operator
import random
import statistics
from collections.abc import Callable
from operator import add, and_, mul, or_, sub
from typing import NamedTuple

import numpy as np
from harness import main, microseconds_each, table

import geospiza as gs

POPULATION, TOURNAMENT, CROSSOVER, MUTATION, MAX_SIZE = 300, 3, 0.9, 0.1, 128


class Problem(NamedTuple):
    functions: dict
    inputs: int
    cost: Callable

    def space(self):
        return gs.Program(self.functions, [f"x{at}" for at in range(self.inputs)])


def truth_table(bits, rule):
    """Return the cost of a circuit, with each column of the table held in one integer."""
    rows = range(2**bits)
    columns = [sum((row >> bit & 1) << row for row in rows) for bit in range(bits)]
    wanted, mask = sum(rule(row) << row for row in rows), 2 ** len(rows) - 1
    return lambda circuit: ((circuit(*columns) ^ wanted) & mask).bit_count()


def divide(a, b):
    return a / b if abs(b) > 1e-9 else 1.0


def named(*functions, **others):
    return {function.__name__: (function, 2) for function in functions} | others


def sextic(x):
    return x**6 - 2 * x**4 + x**2


POINTS = np.linspace(-1, 1, 20).tolist()
ARRAY = np.linspace(-1, 1, 200)
TARGET = sextic(ARRAY)
CASES = [([row >> bit & 1 for bit in range(6)], row.bit_count() % 2) for row in range(64)]
CHOOSE = (lambda test, then, otherwise: (test & then) | (~test & otherwise), 3)
GATES = named(and_, or_, nand=(lambda a, b: ~(a & b), 2), nor=(lambda a, b: ~(a | b), 2))

MULTIPLEXER = Problem(
    named(and_, or_, invert=(operator.invert, 1), choose=CHOOSE),
    11,
    truth_table(11, lambda row: row >> (3 + row % 8) & 1),
)
SEXTIC = Problem(
    named(add, sub, mul), 1, lambda f: float(np.abs(f(ARRAY) - TARGET).mean().round(12))
)
TIMED = {
    "11-multiplexer, one call on integers": MULTIPLEXER,
    "sextic, one call on 200-row arrays": SEXTIC,
    "sextic, 20 calls on floats": Problem(
        named(add, sub, mul, divide), 1, lambda f: sum(abs(f(x) - sextic(x)) for x in POINTS)
    ),
    "6-parity, 64 calls on bits": Problem(
        GATES, 6, lambda f: sum(f(*bits) & 1 != odd for bits, odd in CASES)
    ),
}


def run_ours(problem, evaluations, sizes, seed):
    def cost(program):
        sizes.append(len(program))
        return problem.cost(program)

    ga = gs.GA(
        population=POPULATION,
        selection=gs.operators.Tournament(TOURNAMENT),
        crossover_rate=CROSSOVER,
        mutation=gs.operators.SubtreeMutation(MUTATION),
        replacement=gs.operators.Generational(),
    )
    return gs.minimize(cost, problem.space(), algorithm=ga, max_evals=evaluations, seed=seed).nfev


def run_deap(problem, evaluations, sizes, seed):
    from deap import algorithms, base, creator, gp, tools

    if not hasattr(creator, "Individual"):
        creator.create("Fitness", base.Fitness, weights=(-1.0,))
        creator.create("Individual", gp.PrimitiveTree, fitness=creator.Fitness)
    primitives = gp.PrimitiveSet("main", problem.inputs)
    for name, (function, arity) in problem.functions.items():
        primitives.addPrimitive(function, arity, name=name)

    def cost(individual):
        sizes.append(len(individual))
        return (problem.cost(gp.compile(individual, primitives)),)

    toolbox = base.Toolbox()
    toolbox.register("evaluate", cost)
    toolbox.register("select", tools.selTournament, tournsize=TOURNAMENT)
    toolbox.register("mate", gp.cxOnePointLeafBiased, termpb=0.1)
    grow = functools.partial(gp.genHalfAndHalf, min_=0, max_=3)
    toolbox.register("mutate", gp.mutUniform, expr=grow, pset=primitives)
    for name in "mate", "mutate":
        # DEAP's tutorials limit the height too, which costs it a further pass and copy.
        toolbox.decorate(name, gp.staticLimit(len, MAX_SIZE))
    random.seed(seed)
    first = [creator.Individual(gp.genHalfAndHalf(primitives, 2, 6)) for _ in range(POPULATION)]
    generations = evaluations // POPULATION - 1
    _, log = algorithms.eaSimple(first, toolbox, CROSSOVER, MUTATION, generations, verbose=False)
    return sum(log.select("nevals"))


def speed(quick):
    """Time whole runs of the same genetic algorithm on the same objective."""
    row = table("Problem", "µs an evaluation", "DEAP", "Ratio", "Mean nodes", "DEAP's")
    for name, problem in TIMED.items():
        sizes = {run_ours: [], run_deap: []}
        evaluations = 600 if quick else 3000
        runs = {run: functools.partial(run, problem, evaluations, sizes[run]) for run in sizes}
        ours, deap = microseconds_each(runs, repeats=1 if quick else 3).values()
        row(name, ours, deap, deap / ours, *map(statistics.fmean, sizes.values()))


def solved(quick):
    """Count the runs that find an exact answer. No figure here depends on timing."""
    problems = {
        "even 4-parity": Problem(GATES, 4, truth_table(4, lambda row: 1 - row.bit_count() % 2)),
        "11-multiplexer": MULTIPLEXER,
        "sextic": SEXTIC,
    }
    koza = gs.GA(population=1000, selection=gs.operators.Tournament(7))
    budget, seeds = (1000, 1) if quick else (60_000, 8)
    row = table("Problem", "Default: solved", "Median evaluations", "GA: solved", "Median")
    for name, problem in problems.items():
        cells = []
        for algorithm in None, koza:
            search = functools.partial(gs.minimize, problem.cost, problem.space(), target=0)
            runs = [search(algorithm=algorithm, max_evals=budget, seed=s) for s in range(seeds)]
            median = statistics.median(np.inf if run.fun else run.nfev for run in runs)
            cells += [f"{sum(not run.fun for run in runs)} of {seeds}"]
            cells += [float(median) if median < np.inf else None]
        row(name, *cells)


if __name__ == "__main__":
    main(speed, solved)
