import itertools

import numpy as np
import pytest

import geospiza as gs
from tests.contract.cases import SPACES, text
from tests.contract.entries.programs import CASES

# Each algorithm, and the size of its population.
ALGORITHMS = {
    "GA": (gs.GA(population=12), 12),
    "steady GA": (gs.GA(population=12, replacement=gs.operators.SteadyState()), 12),
    "DE": (gs.DE(population=12), 12),
    "SHADE": (gs.DE(population=12, strategy="shade"), 12),
    "PSO": (gs.PSO(population=12), 12),
    "ES": (gs.ES(population=12, parents=3), 3),
    "EP": (gs.EP(population=12), 12),
    "CMAES": (gs.CMAES(population=12), 12),
    "RandomSearch": (gs.RandomSearch(population=12), 12),
    "Islands": (gs.Islands(algorithms=[gs.GA(population=6), gs.DE(population=6)], interval=2), 12),
}


@pytest.mark.parametrize(("algorithm", "size"), ALGORITHMS.values(), ids=ALGORITHMS)
@pytest.mark.parametrize("name", ["reals", "numbers"])
def test_each_result_keeps_the_population_of_its_moment(algorithm, size, name):
    case, kept, seen = SPACES[name], [], []

    def watch(result):
        kept.append(result)
        seen.append(text(result.population.x) if result.nit % 2 else None)

    options = {"algorithm": algorithm, "max_evals": 101, "seed": 1}
    final = gs.maximize(case.cost, case.space, callback=watch, **options)
    for result in [*kept, final]:
        population = result.population
        assert len(population) == size
        assert population.fun.tolist() == [case.cost(x) for x in population]
        assert population.best() == population.fun.max() <= result.fun
    assert text(kept[0].population.x) == seen[0] != text(kept[3].population.x)


@pytest.mark.parametrize("name", ["GA", "DE", "PSO", "CMAES"])
def test_the_compiled_loop_leaves_the_same_population(name):
    problem = gs.problems.rosenbrock(4)
    options = {"algorithm": ALGORITHMS[name][0], "max_evals": 30_000, "target": 1e-12, "seed": 1}
    fused = gs.minimize(problem.objective, problem.space, **options)
    stepped = gs.minimize(problem.objective, problem.space, callback=lambda _: None, **options)
    assert fused.population.x.tolist() == stepped.population.x.tolist()
    assert fused.population.fun.tolist() == stepped.population.fun.tolist()


@pytest.mark.parametrize("name", ["DE", "SHADE", "PSO", "ES"])
def test_repaired_members_have_their_own_values(name):
    case = SPACES["numbers"]
    options = {"algorithm": ALGORITHMS[name][0], "max_evals": 60, "seed": 1}
    result = gs.minimize(case.cost, case.space, equalities=lambda x: sum(x["ratio"]) - 1, **options)
    assert result.population.fun.tolist() == [case.cost(x) for x in result.population]


def first_population(f, space, initial, **options):
    ga = gs.GA(population=len(initial))
    return gs.minimize(f, space, algorithm=ga, initial=initial, max_generations=1, **options)


def test_the_statistics_leave_out_what_failed_or_is_infeasible():
    def f(x):
        return np.nan if x == 1 else gs.Outcome(x, [2.5 - x])

    population = first_population(f, gs.Integer(0, 9), [1, 2, 3, 6]).population
    assert population.fun.tolist() == pytest.approx([np.nan, 2, 3, 6], nan_ok=True)
    assert population.feasible.tolist() == [False, False, True, True]
    assert (population.best(), population.mean()) == (3, 4.5)


def test_diversity_is_the_mean_difference_over_pairs_and_genes():
    space = {"n": gs.Integer(0, 10), "c": gs.Choice("abc"), "p": CASES["program"].space}
    rows = list(zip([0, 3, 3, 10], "abab", ["x", "x", "x", "x + y"], strict=True))
    pairs = itertools.product(rows, rows)
    slow = np.mean([[abs(a[0] - b[0]) / 10, a[1] != b[1], a[2] != b[2]] for a, b in pairs])
    result = first_population(
        lambda x: 0, space, [dict(zip(space, row, strict=True)) for row in rows]
    )
    assert result.population.diversity() == pytest.approx(slow)


def test_a_logbook_follows_the_generations_and_draws_them():
    log, ga = gs.Logbook(), gs.GA(population=20, trace=True)
    options = {"algorithm": ga, "callback": log, "max_evals": 610, "seed": 1}
    result = gs.minimize(lambda x: x @ x, gs.Real(-5, 5, size=3), **options)
    assert (log.generation.tolist(), log.nfev[-1]) == (list(range(1, 31)), 600)
    assert log.mean.tolist() == [generation.mean_objective for generation in result.trace]
    assert (np.diff(log.best) <= 0).all()
    assert log.diversity[-1] < log.diversity[0] / 5
    values, diversity = log.plot()
    assert values.lines[0].get_ydata().tolist() == log.best.tolist()
    assert diversity.lines[0].get_ydata().tolist() == log.diversity.tolist()


@pytest.mark.parametrize("make", [gs.NSGA2, gs.NSGA3, gs.MOEAD])
def test_a_fronts_population_has_a_column_for_each_objective(make):
    def f(x):
        return [x[0], x[0] - x[1] ** 2]

    log = gs.Logbook()
    options = {"algorithm": make(population=10), "callback": log, "max_generations": 5, "seed": 1}
    population = gs.pareto(f, gs.Real(0, 1, size=2), ("min", "max"), **options).population
    assert population.fun.tolist() == [f(x) for x in population]
    assert log.best[-1].tolist() == [population.fun[:, 0].min(), population.fun[:, 1].max()]
    assert len(log.plot()[0].lines) == 4


def test_the_default_says_that_it_has_no_population():
    result = gs.minimize(np.sum, gs.Binary(9), max_evals=20, seed=1)
    with pytest.raises(AttributeError, match=r"algorithm=GA\(\)"):
        _ = result.population
