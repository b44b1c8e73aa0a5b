import numpy as np
import pandas as pd
import pytest

import geospiza as gs
from geospiza.checkpoint import snapshot


@pytest.fixture
def search():
    return gs.Search(gs.Real(0, 1), direction="max", algorithm=gs.GA(population=4), max_evals=6)


def test_ask_repeats_what_is_untold_under_the_same_ids(search):
    first = search.ask()
    search.tell([5, None], ids=[first.ids[2], first.ids[0]])
    rest = search.ask()
    assert (rest, rest.ids) == ([first[1], first[3]], [first.ids[1], first.ids[3]])
    result = search.result()
    assert (result.x, result.fun, result.nfev, result.nit) == (first[2], 5, 2, 0)
    assert [failure.x for failure in result.failures] == [first[0]]


def test_a_generation_advances_when_complete_and_the_budget_ends_it(search):
    ids = search.ask().ids
    search.tell([1, 2, gs.Outcome(9, [1]), 3])
    last = search.ask()
    assert len(last) == 2
    assert not set(ids) & set(last.ids)
    search.tell([0, 0])
    assert (search.done, search.ask(), search.result().fun) == (True, [], 3)


@pytest.mark.parametrize(
    ("values", "ids", "cause"),
    [
        ([1, 2], None, "2 items, but there are 4"),
        ([1, 2], [0, 0], "ids has 0"),
        ([1], [99], "ids has 99"),
        ([1, "two"], [0, 1], "real numbers"),
        (1.0, None, "must be a list"),
    ],
)
def test_a_wrong_tell_changes_nothing(search, values, ids, cause):
    before = search.ask()
    with pytest.raises((TypeError, ValueError), match=cause):
        search.tell(values, ids)
    assert (search.ask(), search.result().nfev) == (before, 0)


def test_a_result_before_any_tell_is_no_success(search):
    assert (search.result().success, search.result().x) == (False, None)


@pytest.mark.parametrize("form", [dict, pd.Series])
@pytest.mark.parametrize("with_ids", [False, True])
def test_values_under_their_ids_are_matched_by_id(search, form, with_ids):
    batch = search.ask()
    values = form(dict(zip(batch.ids[::-1], batch[::-1], strict=True)))
    search.tell(values, batch.ids if with_ids else None)
    assert search.result().x == search.result().fun == max(batch)


def test_a_dict_may_tell_some_and_a_series_with_another_index_goes_in_order(search):
    batch = search.ask()
    with pytest.raises(ValueError, match="its keys are not these ids"):
        search.tell({batch.ids[0]: 1}, batch.ids[1:2])
    search.tell({batch.ids[2]: 7})
    assert (search.result().x, search.result().fun) == (batch[2], 7)
    search.tell(pd.Series([1, 9, 2], list("cba")))
    assert search.result().x == batch[1]


@pytest.mark.parametrize("values", [{1, 2, 3, 4}, pd.DataFrame(np.eye(4))])
def test_values_in_no_order_of_rows_are_refused(search, values):
    search.ask()
    with pytest.raises(TypeError, match="must be a list"):
        search.tell(values)


@pytest.mark.parametrize("algorithm", [None, gs.GA(population=4), gs.CMAES()])
@pytest.mark.parametrize("space", [gs.Real(0, 1, size=2), gs.Integer(0, 9, size=2)], ids=str)
def test_ask_gives_exactly_so_many_new_ones_whatever_is_untold(algorithm, space):
    search, untold, asked = gs.Search(space, algorithm=algorithm, max_evals=40, seed=1), {}, []
    while batch := search.ask(3):
        assert len(batch) == min(3, 40 - len(asked))
        asked += batch.ids
        untold |= dict(zip(batch.ids, batch, strict=True))
        latest = sorted(untold)[-2:]
        search.tell({id_: float(untold.pop(id_).sum()) for id_ in latest})
    assert (asked, search.ask().ids, search.done) == (list(range(40)), sorted(untold), False)
    search.tell([float(x.sum()) for x in untold.values()])
    assert (search.result().nfev, search.done) == (40, True)


def test_an_added_solution_is_free_and_may_win():
    search = gs.Search(gs.Real(0, 1), algorithm=gs.GA(population=4), max_evals=8, seed=1)
    search.ask()
    search.add(0.25, -1)
    search.add(7.0, -2)
    with pytest.raises(TypeError, match="must be a number"):
        search.add("warm", 1)
    while batch := search.ask():
        search.tell(batch)
    assert (search.result().x, search.result().nfev) == (0.25, 8)


@pytest.mark.parametrize("is_upgraded", [False, True])
@pytest.mark.parametrize("algorithm", [None, gs.GA(population=4)])
def test_a_checkpoint_outlives_the_process_and_an_upgrade(
    algorithm, is_upgraded, tmp_path, monkeypatch
):
    releases = iter(range(99))

    def opened(path=tmp_path / "lab.db"):
        if is_upgraded:
            monkeypatch.setattr(snapshot, "_stamp", str(next(releases)).lower)
        return gs.Search(gs.Real(0, 1), algorithm=algorithm, seed=1, checkpoint=path)

    unbroken = opened(None)
    for search in unbroken, None:
        (search or opened()).add(0.5, -1.0)
        for _ in range(4):
            batch = (search or opened()).ask(3)
            (search or opened()).tell(batch[:2], batch.ids[:2])
    result = opened().result()
    assert (result.x, result.nfev, opened().ask().ids) == (0.5, 8, [2, 5, 8, 11])
    assert is_upgraded or result.to_frame().equals(unbroken.result().to_frame())


def test_two_searches_cannot_overwrite_each_other(tmp_path):
    options = {"algorithm": gs.GA(), "checkpoint": tmp_path / "lab.db"}
    first, second = (gs.Search(gs.Real(0, 1), **options) for _ in range(2))
    first.ask(1)
    with pytest.raises(gs.CheckpointError, match="another Search"):
        second.ask(1)


@pytest.mark.parametrize("algorithm", [None, gs.RandomSearch(population=4)])
def test_asking_for_new_ones_ends_with_the_space(algorithm):
    search, asked = gs.Search(gs.Integer(0, 6), algorithm=algorithm, seed=1), []
    while batch := search.ask(3):
        asked += batch
        search.tell(batch)
    assert (sorted(asked), search.done) == (list(range(7)), True)


def test_replicates_that_differ_show_noise():
    search = gs.Search(gs.Real(0, 1), known=[(0.5, 1.0), (0.2, 3.0)], seed=1)
    assert search.result().stderr == 0
    search.add(0.5, 1.3)
    assert np.isnan(search.result().stderr)
