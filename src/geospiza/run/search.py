"""A search whose loop the user owns."""

import contextlib
import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from geospiza.algorithms.algorithm import Algorithm
from geospiza.algorithms.start import encode_starts
from geospiza.checkpoint.options import CheckpointLike
from geospiza.core.checks import whole
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.constraints import Constraints, ConstraintsLike
from geospiza.evaluation.values import are_plain
from geospiza.results.best import Best
from geospiza.results.result import Result
from geospiza.run.evolution import Evolution
from geospiza.run.known import read_known
from geospiza.run.limits import Limits, count_limit
from geospiza.run.loop import RUNNING
from geospiza.run.summary import result_of
from geospiza.spaces.layout import Layout

if TYPE_CHECKING:
    from geospiza.run.search_file import SearchFile


class Candidates(list[Any]):
    """A list of solutions, with a stable number for each in `ids`."""

    def __init__(self, solutions: Iterable[Any], ids: list[int]) -> None:
        super().__init__(solutions)
        self.ids = ids


class ReportedFailure(Exception):
    """The user told None for a candidate."""


class Search:
    """Ask for candidates, evaluate them in any way, and tell their values.

    `direction` is "min" or "max"; `minimize` explains the other arguments. With a `checkpoint`,
    every call is saved, and a new `Search` with the same arguments goes on from there.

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
        constraints: ConstraintsLike = (),
        equalities: ConstraintsLike = (),
        x0: Any = None,
        initial: Iterable[Any] = (),
        known: Any = None,
        max_evals: int | None = None,
        seed: int | None = None,
        noisy: bool | None = None,
        checkpoint: CheckpointLike = None,
    ) -> None:
        layout = Layout(space)
        keeper, screen = Best(layout, direction), Constraints(layout, constraints, equalities)
        self._evolution = evolution = Evolution(
            *(keeper, Limits(count_limit("max_evals", max_evals)), screen),
            algorithm=algorithm,
            initial=encode_starts(layout, x0, initial),
            seed=seed,
            noisy=noisy,
        )
        results = read_known(known, keeper, screen)
        evolution.add(results.inside)
        evolution.start(outside=results.outside)
        self._file: SearchFile | None = None
        if checkpoint is not None:
            from geospiza.run import search_file

            self._file = search_file.SearchFile(checkpoint, evolution, results, seed is not None)

    def __getstate__(self) -> tuple[dict[str, Any], bytes]:
        # Pickle alone would part an algorithm's arrays from their views.
        from geospiza.checkpoint import snapshot

        evolution = self._evolution
        if self._file is not None:
            raise TypeError("a Search with a checkpoint is already saved: make it again to go on")
        given = {"layout": evolution.layout, "algorithm": evolution.algorithm}
        anchors = snapshot.find_anchors(given | {"constraints": evolution.constraints}, vars(self))
        return anchors, snapshot.dump(vars(self), anchors)

    def __setstate__(self, state: tuple[dict[str, Any], bytes]) -> None:
        from geospiza.checkpoint import snapshot

        anchors, saved = state
        vars(self).update(snapshot.load(saved, anchors))

    @property
    def done(self) -> bool:
        """Whether the budget is spent, or nothing new can be found and all has been told."""
        return self._evolution.reason is not None and not self._evolution.pending

    def ask(self, n: int | None = None) -> Candidates:
        """Return the candidates that have not been told, or else the next generation.

        With `n`, return so many new ones, whatever is still untold; fewer only at the end of the
        budget or of the space, and repeats only under ``noisy=True``. There are none
        once the search is `done`.
        """
        evolution, before = self._evolution, len(self._evolution.pending)
        wanted = math.inf if n is None else whole("n", n, least=0)
        while wanted and not evolution.reason and not (n is None and evolution.pending):
            if (batch := evolution.propose(wanted, extras=True, checks=n is None)) is None:
                break
            wanted -= len(batch.done)
        if self._file is not None and len(evolution.pending) > before:
            self._file.save()
        batches = evolution.pending[0 if n is None else before :]
        candidates = Candidates((), _ids(batches))
        for batch in batches:
            candidates.extend(evolution.layout.solutions(batch.genomes))
        return candidates

    def tell(self, values: Iterable[Any], ids: Iterable[int] | None = None) -> None:
        """Give the values of all that ``ask()`` would return, in order, or of some by their `ids`.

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
        pending = self._evolution.pending.copy()
        places = None if ids is None else self._places(ids)
        count = sum(len(batch.done) for batch in pending) if places is None else len(places)
        if len(values) != count:
            expected = "ids" if ids is not None else "candidates waiting; ask() returns them"
            raise ValueError(f"values has {len(values)} items, but there are {count} {expected}")
        try:
            if places is None and len(pending) == 1 and are_plain(values):
                pending[0].store_many(0, count, np.array(values, np.float64))
            else:
                for place, value in zip(places or self._places(_ids(pending)), values, strict=True):
                    _store(*place, value)
        except BaseException:
            for batch in pending:
                batch.clear()
            raise
        told = [batch for batch in pending if 1 in batch.done]
        with self._file.saving(told) if self._file else contextlib.nullcontext():
            for batch in told:
                self._evolution.settle(batch)

    def add(self, x: Any, value: Any) -> None:
        """Give the value of a solution that it never asked for. Like `known`, it is free."""
        evolution = self._evolution
        screen = evolution.constraints or Constraints(evolution.layout, ())
        inside, outside = read_known([(x, value)], evolution.keeper, screen)
        evolution.add(inside)
        evolution.inform(outside)
        if self._file is not None:
            self._file.save(added=inside)

    def result(self) -> Result:
        """Return the best of all that has been told."""
        return result_of(self._evolution, self._evolution.reason or RUNNING)

    def _by_label(self, values: Any, ids: Iterable[int] | None) -> tuple[Any, list[int] | None]:
        """Return a dict's or a Series' values with their ids, unless its labels are not ids."""
        labelled, listed = dict(values.items()), None if ids is None else list(ids)
        if set(labelled) != set(_ids(self._evolution.pending) if listed is None else listed):
            if not isinstance(values, Mapping):
                return values, listed
            if listed is not None:
                raise ValueError("values is a dict by id, and its keys are not these ids")
        return labelled.values(), list(labelled)

    def _places(self, ids: Iterable[int]) -> list[tuple[Batch, int]]:
        pending = self._evolution.pending
        places = ((batch, row) for batch in pending for row in range(len(batch.done)))
        waiting = dict(zip(_ids(pending), places, strict=True))
        try:
            return [waiting.pop(whole("ids", id_)) for id_ in ids]
        except KeyError as error:
            raise ValueError(f"ids has {error}, which is unknown or has been told") from None


def _ids(batches: list[Batch]) -> list[int]:
    ids: list[int] = []
    for batch in batches:
        ids += range(batch.first - 1, batch.first - 1 + len(batch.done))
    return ids


def _store(batch: Batch, row: int, value: Any) -> None:
    if value is None:
        batch.fail(row, ReportedFailure("told None"))
    else:
        batch.store(row, value)
