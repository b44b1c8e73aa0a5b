"""The scikit-learn regressor."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from geospiza.core.arrays import Floats
from geospiza.core.extras import needs_extra

with needs_extra("learn"):
    import pandas as pd
    from sklearn.base import RegressorMixin

from geospiza.checkpoint.options import CheckpointLike
from geospiza.files.columns import CATEGORY, FLAG, NUMBER, finite_numbers, kind_of
from geospiza.formulas.estimator import SymbolicEstimator
from geospiza.formulas.model import Model
from geospiza.formulas.settings import DEFAULT_BATCH, DEFAULT_FUNCTIONS, DEFAULT_SIZE


class SymbolicRegressor(RegressorMixin, SymbolicEstimator):  # type: ignore[misc]
    """Find a formula that predicts a number from the columns of a table.

    With neither `max_time` nor `max_generations`, the search stops after 100 generations with no
    better formula, or after 400. It always stops soon after an exact fit.

    Parameters
    ----------
    functions
        Any of "add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos", "tanh",
        "abs", "pow", "min", "max", "atan", "erf" and "log10", and your own of one or two arguments,
        such as ``"gauss(x) = exp(-x**2)"``. Constant factors and an intercept are always allowed.
    loss
        "auto" leaves outliers out, and infers whether errors are absolute or relative. The others
        are "squared", "absolute", "huber", "relative", and a function ``loss(y, prediction)``.
    template
        The form of every formula, such as ``"a*exp(-f(T)) + b"``. A name that is no column is a
        constant to fit, and a function that is not known is a part to search for.
    guesses
        Formulas to start from. Their numbers are fitted, as are names that are no columns.
    units
        The unit of each column that has one, and of the target, as in ``{"t": "s", "y": "m/s"}``.
        Every formula then respects them, with constants that are pure numbers.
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
        and ``r2`` on all the training rows, and its ``expression``. If something other than that
        ``mse`` was minimised, it is there too, as ``loss``.
    constants_ : pandas.DataFrame
        The ``value`` and ``stderr`` of each fitted constant of the chosen formula.
    loss_ : str
        The loss that was used. Under "auto" it is "squared" or "relative".
    outliers_ : list
        The rows that were left out as outliers, by their index.
    ignored_ : dict
        Why each column that was left out was left out, by name.
    parts_ : dict
        What fills each unknown part of the template.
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
        loss: str | Callable[..., Any] = "auto",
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
        self.loss = loss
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

    def predict(self, X: Any, complexity: int | None = None) -> Floats:
        """Evaluate the chosen formula, or the one in `front_` that has this complexity.

        If both tables have named columns they are found by name, and only those read are needed.
        """
        return self._values(X, complexity)

    def _target(self, column: pd.Series) -> tuple[Floats, None]:
        kind = kind_of(column, numerals=NUMBER)
        if kind == FLAG:
            warnings.warn(
                "y is True or False, and is fitted as the numbers 1 and 0; SymbolicClassifier "
                "finds a formula for two classes",
                stacklevel=3,
            )
        return finite_numbers(column, NUMBER if kind == CATEGORY else kind), None

    def _adopt(self, model: Model) -> Self:
        self.loss_, self.outliers_ = model.loss, model.outliers
        return super()._adopt(model)
