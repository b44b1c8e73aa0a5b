"""The structured spaces work with every way to run a search, and to store and read one."""

import zlib

import numba
import numpy as np
import pytest

import geospiza as gs
from geospiza.checkpoint.record import Record
from geospiza.files.json_values import jsonable
from tests.contract.cases import Recorder
from tests.spaces.test_structured import OPTIMISER, SPACES

GA = gs.GA(population=10)
MODEL = object()
RECORDED = [
    *SPACES,
    {"model": MODEL, "none": None, "empty": {}, "w": gs.Real(0, 1), "w.b": gs.Subset(90, (0, 3))},
    {"a": gs.Choice([{"clf.C": gs.Real(0, 1), 3: None}, {"clf.C": 2.0, "use": MODEL}, {}, abs])},
    gs.Choice([{"kind": "a", "p": 1}, {"kind": "b"}, "c"]),
]


def scatter(x):
    return zlib.crc32(str(jsonable(x)).encode()) / 2**32


def run(f, space, **options):
    return gs.minimize(f, space, **{"algorithm": GA, "max_evals": 20, "seed": 1} | options)


@pytest.mark.parametrize("space", RECORDED, ids=range(len(RECORDED)))
def test_every_stored_form_is_known_again(space, tmp_path, caplog):
    old = run(f := Recorder(scatter), space, checkpoint=tmp_path / "old.db")
    old.to_frame().to_csv(tmp_path / "old.csv")
    for known in old, old.to_frame(), tmp_path / "old.csv", tmp_path / "old.db":
        new = run(lambda x: 9.0, space, known=known, max_evals=1)
        assert (jsonable(new.x), new.fun) == (jsonable(old.x), pytest.approx(min(f.values)))
    assert "left out" not in caplog.text


@pytest.mark.parametrize(
    ("space", "x"),
    [
        (gs.Real(0, 1, step=0.5), 0.3),
        (gs.Subset(9, 2), [1, 2, 3]),
        (gs.Simplex(2, high=0.6), [0.3, 0.7]),
        (OPTIMISER, {"kind": "lbfgs"}),
        ({"metal": "tin", "w": gs.Real(0, 1)}, {"metal": "lead", "w": 0.5}),
    ],
)
def test_a_known_result_that_the_space_lacks_never_wins(space, x):
    assert run(scatter, space, known=[(x, -1.0)]).fun >= 0


def test_a_resume_goes_on_alike_and_knows_the_ranges(tmp_path):
    space = {"how": OPTIMISER, "mix": gs.Simplex("ab", high=0.7), "w": gs.Real(0, [1, 2], (2, 2))}
    options = {"space": space, "checkpoint": tmp_path / "run.db"}
    run(scatter, **options)
    assert run(scatter, **options, max_evals=50).fun == run(scatter, space, max_evals=50).fun
    about = Record(tmp_path / "run.db").about
    assert about["logarithmic"] == ["how.rate"]
    assert about["ranges"] == {
        "how.schedule.decay": [0.1, 1],
        "how.schedule.every": [1, 9],
        "mix.a": [0, 0.7],
        "mix.b": [0, 0.7],
        "w": [[[0, 0], [0, 0]], [[1, 2], [1, 2]]],
    }


def test_a_vectorised_objective_gets_columns():
    space = {
        "w": gs.Real(0, 1, size=(2, 3)),
        "scale": 2,
        "mix": gs.Simplex("ab"),
        "fixed": gs.Subset(9, 3),
        "ranged": gs.Subset(9, (1, 3)),
        "how": gs.Choice([gs.Real(0, 1), 0.5]),
    }

    def one(x):
        return (
            x["scale"] * x["w"][1, 2] + x["mix"]["a"] + x["fixed"][2] + len(x["ranged"]) + x["how"]
        )

    def many(x):
        sizes = [len(members) for members in x["ranged"]]
        numbers = x["scale"] * x["w"][:, 1, 2] + x["mix"]["a"] + x["fixed"][:, 2] + sizes
        return numbers + x["how"].astype(float)

    assert run(many, space, vectorized=True).fun == run(one, space).fun


@numba.njit
def corner(x):
    return x[1, 0] - x[0, 2]


@numba.njit
def first(x):
    return x[0] + len(x)


@pytest.mark.parametrize(
    ("f", "space"),
    [
        (corner, gs.Real(0, 1, size=(2, 3))),
        (corner, gs.Real(0, 1, size=(2, 3), step=0.01)),
        (first, gs.Subset(50, 3)),
        (first, gs.Subset(50, (1, 3))),
        (first, gs.Simplex(3)),
    ],
)
def test_a_compiled_objective_makes_the_same_run(f, space):
    compiled, plain = (run(one, space, max_evals=200) for one in (f, f.py_func))
    assert (compiled.x.tolist(), compiled.fun) == (plain.x.tolist(), plain.fun)


def test_workers_see_constants_as_the_objects_that_they_are():
    model = object()
    space = {"a": model, "how": gs.Choice([{"use": model, "n": gs.Subset(5, 2)}])}
    assert run(lambda x: int(x["a"] is x["how"]["use"] is model), space, workers=2).fun == 1


@pytest.mark.parametrize(
    ("algorithm", "space", "message"),
    [
        (gs.CMAES(), gs.Subset(9, 2), "suits reals and integers, but space holds subsets"),
        (gs.DE(), {"how": OPTIMISER}, r"space\['how'\] holds choices; try the default"),
        (gs.GA(mutation=gs.operators.BitFlip()), gs.Subset(9, 2), "suits bits, but space holds"),
    ],
)
def test_an_algorithm_that_does_not_suit_says_so(algorithm, space, message):
    with pytest.raises(TypeError, match=message):
        run(np.sum, space, algorithm=algorithm)
