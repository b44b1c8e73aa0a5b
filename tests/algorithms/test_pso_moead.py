import numpy as np
import pytest

import geospiza as gs
from geospiza import operators as op
from geospiza.core.pool import Pool
from geospiza.core.random import new_stream
from geospiza.spaces.layout import Layout


def swarm(places, **settings):
    """A swarm at rest in a box so wide that nothing limits it. A place costs what it is."""
    pso = gs.PSO(population=len(places), elitist_learning=0, max_velocity=1, **settings)
    first = np.repeat(np.array(places, float)[:, None], 500, axis=1)
    state = pso.start(gs.Setup(Layout(gs.Real(-1e3, 1e3, size=500)), new_stream(1), [first]))
    state.velocities[:] = 0
    return state


def fly(state, costs):
    state.tell(np.array(costs, float), np.zeros(len(costs)), 0.0)
    return state.ask()[0].copy()


@pytest.mark.parametrize(("neighbours", "leaders"), [(None, [1, 1, 1, 1, 1]), (1, [1, 1, 1, 5, 5])])
def test_particles_are_pulled_a_uniform_share_of_the_way_to_their_leaders(neighbours, leaders):
    places = np.array([8, 1, 9, 7, 5])
    moved = fly(swarm(places, social=1, neighbours=neighbours), places)
    assert moved.min(axis=1) == pytest.approx(leaders, abs=0.1)
    assert moved.mean(axis=1) == pytest.approx((places + leaders) / 2, abs=0.3)


def test_a_particle_keeps_some_velocity_and_is_pulled_back_to_its_own_best():
    state = swarm([0, 0], inertia=0.5, cognitive=1, social=0)
    state.velocities[:] = 8
    assert (fly(state, [1, 1]) == 4).all()
    better, worse = fly(state, [0, 2])
    assert (better == 6).all()
    assert (worse.min(), worse.max()) == pytest.approx((2, 6), abs=0.1)


def test_the_swarm_makes_the_same_run_in_the_compiled_loop():
    problem, options = gs.problems.rastrigin(5), {"max_evals": 20_000, "seed": 1}
    fused = gs.minimize(problem.objective, problem.space, algorithm=gs.PSO(), **options)
    options["callback"] = lambda _: False
    stepped = gs.minimize(problem.objective, problem.space, algorithm=gs.PSO(), **options)
    assert fused.history.tolist() == stepped.history.tolist()
    assert fused.fun < 1e-6


@pytest.mark.parametrize("scale", [1, 1e6])
@pytest.mark.parametrize("crossover", [None, op.ThreeParent()])
def test_moead_spreads_over_a_front_whatever_the_units(scale, crossover):
    def f(x):
        return np.c_[x[:, 0], scale * (1 - x[:, 0] + np.square(x[:, 1:] - 0.3).sum(axis=1))]

    options = {"algorithm": gs.MOEAD(population=21, crossover=crossover), "max_evals": 4000}
    front = gs.pareto(f, gs.Real(0, 1, size=4), ("min", "min"), vectorized=True, seed=1, **options)
    assert front.hypervolume([1, scale]) > 0.48 * scale


def test_a_newcomer_takes_the_subproblems_that_it_suits_up_to_the_limit():
    def winners(most):
        setup = gs.Setup(Layout(gs.Real(0, 9)), new_stream(1), [np.zeros((5, 1))], objectives=2)
        state = gs.MOEAD(population=5, max_replacements=most).start(setup)
        state.tell(np.array([[0.0, 4], [1, 3], [2, 2], [3, 1], [4, 0]]), np.zeros(5), 0.0)
        state.adopt(Pool([np.ones((1, 1))], np.array([[0.9, 0.9]]), np.zeros(1)))
        return state.parents.genomes[0].ravel().tolist()

    assert winners(5) == [0, 1, 1, 1, 0]
    assert sum(winners(2)) == 2


def test_what_they_refuse():
    with pytest.raises(TypeError, match="suits reals and integers"):
        gs.minimize(sum, gs.Binary(3), algorithm=gs.PSO())
    with pytest.raises(TypeError, match="several objectives"):
        gs.minimize(sum, gs.Binary(3), algorithm=gs.MOEAD())
    with pytest.raises(ValueError, match="neighbours must be at most 12"):
        gs.PSO(neighbours=13)
