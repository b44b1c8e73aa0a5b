import itertools

import numpy as np
import pytest

import geospiza as gs
from geospiza.algorithms.de import STRATEGIES
from geospiza.core.random import new_stream
from geospiza.spaces.layout import Layout

# No two sums of their differences are equal.
MEMBERS = np.sqrt([2.0, 3, 5, 7, 11, 13])
# Storn and Price's mutants, from the parent x, the best member, and distinct other members.
MUTANTS = {
    "rand1": lambda f, x, best, a, b, c, d, e: a + f * (b - c),
    "rand2": lambda f, x, best, a, b, c, d, e: a + f * (b - c + d - e),
    "best1": lambda f, x, best, a, b, c, d, e: best + f * (a - b),
    "best2": lambda f, x, best, a, b, c, d, e: best + f * (a - b + c - d),
    "currenttobest1": lambda f, x, best, a, b, c, d, e: x + f * (best - x + a - b),
    "randtobest1": lambda f, x, best, a, b, c, d, e: a + f * (best - a + b - c),
}


def founded(de, space, members, costs):
    layout = Layout(space)
    state = de.start(gs.Setup(layout, new_stream(1), [np.array(members, float)]))
    tell(state, costs)
    return state


def tell(state, costs, spent=0.0):
    state.tell(np.array(costs, float), np.zeros(len(costs)), spent)


@pytest.mark.parametrize("genes", [1, 6])
@pytest.mark.parametrize("mutation", MUTANTS)
def test_trials_follow_the_strategys_formula(mutation, genes):
    de = gs.DE(population=6, strategy=f"{mutation}bin", f=0.7, cr=1)
    units = np.arange(1, genes + 1)
    state = founded(de, gs.Real(-999, 999, genes), np.outer(MEMBERS, units), [3, 2, 1, 4, 5, 6])
    for _ in range(20):
        for row, trial in enumerate(state.ask()[0] / units):
            donors = np.array(list(itertools.permutations(np.delete(MEMBERS, row)))).T
            possible = MUTANTS[mutation](0.7, MEMBERS[row], MEMBERS[2], *donors)
            assert np.abs(possible[:, None] - trial).max(axis=1).min() < 1e-12
        tell(state, [9] * 6)


def crossed_genes(strategy, cr):
    members = np.random.default_rng(0).random((3000, 10))
    de = gs.DE(population=3000, strategy=strategy, cr=cr)
    return founded(de, gs.Real(-9, 9, 10), members, np.zeros(3000)).ask()[0] != members


@pytest.mark.parametrize("cr", [0, 0.3, 1])
def test_binomial_crossover_takes_one_gene_and_the_others_by_chance(cr):
    crossed = crossed_genes("rand1bin", cr)
    assert crossed.any(axis=1).all()
    assert crossed.mean(axis=0) == pytest.approx([0.1 + 0.9 * cr] * 10, abs=0.03)


def test_exponential_crossover_takes_one_run_round_the_ring():
    crossed = crossed_genes("rand1exp", 0.6)
    assert (crossed & ~np.roll(crossed, 1, axis=1)).sum(axis=1).max() == 1
    assert crossed.sum(axis=1).mean() == pytest.approx((1 - 0.6**10) / (1 - 0.6), abs=0.1)


def test_a_gene_that_leaves_the_box_goes_halfway_to_the_bound():
    de = gs.DE(population=4, strategy="best1bin", f=2)
    state = founded(de, gs.Real(0, 10), [[4], [0], [10], [7]], [0, 1, 1, 1])
    seen = set()
    for _ in range(50):
        seen.add(state.ask()[0].item(0))
        tell(state, [9] * 4)
    # 4 + 2 * (10 - 7) lies on the bound, and every other mutant beyond one.
    assert seen == {2, 7, 10}


def test_a_trial_ousts_its_parent_unless_it_is_worse_or_infeasible():
    state = founded(gs.DE(population=4), gs.Real(-9, 9), MEMBERS[:4, None], [5] * 4)
    trials = state.ask()[0].ravel().copy()
    state.tell(np.array([4.0, 5, 6, 4]), np.array([0.0, 0, 0, 1]), 0.0)
    assert state.points.ravel().tolist() == [*trials[:2], *MEMBERS[2:4]]


def test_shade_remembers_weighted_lehmer_means_and_archives_the_losers():
    de = gs.DE(population=4, strategy="shade")
    state = founded(de, gs.Real(-9, 9), MEMBERS[:4, None], [5] * 4)
    state.controls[:] = [[0.2, 0.5], [0.6, 1.0], [0.9, 0.9], [0.9, 0.9]]
    tell(state, [2, 4, 5, 6])
    # The gains are 3 and 1: f is (3 * 0.04 + 0.36) / (3 * 0.2 + 0.6).
    assert state.history.means[:, 0] == pytest.approx([0.4, 0.7])
    assert (state.history.means[:, 1:] == 0.5).all()
    assert state.history.archive[: state.history.counts[0], 0].tolist() == MEMBERS[:2].tolist()


def test_lshade_sheds_its_worst_members_as_the_budget_is_spent():
    members = np.arange(24.0)
    state = founded(
        gs.DE(population=24, strategy="lshade"), gs.Real(0, 30), members[:, None], members
    )
    for spent, size in (0.25, 19), (0.5, 14), (1.0, 4):
        tell(state, [99] * len(state.ask()[0]), spent)
        assert state.points.ravel().tolist() == members[:size].tolist()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_solves_a_sphere(strategy):
    de = gs.DE(population=40, strategy=strategy, f=0.6)
    options = {"max_evals": 12_000, "target": 1e-8, "vectorized": True, "seed": 1}
    result = gs.minimize(
        lambda x: np.square(x - 1.234).sum(axis=1), gs.Real(-4, 6, 4), algorithm=de, **options
    )
    assert result.fun <= 1e-8


@pytest.mark.parametrize(
    "settings",
    [
        {"population": 5, "strategy": "rand2bin"},
        {"strategy": "rand1"},
        {"f": (0.5, 1), "strategy": "shade"},
        {"f": 3},
        {"cr": 1.5},
        {"final_population": 8},
    ],
)
def test_a_wrong_setting_is_named(settings):
    with pytest.raises(ValueError, match=f"^{next(iter(settings))}"):
        gs.DE(**settings)
