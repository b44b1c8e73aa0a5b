"""A scikit-learn classifier whose model is a short list of rules that a person can read."""

import numbers
import os
from typing import Any, Self

import numpy as np

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.checks import number, one_of, positive, whole
from geospiza.core.extras import needs_extra
from geospiza.core.random import resolve_seed
from geospiza.files.models import load_model, save_model

with needs_extra("learn"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.validation import check_is_fitted

    from geospiza.files.frames import as_table, default_names
    from geospiza.rules.inputs import read_targets, warn_of_codes

from geospiza.checkpoint.options import CheckpointLike
from geospiza.rules.learner import Learner, Settings
from geospiza.rules.sample import USUAL_RULES
from geospiza.rules.saving import KIND, READERS, VERSION, Saved, to_content

_MOST_RULES = 1500
_MOST_CONDITIONS = 32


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
        self.max_generations = max_generations
        self.max_time = max_time
        self.random_state = random_state
        self.checkpoint = checkpoint
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find rules that predict `y` from the table `X`.

        Sample weights that are all whole numbers count repeats of their rows. Any others are
        relative, and are scaled to a mean of 1. After Ctrl-C the model holds the best rules so far.
        """
        table = as_table(X)
        classes, targets = read_targets(y, len(table.frame), sample_weight, self.class_weight)
        learner = Learner(table.columns(), targets, self._settings(len(classes)))
        target = None if getattr(y, "name", None) is None else str(y.name)

        def adopt(found: Any) -> Any:
            rules = learner.finish(found, classes.tolist())
            return self._adopt(
                Saved({}, target, table.names, table.named, learner.ignored, classes, rules)
            )

        try:
            found = learner.search()
        except KeyboardInterrupt as error:
            error.result = adopt(getattr(error, "result", []))  # type: ignore[attr-defined]
            raise
        adopt(found)
        return self

    def apply(self, X: Any) -> Indices:
        """Return, for each row, the index in `rules_` of the rule that decides it.

        If both tables have named columns they are found by name, and only those tested are needed.
        """
        check_is_fitted(self)
        named = hasattr(self, "feature_names_in_")
        table = as_table(X, least_rows=0).matched(self._columns, named, "RuleClassifier")
        columns = table.columns(self.rules_.columns)
        warn_of_codes(self.rules_, columns)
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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model as JSON, which every later version of Geospiza reads."""
        check_is_fitted(self)
        settings = self.get_params()
        del settings["checkpoint"]
        if not isinstance(self.random_state, numbers.Integral):
            settings["random_state"] = None
        named = hasattr(self, "feature_names_in_")
        model = self.target_, self._columns, named, self.ignored_, self.classes_, self.rules_
        save_model(path, KIND, VERSION, to_content(Saved(settings, *model)))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Return the model that `save` wrote."""
        readers = {
            version: lambda content, read=read: cls._restored(read(content))
            for version, read in READERS.items()
        }
        return load_model(path, KIND, readers)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @classmethod
    def _restored(cls, saved: Saved) -> Self:
        return cls(**saved.settings)._adopt(saved)

    def _adopt(self, saved: Saved) -> Self:
        self.rules_, self.classes_ = saved.rules, saved.classes
        self.target_, self.ignored_ = saved.target, saved.ignored
        self.n_features_in_ = len(saved.columns)
        if saved.named:
            self.feature_names_in_ = np.array(saved.columns, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    @property
    def _columns(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return default_names(self.n_features_in_)

    @property
    def _probabilities(self) -> Floats:
        return np.array([rule.probabilities for rule in self.rules_])

    def _settings(self, classes: int) -> Settings:
        max_rules = max(USUAL_RULES, 3 * classes // 2) if self.max_rules is None else self.max_rules
        # A resumed search must draw the same rows.
        seed = 0 if self.random_state is None and self.checkpoint else self.random_state
        generations = self.max_generations
        return Settings(
            whole("max_rules", max_rules, 1, _MOST_RULES),
            whole("max_conditions", self.max_conditions, 1, _MOST_CONDITIONS),
            bool(one_of("voting", self.voting, (True, False))),
            positive("penalty", self.penalty, most=1e6),
            None if generations is None else whole("max_generations", generations, least=1),
            None if self.max_time is None else number("max_time", self.max_time, least=0),
            resolve_seed(seed, "random_state"),
            self.checkpoint,
            one_of("progress", self.progress, (None, True, False)),
        )
