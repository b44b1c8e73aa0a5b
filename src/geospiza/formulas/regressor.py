"""The scikit-learn estimator."""

import dataclasses
import numbers
import os
from collections.abc import Callable, Collection, Iterable
from typing import Any, Self

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.checks import suggest
from geospiza.core.extras import needs_extra
from geospiza.core.random import resolve_seed

with needs_extra("learn"):
    import pandas as pd
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from geospiza.checkpoint.options import CheckpointLike
from geospiza.formulas.export import identifiers, to_latex, to_sympy
from geospiza.formulas.inputs import as_numbers, as_weights
from geospiza.formulas.learn import Data, learn
from geospiza.formulas.model import Model, values_of, warn_if_undefined
from geospiza.formulas.search import FormulaSearch
from geospiza.formulas.settings import DEFAULT_BATCH, DEFAULT_FUNCTIONS, DEFAULT_SIZE, Settings


class SymbolicRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Find a formula that predicts a number from the columns of a table.

    With neither `max_time` nor `max_generations`, the search stops after 100 generations with no
    better formula, or after 400. It always stops soon after an exact fit.

    Parameters
    ----------
    functions
        Any of "add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos", "tanh" and
        "abs". Constant factors of either sign, and an intercept, are always allowed.
    max_size
        The most nodes in a formula, from 5 to 200: each number, name, operator and function is one.
    max_time
        Seconds for the whole fit, compiling aside.
    max_generations
        A generation is a fixed amount of work, whatever the size of the table.
    fit_constants
        Whether each new formula's constants are fitted, or only mutated, during the search.
    batch_size
        A longer table is searched on random batches of so many rows.
    n_jobs
        Threads, of which up to 8 are used; -1 is one for each core. They do not change the result.
    random_state
        Fixes the result, unless `max_time` ends the search.
    progress
        Whether to show a bar. By default a long fit shows one on a terminal.
    checkpoint
        A file in which the search is kept. The same fit resumes it, and a larger budget extends it.

    Attributes
    ----------
    expression_ : str
        The chosen formula, as Python. It is exactly what `predict` computes.
    complexity_ : int
        Its number of nodes.
    front_ : pandas.DataFrame
        The best formula of each size that beats all smaller ones: its ``complexity``, its ``mse``
        and ``r2`` on the training rows, and its ``expression``.
    variables_ : dict
        The column that each name in a formula stands for.
    message_ : str
        Why the search stopped.
    seed_ : int
        The seed that was used.
    n_generations_, n_node_rows_ : int
        The work done: generations, and nodes times the rows that they were scored on.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (100, 2)), columns=["m", "v"])
    >>> SymbolicRegressor(random_state=0).fit(X, X.m * X.v**2 / 2).expression_
    '0.5*m*v**2'
    """

    def __init__(
        self,
        *,
        functions: Iterable[str] = DEFAULT_FUNCTIONS,
        max_size: int = DEFAULT_SIZE,
        max_time: float | None = None,
        max_generations: int | None = None,
        fit_constants: bool = True,
        batch_size: int = DEFAULT_BATCH,
        n_jobs: int | None = 1,
        random_state: Any = None,
        progress: bool | None = None,
        checkpoint: CheckpointLike = None,
    ) -> None:
        self.functions = functions
        self.max_size = max_size
        self.max_time = max_time
        self.max_generations = max_generations
        self.fit_constants = fit_constants
        self.batch_size = batch_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress
        self.checkpoint = checkpoint

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for formulas. After Ctrl-C the estimator holds the best so far.

        Dates count as seconds since 1970. The columns of an array are named x0, x1 and so on.
        """
        settings, seed = self._settings(), self._seed()
        # A fit that fails must not leave the last fit's formulas under this one's names.
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        if y is None:
            raise ValueError("SymbolicRegressor requires y to be passed, but the target y is None")
        columns, names = self._columns(X, reset=True)
        target = _vector(y, "y", len(columns[0]))
        weights = None if sample_weight is None else _weights(sample_weight, len(target))
        label = getattr(y, "name", None)
        data = Data(columns, target, weights, names, None if label is None else str(label))
        try:
            return self._keep(*learn(data, settings, seed, self.progress, self.checkpoint))
        except KeyboardInterrupt as error:
            if hasattr(error, "result"):
                error.result = self._keep(*error.result)
            raise

    def predict(self, X: Any, complexity: int | None = None) -> Floats:
        """Evaluate the chosen formula, or the one in `front_` that has this complexity.

        If both tables have named columns they are found by name, and only those read are needed.
        """
        model = self._fitted()
        formula = model.formula(complexity)
        if model.named and any(isinstance(name, str) for name in getattr(X, "columns", ())):
            columns, rows = _columns_by_name(X, model.names, formula.columns), len(X)
        else:
            columns = self._columns(X, reset=False)[0]
            rows = len(columns[0])
        values = values_of(formula, columns, rows)
        warn_if_undefined(values, _row_namer(X))
        return values

    def sympy(self, complexity: int | None = None) -> Any:
        """Return a formula as a SymPy expression, in plain symbols with the columns' names."""
        return to_sympy(self._fitted().formula(complexity), self._model_.names)

    def latex(self, complexity: int | None = None) -> str:
        """Return a formula as LaTeX, for maths mode."""
        return to_latex(self._fitted().formula(complexity), self._model_.names)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole front as JSON, which every later version of Geospiza reads."""
        self._fitted().save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Return the model that `save`, or ``geospiza formula --save``, wrote."""
        model = Model.load(path)
        known = {
            name: value for name, value in model.settings.items() if name in cls().get_params()
        }
        return cls(**known, random_state=model.seed)._adopt(model)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model_")

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self._model_

    def _settings(self) -> Settings:
        return Settings(
            **{item.name: getattr(self, item.name) for item in dataclasses.fields(Settings)}
        )

    def _seed(self) -> int | None:
        # Left open, the seed of a checkpoint holds.
        state = self.random_state
        return None if state is None else resolve_seed(state, "random_state")

    def _keep(self, model: Model, search: FormulaSearch) -> Self:
        self.n_generations_, self.n_node_rows_ = search.generation, search.node_rows
        return self._adopt(dataclasses.replace(model, named=hasattr(self, "feature_names_in_")))

    def _adopt(self, model: Model) -> Self:
        self._model_ = model
        self.n_features_in_ = len(model.names)
        if model.named:
            self.feature_names_in_ = np.array(model.names, object)
        self.variables_ = dict(zip(identifiers(model.names), model.names, strict=True))
        self.expression_, self.complexity_ = model.text(model.formula()), model.formula().size
        self.front_ = pd.DataFrame(model.listing())
        self.message_, self.seed_ = model.message, model.seed
        return self

    def _columns(self, X: Any, reset: bool) -> tuple[list[Floats], list[str]]:
        """Return every column, checked, and their names."""
        is_frame = isinstance(X, pd.DataFrame) and X.size > 0
        if is_frame and X.columns.has_duplicates:
            raise ValueError(f"X has two columns named {X.columns[X.columns.duplicated()][0]!r}")
        table = (
            X if is_frame else check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
        )
        validate_data(
            self, X if hasattr(X, "columns") else table, reset=reset, skip_check_array=True
        )
        cells = [column for _, column in table.items()] if is_frame else table.T
        names = list(getattr(self, "feature_names_in_", [f"x{at}" for at in range(len(cells))]))
        if not is_frame and _is_finite(table):
            return list(cells), names
        return [_column(column, name) for column, name in zip(cells, names, strict=True)], names


def _columns_by_name(X: Any, names: list[str], read: Collection[int]) -> list[Floats]:
    """Return a column for each of the `names`, which is empty unless its index is in `read`."""
    given, columns = list(X.columns), [np.empty(0)] * len(names)
    for index in sorted(read):
        name = names[index]
        if name not in given:
            hint = suggest(name, list(map(str, given)))
            raise ValueError(f"the formula reads the column {name!r}, which X lacks{hint}")
        if given.count(name) > 1:
            raise ValueError(f"X has two columns named {name!r}")
        cells = X[name] if isinstance(X, pd.DataFrame) else np.asarray(X[name])
        columns[index] = _column(cells, name)
    return columns


def _column(cells: Any, name: str) -> Floats:
    return as_numbers(cells, lambda row: f"X, column {name!r}, {_row_namer(cells)(row)}")


def _is_finite(table: Any) -> bool:
    """Pass a clean array of floats in one sweep, and spare it a copy. False may be an overflow."""
    with np.errstate(all="ignore"):
        return table.dtype in (np.float32, np.float64) and bool(np.isfinite(table.sum()))


def _row_namer(table: Any) -> Callable[[int], str]:
    def name(row: int) -> str:
        label = table.index[row] if isinstance(table, pd.DataFrame | pd.Series) else row
        is_position = isinstance(label, numbers.Integral) and label == row
        return f"row {row}" if is_position else f"row {row} (index {label})"

    return name


def _vector(values: Any, name: str, length: int) -> Floats:
    if not isinstance(values, pd.Series):
        values = np.asarray(values)
        values = values if values.ndim == 1 else column_or_1d(values, warn=True, input_name=name)
    if len(values) != length:
        raise ValueError(f"X has {length:,} rows, but {name} has {len(values):,}")
    return as_numbers(values, lambda row: f"{name}, {_row_namer(values)(row)}")


def _weights(sample_weight: Any, length: int) -> Floats:
    if np.asarray(sample_weight).ndim == 0:
        sample_weight = np.full(length, sample_weight)
    weights = _vector(sample_weight, "sample_weight", length)
    return as_weights(weights, lambda row: f"sample_weight, row {row}")
