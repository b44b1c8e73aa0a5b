import numpy as np
import pytest

import geospiza as gs
from geospiza import operators as op
from tests.contract.cases import Recorder


def test_heavy_mutation_without_elites_still_returns_the_best():
    f = Recorder(np.sum)
    ga = gs.GA(population=10, mutation=op.BitFlip(0.5), replacement=op.Generational())
    assert gs.maximize(f, gs.Binary(30), algorithm=ga, max_evals=500, seed=1).fun == max(f.values)


@pytest.mark.parametrize(
    ("replacement", "calls"),
    [
        (op.Elitism(3), 110),
        (op.BestOfAll(), 110),
        (op.BestOfChildren(), 209),
        (op.SteadyState(), 29),
    ],
)
def test_each_replacement_evaluates_its_brood_and_keeps_scores_with_genomes(replacement, calls):
    ga = gs.GA(population=11, replacement=replacement, trace=True)
    result = gs.minimize(np.sum, gs.Real(0, 1, 4), algorithm=ga, max_generations=10, seed=1)
    assert (result.nfev, result.nit, np.sum(result.x)) == (calls, 10, result.fun)
    for generation in result.trace:
        assert list(map(np.sum, generation.population()["x"])) == generation.objective.tolist()


def test_children_are_evaluated_before_and_after_mutation():
    ga = gs.GA(population=4, mutation=op.BitFlip(1), replacement=op.BestOfChildren())
    search = gs.Search(gs.Binary(9), algorithm=ga, seed=1)
    search.tell([0] * len(search.ask()))
    children = np.array(search.ask())
    assert np.array_equal(children[:4], ~children[4:])


def test_a_budget_of_110_with_a_population_of_20():
    f = Recorder(np.sum)
    result = gs.minimize(f, gs.Real(0, 1, 3), algorithm=gs.GA(population=20), max_evals=110)
    assert result.nfev == len(f.values) == 110


def test_with_neither_crossover_nor_mutation_nothing_new_appears():
    f, ga = Recorder(float), gs.GA(population=9, crossover_rate=0, mutation=[])
    gs.minimize(f, gs.Real(0, 1), algorithm=ga, max_generations=5, seed=1)
    assert set(f.values) == set(f.values[:9])


def test_operators_by_key_touch_only_their_own_genes():
    f = Recorder(lambda x: 0)
    space = {"a": gs.Real(0, 1, 2), "still": gs.Real(0, 1), "b": gs.Real(0, 1)}
    ga = gs.GA(population=10, crossover={"still": op.Uniform()}, mutation={"still": []})
    gs.minimize(f, space, algorithm=ga, max_generations=9, seed=1)
    assert len({x["still"] for x in f.xs}) == 10
    assert len({x["b"] for x in f.xs}) > 30 < len({x["a"][1] for x in f.xs})


def test_more_starts_than_places_keeps_the_best():
    ga = gs.GA(population=2, trace=True)
    result = gs.minimize(float, gs.Integer(0, 9), algorithm=ga, initial=[5, 1, 7, 2], max_evals=6)
    assert result.trace[0].population()["x"] == [1, 2]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"crossover": op.SBX()}, r"SBX.* suits reals, but space\['count'\] holds integers"),
        ({"mutation": {"ratio": op.Creep()}}, "Creep.* suits integers"),
        ({"mutation": {"ration": op.Gaussian()}}, "did you mean 'ratio'"),
        ({"mutation": op.Uniform()}, "mutation must be a mutation"),
        ({"selection": op.Tournament}, r"write Tournament\(\)"),
        ({"selection": "tournament"}, "selection must be"),
        ({"population": 5, "replacement": op.Elitism(5)}, "elites must be at most 4"),
        ({"population": 1}, "population"),
        ({"crossover_rate": 90}, "crossover_rate"),
        ({"popsize": 7}, "popsize"),
    ],
)
def test_wrong_settings_are_refused_at_the_start(settings, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        gs.Search({"count": gs.Integer(1, 8), "ratio": gs.Real(0, 1)}, algorithm=gs.GA(**settings))
