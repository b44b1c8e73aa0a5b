"""What the two scikit-learn estimators share."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from geospiza.core.arrays import Floats
from geospiza.core.extras import needs_extra
from geospiza.core.random import resolve_seed

with needs_extra("learn"):
    import pandas as pd
    from sklearn.base import BaseEstimator, is_classifier
    from sklearn.utils.validation import check_is_fitted

from geospiza.files.frames import as_column, as_table, as_weights
from geospiza.formulas.expressions.export import to_c, to_excel, to_sql
from geospiza.formulas.model import Constant, Model
from geospiza.formulas.search import FormulaSearch
from geospiza.formulas.settings import Settings
from geospiza.formulas.summary import summary
from geospiza.formulas.training import Data, learn


class WholeFrame(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that prints with no formula cut short."""

    @property
    def _constructor(self) -> type["WholeFrame"]:
        return WholeFrame

    def __repr__(self) -> str:
        return str(self.to_string())

    def _repr_html_(self) -> str:
        return str(self.to_html())


class SymbolicEstimator(BaseEstimator):  # type: ignore[misc]
    """Fits, prints, exports and saves a front of formulas. See `SymbolicRegressor`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for formulas. After Ctrl-C the estimator holds the best so far.

        The columns of an array are named x0, x1 and so on.
        """
        options = self.get_params()
        settings = Settings(
            **{
                item.name: options[item.name]
                for item in dataclasses.fields(Settings)
                if item.name in options
            }
        )
        # Left open, the seed of a checkpoint holds.
        seed = (
            None if self.random_state is None else resolve_seed(self.random_state, "random_state")
        )
        # A fit that fails must not leave the last fit's formulas under this one's names.
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        table = as_table(X)
        if table.frame is X and (narrow := X.select_dtypes(np.float32).columns).size:
            # Checkpoints of format 1 know a DataFrame by its numbers in float64.
            table = table._replace(frame=X.astype(dict.fromkeys(narrow, np.float64)))
        rows, label = len(table.frame), getattr(y, "name", None)
        target, classes = self._target(as_column(y, "y", rows))
        weights = None if sample_weight is None else as_weights(sample_weight, rows)
        data = Data(
            table.columns(),
            target,
            weights,
            None if label is None else str(label),
            table.named,
            classes,
        )
        try:
            return self._keep(*learn(data, settings, seed, self.progress, self.checkpoint))
        except KeyboardInterrupt as error:
            if hasattr(error, "result"):
                error.result = self._keep(*error.result)
            raise

    def summary(self) -> str:
        """Return the pick with its constants' standard errors, the noise, and what was left out."""
        return summary(self._fitted())

    def sympy(self, complexity: int | None = None) -> Any:
        """Return a formula as a SymPy expression, in plain symbols with the columns' names."""
        from geospiza.formulas.expressions.sympy_export import to_sympy

        return to_sympy(self._fitted().formula(complexity), self._model_.inputs)

    def latex(self, complexity: int | None = None) -> str:
        """Return a formula as LaTeX, for maths mode."""
        from geospiza.formulas.expressions.sympy_export import to_latex

        return to_latex(self._fitted().formula(complexity), self._model_.inputs)

    def excel(
        self, complexity: int | None = None, *, cells: Mapping[str, str] | None = None
    ) -> str:
        """Return a spreadsheet formula for row 2, with the columns of `X` in A, B and so on.

        `cells` places them otherwise, as in ``{"dose": "C5"}``.
        """
        return to_excel(self._fitted().formula(complexity), self._model_.inputs, cells)

    def c(self, complexity: int | None = None, *, name: str = "formula") -> str:
        """Return a C function of the columns that a formula reads, in the table's order."""
        return to_c(self._fitted().formula(complexity), self._model_.inputs, name)

    def sql(self, complexity: int | None = None, *, dialect: str = "standard") -> str:
        """Return an expression of SQL. For dates and times in SQLite, give the dialect "sqlite"."""
        return to_sql(self._fitted().formula(complexity), self._model_.inputs, dialect)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole front as JSON, which every later version of Geospiza reads."""
        self._fitted().save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Return the model that `save`, or ``geospiza formula --save``, wrote."""
        model, blank = Model.load(path), cls()
        if is_classifier(blank) != bool(model.classes):
            other = "SymbolicClassifier" if model.classes else "SymbolicRegressor"
            raise ValueError(f"{path} holds a model of {other}; load it with that")
        known = {
            name: value for name, value in model.settings.items() if name in blank.get_params()
        }
        return cls(**known, random_state=model.seed)._adopt(model)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _target(self, column: pd.Series) -> tuple[Floats, list[Any] | None]:
        """Return the target as numbers, and its classes if it has any."""
        raise NotImplementedError

    def _values(self, X: Any, complexity: int | None) -> Floats:
        model = self._fitted()
        formula = model.formula(complexity)
        table = as_table(X, least_rows=0).matched(model.names, model.named, type(self).__name__)
        return model.predict(formula, table.columns(model.reads(formula)), len(table.frame))

    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self._model_

    def _keep(self, model: Model, search: FormulaSearch) -> Self:
        self.n_generations_, self.n_node_rows_ = search.generation, search.node_rows
        return self._adopt(model)

    def _adopt(self, model: Model) -> Self:
        self._model_ = model
        self.n_features_in_ = len(model.names)
        if model.named:
            self.feature_names_in_ = np.array(model.names, object)
        self.variables_ = dict(zip(model.variables, model.names, strict=True))
        self.expression_, self.complexity_ = model.text(model.formula()), model.formula().size
        self.front_ = WholeFrame(model.listing())
        constants = pd.DataFrame(model.entry().constants, columns=Constant._fields)
        self.constants_ = constants.set_index("name").rename_axis(None)
        self.parts_, self.ignored_ = model.parts, model.ignored
        self.message_, self.seed_ = model.message, model.seed
        return self
