"""Genetic programming over the user's own functions, beside DEAP's."""

import contextlib
import functools
import itertools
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
    constants: tuple | None = None

    def space(self):
        constants = [gs.Real(*self.constants)] if self.constants else []
        return gs.Program(self.functions, [f"x{at}" for at in range(self.inputs)], constants)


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
    if problem.constants:
        primitives.addEphemeralConstant("c", functools.partial(random.uniform, *problem.constants))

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


def formula(rule, functions, inputs=1, constants=None, span=(-1, 1)):
    """Return the problem of least mean absolute error on 30 random points."""
    columns = np.random.default_rng(1).uniform(*span, (inputs, 30))
    wanted = rule(*columns)
    return Problem(functions, inputs, lambda f: np.abs(f(*columns) - wanted).sum() / 30, constants)


ARITHMETIC = named(add, sub, mul)
WAVES = ARITHMETIC | {"sin": (np.sin, 1), "cos": (np.cos, 1)}
RATIOS = ARITHMETIC | {"over": (lambda a, b: a / np.where(abs(b) > 1e-9, b, 1.0), 2)}
UNSEEN = {
    "majority of 5 bits": Problem(GATES, 5, truth_table(5, lambda row: row.bit_count() > 2)),
    "a > b, of 3 bits each": Problem(GATES, 6, truth_table(6, lambda row: row >> 3 > row % 8)),
    "x⁵ + x⁴ + x³ + x² + x": formula(lambda x: x**5 + x**4 + x**3 + x**2 + x, ARITHMETIC),
    "2 sin x cos y": formula(lambda x, y: 2 * np.sin(x) * np.cos(y), WAVES, 2),
    "1.5 + vt − 4.905t²": formula(lambda v, t: 1.5 + v * t - 4.905 * t**2, ARITHMETIC, 2, (-5, 5)),
    "2.4x / (0.6 + x)": formula(lambda x: 2.4 * x / (0.6 + x), RATIOS, 1, (-5, 5), (0, 4)),
    "0.3x sin 4.2x": formula(lambda x: 0.3 * x * np.sin(4.2 * x), WAVES, 1, (-5, 5)),
}
EXACT = 1e-6


class FinishedError(Exception):
    """DEAP's loop has no other way to stop at a target or a budget."""


def deaps_best(problem, budget, seed):
    """Return the least cost that DEAP finds, and the size of the smallest program with it."""
    costs, sizes = [], []

    def cost(function):
        value = problem.cost(function)
        costs.append(value if value < np.inf else np.inf)
        if len(costs) == budget or value <= EXACT:
            raise FinishedError
        return costs[-1]

    with contextlib.suppress(FinishedError):
        run_deap(problem._replace(cost=cost), 10 * budget, sizes, seed)
    return min(zip(costs, sizes, strict=True))


def our_best(problem, budget, seed):
    result = gs.minimize(problem.cost, problem.space(), target=EXACT, max_evals=budget, seed=seed)
    return result.fun, len(result.x)


@np.errstate(all="ignore")
def solved(quick):
    """Count the runs that find an exact answer. No figure here depends on timing."""
    budget, seeds = (1000, 1) if quick else (20_000, 10)
    row = table("Problem", "Solved", "DEAP", "Median error", "DEAP's", "Median nodes", "DEAP's")
    for name, problem in UNSEEN.items():
        cells = []
        for best in our_best, deaps_best:
            costs, sizes = np.transpose([best(problem, budget, seed) for seed in range(seeds)])
            error = np.median(costs * (costs > EXACT))
            cells.append((np.count_nonzero(costs <= EXACT), float(error), float(np.median(sizes))))
        row(name, *itertools.chain(*zip(*cells, strict=True)))


if __name__ == "__main__":
    main(speed, solved)
