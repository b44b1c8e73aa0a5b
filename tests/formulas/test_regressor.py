"""The estimator, as users meet it."""

import ast
import enum
import json
import pickle
import signal
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
import sympy
from sklearn.utils.estimator_checks import check_estimator

import geospiza as gs
from geospiza.formulas import search
from geospiza.formulas.search import FormulaSearch

MATHS = {name: getattr(np, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "abs")}


def fitted(X, y, sample_weight=None, **options):
    options = {"max_generations": 8, "random_state": 0, **options}
    return gs.SymbolicRegressor(**options).fit(X, y, sample_weight)


def table(rows, names="abc", low=1, high=4):
    values = np.random.default_rng(0).uniform(low, high, (rows, len(names)))
    return pd.DataFrame(values, columns=list(names))


def noise(rows, size):
    return np.random.default_rng(1).normal(0, size, rows)


def by_text(model, X, text=None):
    columns = {variable: X[name].to_numpy() for variable, name in model.variables_.items()}
    return eval(text or model.expression_, {**MATHS, **columns})


def by_sympy(model, X):
    symbols = [sympy.Symbol(name) for name in X.columns]
    return sympy.lambdify(symbols, model.sympy(), dummify=True)(*X.to_numpy(float).T)


@pytest.fixture(scope="module")
def noisy():
    X = table(700)
    y = X.a * np.sin(2 * X.b) + 3 / X.c + noise(700, 0.1)
    return X, y, fitted(X, y)


@pytest.mark.parametrize("kind", [gs.SymbolicRegressor, gs.SymbolicClassifier])
def test_scikit_learn_accepts_it(kind, monkeypatch):
    monkeypatch.setattr(search, "_WORK", 5000)
    excused = {}
    if kind is gs.SymbolicClassifier and sklearn.__version__.startswith("1.6"):
        why = "it makes two classes by each table's first row, and so labels the two differently"
        excused["check_sample_weight_equivalence_on_dense_data"] = why
    estimator = kind(functions="add mul", max_generations=1, max_size=9)
    check_estimator(estimator, on_skip=None, expected_failed_checks=excused)


def test_a_power_of_zero_is_zero():
    x = np.linspace(0, 20, 80)
    model = fitted(x[:, None], 2 * x**0.8, max_generations=30)
    assert (model.expression_, model.message_) == ("2*x0**0.8", "Found an exact fit.")


@pytest.mark.parametrize(
    ("law", "largest", "dtype"),
    [
        ("n**3", 10**7, "int64"),
        ("n*m", 10**11, "int64"),
        ("n - m", 200, "uint8"),
        ("sqrt(n)", 99, "int8"),
    ],
)
def test_the_text_is_the_model_on_columns_of_integers(law, largest, dtype):
    X = table(60, "nm", high=largest).astype(dtype)
    model = fitted(X, y := eval(law, {**MATHS, **X.astype(float)}))
    assert (by_text(model, X) == model.predict(X)).all()
    assert model.predict(X) == pytest.approx(y.to_numpy(), rel=1e-12)


@pytest.mark.parametrize(
    "law", ["a*b**2/c", "a*exp(-0.7*b)", "sqrt(a**2 + b**2)", "a*b/(b + c)", "2.5*a**0.8"]
)
def test_an_exact_law_is_found_and_ends_the_search(law):
    X, new = table(200), table(50, low=5, high=9)
    model = fitted(X, eval(law, {**MATHS, **X}), max_generations=200)
    assert model.message_ == "Found an exact fit."
    assert model.predict(new) == pytest.approx(eval(law, {**MATHS, **new}), rel=1e-10)


def test_the_printed_formula_is_the_model_on_zeros_negatives_and_tiny_coefficients():
    X = table(300, low=-3, high=3).round(1)
    y = 0.00002 * X.a / (X.b + 4) + 0.00002 * np.log(X.c + 3.5) + noise(300, 1e-7)
    model = fitted(X, y, functions=["add", "mul", "div", "log"], max_generations=15)
    assert (X == 0).any().all()
    assert model.score(X, y) > 0.999
    assert (by_text(model, X) == model.predict(X)).all()
    assert by_sympy(model, X) == pytest.approx(model.predict(X), rel=1e-9)


def test_each_listed_error_and_size_is_true_and_error_falls_with_size(noisy):
    X, y, model = noisy
    front = model.front_
    for size, mse, r2, text in front.itertuples(index=False):
        assert np.mean((y - by_text(model, X, text)) ** 2) == pytest.approx(mse, rel=1e-9)
        assert (model.predict(X, complexity=size) == by_text(model, X, text)).all()
        assert r2 == pytest.approx(1 - mse / np.var(y))
        parts = list(ast.walk(ast.parse(text)))
        signs = sum(
            isinstance(p, ast.UnaryOp) and isinstance(p.operand, ast.Constant) for p in parts
        )
        kinds = ast.BinOp | ast.UnaryOp | ast.Name | ast.Constant
        assert size == sum(isinstance(part, kinds) for part in parts) - signs <= 40
    assert (np.diff(front.complexity) > 0).all()
    assert (np.diff(front.mse) < 0).all()
    assert model.expression_ == front.set_index("complexity").expression[model.complexity_]


def test_awkward_names_are_plain_variables():
    X = table(100, ["E", "I", "lambda", "height m"])
    model = fitted(X, X.prod(axis=1), max_generations=30)
    assert model.expression_ == "E*I*lambda_*height_m"
    assert model.sympy() == sympy.prod(map(sympy.Symbol, X.columns))
    assert r"\text{height m}" in model.latex()


def test_columns_are_found_by_name_and_only_those_read_are_needed():
    X = table(100)
    model = fitted(X, X.a * X.c)
    for same in X.iloc[:, ::-1].assign(note="new"), X[["c", "a"]], X.assign(b=np.nan):
        assert (model.predict(same) == X.a * X.c).all()
    with pytest.raises(ValueError, match="reads the column 'c', which X lacks"):
        model.predict(X[["a", "b"]])
    with pytest.raises(ValueError, match="two columns named 'a'"):
        model.predict(X[["a", "a", "c"]])
    labels = enum.StrEnum("Labels", ["a", "b", "c"])
    labelled = fitted(X.set_axis(list(labels), axis=1), X.a / X.c)
    assert (labelled.predict(X.set_axis(list(labels), axis=1).iloc[:, ::-1]) == X.a / X.c).all()


def test_predicting_far_away_changes_nothing_and_hides_nothing():
    X = table(100, "a")
    model = fitted(X, np.log(X.a))
    before = pickle.dumps(model)
    with pytest.warns(UserWarning, match="'a', row 0 is far outside the training range, 1.0"):
        assert model.predict(X * 1e200) == pytest.approx(np.log(X.a * 1e200))
    with pytest.warns(UserWarning, match="no finite value on 1 of 2 rows; the first is row 1"):
        assert np.isnan(model.predict(pd.DataFrame({"a": [1, -1]}))[1])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("rows", [20, 40, 400])
def test_pure_noise_gets_a_constant(rows):
    assert fitted(table(rows), noise(rows, 1)).complexity_ == 1


def test_on_a_few_rows_a_law_is_picked_and_an_interpolation_is_not():
    radius = np.array([[0.387], [0.723], [1.0], [1.524], [5.203], [9.537]])
    years = [0.241, 0.615, 1.0, 1.881, 11.86, 29.46]
    model = fitted(radius, years, max_generations=20)
    assert model.complexity_ <= 7
    assert model.predict([[30.07]]) == pytest.approx([164.8], rel=0.01)
    assert fitted(radius, noise(6, 1), max_generations=20).complexity_ <= 3


def test_a_law_shows_through_a_narrow_range():
    X = table(200, "pT") + np.array([0, 320])
    assert fitted(X, X.p / X["T"], max_generations=60).expression_ == "p/T"


def test_the_pick_is_as_good_as_the_truth_on_new_rows(noisy):
    new = table(3000)[700:]
    truth = new.a * np.sin(2 * new.b) + 3 / new.c
    assert np.std(noisy[2].predict(new) - truth) < 0.03
    assert noisy[2].complexity_ <= 18


@pytest.mark.parametrize("kind", ["relative", "outliers"])
def test_the_pick_does_not_chase_the_noisiest_rows(kind):
    X = table(120, high=5)
    truth = X.a**2 * X.b / X.c**2
    size = 0.03 * truth if kind == "relative" else np.where(np.arange(120) < 4, 5, 0.05)
    model = fitted(X, truth + noise(120, size), max_generations=10, loss="squared")
    assert model.complexity_ <= 13
    assert model.score(X, truth) > 0.995


def test_a_peak_on_a_few_rows_is_not_taken_for_outliers():
    x = np.linspace(0, 10, 200)
    truth = 5 / (1 + 60 * (x - 4) ** 2)
    model = fitted(x[:, None], truth + noise(200, 0.03), max_generations=20)
    assert model.score(x[:, None], truth) > 0.99


def test_a_law_that_float32_blurs_still_ends_the_search():
    X = table(100)
    model = fitted(X, 1e12 + X.a * X.b, max_generations=60)
    assert (model.expression_, model.message_) == ("a*b + 1000000000000", "Found an exact fit.")


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_scale_whose_square_has_no_room_is_refused(scale):
    X = table(20)
    with pytest.raises(ValueError, match=r"column 'b' has values up to .* change its unit"):
        fitted(X * [1, scale, 1], X.a)
    with pytest.raises(ValueError, match="the target has values up to"):
        fitted(X, X.a * scale)


@pytest.mark.parametrize("rows", [300, 6000])
def test_float32_inputs_are_computed_with_in_float64(rows):
    X = table(rows).to_numpy(np.float32)
    wide = X.astype(float)
    y = wide[:, 0] * wide[:, 1] / wide[:, 2]
    model = fitted(X, y, max_generations=30)
    assert model.message_ == "Found an exact fit."
    assert (model.predict(X) == model.predict(wide)).all()


def test_no_pole_is_planted_beside_an_outlier():
    x = np.linspace(-3, 3, 80)
    model = fitted(x[:, None], x + noise(80, 0.2) + 1.5 * (np.arange(80) == 30))
    between = np.linspace(-3, 3, 100_001)[:, None]
    assert np.abs(model.predict(between)).max() < 10


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_extreme_scales_and_constant_columns(scale):
    X = table(100).assign(d=7.0, e=0.0) * [scale, 1 / scale, scale, 1, 1]
    y = X.a * X.c / X.b
    assert fitted(X, y, max_generations=30).expression_ == "a*c/b"


@pytest.mark.parametrize("as_dates", [False, True])
def test_timestamps_keep_their_seconds(as_dates):
    seconds = 1_700_000_000 + np.arange(200)
    X = pd.DataFrame({"t": pd.to_datetime(seconds, unit="s") if as_dates else seconds})
    y = 5 * np.exp(-0.02 * np.arange(200))
    model = fitted(X, y, max_generations=30)
    assert model.predict(X) == pytest.approx(y, rel=1e-9)
    assert by_sympy(model, pd.DataFrame({"t": seconds})) == pytest.approx(y, rel=1e-7)


def test_a_constant_target_or_a_single_row():
    assert fitted(table(30), np.full(30, 0.1)).expression_ == "0.1"
    assert fitted([[1, 2]], [3]).predict([[5, 6]]) == [3]
    assert fitted(np.ones((4, 2)), [1, 2, 3, 4]).expression_ == "2.5"


def test_weights_decide_which_rows_count():
    X = table(200)
    trusted = np.arange(200) < 100
    y = np.where(trusted, X.a * X.b, X.c)
    assert fitted(X, y, trusted * 1.0).expression_ == "a*b"
    model = fitted(X, y, weights := np.where(trusted, 1, 1e-4), loss="squared")
    assert np.abs(model.predict(X) - y)[trusted].max() < 0.01
    mse = np.average((model.predict(X) - y) ** 2, weights=weights)
    assert model.front_.set_index("complexity").mse[model.complexity_] == pytest.approx(mse)


def test_many_copies_of_few_rows_count_as_evidence():
    x = np.random.default_rng(0).integers(0, 2, (4000, 1))
    y = np.random.default_rng(1).random(4000) < 0.2 + 0.4 * x[:, 0]
    with pytest.warns(UserWarning, match="SymbolicClassifier"):
        assert fitted(x, y).predict([[0], [1]]) == pytest.approx([0.2, 0.6], abs=0.03)


@pytest.mark.parametrize("functions", [["add"], ["mul"], "sin", "+ * tanh abs"])
def test_only_the_chosen_functions_appear(noisy, functions):
    text = " ".join(fitted(*noisy[:2], functions=functions, max_generations=2).front_.expression)
    assert all(name in functions or f"{name}(" not in text for name in MATHS)
    assert "/" not in text


def test_without_fitting_constants_it_still_learns(noisy):
    assert fitted(*noisy[:2], fit_constants=False).score(*noisy[:2]) > 0.9


def test_threads_do_not_change_the_result(noisy):
    X, y, model = noisy
    assert fitted(X, y, n_jobs=2).front_.equals(model.front_)
    assert fitted(X[:9], y[:9], max_generations=1, n_jobs=-2).n_generations_ == 1
    assert not fitted(X, y, random_state=1).front_.equals(model.front_)


def test_a_large_table_is_searched_in_batches_and_scored_whole_in_little_memory():
    X = np.random.default_rng(0).uniform(1, 2, (300_000, 10))
    y = X[:, 0] * X[:, 7] + noise(300_000, 0.1)
    fitted(X[:10], y[:10], max_generations=1)
    tracemalloc.start()
    model = fitted(X, y, max_generations=42, batch_size=512, max_size=12)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
    assert model.expression_ == "x0*x7"
    assert model.front_.mse.min() == pytest.approx(np.var(noise(300_000, 0.1)), rel=1e-3)


@pytest.mark.parametrize(("cell", "fault"), [(-np.inf, "infinity"), ("n/a", "'n/a' is not")])
def test_a_bad_cell_is_named(noisy, cell, fault):
    X, y = table(20).astype(object), np.arange(20).astype(object)
    X.loc[7, "b"] = y[3] = cell
    with pytest.raises(ValueError, match=f"column 'b', row 7: .*{fault}"):
        fitted(X, np.arange(20))
    with pytest.raises(ValueError, match=f"column 'x1', row 7: .*{fault}"):
        fitted(X.to_numpy(), np.arange(20))
    with pytest.raises(ValueError, match=f"'y', row 3: .*{fault}"):
        fitted(table(20), y)
    with pytest.raises(ValueError, match=r"column 'b', row 2 \(index 7\)"):
        noisy[2].predict(X[5:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"functions": ["sqr"]}, "did you mean 'sqrt'"),
        ({"functions": []}, "at least one"),
        ({"max_size": 3}, "max_size must be at least 5"),
        ({"max_time": -1}, "max_time"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"loss": "hubert"}, "did you mean 'huber'"),
        ({"random_state": -1}, "random_state"),
        ({"sample_weight": [-1] + [1] * 19}, "row 0: a weight cannot be negative"),
    ],
)
def test_a_wrong_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        fitted(table(20), np.arange(20), **options)


def test_ctrl_c_leaves_the_best_so_far(noisy, monkeypatch):
    step = FormulaSearch.step

    def interrupted(engine, clock):
        if engine.generation == 7:
            signal.raise_signal(signal.SIGINT)
        return step(engine, clock)

    monkeypatch.setattr(FormulaSearch, "step", interrupted)
    with pytest.raises(KeyboardInterrupt) as caught:
        fitted(*noisy[:2], max_generations=99)
    assert caught.value.result.front_.equals(noisy[2].front_)

    monkeypatch.setattr(FormulaSearch, "_time_to_finish", lambda _: 2.0)
    with pytest.raises(KeyboardInterrupt) as caught:
        fitted(*noisy[:2], max_generations=99)
    hurried = caught.value.result.front_
    assert not hurried.equals(noisy[2].front_)
    assert hurried.r2.max() == pytest.approx(noisy[2].front_.r2.max(), abs=1e-4)


def test_a_saved_model_comes_back_whole(noisy, tmp_path):
    X, _, model = noisy
    model.save(tmp_path / "model.json")
    loaded = gs.SymbolicRegressor.load(tmp_path / "model.json")
    assert loaded.front_.equals(model.front_)
    assert (loaded.max_generations, loaded.random_state) == (8, 0)
    assert (loaded.predict(X) == model.predict(X)).all()


def test_a_file_of_format_1_still_opens():
    model = gs.SymbolicRegressor.load(Path(__file__).with_name("model-1.json"))
    assert model.expression_ == "mass_kg*exp(-0.01*(time - 1699999900))"
    new = pd.DataFrame({"mass kg": [2.0], "time": [1_700_000_000]})
    assert model.predict(new) == pytest.approx([2 / np.e])


@pytest.mark.parametrize(
    "change", [{"tokens": ["+"]}, {"tokens": [[9, 0]]}, {"tokens": ["os.system"]}, {"text": "1"}]
)
def test_a_damaged_file_is_refused(tmp_path, change):
    saved = json.loads(Path(__file__).with_name("model-1.json").read_text())
    saved["model"]["front"][-1] |= change
    (tmp_path / "model.json").write_text(json.dumps(saved))
    with pytest.raises(ValueError, match=r"model\.json is damaged"):
        gs.SymbolicRegressor.load(tmp_path / "model.json")
