"""A search whose loop the user owns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from geospiza.algorithms.algorithm import Algorithm
from geospiza.core.checks import whole
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.screen import Constraint, Constraints
from geospiza.results.best import Best
from geospiza.results.result import Result
from geospiza.run.evolution import Evolution
from geospiza.run.limits import Limits, count_limit
from geospiza.spaces.layout import Layout


class Candidates(list[Any]):
    """A list of solutions, with a stable number for each in `ids`."""

    def __init__(self, solutions: Iterable[Any], ids: list[int]) -> None:
        super().__init__(solutions)
        self.ids = ids


class ReportedFailure(Exception):
    """The user told None for a candidate."""


class Search:
    """Ask for candidates, evaluate them in any way, and tell their values.

    `direction` is "min" or "max"; `minimize` explains the other arguments.

    Examples
    --------
    >>> import geospiza as gs
    >>> search = gs.Search(gs.Integer(0, 9), max_evals=200, seed=1)
    >>> while batch := search.ask():
    ...     search.tell([(n - 3) ** 2 for n in batch])
    >>> search.result().x
    3
    """

    def __init__(
        self,
        space: Any,
        *,
        direction: str = "min",
        algorithm: Algorithm | None = None,
        constraints: Constraint | Iterable[Constraint] = (),
        x0: Any = None,
        initial: Iterable[Any] = (),
        max_evals: int | None = None,
        seed: int | None = None,
    ) -> None:
        layout = Layout(space)
        self._evolution = Evolution(
            Best(layout, direction),
            Limits(count_limit("max_evals", max_evals)),
            Constraints(constraints, layout, vectorized=False),
            algorithm=algorithm,
            x0=x0,
            initial=initial,
            seed=seed,
        )
        self._batch: Batch | None = None
        self._ids: list[int] = []

    def __getstate__(self) -> tuple[dict[str, Any], bytes]:
        # Pickle alone would part an algorithm's arrays from their views.
        from geospiza.checkpoint import snapshot

        evolution = self._evolution
        given = {"layout": evolution.layout, "algorithm": evolution.algorithm}
        anchors = snapshot.find_anchors(given, vars(self))
        return anchors, snapshot.dump(vars(self), anchors)

    def __setstate__(self, state: tuple[dict[str, Any], bytes]) -> None:
        from geospiza.checkpoint import snapshot

        anchors, saved = state
        vars(self).update(snapshot.load(saved, anchors))

    @property
    def done(self) -> bool:
        """Whether the budget is spent or nothing new can be found."""
        return self._evolution.reason is not None

    def ask(self) -> Candidates:
        """Return this generation's candidates that have not been told; none once `done`."""
        evolution = self._evolution
        while not self._ids and not self.done:
            self._batch = evolution.propose()
            self._ids = list(range(evolution.nfev, evolution.nfev + len(self._batch.done)))
            if not self._ids:
                evolution.settle(self._batch)
        if not self._ids or self._batch is None:
            return Candidates((), [])
        return Candidates(evolution.layout.solutions(self._batch.genomes), self._ids.copy())

    def tell(self, values: Iterable[Any], ids: Iterable[int] | None = None) -> None:
        """Give the values of all that `ask` would return, in order, or of some by their `ids`.

        A value is a number, an `Outcome`, or None for a failure. A dict, or a pandas Series that
        is indexed by the ids, is matched by id. After an error nothing is told.
        """
        if (
            not isinstance(values, Iterable)
            or isinstance(values, set)
            or hasattr(values, "columns")
        ):
            raise TypeError(f"values must be a list with a value a candidate, not {values!r}")
        if hasattr(values, "items"):
            values, ids = self._by_label(values, ids)
        values = values.tolist() if isinstance(values, np.ndarray) else list(values)
        rows = range(len(self._ids)) if ids is None else self._rows(ids)
        if len(values) != len(rows):
            expected = "ids" if ids is not None else "candidates waiting; ask() returns them"
            raise ValueError(
                f"values has {len(values)} items, but there are {len(rows)} {expected}"
            )
        if not values or self._batch is None:
            return
        batch = Batch(self._batch.genomes, self._batch.rows, ())
        if ids is None and set(map(type, values)) <= {float, int, np.float64}:
            batch.store_many(0, len(values), values)
        else:
            for row, value in zip(rows, values, strict=True):
                if value is None:
                    batch.fail(row, ReportedFailure("told None"))
                else:
                    batch.store(row, value)
        self._evolution.settle(batch)
        if 0 in batch.done:
            self._ids = [id_ for row, id_ in enumerate(self._ids) if not batch.done[row]]
            self._batch = self._evolution.propose()
        else:
            self._ids, self._batch = [], None

    def result(self) -> Result:
        """Return the best of all that has been told."""
        return self._evolution.result(self._evolution.reason or "Running.")

    def _by_label(self, values: Any, ids: Iterable[int] | None) -> tuple[Any, list[int] | None]:
        """Return a dict's or a Series' values with their ids, unless its labels are not ids."""
        labelled, listed = dict(values.items()), None if ids is None else list(ids)
        if set(labelled) != set(self._ids if listed is None else listed):
            if not isinstance(values, Mapping):
                return values, listed
            if listed is not None:
                raise ValueError("values is a dict by id, and its keys are not these ids")
        return labelled.values(), list(labelled)

    def _rows(self, ids: Iterable[int]) -> Sequence[int]:
        waiting = {id_: row for row, id_ in enumerate(self._ids)}
        try:
            return [waiting.pop(whole("ids", id_)) for id_ in ids]
        except KeyError as error:
            raise ValueError(f"ids has {error}, which is unknown or has been told") from None
