import datetime
import json
import pickle
import re
import tracemalloc
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import geospiza as gs
from geospiza.rules.search import ListSearch


def fit(X, y, sample_weight=None, **settings):
    settings = {"max_generations": 20, "random_state": 0} | settings
    return gs.RuleClassifier(**settings).fit(X, y, sample_weight)


def premises(model):
    return {rule.premise for rule in model.rules_[:-1]}


def customers(count=1500, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "id": np.arange(count),
            "name": [f"n{seed}-{row}" for row in range(count)],
            "plan": random.choice(["basic", "plus", "pro", "team", None], count),
            "months": random.integers(0, 72, count),
            "fee": np.where(random.random(count) < 0.1, np.nan, random.uniform(20, 120, count)),
            "member": random.random(count) < 0.5,
            "since": np.datetime64("2020-01-01") + random.integers(0, 40, count),
        }
    )
    y = np.select(
        [
            X["plan"].isin(["plus", "pro"]) & (X["months"] <= 12),
            ~(X["fee"] <= 70) & X["member"] & (X["since"] > "2020-01-10"),
            (X["months"] > 50).astype(int) + (X["fee"] > 40) + (X["plan"] != "basic") >= 2,
        ],
        ["left", "paused", "grew"],
        "stayed",
    )
    return X, pd.Series(y, name="outcome")


@pytest.fixture(scope="module")
def model():
    return fit(*customers(), max_generations=60)


def follow_printed_rules(text, row):
    """Apply printed rules to one row as their legend says, knowing nothing else of the model."""

    def passes(test):
        if test.startswith("("):
            inner = test[1:].removesuffix(" or missing)")
            return passes(inner) or pd.isna(next(row[w] for w in inner.split() if w in row))
        if bounds := re.fullmatch(r"(?:(\S+) < )?(\w+) (<=|>) (\S+)", test):
            low, name, sign, bound = bounds.groups()
            read = pd.Timestamp if name == "since" else float
            inside = row[name] <= read(bound) if sign == "<=" else row[name] > read(bound)
            return inside and (low is None or row[name] > read(low))
        name, verb, rest = re.fullmatch(r"(\w+) (is not|is|not in|in) (.*)", test).groups()
        if rest == "missing":
            return pd.isna(row[name]) == (verb == "is")
        named = [rest == "True"] if name == "member" else json.loads(f"[{rest.strip('{}')}]")
        return not pd.isna(row[name]) and (row[name] in named) != ("not" in verb)

    for premise, label in re.findall(r'\. (?:if (.*) then|otherwise) "(\w+)"', text):
        if vote := re.fullmatch(r"at least (\d) of \[(.*)\]", premise):
            applies = sum(map(passes, vote[2].split("; "))) >= int(vote[1])
        else:
            either = re.split(r" or (?!missing\))", premise)
            applies = not premise or any(all(map(passes, part.split(" and "))) for part in either)
        if applies:
            return label
    raise AssertionError("no rule applies")


def test_scikit_learns_checks():
    check_estimator(gs.RuleClassifier(max_generations=3), on_skip=None)


@pytest.mark.parametrize("seed", range(4))
def test_the_printed_rules_are_the_model(seed):
    X, y = customers(600, seed)
    model = fit(X, y, penalty=0.3 if seed else 1, max_generations=1 + 4 * seed, random_state=seed)
    new = customers(300, seed + 10)[0].astype({"months": float, "member": object})
    for offset, (name, value) in enumerate(
        [
            ("plan", "unheard of"),
            ("months", np.nan),
            ("member", None),
            ("since", pd.NaT),
            ("fee", np.inf),
        ]
    ):
        new.loc[offset::7, name] = value
    printed = [follow_printed_rules(str(model.rules_), row) for row in new.to_dict("records")]
    assert printed == model.predict(new).tolist()


def test_a_table_as_it_is(model):
    assert model.score(*customers(seed=1)) > 0.99
    assert set(model.ignored_) == {"id", "name"}
    assert len(model.rules_) <= 5
    for test in "months <= 12", 'plan in {"plus", "pro"}', "2020-01-10", "member is":
        assert test in str(model.rules_)


def test_each_rules_record_is_true(model):
    X, y = customers()
    deciding, right = model.apply(X), model.predict(X) == y
    for index, rule in enumerate(model.rules_):
        own = deciding == index
        assert (rule.rows, rule.coverage) == (own.sum(), pytest.approx(own.mean()))
        assert rule.accuracy == pytest.approx(right[own].mean())
        assert set(model.explain(X[own])) == {str(rule)}
        assert (model.predict_proba(X[own]) == rule.probabilities).all()


def test_columns_are_found_by_name_and_predicting_changes_nothing(model):
    X, before = customers(100, 1)[0], pickle.dumps(model)
    other_types = X.astype({"plan": "category", "months": "Int64", "member": int, "since": str})
    for same in X.iloc[:, ::-1].drop(columns="id").assign(more=1), X.to_numpy(), other_types:
        assert (model.predict(same) == model.predict(X)).all()
    assert model.predict_proba(X[:0]).shape == (0, 4)
    assert pickle.dumps(model) == before
    with pytest.raises(ValueError, match="'months', which X lacks; did you mean 'Months'"):
        model.predict(X.rename(columns={"months": "Months"}))
    with pytest.raises(ValueError, match="column 'fee', row 0: 'free' is not a number"):
        model.predict(X.assign(fee="free"))
    with pytest.warns(UserWarning, match="'plan' holds numbers, but the rules look for text"):
        model.predict(X.assign(plan=1))


@pytest.mark.parametrize(
    ("values", "last", "bound"),
    [
        (np.arange(100), 41, "41"),
        (np.arange(100, dtype=np.float32) / 10, 23, "2.3"),
        (np.arange(100) / 1e9, 36, "3.6e-08"),
        (1.7e9 + np.arange(100), 41, "1700000041"),
        (np.r_[np.linspace(0, 1.9, 50), np.linspace(3, 7, 50)], 49, "2.5"),
        (np.r_[-np.inf, np.linspace(-1e308, 0, 49), np.linspace(1, 1e308, 49), np.inf], 49, "0"),
        (np.datetime64("2024-01-01T00") + np.arange(100), 41, "2024-01-02 17:00:00"),
        ([datetime.time(at // 5, at % 5 * 12) for at in range(100)], 90, "18:00"),
        (pd.to_timedelta(np.arange(100), "h"), 48, "2 days"),
        (pd.to_timedelta(np.arange(100), "ms"), 41, "0:00:00.041000"),
        (pd.period_range("2024-01-01", periods=100), 41, "2024-02-11"),
    ],
)
def test_thresholds_are_exact_and_round(values, last, bound):
    X, y = pd.DataFrame({"x": values}), np.arange(100) > last
    model = fit(X, y)
    assert premises(model) in ({f"x <= {bound}"}, {f"x > {bound}"})
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    "form", ["%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]
)
def test_dates_as_people_write_them(form, tmp_path):
    days = pd.Series(pd.date_range("2024-01-01", periods=100))
    X, y = pd.DataFrame({"day": days.dt.strftime(form).mask(days.index == 3)}), days > "2024-02-05"
    fit(X, y).save(tmp_path / "model.json")
    model = gs.RuleClassifier.load(tmp_path / "model.json")
    assert premises(model) == {"day > 2024-02-05"}
    # The order of day and month cannot be told from these two rows, so the model keeps it.
    assert model.predict(X[35:37]).tolist() == [False, True]
    assert (model.predict(X.assign(day=days)) == y).all()


def test_dates_that_can_be_read_two_ways_are_not_guessed():
    with pytest.warns(UserWarning, match="either the day or the month"):
        model = fit(pd.DataFrame({"day": ["01/02/2024", "02/01/2024"] * 20}), [0, 1] * 20)
    assert model.rules_.columns == {"day": "category"}


@pytest.mark.parametrize(
    ("form", "stray", "cause"),
    [
        ("%m/%d/%y", None, "a year of two digits"),
        ("%d-%b-%y", None, "a year of two digits"),
        ("%b %d, %y %H:%M", None, "a year of two digits"),
        ("%d févr. %Y", None, "'01 févr. 2024' cannot be read"),
        ("%Y-%m-%d", "today", "'today' cannot be read"),
    ],
)
def test_dates_that_are_not_read_are_named_as_the_cause(form, stray, cause):
    days = pd.date_range("2024-01-01", periods=40, freq="100D").strftime(form)
    with pytest.warns(UserWarning, match=f"'day' holds dates.*{cause}"):
        model = fit(pd.DataFrame({"day": [*days, stray or days[0]]}), np.arange(41) > 20)
    assert model.ignored_ == {"day": "its dates cannot be read"}


def test_true_and_false_as_text_are_flags_in_any_case():
    model = fit(pd.DataFrame({"paid": ["TRUE", "FALSE"] * 20}), [1, 0] * 20)
    assert model.predict(pd.DataFrame({"paid": ["true", "False", True]})).tolist() == [1, 0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_plain_rules_are_preferred_to_a_vote(seed):
    X = customers(500, seed)[0][["plan", "months", "fee"]]
    y = (X["plan"] == "basic") & (X["months"] <= 12) | ~(X["fee"] <= 70)
    model = fit(X, y, max_generations=40)
    assert model.score(X, y) == 1
    assert "at least" not in str(model.rules_)


def test_no_rule_is_left_that_only_mends_the_edge_of_a_bin():
    X = np.random.default_rng(0).random((16_000, 2))
    assert premises(fit(X, X[:, 0] > 0.6)) in ({"x0 > 0.6"}, {"x0 <= 0.6"})


def test_each_of_many_classes_can_get_its_rule():
    X = np.random.default_rng(0).integers(8, size=(3000, 2))
    assert fit(X, X @ [8, 1], max_generations=100).score(X, X @ [8, 1]) > 0.9


def test_awkward_names_and_values_are_quoted():
    X = pd.DataFrame({"height m": ['a "b"\n', "c"] * 20})
    assert premises(fit(X, [0, 1] * 20)) <= {r'`height m` is "a \"b\"\n"', '`height m` is "c"'}


@pytest.mark.parametrize("rows", [60, 400, 5000])
def test_noise_gives_no_rules(rows):
    random = np.random.default_rng(0)
    assert len(fit(random.normal(size=(rows, 10)), random.integers(2, size=rows)).rules_) == 1


@pytest.mark.parametrize("rows", [2, 4, 8, 14])
def test_a_toy_table_is_learned(rows):
    X, y = np.arange(rows)[:, None], np.arange(rows) >= rows / 2
    assert fit(X, y).score(X, y) == 1


def test_columns_that_matter_only_together():
    X = np.random.default_rng(0).random((1500, 8))
    y = (X[:, 1] > 0.5) ^ (X[:, 6] > 0.5)
    assert fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.98


def test_many_classes_and_many_categories():
    codes = np.random.default_rng(0).integers(150, size=(4000, 1))
    assert fit(codes, codes[:, 0] // 5, max_generations=100).score(codes, codes[:, 0] // 5) > 0.98
    y = np.isin(codes[:, 0], range(0, 150, 9))
    towns = pd.DataFrame(codes).map("town {}".format)
    assert fit(towns, y).score(towns, y) == 1


def test_the_limits_on_size_hold():
    rules = fit(*customers(), max_rules=3, max_conditions=2, voting=False).rules_
    assert len(rules) == 3
    assert all(rule.needed == len(rule.conditions) <= 2 for rule in rules)
    assert len(fit(*customers(), max_rules=1).rules_) == 1


def test_weights():
    random = np.random.default_rng(0)
    X = random.random((2000, 2))
    y = random.random(2000) < np.where(X[:, 0] > 0.7, 0.3, 0.02)
    assert not fit(X, y).predict(X).any()
    for model in (
        fit(X, y, class_weight="balanced"),
        fit(X, y, class_weight={True: 0.008, False: 0.001}),
        fit(X, y, np.where(y, 8, 1) / 5000),
    ):
        assert (model.predict(X) == (X[:, 0] > 0.7)).mean() > 0.97
    assert fit(X, y, X[:, 1] > 0.5).rules_ == fit(X[X[:, 1] > 0.5], y[X[:, 1] > 0.5]).rules_


def test_balancing_copes_with_tiny_classes():
    X = np.random.default_rng(0).random((1000, 3))
    for y in X[:, 0] > 0.994, np.append(2, X[1:, 0] > 0.5):
        assert fit(X, y, class_weight="balanced").score(X, y) > 0.99


def test_a_rare_class_in_a_large_table_is_found_in_little_memory():
    X = np.random.default_rng(0).random((400_000, 20))
    y = (X[:, 3] > 0.99) & (X[:, 7] <= 0.05)
    tracemalloc.start()
    model = fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.score(X, y) > 1 - 1e-5
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("rows", [np.arange(150), np.random.default_rng(0).permutation(150)[:70]])
def test_a_counter_is_known_by_its_values(rows):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"sample": 1001.0 + np.arange(150), "kg": random.random(150)}).iloc[rows]
    y = X["sample"] > 1075
    with pytest.warns(UserWarning, match="'sample' is left out, as it counts the rows"):
        assert fit(X, y).rules_.columns == {}
    with pytest.warns(UserWarning, match="'sample' alone gives the answer away"):
        assert fit(X, y, keep=["sample"]).score(X, y) == 1
    with pytest.warns(UserWarning, match="'Year' alone gives"):
        assert fit(X.rename(columns={"sample": "Year"}), y).ignored_ == {}


def test_a_column_that_gives_the_answer_away_is_pointed_out(recwarn):
    X, y = customers(400)
    left = y == "left"
    fit(X, y)
    assert not recwarn
    for leak in X["since"].where(left), y.str.upper(), left * 50 + X["months"] / 10:
        with pytest.warns(UserWarning, match="'leak' alone gives the answer away"):
            fit(X.assign(leak=leak), left, max_generations=3)


def test_ordered_categories_are_tested_by_ranges(tmp_path):
    sizes = pd.Series(
        pd.Categorical(["XS", "S", "L", "XL"] * 20, ["XS", "S", "M", "L", "XL"], True)
    )
    X = sizes.to_frame("size")
    assert premises(fit(X, sizes > "S")) <= {'size <= "S"', 'size >= "M"'}
    fit(X, sizes.isin(["S", "L"])).save(tmp_path / "model.json")
    model = gs.RuleClassifier.load(tmp_path / "model.json")
    assert premises(model) == {'"S" <= size <= "L"'}
    assert model.predict(pd.DataFrame({"size": ["m", "XL", None]})).tolist() == [True, False, False]
    with pytest.warns(UserWarning, match="'XXL' has no place in the order"):
        model.predict(pd.DataFrame({"size": ["XXL"]}))
    model = fit(pd.DataFrame({"age": ["5-9", "10-19", "30-39", "40-49"] * 20}), [0, 0, 1, 1] * 20)
    assert premises(model) <= {'age <= "10-19"', 'age >= "30-39"'}
    assert model.predict(pd.DataFrame({"age": ["<5", "50+"]})).tolist() == [0, 1]


def test_ids_that_compare_are_still_ids():
    X = pd.DataFrame({"key": [uuid.UUID(int=row) for row in range(40)]})
    assert fit(X, X.index > 20).ignored_ == {"key": "it names or numbers the rows"}


def test_a_surveys_weights_add_no_evidence():
    random = np.random.default_rng(0)
    X, y = random.random((300, 5)), random.integers(2, size=300)
    assert len(fit(X, y, random.integers(800, 1200, 300)).rules_) == 1


def test_one_class_or_one_row_or_nothing_to_go_on():
    for X, y in ([[1], [2]], ["a", "a"]), ([[1]], ["a"]), ([[None]] * 3, ["a", "b", "a"]):
        model = fit(X, y)
        assert (len(model.rules_), model.predict([[5]]).tolist()) == (1, ["a"])
        assert model.predict_proba([[5]]).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("X", "y", "settings", "message"),
    [
        (pd.DataFrame({"a": []}), [], {}, "empty"),
        ([[1], [2]], None, {}, "y is None"),
        ([[1], [2]], ["a", np.nan], {}, "missing in 1 of its rows, first in row 1"),
        ([[1], [2]], ["a", 1], {}, "mixes text"),
        ([[1], [2]], [0.5, 1.5], {}, "continuous"),
        ([[1], [2]], [0], {}, "2 rows, but y has 1"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], {}, "two columns named 'a'"),
        ([[1], [2]], [0, 1], {"max_rules": 0}, "max_rules"),
        ([[1], [2]], [0, 1], {"class_weight": {"1": 2}}, "class_weight"),
        ([[1], [2]], [0, 1], {"sample_weight": [1, -1]}, "sample_weight"),
    ],
)
def test_bad_input_is_named(X, y, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(X, y, **settings)


def test_numbers_held_as_text_are_not_taken_as_categories_in_silence():
    X = pd.DataFrame({"total": [*map(str, range(50)), "n/a"]})
    with pytest.warns(UserWarning, match="'total' holds numbers as text because of 'n/a'"):
        fit(X, np.arange(51) > 20)


def test_a_time_limit_or_an_interrupt_leaves_a_model(monkeypatch):
    X, y = customers()
    assert len(fit(X, y, max_generations=10**9, max_time=0.05).rules_) > 1
    step = ListSearch.step

    def interrupted(search, clock):
        clock.interrupted = True
        return step(search, clock)

    monkeypatch.setattr(ListSearch, "step", interrupted)
    with pytest.raises(KeyboardInterrupt) as caught:
        fit(X, y)
    assert caught.value.result.score(X, y) > y.value_counts(normalize=True).max()


def test_the_searchs_cost_is_that_of_its_rules(monkeypatch):
    """Count each list's rows again the slow way, from its bins and masks."""
    searches, result = [], ListSearch.result
    monkeypatch.setattr(ListSearch, "result", lambda s, m: searches.append(s) or result(s, m))
    fit(*customers(500), max_generations=5)
    sample, lists = searches[0].sample, searches[0].lists
    labels = np.repeat(np.arange(4), 64 * np.diff(sample.edges))
    for order, length, cost in zip(lists.orders, lists.lengths, lists.costs, strict=True):
        left, total = sample.bins[:, 0] < 255, 0
        for slot in order[:length]:
            features, masks, size, misses, _, price = (column[slot] for column in lists.rules[:6])
            passed = (masks[:size] >> (sample.bins[:, features[:size]] & 63) & 1).sum(axis=1)
            covered = left & (passed >= size - misses)
            counts = np.bincount(labels[covered], minlength=4) * sample.weights
            shares = (counts + sample.smoothing) / (counts + sample.smoothing).sum()
            brier = counts @ (1 - counts / (counts.sum() or 1))
            total += price - counts @ np.log(shares) + sample.prices.brier * brier
            left &= ~covered
        assert total == pytest.approx(cost)


@pytest.mark.parametrize(("name", "least"), [("monks-2", 0.99), ("vote", 0.93)])
def test_public_tables(data, name, least):
    rows = pd.read_csv(data / "classification" / f"{name}.csv").sample(frac=1, random_state=0)
    learner = gs.RuleClassifier(max_generations=30, random_state=0)
    assert cross_val_score(learner, rows.iloc[:, :-1], rows.iloc[:, -1], cv=3).mean() >= least


class TestSaving:
    FIRST_FORMAT = Path(__file__).with_name("rules_version_1.json")

    @pytest.mark.parametrize("labels", [["no", "sí"], [3, 7], [False, True], [1.0, 2.0]])
    def test_a_saved_model_comes_back_whole(self, tmp_path, labels):
        X, y = customers(300)
        y = np.array(labels)[(y == "left").astype(int)]
        model = fit(X, y, class_weight={labels[1]: 2}, max_generations=5)
        model.save(tmp_path / "model.json")
        loaded = gs.RuleClassifier.load(tmp_path / "model.json")
        assert (loaded.rules_, loaded.get_params()) == (model.rules_, model.get_params())
        assert list(map(repr, loaded.predict(X).tolist())) == list(
            map(repr, model.predict(X).tolist())
        )

    @pytest.mark.parametrize(
        "classes",
        [
            lambda x: pd.cut(x, [-1, 19, 40]),
            lambda x: pd.qcut(x / 3, 2),
            lambda x: pd.cut(pd.Series(pd.date_range("2024", periods=40)), 2),
            lambda x: [datetime.date(2024, 1, 1 + at) for at in x // 20],
            lambda x: [pd.Period("2024Q1") + at for at in x // 20],
            lambda x: pd.Series([("a", at) for at in x // 20]),
            lambda x: [Decimal(at) / 4 for at in x // 20],
        ],
    )
    def test_whatever_fits_saves(self, tmp_path, classes):
        X = pd.DataFrame({"x": range(40)})
        y = classes(X["x"])
        fit(X, y, class_weight={y[0]: 2}, max_generations=3).save(tmp_path / "model.json")
        loaded = gs.RuleClassifier.load(tmp_path / "model.json")
        assert (loaded.predict(X).tolist(), loaded.score(X, y)) == (list(y), 1)

    def test_format_1_still_opens(self):
        model, (X, y) = gs.RuleClassifier.load(self.FIRST_FORMAT), customers(200, 5)
        assert set(model.rules_.columns.values()) == {"number", "date", "flag", "category"}
        assert (model.target_, model.score(X, y)) == ("outcome", 1)
        assert model.rules_.lookalikes == {"plan": ("PRO",)}

    @pytest.mark.parametrize(
        ("old", "new"),
        [
            ('"needed": 2', '"needed": 9'),
            ('"flag"', '"colour"'),
            ('"grew",', ""),
            ('"above"', '"a"'),
        ],
    )
    def test_damage_is_reported(self, tmp_path, old, new):
        (tmp_path / "bad.json").write_text(self.FIRST_FORMAT.read_text().replace(old, new))
        with pytest.raises(ValueError, match="damaged"):
            gs.RuleClassifier.load(tmp_path / "bad.json")


class TestSpellings:
    @staticmethod
    def finding(wanted, others):
        """Return saved and loaded rules that name only `wanted`, and predict whether it is that."""
        X = pd.DataFrame({"code": [wanted] * 10 + [*others, "x", "y"] * 20})
        model = fit(X, X["code"] == wanted)
        assert model.rules_.categories == {"code": {str(wanted)}}
        model.save("model.json")
        return gs.RuleClassifier.load("model.json")

    @pytest.fixture(autouse=True)
    def in_a_scratch_folder(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)

    @pytest.mark.parametrize(
        ("wanted", "same", "different"),
        [
            ("07", [7], [70]),
            ("07", [7.0], [7.5, np.nan]),
            ("07", ["7", " 7.0", "007", "7,0"], ["7a", "-7", "7e0"]),
            (7, ["07"], ["17"]),
            ("1.2", ["1,2", "01.2"], ["1,200", "1.20"]),
            ("3.10", [" 3.10", "3.1"], ["3.100"]),
            ("09007199254740993", [9007199254740993], [9007199254740992]),
            ("Éco", ["E\u0301co", "Éco ", "\xa0éCO"], ["Eco", None]),
        ],
    )
    def test_another_spelling_is_the_same_category(self, wanted, same, different):
        predicted = self.finding(wanted, []).predict(pd.DataFrame({"code": same + different}))
        assert predicted.tolist() == [True] * len(same) + [False] * len(different)

    @pytest.mark.parametrize(
        ("wanted", "other", "doubtful"), [("Aa", "AA", "aa"), ("07", "7", 7), ("7", "07", "007")]
    )
    def test_categories_that_training_kept_apart_stay_apart(self, wanted, other, doubtful):
        model = self.finding(wanted, [other])
        assert model.predict(pd.DataFrame({"code": [wanted, other]})).tolist() == [True, False]
        assert f'Training also had "{other}" in code.' in str(model.rules_)
        with pytest.raises(ValueError, match=f"'code', row 0: .*{doubtful}.* could be .*'{other}'"):
            model.predict(pd.DataFrame({"code": [doubtful]}))

    def test_the_file_holds_no_category_that_it_does_not_need(self):
        self.finding("a", ["Ada Lovelace"])
        assert "Lovelace" not in Path("model.json").read_text()
