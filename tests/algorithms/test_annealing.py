import itertools
import math
import pickle

import numba
import numpy as np
import pytest

import geospiza as gs
from geospiza.algorithms.algorithm import Setup
from geospiza.algorithms.annealing import state
from geospiza.algorithms.annealing.encoding import FlatEncoding
from geospiza.algorithms.annealing.linkage import linked_genes
from geospiza.algorithms.annealing.settings import FLAT, RUGGED
from geospiza.core.random import new_stream
from geospiza.spaces.layout import Layout
from tests.contract.cases import Recorder, text

WEIGHTS = np.sin(np.arange(300))


def weighted(x):
    return x @ WEIGHTS[: x.shape[-1]]


@pytest.mark.parametrize(
    ("space", "size"),
    [
        (gs.Permutation(1), 1),
        (gs.Permutation(2), 2),
        (gs.Permutation(6), 720),
        (gs.Permutation("aabbbc"), 60),
        (gs.Binary(1), 2),
        (gs.Binary(10), 1024),
        (gs.Choice(["only"], size=3), 1),
        ({"a": gs.Choice("xy"), "b": gs.Choice("z"), "c": gs.Choice("pqrst", size=3)}, 250),
        ({"a": gs.Permutation("x" * 9 + "y"), "b": gs.Permutation(3), "c": gs.Binary(2)}, 240),
        ({"a": gs.Permutation("x" * 9 + "y"), "b": gs.Permutation(1), "c": gs.Choice("pq")}, 20),
        ({"a": gs.Permutation("x" * 9 + "y"), "b": gs.Integer(-7, [-7] * 8 + [-6, -5])}, 60),
    ],
)
@pytest.mark.parametrize("objectives", [1, 2])
def test_a_small_space_is_tried_once_through(space, size, objectives):
    f = Recorder(
        lambda x: len(text(x)) + text(x).find("1") if objectives == 1 else (0, len(f.xs) % 7)
    )
    options = {"max_evals": 5000, "noisy": False, "seed": 1}
    if objectives == 1:
        result = gs.minimize(f, space, **options)
    else:
        result = gs.pareto(f, space, ("min", "max"), **options)
    assert result.nfev == len(set(map(text, f.xs))) == size
    assert "nothing new" in result.message


@pytest.mark.parametrize("space", [gs.Permutation(9), gs.Binary(16)])
@pytest.mark.parametrize(
    ("budget", "batch", "width"), [(99, None, 4), (1000, None, 8), (None, None, 8), (99, 7, 7)]
)
def test_batches_are_full_and_hold_no_copies(space, budget, batch, width):
    search = gs.Search(space, algorithm=gs.Auto(batch=batch), max_evals=budget, noisy=False, seed=1)
    tried = set()
    for _ in range((budget or 9000) // width):
        candidates = search.ask()
        assert len(candidates) == width
        tried |= {x.tobytes() for x in candidates}
        search.tell(weighted(np.array(candidates)))
    assert len(tried) == search.result().nfev


def test_the_search_goes_on_once_its_memory_is_full(monkeypatch):
    monkeypatch.setattr(state, "MOST_REMEMBERED", 100)
    result = gs.minimize(weighted, gs.Permutation(8), vectorized=True, max_evals=5000, seed=1)
    assert result.nfev == 5000
    assert result.x.tolist() == np.argsort(np.argsort(-WEIGHTS[:8])).tolist()


def test_gains_are_combined_so_independent_bits_take_a_few_calls_each():
    result = gs.maximize(np.sum, gs.Binary(300), target=300, max_evals=1500, seed=1)
    assert result.fun == 300


@pytest.mark.parametrize("beside", [{}, {"order": gs.Permutation(3)}], ids=["alone", "by an order"])
def test_a_scattered_trap_is_solved(beside):
    order = np.random.default_rng(0).permutation(40)

    def trap(x):
        ones = x["bits"][:, order].reshape(-1, 10, 4).sum(axis=2)
        return np.where(ones == 4, 4, 3 - ones).sum(axis=1)

    options = {"vectorized": True, "target": 40, "max_evals": 30_000, "seed": 1}
    assert gs.maximize(trap, {"bits": gs.Binary(40)} | beside, **options).fun == 40


def test_genes_that_vary_together_are_linked():
    optima = np.random.default_rng(0).integers(2, size=(20, 4))[:, [0, 1, 2, 3, 2, 1, 0, 3]]
    assert linked_genes(optima)[:4, :2].tolist() == [[0, 6], [1, 5], [2, 4], [3, 7]]


def test_a_tour_round_a_circle_is_found():
    angles = np.random.default_rng(0).permutation(40) * 2 * np.pi / 40
    points = np.exp(1j * angles)

    def length(orders):
        return np.abs(points[orders] - np.roll(points[orders], 1, axis=1)).sum(axis=1)

    result = gs.minimize(length, gs.Permutation(40), vectorized=True, max_evals=15_000, seed=1)
    assert result.fun == pytest.approx(80 * math.sin(math.pi / 40))


def test_exactly_so_many_bits_may_be_on():
    options = {"constraints": lambda x: abs(x.sum() - 5), "max_evals": 1500, "seed": 1}
    result = gs.minimize(weighted, gs.Binary(40), **options)
    assert result.fun == pytest.approx(np.sort(WEIGHTS[:40])[:5].sum())


def test_neighbouring_choices_can_be_made_to_differ():
    def clashes(colours):
        return sum(a == b for a, b in itertools.pairwise([*colours, colours[0]]))

    assert gs.minimize(clashes, gs.Choice("RGB", size=41), max_evals=600, seed=1).fun == 0


@pytest.mark.parametrize(
    "machines", [gs.Choice([1, 2, 3], size=18), gs.Integer(1, 3, size=18)], ids=repr
)
@pytest.mark.parametrize("extra", [{}, {"speed": gs.Real(0, 1)}], ids=["alone", "with a real"])
def test_jobs_are_shared_out_and_ordered_at_once(machines, extra):
    hours = np.random.default_rng(0).integers(1, 50, 18)

    def waiting(x):
        queues = (x["order"][np.equal(x["machine"], m)[x["order"]]] for m in (1, 2, 3))
        return sum(hours[queue].cumsum().sum() for queue in queues)

    # Shortest first, on each machine in turn, is optimal.
    least = np.sort(hours).reshape(6, 3).cumsum(axis=0).sum()
    space = {"order": gs.Permutation(18), "machine": machines} | extra
    assert least <= gs.minimize(waiting, space, max_evals=8000, seed=1).fun <= 1.003 * least


def test_annealing_on_an_order_and_wide_choices_resumes_exactly(tmp_path):
    space = {"order": gs.Permutation(12), "tool": gs.Choice(range(200), size=12)}

    def f(x):
        return WEIGHTS[x["tool"]] @ x["order"]

    options = {"max_evals": 3000, "seed": 1}
    unbroken = gs.minimize(f, space, **options)
    options["checkpoint"] = tmp_path / "run.db"
    gs.minimize(f, space, callback=lambda so_far: so_far.nfev > 1500, **options)
    assert gs.minimize(f, space, **options).history.tolist() == unbroken.history.tolist()


def test_a_short_run_is_saved_small_and_remembers_what_it_tried():
    search = gs.Search(gs.Permutation(10), max_evals=900, noisy=False, seed=1)
    for _ in range(60):
        search.tell(weighted(np.array(search.ask())))
    saved = pickle.dumps(search)
    assert len(saved) < 200_000
    copy = pickle.loads(saved)
    for _ in range(30):
        batch = np.array(search.ask())
        assert np.array_equal(copy.ask(), batch)
        search.tell(weighted(batch))
        copy.tell(weighted(batch))


def test_the_encoding_keeps_its_blocks_apart_and_gives_them_back():
    huge = gs.Integer([-(2**63), 2**63 - 3], [2 - 2**63, 2**63 - 1])
    layout = Layout({"a": gs.Permutation("xyx"), "b": huge, "c": gs.Permutation(2)})
    encoding, genomes = FlatEncoding(layout), layout.sample(new_stream(1), 50)
    rows = encoding.join(genomes)
    assert [set(part.flat) for part in np.split(rows, [2, 5], 1)] == [{0, 1, 2}, {3, 4, 5}, {6, 7}]
    assert encoding.labels.tolist() == [0, 1, 2, 3, 4, 3, 6, 7]
    assert encoding.solutions == 3 * 9 * 2
    assert all(map(np.array_equal, encoding.split(rows), genomes))


def test_a_flow_shop_comes_near_its_optimum(data):
    shop = gs.problems.read_flowshop(data / "flowshop" / "tai20_5_0.fsp")
    assert gs.minimize(shop.objective, shop.space, max_evals=100_000, seed=1).fun <= 1278 * 1.015


@pytest.mark.parametrize("space", [gs.Permutation(14), gs.Binary(60)])
def test_the_schedule_is_the_same_however_many_steps_run_at_once(space):
    f = numba.njit(lambda x: np.sin(x * WEIGHTS[: len(x)] * 9 + x[::-1]).sum())
    options = {"max_evals": 30_000, "seed": 1}
    unwatched = gs.minimize(f, space, **options)
    watched = gs.minimize(f, space, callback=lambda _: False, **options)
    assert unwatched.history.tolist() == watched.history.tolist()


@pytest.mark.parametrize(
    ("cost", "settings"), [(weighted, RUGGED), (lambda x: (x * WEIGHTS[:30]).max(), FLAT)]
)
def test_plateaus_are_noticed(cost, settings):
    none = [np.empty((0, 30), np.uint8)]
    search = gs.Auto().start(Setup(Layout(gs.Permutation(30)), new_stream(1), none))
    while search.descending:
        costs = np.array([cost(x) for x in search.ask()[0]])
        search.tell(costs, np.zeros(len(costs)), 0.0)
    assert search.settings == settings


def test_a_warm_chain_climbs_from_a_plateau_where_every_batch_has_a_tie():
    none = [np.empty((0, 30), np.uint8)]
    setup = Setup(Layout(gs.Permutation(30)), new_stream(1), none, budget=100_000)
    search, rises = gs.Auto().start(setup), 0
    for step in range(1000):
        before, orders = search.status["cost"], search.ask()[0]
        costs = np.square(orders[:, :3].astype(float)).sum(axis=1)
        search.tell(costs, np.zeros(len(costs)), (step + 1) / 12_500)
        rises += before in costs and search.status["cost"] > before
    assert rises > 20


def test_a_large_budget_on_a_cheap_objective_takes_wide_batches():
    options = {"vectorized": True, "max_evals": 2_000_000, "noisy": False, "seed": 1}
    result = gs.maximize(lambda x: x.sum(axis=1), gs.Binary(200), target=200, **options)
    assert result.fun == 200
    assert result.nfev == 64 * result.nit < 5000
