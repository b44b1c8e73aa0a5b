"""Users' own operators and algorithms."""

import numpy as np
import pytest

import geospiza as gs

SPACE = gs.Integer(0, 255, size=5)


class Everything:
    kinds = frozenset({gs.Kind.INTEGER})

    def scale(self, costs):
        return costs.max() - costs

    def select(self, fitness, count, rng):
        return rng.choice(np.argsort(fitness)[-5:], count)

    def cross(self, first, second, genes, rng):
        return np.minimum(first, second), (first + second) // 2

    def mutate(self, genomes, genes, rng):
        return np.clip(genomes + rng.integers(-3, 4, genomes.shape), genes.low, genes.high)

    def survive(self, parents, children, rng):
        return np.argsort(np.r_[parents, children])[: len(parents)]


ROLES = ["scaling", "selection", "crossover", "mutation", "replacement"]


def test_they_work_together_and_a_seed_fixes_them():
    ga = gs.GA(population=21, **dict.fromkeys(ROLES, Everything()))
    first, second = (gs.minimize(np.sum, SPACE, algorithm=ga, target=0, seed=1) for _ in range(2))
    assert first.fun == 0
    assert first.history.tolist() == second.history.tolist()


class Broken:
    def scale(self, costs):
        return -np.ones(len(costs))

    def select(self, fitness, count, rng):
        return np.full(count, len(fitness))

    def cross(self, first, second, genes, rng):
        return first + 0.5, second

    def mutate(self, genomes, genes, rng):
        return genomes + 256

    def survive(self, parents, children, rng):
        return [0]


@pytest.mark.parametrize("role", ROLES)
def test_invalid_output_never_reaches_the_objective(role):
    with pytest.raises(ValueError, match="Broken") as caught:
        gs.minimize(np.sum, SPACE, algorithm=gs.GA(population=10, **{role: Broken()}), seed=1)
    assert caught.value.result.nfev == 10 * (1 + (role == "replacement"))


def test_their_kinds_are_checked_at_the_start():
    with pytest.raises(TypeError, match="suits integers, but space holds reals"):
        gs.Search(gs.Real(0, 1), algorithm=gs.GA(mutation=Everything()))


class Counting:
    def __init__(self, step):
        self.step, self.next, self.told = step, 0, []

    def start(self, setup):
        return self

    def ask(self):
        self.next += self.step
        return [np.array([[self.next]])]

    def tell(self, costs, violations, spent):
        self.told.append((costs.tolist(), spent))


def test_a_users_algorithm_sees_costs_and_is_checked():
    counting = Counting(1)
    result = gs.maximize(float, gs.Integer(0, 9), algorithm=counting, x0=7, max_evals=4)
    assert (result.x, counting.told) == (7, [([-1], 0.5), ([-2], 0.75), ([-3], 1.0)])
    with pytest.raises(ValueError, match="not valid integers"):
        gs.maximize(float, gs.Integer(0, 9), algorithm=Counting(6), max_evals=4)
