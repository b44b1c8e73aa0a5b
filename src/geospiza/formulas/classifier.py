"""The scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from geospiza.core.arrays import Array, Floats
from geospiza.core.extras import needs_extra

with needs_extra("learn"):
    import pandas as pd
    from sklearn.base import ClassifierMixin

from geospiza.checkpoint.options import CheckpointLike
from geospiza.formulas.estimator import SymbolicEstimator
from geospiza.formulas.fitting.losses import expit
from geospiza.formulas.inputs import two_classes
from geospiza.formulas.model import Model
from geospiza.formulas.settings import DEFAULT_BATCH, DEFAULT_FUNCTIONS, DEFAULT_SIZE


class SymbolicClassifier(ClassifierMixin, SymbolicEstimator):  # type: ignore[misc]
    """Find a formula that tells two classes apart: the log-odds of the second of `classes_`.

    It is logistic regression whose terms are searched for. The parameters, attributes and exports
    are those of `SymbolicRegressor`, but for `loss`, `loss_` and `outliers_`. `front_` has each
    formula's ``accuracy`` and its log ``loss`` on the training rows.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (200, 2)), columns=["u", "v"])
    >>> model = SymbolicClassifier(max_generations=3, random_state=0).fit(X, X.u * X.v > 0.1)
    >>> model.predict(pd.DataFrame({"u": [0.5, -0.5], "v": [0.5, 0.5]})).tolist()
    [True, False]
    """

    def __init__(
        self,
        *,
        functions: Iterable[str] = DEFAULT_FUNCTIONS,
        template: str | None = None,
        guesses: Iterable[str] | None = None,
        units: Mapping[str, str] | None = None,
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
        self.template = template
        self.guesses = guesses
        self.units = units
        self.max_size = max_size
        self.max_time = max_time
        self.max_generations = max_generations
        self.fit_constants = fit_constants
        self.batch_size = batch_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress
        self.checkpoint = checkpoint

    def decision_function(self, X: Any, complexity: int | None = None) -> Floats:
        """Evaluate the chosen formula, or the one in `front_` that has this complexity."""
        return self._values(X, complexity)

    def predict_proba(self, X: Any, complexity: int | None = None) -> Floats:
        """Return, for each row, the probability of each of `classes_`."""
        log_odds = self._values(X, complexity)
        with np.errstate(invalid="ignore"):
            return np.column_stack([expit(-log_odds), expit(log_odds)])

    def predict(self, X: Any, complexity: int | None = None) -> Array:
        """Return the likelier class of each row. With no finite log-odds it is the first."""
        is_second = self._values(X, complexity) > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _target(self, column: pd.Series) -> tuple[Floats, list[Any]]:
        return two_classes(column)

    def _adopt(self, model: Model) -> Self:
        self.classes_ = np.array(model.classes)
        return super()._adopt(model)
