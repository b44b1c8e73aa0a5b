"""The converter from users' tables to arrays."""

import datetime
import enum
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from geospiza.files.columns import categories_of, finite_numbers, kind_of, order_of, read
from geospiza.files.frames import as_column, as_table, as_weights
from geospiza.files.identifiers import is_counter, why_identifier

NAN, DAY = np.nan, 86_400


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (np.ma.array([1, 2], mask=[0, 1]), "number", [1, NAN]),
        (np.ma.array([True, False], mask=[0, 1]), "flag", [1, NAN]),
        ([1.5, np.ma.masked, None, pd.NA, pd.NaT], "number", [1.5, NAN, NAN, NAN, NAN]),
        (pd.Series([1.5, np.ma.masked], dtype=object), "number", [1.5, NAN]),
        (pd.array([1, None], "Int64"), "number", [1, NAN]),
        (pd.arrays.SparseArray([1, NAN]), "number", [1, NAN]),
        ([Decimal("1.5"), Decimal("NaN"), Fraction(1, 4)], "number", [1.5, NAN, 0.25]),
        (["TRUE", "false", None], "flag", [1, 0, NAN]),
        ([datetime.time(18, 30), None], "time of day", [66_600, NAN]),
        (["6:30 PM", "12:05 am", "09:00", ""], "time of day", [66_600, 300, 32_400, NAN]),
        (pd.to_timedelta(["90s", None]), "duration", [90, NAN]),
        ([datetime.timedelta(days=1), None], "duration", [DAY, NAN]),
        (["26:00:00", "1 day, 0:00:01", "-1 days +23:00:00"], "duration", [93_600, DAY + 1, -3600]),
        ([datetime.date(1970, 1, 2), None], "date", [DAY, NAN]),
        (pd.period_range("1970Q1", periods=2, freq="Q"), "date", [0, 90 * DAY]),
        (["1970-01", "1970-02", " "], "date", [0, 31 * DAY, NAN]),
        (["13/01/1970 1:00 PM", "02/01/1970"], "day-first date", [12 * DAY + 46_800, DAY]),
        (pd.to_datetime(["1970-01-01 01:00+01:00"]), "date", [0]),
    ],
)
def test_ordered_types_and_every_marker_of_no_value(cells, kind, values):
    column = as_column(cells, "x", len(cells))
    assert kind_of(column) == kind
    np.testing.assert_array_equal(read(column, kind), values)


def test_categories_and_their_order():
    codes = pd.Series([3, 1, 3], dtype="category")
    assert (kind_of(codes), categories_of(codes).texts) == ("category", ["3", "1"])
    assert order_of(codes) is order_of(pd.Series(["b", "a"])) is None
    assert order_of(pd.Series(pd.Categorical(["S"], ["S", "M"], ordered=True))) == ["S", "M"]
    assert order_of(pd.Series([pd.Interval(9, 10), pd.Interval(10, 11)])) == ["(9, 10]", "(10, 11]"]
    assert kind_of(pd.Series(["1", "2.5"]), numerals="number") == "number"
    with pytest.warns(UserWarning, match="hours or minutes"):
        assert kind_of(pd.Series(["20:15", "1:02:03"])) == "category"


Text = enum.StrEnum("Text", "a b")
Mixed = enum.Enum("Mixed", {"a": "a", "b": "b"}, type=str)


@pytest.mark.parametrize(
    "labels",
    [list(Text), list(Mixed), [0, 1], [1, 0], [2.5, "b"], [("a", 1), ("a", 2)], [False, None]],
)
def test_columns_are_found_by_labels_of_any_type(labels):
    frame = pd.DataFrame([[10, 20]], columns=labels)
    fitted = as_table(frame)
    for same in frame.iloc[:, ::-1], frame.to_numpy():
        found = as_table(same).matched(fitted.names, fitted.named, "It").columns(fitted.names)
        assert [column[0] for column in found.values()] == [10, 20]


def test_a_mask_survives_in_every_form_of_table():
    masked = np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 0]])
    records = np.ma.array([(1, 2), (3, 4)], [("a", int), ("b", int)], mask=[(0, 1), (0, 0)])
    for table in masked, list(masked), records, {"a": masked[:, 0], "b": masked[:, 1]}:
        columns = as_table(table).columns().values()
        np.testing.assert_array_equal([read(c, kind_of(c)) for c in columns], [[1, 3], [NAN, 4]])
    with pytest.raises(ValueError, match="'sample_weight', row 0: there is no value"):
        as_weights(masked[:, 1], 2)
    with pytest.raises(ValueError, match=r"'y', row 1 \(index b\): 'x' is not a number"):
        finite_numbers(as_column(pd.Series([1, "x"], ["a", "b"]), "y", 2))


def test_identifiers():
    random = np.random.default_rng(0)
    assert is_counter(random.permutation(100)[:70] + 1001.0)
    assert not is_counter(random.integers(0, 100, 70).astype(float))
    assert not is_counter(np.arange(70) / 2)
    assert why_identifier("order no", np.append(np.arange(70) * 37.0, NAN))
    assert not why_identifier("mass", np.arange(70) * 37.0)
    assert why_identifier("remark", categories_of(pd.Series([*map(str, range(20)), *[None] * 80])))
