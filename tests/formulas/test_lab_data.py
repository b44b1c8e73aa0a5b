"""What the defaults make of data as it really is."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import geospiza as gs


def fitted(X, y, generations=6, **options):
    return gs.SymbolicRegressor(max_generations=generations, random_state=0, **options).fit(X, y)


@pytest.fixture
def chance():
    return np.random.default_rng(0)


@pytest.mark.parametrize("row", [0, 11, 24])
def test_an_outlier_is_named_and_does_not_pull(chance, row):
    X = pd.DataFrame({"x": np.linspace(1, 10, 25)}, index=range(100, 125))
    y = 3 * X.x * chance.normal(1, 0.02, 25)
    y.iloc[row] *= 10
    with pytest.warns(UserWarning, match=f"1 outlier was left out of the fit: row {100 + row}"):
        model = fitted(X, y)
    assert (model.outliers_, model.complexity_) == ([100 + row], 3)
    assert model.constants_.value.iloc[0] == pytest.approx(3, rel=0.015)
    assert model.front_.set_index("complexity").r2[3] == pytest.approx(model.score(X, y))
    assert model.front_.loss.is_monotonic_decreasing


def test_relative_errors_are_inferred_with_no_bias_in_the_prefactor(chance):
    mass = 10 ** chance.uniform(-3, 3, (1500, 1))
    model = fitted(mass, 70 * mass[:, 0] ** 0.75 * chance.gamma(25, 1 / 25, 1500), 3)
    assert (model.loss_, model.complexity_) == ("relative", 5)
    # Weights of 1 / y**2 would give 64.4, and a log-log line 68.6.
    assert model.constants_.value.tolist() == pytest.approx([70, 0.75], rel=0.012)
    assert "Errors are relative, with a standard deviation of 20" in model.summary()


def test_a_saturation_law_has_its_usual_form_and_the_standard_errors_of_least_squares(chance):
    s = chance.uniform(0.1, 20, 60)
    y = 10.2 * s / (s + 2.14) + chance.normal(0, 0.1, 60)
    model = fitted(pd.DataFrame({"s": s}), y, 12)
    (a, b), (values, covariance) = (
        model.constants_.value,
        curve_fit(lambda s, a, b: a * s / (s + b), s, y),
    )
    assert (model.expression_, model.loss_, model.outliers_) == (f"{a}*s/(s + {b})", "squared", [])
    assert [a, b] == pytest.approx(values, rel=1e-3)
    assert model.constants_.stderr.tolist() == pytest.approx(
        np.sqrt(covariance.diagonal()), rel=0.01
    )
    assert all(text in repr(model.front_) for text in model.front_.expression)


def test_a_sigmoid_and_a_narrow_peak_are_found_at_once(chance):
    t = np.linspace(0, 14, 80)
    for truth in 9.5 / (1 + 60 * np.exp(-0.7 * t)), 1 + 8 * np.exp(-12 * (t - 6) ** 2):
        model = fitted(t[:, None], truth + chance.normal(0, 0.05, 80), 1)
        assert (model.score(t[:, None], truth) > 0.9995, model.outliers_) == (True, [])


def test_a_weak_trend_is_picked_over_a_constant(chance):
    X = chance.normal(size=(40, 4))
    noise = np.linalg.qr(np.c_[np.ones(40), X, chance.normal(size=40)])[0][:, -1] * 40**0.5
    assert "x1" in fitted(X, 5 + 0.5 * X[:, 1] / X[:, 1].std() + noise, 2).expression_
    assert fitted(X, 5 + noise, 2).complexity_ == 1


def test_a_pole_that_the_data_show_is_kept(chance):
    x = np.r_[chance.uniform(0, 1.8, 25), chance.uniform(2.2, 4, 25)]
    model = fitted(x[:, None], 3 / (x - 2) + chance.normal(0, 0.1, 50), 12)
    assert model.predict([[1.9], [2.1]]) == pytest.approx([-30, 30], rel=0.1)


def test_a_wave_is_picked_only_if_it_is_there(chance):
    X = chance.uniform(0, 6, (50, 5))
    line = X @ [3, -2, 1, 0.7, 0] + chance.normal(0, 1, 50)
    model = fitted(X, line, 15)
    assert "sin" not in model.expression_
    assert "cos" not in model.expression_
    new = chance.uniform(0, 6, (500, 5))
    assert model.score(new, new @ [3, -2, 1, 0.7, 0]) > 0.98
    wave = fitted(X[:, :1], 2 * np.sin(1.7 * X[:, 0] + 9) + chance.normal(0, 0.1, 50), 10)
    assert wave.score(new[:, :1], 2 * np.sin(1.7 * new[:, 0] + 9)) > 0.995
    assert abs(wave.constants_.value.iloc[-1]) < np.pi


@pytest.mark.parametrize("labels", [[1, 2, 3], ["a", "it's", "c"]])
def test_each_category_gets_a_constant_and_ids_and_remarks_are_left_out(chance, labels, tmp_path):
    codes, x = chance.integers(3, size=90), chance.uniform(1, 5, 90)
    X = pd.DataFrame(
        {"sample": range(90), "batch": pd.Categorical(np.array(labels)[codes]), "x": x}
    )
    X["remark"] = [f"sample {row}" for row in range(90)]
    y = np.array([2, 7, 3])[codes] * x + chance.normal(0, 0.05, 90)
    with pytest.warns(UserWarning, match="was left out"):
        model = fitted(X, y)
    assert set(model.ignored_) == {"sample", "remark"}
    assert model.constants_.value[[f"batch = {one}" for one in labels]].tolist() == pytest.approx(
        [2, 7, 3], rel=0.01
    )
    assert (eval(model.expression_, dict(X)) == model.predict(X)).all()
    assert "batch" in model.latex()
    model.save(tmp_path / "model.json")
    loaded = gs.SymbolicRegressor.load(tmp_path / "model.json")
    assert (loaded.summary(), loaded.predict(X).tolist()) == (
        model.summary(),
        model.predict(X).tolist(),
    )
    with pytest.warns(UserWarning, match="a category that training lacked"):
        assert model.predict(pd.DataFrame({"batch": [9], "x": [2]})) == pytest.approx(8, rel=0.15)


def test_a_gap_or_a_mask_costs_only_the_rows_that_need_it(chance):
    X = chance.uniform(1, 5, (60, 3))
    mask = np.c_[np.arange(60) < 12, np.zeros(60, bool), np.arange(60) % 3 > 0]
    with pytest.warns(UserWarning, match=r"gap in 'x0' were left out of the fit \(12\): rows 0, 1"):
        model = fitted(np.ma.array(X, mask=mask), X[:, 0] * X[:, 1], 20)
    assert (model.expression_, model.outliers_) == ("x0*x1", [])
    with pytest.warns(UserWarning, match="'x0', row 0 has no value; the median of training"):
        assert model.predict([[np.nan, 2, 1]]) == [2 * np.median(X[12:, 0])]
    with pytest.raises(ValueError, match="'y', row 0: there is no value"):
        fitted(X, np.ma.array(X[:, 0], mask=mask[:, 0]))


def test_a_model_of_dates_refuses_numbers():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=30)})
    model = fitted(days, np.arange(30.0), 2)
    assert model.predict(days.astype(str)) == pytest.approx(range(30), abs=1e-6)
    with pytest.raises(ValueError, match="is not a date"):
        model.predict(pd.DataFrame({"day": [45300]}))


def test_rare_events_and_clean_rows_are_no_outliers(chance):
    X = chance.uniform(0, 1, (200, 2))
    with warnings.catch_warnings(action="error"):
        assert fitted(X, 1.0 * (chance.random(200) < 0.04), 2).predict(X).mean() > 0.01
        assert fitted(X, X[:, 0] + chance.normal(0, 0.1, 200), 2).loss_ == "squared"
