"""What users pass as `X`, `y` and weights, as pandas columns that are found by their labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geospiza.core.arrays import Floats
from geospiza.core.checks import suggest
from geospiza.files.columns import finite_numbers, place_of


class Table(NamedTuple):
    """A table, and each column's name as text.

    If it is not `named`, they are x0, x1 and so on. It is then still `labelled` if it came as a
    DataFrame, whose labels are 0, 1 and so on.
    """

    frame: pd.DataFrame
    names: list[str]
    named: bool
    labelled: bool = True

    def columns(self, wanted: Iterable[str] | None = None) -> dict[str, pd.Series]:
        """Return the columns of some names, or all of them. Each is called by its name."""
        places = {str(label): at for at, label in enumerate(self.frame.columns)}
        places |= {name: at for at, name in enumerate(self.names)}
        found = {}
        for name in self.names if wanted is None else wanted:
            if name not in places:
                hint = suggest(name, self.names)
                raise ValueError(f"the model reads the column {name!r}, which X lacks{hint}")
            found[name] = _with_gaps(self.frame.iloc[:, places[name]], name)
        return found

    def matched(self, names: Sequence[str], named: bool, model: str) -> "Table":
        """Return the table under the `names` that the estimator called `model` was fitted on.

        Columns go by label if both tables have names, or if they have the same labels in any
        order. Otherwise they go by position.
        """
        if (self.named and named) or set(self.names) == set(names):
            return self
        labels = list(map(_name_of, self.frame.columns))
        fitted = list(names) if named else list(map(str, range(len(names))))
        if set(labels) == set(fitted) and self.labelled:
            name_of = dict(zip(fitted, names, strict=True))
            return self._replace(names=[name_of[label] for label in labels])
        if len(labels) != len(names):
            raise ValueError(
                f"X has {len(labels)} features, but {model} is expecting {len(names)} features as "
                "input"
            )
        return self._replace(names=list(names))


def as_table(X: Any, least_rows: int = 1) -> Table:
    """Return a DataFrame, an array, a list of rows or a table of another library, with no copy."""
    frame = _as_frame(X, least_rows)
    if len(frame) < least_rows or not frame.shape[1]:
        raise ValueError(
            f"the table is empty: it has {len(frame)} rows and {frame.shape[1]} columns"
        )
    if frame.columns.equals(pd.RangeIndex(frame.shape[1])):
        return Table(frame, default_names(frame.shape[1]), named=False, labelled=frame is X)
    names = list(map(_name_of, frame.columns))
    if len(set(names)) < len(names):
        raise ValueError(f"the table has two columns named {Counter(names).most_common(1)[0][0]!r}")
    return Table(frame, names, named=True)


def default_names(count: int) -> list[str]:
    """Return the names of columns that have none of their own."""
    return [f"x{place}" for place in range(count)]


def as_column(values: Any, name: str, rows: int) -> pd.Series:
    """Return an argument such as `y` as a column called `name`, which must have so many rows."""
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        values = _as_array(values)
        if values.ndim != 1:
            from sklearn.utils import column_or_1d

            # This raises, or warns of a single column, in the words that scikit-learn's users know.
            column_or_1d(values, warn=True)
            values = values.ravel()
    if len(values) != rows:
        raise ValueError(f"X has {rows:,} rows, but {name} has {len(values):,}")
    return _with_gaps(pd.Series(values, copy=False), name)


def as_weights(weights: Any, rows: int) -> Floats:
    """Return `sample_weight`, or a column of weights, as finite numbers that are not negative."""
    if not isinstance(weights, pd.Series) or "source" not in weights.attrs:
        weights = np.full(rows, weights) if np.isscalar(weights) else weights
        weights = as_column(weights, "sample_weight", rows)
    values = finite_numbers(weights)
    if values.min() < 0:
        raise ValueError(f"{place_of(weights, int(values.argmin()))}: a weight cannot be negative")
    if not values.any():
        raise ValueError(f"{place_of(weights, 0)}: this weight is zero, and so are all the others")
    return values


def _as_frame(X: Any, least_rows: int) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, np.ndarray):
        labels: Any = X.dtype.names
    else:
        # Tables of Arrow, Polars and Astropy list their labels so.
        labels = getattr(X, "column_names", None) or getattr(X, "columns", None)
    if labels is not None or type(X) is dict:
        return pd.DataFrame({label: pd.Series(_as_array(X[label])) for label in labels or X})
    from sklearn.utils import check_array

    cells = _as_array(X) if isinstance(X, list | tuple) else X
    checked = check_array(cells, dtype=None, ensure_all_finite=False, ensure_min_samples=least_rows)
    # scikit-learn drops a mask, which pandas turns into gaps.
    return pd.DataFrame(cells if np.ma.is_masked(cells) else checked, copy=False)


def _as_array(values: Any) -> Any:
    """Return an array that keeps any mask, and does not turn numbers and NaN among text to text."""
    if isinstance(values, np.ma.MaskedArray):
        return values
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    if any(isinstance(value, np.ma.MaskedArray) for value in values):
        values = [v.tolist() if isinstance(v, np.ma.MaskedArray) else v for v in values]
    array = np.asarray(values)
    return np.array(values, object) if array.dtype.kind == "U" else array


def _with_gaps(column: pd.Series, name: str) -> pd.Series:
    """Return a column called `name`, in which pandas knows every cell with no value as a gap."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
        column = column.mask([cell is np.ma.masked or cell is pd.NaT for cell in column], None)
    column = column.copy(deep=False)
    column.name = name
    return column


def _name_of(label: Any) -> str:
    # A member of an enumeration that is also text equals its value, whatever str() makes of it.
    return str.__str__(label) if isinstance(label, str) else str(label)
