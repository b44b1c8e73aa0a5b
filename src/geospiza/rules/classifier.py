"""A scikit-learn classifier whose model is a short list of rules that a person can read."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from geospiza.checkpoint.options import CheckpointLike
from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.extras import needs_extra

with needs_extra("learn"):
    import pandas as pd
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.metrics import accuracy_score
    from sklearn.utils.validation import check_is_fitted

from geospiza.files.columns import text_of
from geospiza.files.frames import as_column, as_table
from geospiza.files.spellings import respelled
from geospiza.rules.fitted import FittedRules
from geospiza.rules.learner import learn
from geospiza.rules.settings import Settings
from geospiza.rules.sql import to_sql


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Evolves an ordered list of rules, of which the first that applies decides.

    It takes a table as it is: numbers, categories, flags, dates and missing values.

    Parameters
    ----------
    max_rules
        The most rules, counting the last, which has no condition. By default 12, or 1.5 for each
        class if that is more.
    max_conditions
        The most conditions in a rule.
    voting
        Whether a rule may ask for only some of its conditions: "a or b", "at least 2 of [...]".
    penalty
        Scales what each condition must gain to be kept. More gives fewer and shorter rules.
    class_weight
        A dict from class to weight, or "balanced" to give every class the same total weight.
    keep
        Columns of whole numbers that are measurements, though they look like ids or row counters.
    max_generations
        The length of the search. By default up to 500, and fewer for a small table.
    max_time
        Seconds. If they would run out first, the search hurries to finish within them.
    random_state
        Fixes the result, unless `max_time` is what limits the search.
    checkpoint
        A file that keeps the search. The same fit resumes it, and more `max_generations` extend
        it. With no `random_state`, the seed is then 0.
    progress
        Whether to show a bar. By default a long fit shows one on a terminal.

    Attributes
    ----------
    rules_
        The model: a sequence of rules, which prints in the table's names and units.
    ignored_
        Why each column that the search left out was left out, by name.
    target_
        The name of `y`, if it had one.
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"age": range(10, 90)})
    >>> model = RuleClassifier(random_state=0).fit(table, table["age"] > 65)
    >>> print(model.rules_[0].conditions[0].column, model.predict(pd.DataFrame({"age": [65, 66]})))
    age [False  True]
    """

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        max_conditions: int = 6,
        voting: bool = True,
        penalty: float = 1.0,
        class_weight: dict[Any, float] | str | None = None,
        keep: Sequence[str] | None = None,
        max_generations: int | None = None,
        max_time: float | None = None,
        random_state: Any = None,
        checkpoint: CheckpointLike = None,
        progress: bool | None = None,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.voting = voting
        self.penalty = penalty
        self.class_weight = class_weight
        self.keep = keep
        self.max_generations = max_generations
        self.max_time = max_time
        self.random_state = random_state
        self.checkpoint = checkpoint
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find rules that predict `y` from the table `X`.

        Whole sample weights count repeats of their rows, unless they look like a survey's. Any
        others are relative.
        After Ctrl-C the model holds the best rules so far.
        """
        try:
            return self._adopt(learn(X, y, sample_weight, Settings(**self.get_params())))
        except KeyboardInterrupt as error:
            if hasattr(error, "result"):
                error.result = self._adopt(error.result)
            raise

    def apply(self, X: Any) -> Indices:
        """Return, for each row, the index in `rules_` of the rule that decides it.

        If both tables have named columns they are found by name, and only those tested are needed.
        """
        check_is_fitted(self)
        table = as_table(X, least_rows=0)
        table = table.matched(self._fitted_.columns, self._fitted_.named, "RuleClassifier")
        columns = table.columns(self.rules_.columns)
        for name, texts in self.rules_.categories.items():
            _warn_of_codes(columns[name], sorted(texts))
        return self.rules_.apply(columns, len(table.frame))

    def predict(self, X: Any) -> Array:
        """Return the class of each row."""
        deciding = self.apply(X)
        return np.asarray(self.classes_[self._probabilities.argmax(axis=1)][deciding])

    def predict_proba(self, X: Any) -> Floats:
        """Return, for each row, its rule's probability for each of `classes_`."""
        deciding = self.apply(X)
        return self._probabilities[deciding]

    def explain(self, X: Any) -> Array:
        """Return, for each row, the text of the rule that decides it."""
        deciding = self.apply(X)
        return np.array(list(map(str, self.rules_)), object)[deciding]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows whose class is predicted, for labels of any type."""
        predicted = self.predict(X)
        if self.classes_.dtype.kind == "O":
            # As text, the intervals of pandas.cut compare, and a file's "TRUE" is pandas' True.
            labels = respelled(as_column(y, "y", len(predicted)), map(text_of, self.classes_))
            if not labels.hasnans:
                y, predicted = np.asarray(labels), np.array(list(map(text_of, predicted)), object)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def sql(self) -> str:
        """Return an expression of standard SQL that gives each row's class."""
        check_is_fitted(self)
        return to_sql(self.rules_)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model as JSON, which every later version of Geospiza reads."""
        check_is_fitted(self)
        self._fitted_.save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Return the model that `save`, or ``geospiza rules --save``, wrote."""
        fitted = FittedRules.load(path)
        known = fitted.settings.keys() & cls().get_params().keys()
        return cls(**{name: fitted.settings[name] for name in known})._adopt(fitted)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _adopt(self, fitted: FittedRules) -> Self:
        self._fitted_ = fitted
        self.rules_, self.classes_ = fitted.rules, fitted.classes
        self.target_, self.ignored_ = fitted.target, fitted.ignored
        self.n_features_in_ = len(fitted.columns)
        if fitted.named:
            self.feature_names_in_ = np.array(fitted.columns, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    @property
    def _probabilities(self) -> Floats:
        return np.array([rule.probabilities for rule in self.rules_])


def _warn_of_codes(column: pd.Series, named: list[str]) -> None:
    """Warn of a column of numbers in which the rules look only for words."""
    has_numbers = column.dtype.kind in "iuf" and column.notna().any()
    if has_numbers and np.isnan(pd.to_numeric(named, errors="coerce")).all():
        warnings.warn(
            f"column {column.name!r} holds numbers, but the rules look for text such as "
            f"{named[0]!r}; give it as it was in training",
            stacklevel=4,
        )
