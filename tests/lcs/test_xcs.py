import numpy as np
import pytest

from geospiza.lcs import XCS, Examples, Graph, Maze, Multiplexer, Parity
from geospiza.lcs.store import used_slots


@pytest.mark.parametrize("supervised", [False, True])
@pytest.mark.parametrize(("bits", "trials"), [(6, 5000), (11, 15_000), (20, 50_000), (37, 200_000)])
def test_the_defaults_solve_the_multiplexer(bits, trials, supervised):
    task = Multiplexer(bits)
    agent = XCS(seed=1, supervised=supervised).learn(task, trials)
    inputs, answers = task.sample(5000, seed=2)
    assert (agent.predict(inputs) == answers).mean() >= 0.999


@pytest.mark.parametrize(("bits", "minimal"), [(6, 16), (11, 32), (20, 64)])
def test_compaction_leaves_the_minimal_solution(bits, minimal):
    task = Multiplexer(bits)
    agent = XCS(seed=1).learn(task, 4000 * bits).compact()
    assert len(agent.rules) == minimal
    assert {round(rule.prediction) for rule in agent.rules} == {0, 1000}
    assert agent.score(task).success == 1
    assert agent.learn(task, 10_000).score(task).success == 1


def test_subsumption_shrinks_the_population():
    def size(subsuming):
        agent = XCS(child_subsumption=subsuming, niche_subsumption=subsuming, seed=1)
        return len(agent.learn(Multiplexer(6), 10_000).rules)

    assert size(True) < size(False) / 2


@pytest.mark.parametrize("name", ["Woods1", "Woods2", "Maze4", "Maze5", "Maze6"])
def test_the_defaults_solve_the_mazes(name):
    maze = Maze(name)
    assert XCS(seed=1).learn(maze, 3000).score(maze).steps <= 1.05 * maze.optimal_steps


def test_predictions_are_discounted_rewards_even_when_episodes_are_cut_off():
    # Action 1 goes on, and action 0 stays. No episode is long enough to go all the way.
    moves, rewards = [[0, 1], [1, 2], [2, -1]], [[0, 0], [0, 0], [0, 10]]
    corridor = Graph(["00", "01", "10"], moves, rewards, max_steps=2)
    agent = XCS(wildcards=0, mutation_rate=0, discount=0.5, seed=1).learn(corridor, 3000)
    payoffs = {rule.condition: rule.prediction for rule in agent.rules if rule.action == 1}
    assert payoffs == pytest.approx({"00": 2.5, "01": 5, "10": 10})


def test_the_scale_of_the_rewards_does_not_matter():
    views = [f"{state:06b}" for state in range(64)]
    right = Multiplexer(6).answers(views)[:, None] == [0, 1]
    for rewards in (1e-6 * right, right - 1.0):
        task = Graph(views, np.full((64, 2), -1), rewards)
        assert right[np.arange(64), XCS(seed=1).learn(task, 8000).predict(views)].all()


@pytest.mark.parametrize("supervised", [False, True])
def test_parity_and_examples_with_many_actions_and_words(supervised):
    assert XCS(supervised=supervised, seed=1).learn(Parity(5), 20_000).score(Parity(5)).success == 1
    bits = np.random.default_rng(0).integers(2, size=(3000, 70))
    labels = bits[:, 3] + 2 * bits[:, 68]
    agent = XCS(supervised=supervised, population=3000, wildcards=0.95, seed=1)
    agent.learn(Examples(bits[:2000], labels[:2000]), 40_000)
    assert (agent.predict(bits[2000:]) == labels[2000:]).mean() > 0.99


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        (Multiplexer(11), {"population": 300}),
        (Multiplexer(11), {"population": 2, "wildcards": 0, "ga_interval": 0}),
        (Multiplexer(11), {"population": 1500, "supervised": True, "tolerance": 0}),
        (Maze("Maze4"), {"population": 8, "exploration": 0.5, "niche_subsumption": True}),
        (Maze("Maze4"), {"population": 500, "learning_rate": 1, "tournament": 1}),
    ],
)
def test_the_books_balance(task, settings):
    agent = XCS(seed=1, **settings).learn(task, 2000)
    population = agent.memory.state.population
    rules, totals = population.rules, population.totals[0]
    assert used_slots(population.store).tolist() == np.flatnonzero(rules["numerosity"]).tolist()
    assert rules["numerosity"].sum() == totals["numerosity"] <= settings["population"]
    assert rules["deletion_vote"].sum() == population.run_votes.sum() == population.top_votes.sum()
    assert sum(rule.fitness for rule in agent.rules) == pytest.approx(totals["fitness"])
    assert len({rule[:2] for rule in agent.rules}) == len(agent.rules)
    assert agent.settings.items() >= settings.items()


def test_what_it_refuses():
    with pytest.raises(ValueError, match="right answers"):
        XCS(supervised=True).learn(Maze("Woods1"), 10)
    with pytest.raises(ValueError, match="population must be at least 8"):
        XCS(population=4).learn(Maze("Woods1"), 10)
    with pytest.raises(ValueError, match="wildcards"):
        XCS(wildcards=1.5)
    with pytest.raises(TypeError, match="discount"):
        XCS(discount=None)
    with pytest.raises(TypeError, match="popsize"):
        XCS(popsize=7)
