"""What users bring: losses, functions, templates, guesses, units, and a target of two classes."""

import numba
import numpy as np
import pandas as pd
import pint
import pytest
from scipy.special import erf
from sklearn.linear_model import LogisticRegression, QuantileRegressor

import geospiza as gs

X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (80, 3)), columns=["v", "a", "t"])
NOISE = np.random.default_rng(1).normal(size=80)


def fitted(y, generations=12, table=X, **options):
    return gs.SymbolicRegressor(max_generations=generations, random_state=0, **options).fit(
        table, y
    )


@numba.njit
def pinball(y, prediction):
    return 0.9 * (y - prediction) if y > prediction else 0.1 * (prediction - y)


@pytest.mark.parametrize(
    ("loss", "quantile"),
    [("absolute", 0.5), (pinball, 0.9), (lambda y, p: np.mean(np.abs(y - p)), 0.5)],
)
def test_a_loss_is_minimised(loss, quantile, tmp_path):
    y = 2 * X.v + 5 + np.exp(NOISE)
    model = fitted(y, template="p*v + q", loss=loss)
    best = QuantileRegressor(quantile=quantile, alpha=0).fit(X[["v"]], y)
    assert model.predict(X) == pytest.approx(best.predict(X[["v"]]), rel=0.01)
    model.save(tmp_path / "model.json")
    assert gs.SymbolicRegressor.load(tmp_path / "model.json").expression_ == model.expression_


@pytest.mark.parametrize("loss", ["huber", "absolute", "squared"])
def test_only_squared_error_is_pulled_by_outliers(loss):
    model = fitted(2 * X.v * X.a + 0.1 * NOISE + 30 * (X.index < 8), 4, loss=loss)
    assert (model.score(X, 2 * X.v * X.a) > 0.999) == (loss != "squared")
    assert (model.loss_, model.outliers_) == (loss, [])


@pytest.mark.parametrize(
    ("functions", "y", "text"),
    [
        ("add min atan", np.minimum(X.v, 2 * X.a) + np.arctan(X.t), "minimum("),
        ("mul max", X.v * np.maximum(X.a, 3), "maximum("),
        ("mul pow", X.v**X.a, "v**a"),
        ("mul log10", X.a * np.log10(X.v), "a*log10(v)"),
        ("mul erf", X.a * erf(0.4 * X.t), "a*erf(0.4*t)"),
        (["mul", "bell(x) = exp(-x^2)"], X.v * np.exp(-((0.5 * X.a) ** 2)), "v*bell("),
        (["add", "par(x, y) = x*y/(x + y)"], X.v * X.a / (X.v + X.a), "par("),
    ],
)
def test_further_functions_are_found_and_saved(functions, y, text, tmp_path):
    fitted(y, 30, functions=functions).save(tmp_path / "model.json")
    model = gs.SymbolicRegressor.load(tmp_path / "model.json")
    assert (text in model.expression_, model.message_) == (True, "Found an exact fit.")
    assert model.predict(X) == pytest.approx(y.to_numpy(), rel=1e-10)
    assert float(model.sympy().subs(X.iloc[0].to_dict())) == pytest.approx(y[0])


def test_a_template_has_its_constants_fitted_and_its_parts_found():
    y = 5 * np.exp(-0.3 * X.t**2 / X.a) - 2
    model = fitted(y, 40, template="p*exp(-f(t, a)) + q")
    assert (model.expression_, model.parts_) == ("5*exp(-0.3*t**2/a) - 2", {"f": "0.3*t**2/a"})
    assert model.constants_.value[["p", "q"]].tolist() == [5, -2]


def test_a_part_reads_only_its_arguments_and_a_constant_may_appear_twice():
    model = fitted(X.v**2 + X.t / X.a + X.a * X.v * 0.05, 6, template="f(v) + g(t/a)")
    assert set(model.parts_["f"]).isdisjoint("at") or "sqrt" in model.parts_["f"]
    assert "v" not in model.parts_["g"]
    assert fitted(3 * X.v / (3 + X.t), template="k*v/(k + t)").expression_ == "3*v/(3 + t)"


def test_a_column_without_its_unit_is_not_taken_for_a_constant():
    with pytest.raises(ValueError, match="did you mean 'conc_mM'"):
        fitted(X.v, table=X.rename(columns={"v": "conc (mM)"}), template="conc/(k + t)")


@pytest.mark.parametrize("loss", ["huber", "absolute"])
def test_a_robust_loss_puts_no_pole_on_an_outlier(loss):
    y = 3 * X.v * (1 + 0.02 * NOISE) * np.where(X.index == 7, 10, 1)
    model = fitted(y[:30], 6, X[:30], loss=loss, functions=["add", "div", "sat(x) = x/(1 + x)"])
    assert model.score(X, 3 * X.v) > 0.995


def test_squared_error_puts_no_pole_on_an_outlier():
    random = np.random.default_rng(2)
    x = random.uniform(1, 10, (25, 1))
    y = 3 * x[:, 0] * random.normal(1, 0.02, 25) * np.where(np.arange(25) == 3, 10, 1)
    model = fitted(y, 8, x, loss="squared")
    assert np.abs(model.predict(x[3] + np.linspace(-1e-3, 1e-3, 999)[:, None])).max() < 2 * y.max()


def test_constants_of_any_size_are_fitted_from_nothing():
    T = pd.DataFrame({"T": np.linspace(280, 400, 40)})
    y = 3e11 * np.exp(-75000 / (8.314 * T["T"])) * (1 + 0.01 * NOISE[:40])
    model = fitted(y, table=T, template="A*exp(-E/(8.314*T))")
    assert model.constants_.value.tolist() == pytest.approx([3e11, 75000], rel=0.05)


def test_a_guess_that_the_search_would_not_find_is_fitted_and_picked():
    y = np.sin(21.3 * X.t) * np.exp(-X.a / X.v) + 0.01 * NOISE
    model = fitted(y, 2, guesses=["sin(21*t)*exp(-k*a/v)"])
    assert model.score(X, y) > 0.99


def test_every_formula_respects_the_units():
    units = {"v": "m/s", "a": "m/s^2", "t": "s", "y": "m"}
    model = fitted((X.v * X.t + 0.5 * X.a * X.t**2) * (1 + 0.01 * NOISE), 8, units=units)
    assert model.score(X, X.v * X.t + 0.5 * X.a * X.t**2) > 0.9995
    quantities = {name: pint.Quantity(X[name].to_numpy(), units[name]) for name in X}
    for text in model.front_.expression:
        assert eval(text, {**vars(np), **quantities}).check("[length]")


def test_with_units_a_constant_column_counts_and_a_cube_root_is_exact():
    table = X.assign(GM=4.0)
    model = fitted(
        (4 * X.t**2 / 40) ** (1 / 3), table=table, units={"GM": "m^3/s^2", "t": "s", "y": "m"}
    )
    assert model.message_ == "Found an exact fit."
    assert "GM" in model.expression_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "p*(v"}, "cannot be read"),
        ({"template": "__import__('os').getpid()"}, "is not a number, a name"),
        ({"template": "f(v) - f(t)"}, "only once"),
        ({"template": "f(w)"}, "must be made of the columns"),
        ({"template": "p + q"}, "reads no column"),
        ({"template": "p*log(-v)"}, "finite on every row"),
        ({"guesses": ["sqr(v)"]}, "did you mean 'sqrt'"),
        ({"guesses": ["v + t"], "units": {"v": "m/s", "t": "s"}}, "does not respect"),
        ({"functions": ["f(x) = x + k"]}, "'k' is not one of its arguments"),
        ({"functions": ["exp(x) = x"]}, "is taken"),
        ({"units": {"v": "furlongz"}}, "cannot be read"),
        ({"units": {"w": "m"}}, "neither a column nor the target"),
        ({"units": {"v": "m/s", "y": "kg"}}, "no product of powers"),
        ({"loss": lambda y, p: -abs(y - p)}, "must be least"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        fitted(X.v, **options)


def test_a_classifier_finds_a_curved_boundary_and_is_saved(tmp_path):
    points = np.random.default_rng(2).uniform(-1, 1, (1300, 3))
    y = np.where(points[:, 0] ** 2 + points[:, 1] ** 2 < 0.5, "in", "out")
    gs.SymbolicClassifier(max_generations=8, random_state=0).fit(points[:300], y[:300]).save(
        tmp_path / "m"
    )
    model = gs.SymbolicClassifier.load(tmp_path / "m")
    assert model.score(points[300:], y[300:]) > 0.98
    assert "x2" not in model.expression_
    with pytest.raises(ValueError, match="holds a model of SymbolicClassifier"):
        gs.SymbolicRegressor.load(tmp_path / "m")


def test_a_linear_classifier_is_logistic_regression():
    y = X.v - X.a + 1.5 * NOISE > 0
    model = gs.SymbolicClassifier(template="p*v + q*a + r").fit(X, y)
    expected = LogisticRegression(C=1e9).fit(X[["v", "a"]], y).predict_proba(X[["v", "a"]])
    assert model.predict_proba(X) == pytest.approx(expected, abs=0.02)
