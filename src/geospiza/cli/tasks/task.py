"""What a kind of model must supply to have a command."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

import pandas as pd

Model = TypeVar("Model")
Score: TypeAlias = dict[str, Any]


class Examples(NamedTuple):
    """Rows with their answers, and weights above zero. All are indexed by the file's lines."""

    inputs: pd.DataFrame
    answers: pd.Series
    weights: pd.Series | None = None

    def at(self, lines: pd.Index) -> "Examples":
        """Return the rows on some lines."""
        weights = None if self.weights is None else self.weights.loc[lines]
        return Examples(self.inputs.loc[lines], self.answers.loc[lines], weights)


class Findings(NamedTuple, Generic[Model]):
    """A model, the rows that it was fitted to, and a score on other rows.

    `held_out` has those rows if the score is this very model's. It is None if the score is that of
    other fits, in cross-validation or before a refit. `validation` says which, to begin a sentence.
    """

    model: Model
    training: Examples
    held_out: Examples | None
    score: Score | None
    validation: str


class Task(Protocol[Model]):
    """A kind of model, with the options that the user gave for it."""

    stratified: bool
    """Whether the answers are classes, of which each is held out in proportion."""
    exports: dict[str, Callable[[Model, pd.DataFrame], bytes]]
    """What ``--export`` writes for a model and the user's table, by the file's ending."""

    def answers(self, column: pd.Series, model: Model | None) -> pd.Series:
        """Check and convert the target's column: to fit to, or to score a saved `model` by."""

    def fit(self, examples: Examples, **search: Any) -> Model:
        """Search with a seed, max_time, max_generations and checkpoint, of which some may be None.

        A KeyboardInterrupt carries the best model so far as its ``result``.
        """

    def save(self, model: Model, path: Path) -> None:
        """Write a model as JSON."""

    def load(self, path: Path) -> tuple[Model, str | None, dict[str, str]]:
        """Return a saved model, its target's name, and the kind of each column that it reads."""

    def predict(self, model: Model, inputs: pd.DataFrame) -> pd.DataFrame:
        """Return the columns that ``--output`` adds, for the rows that get a prediction.

        The first is the prediction, and the workflow gives it its name.
        """

    def score(self, examples: Examples, predictions: pd.DataFrame) -> Score:
        """Compare the predictions of some rows with their answers."""

    def report(self, findings: Findings[Model]) -> tuple[dict[str, Any], str]:
        """Return what a search found, as JSON and as text."""

    def report_applied(
        self, model: Model, predictions: pd.DataFrame, score: Score | None
    ) -> tuple[dict[str, Any], str]:
        """Return a saved model's predictions and score as JSON, and a summary as text.

        A row with no prediction is NaN.
        """

    def lines(self, model: Model, predictions: pd.DataFrame) -> list[str]:
        """Return each row's prediction as a line of text."""
