"""What a run found."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from geospiza.core.checks import whole
from geospiza.evaluation.describe import columns, show
from geospiza.evaluation.outcome import Failure
from geospiza.results import runners_up
from geospiza.results.journal import Entry, as_batch, to_frame
from geospiza.results.keeper import Summary
from geospiza.results.population import Population, population_of
from geospiza.spaces.layout import Layout

if TYPE_CHECKING:
    import pandas as pd

    from geospiza.results.trace import Generation


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The best solution that was evaluated, and how the run went.

    Attributes
    ----------
    x, fun
        The solution, in the form that the objective receives, and its value. None and NaN if
        nothing gave a value. For a noisy objective, the solution of best estimated mean, and
        the mean of values that had no part in choosing it.
    stderr
        The standard error of `fun`: 0 without noise, and NaN if the run stopped before it could
        measure one.
    info
        The ``info`` of its `Outcome`.
    feasible
        Whether it meets every constraint.
    success
        Whether a feasible solution with a value was found.
    nfev, nit
        The number of evaluations, and of whole generations.
    message
        Why the run stopped.
    seed
        The seed that repeats the run, or None if workers made it unrepeatable.
    """

    x: Any
    fun: float
    info: dict[str, Any]
    feasible: bool
    success: bool
    nfev: int
    nit: int
    message: str
    seed: int | None
    stderr: float = 0.0
    _summary: Summary = field(kw_only=True)
    _layout: Layout = field(kw_only=True)
    _sign: float = field(kw_only=True)
    _opening: Callable[[], list[Entry]] = field(kw_only=True)
    _improvements: Callable[[], list[Entry]] = field(kw_only=True)

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str) or not hasattr(self, name):
            raise KeyError(name)
        return getattr(self, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def keys(self) -> list[str]:
        """Return the attributes' names, so that ``dict(result)`` works as it does in SciPy."""
        return [one.name for one in fields(self) if not one.name.startswith("_")]

    def __repr__(self) -> str:
        lines = {"message": self.message, "success": self.success, "fun": self.fun}
        lines |= {"stderr": self.stderr} if self.stderr else {}
        lines |= {"x": show(self.x, precision=8), "nfev": self.nfev, "nit": self.nit}
        lines |= {"seed": self.seed} | ({"failures": len(self.failures)} if self.failures else {})
        return "\n".join(
            f"{name:>8}: " + str(value).replace("\n", "\n" + " " * 10)
            for name, value in lines.items()
        )

    @functools.cached_property
    def failures(self) -> list[Failure]:
        """Each solution whose evaluation failed, after any retries."""
        return self._summary.failures()

    @functools.cached_property
    def history(self) -> "np.recarray[Any, Any]":
        """The ``nfev``, ``nit``, ``fun`` and ``feasible`` of each generation's new best.

        Past 10,000 improvements, or 8 MB of their genomes, the older ones are thinned.
        """
        rows = [
            (best.first, best.generation, best.values[0], best.violations[0] == 0)
            for best in self._improvements()
        ]
        kinds = [("nfev", int), ("nit", int), ("fun", float), ("feasible", bool)]
        history = np.array(rows, kinds).view(np.recarray)
        # Known results have numbers below 1, and workers may finish calls out of order.
        for name in "nfev", "nit":
            history[name] = np.maximum.accumulate(history[name].clip(0))
        return history

    @functools.cached_property
    def population(self) -> Population:
        """A named algorithm's population after its last whole generation, with `x` and `fun`."""
        return population_of(self._summary.population, self._layout, self._sign)

    @functools.cached_property
    def trace(self) -> Sequence["Generation"]:
        """Each generation, as tables. It needs ``GA(trace=True)``."""
        from geospiza.results.trace import generations

        if self._summary.breedings is None:
            raise AttributeError("this run kept no trace: use algorithm=GA(trace=True)")
        return generations(self._summary.breedings(), self._layout, self._sign)

    @functools.cached_property
    def importance(self) -> dict[str, float]:
        """Each parameter's share of the variation in the values of `to_frame`, the greatest first.

        It is empty if the evaluations are too few, or too irregular, to tell.
        """
        from geospiza.results.importance import importance

        batch = as_batch(self._evaluations()[1], self._layout, ())
        return importance(columns(list(self._layout.solutions(batch.genomes))), batch.values)

    def top(self, n: int = 10) -> list[runners_up.Evaluation]:
        """Return the `n` best distinct solutions of `to_frame`, feasible ones first.

        Each has ``x``, ``fun``, ``feasible``, ``info`` and its evaluation's ``number``.
        Under noise these are single values, which are optimistic.
        """
        return runners_up.top(*self._evaluations(), self._sign, whole("n", n, least=0))

    def plot(self, ax: Any = None) -> Any:
        """Draw the best value so far with Matplotlib, on `ax` if given, and return the axes."""
        from geospiza.plot.convergence import plot_convergence

        history = self.history
        return plot_convergence(history.nfev, history.fun, history.feasible, self.nfev, ax)

    def _repr_html_(self) -> str:
        from geospiza.results.markup import solution_view

        return solution_view(self)

    def to_frame(self) -> "pd.DataFrame":
        """Return a table of the evaluations, indexed by their numbers.

        It holds each of the first 10,000 (or 8 MB of them; a tenth as many for a compiled or
        vectorised objective), and after those the ones in `history`.
        """
        layout, entries = self._evaluations()
        return to_frame(entries, layout)

    def _evaluations(self) -> tuple[Layout, list[Entry]]:
        return self._layout, self._opening() + self._improvements()
