"""Saving an `Evolution` in a checkpoint, and the three ways to get it back.

They are, best first: the snapshot, if this code wrote it; a replay of the whole log, if it has
every evaluation and the algorithm still asks for them; and a new start from all that is stored.
"""

import itertools
from typing import Any

import numpy as np

from geospiza.algorithms.auto.choice import Auto
from geospiza.algorithms.start import Checked, StartsFirst
from geospiza.checkpoint import snapshot
from geospiza.checkpoint.fingerprint import describe
from geospiza.checkpoint.identity import parameters
from geospiza.checkpoint.log import EvaluationLog
from geospiza.checkpoint.rows import batch_of, rows_of
from geospiza.checkpoint.snapshot import OutdatedError
from geospiza.checkpoint.store import Row, Store
from geospiza.core.clock import Clock
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.errors import ElsewhereError
from geospiza.results.journal import Entry, as_batch, entry
from geospiza.results.keeper import Estimate, KeepsGrid, names_of
from geospiza.run.evolution import Evolution
from geospiza.run.limits import Limits
from geospiza.spaces.headings import ranges

KIND = "search"
# The evolution's attributes that come from the call, and are never saved.
_GIVEN = ("layout", "limits", "constraints", "algorithm", "initial", "probes", "cheap", "noisy")


class StoredEvolution:
    """An evolution's place in a checkpoint.

    Attributes
    ----------
    has_snapshots
        False for a user's own algorithm, whose state cannot be saved.
    """

    def __init__(self, evolution: Evolution[Any]) -> None:
        self.evolution = evolution
        self.directions = ["min" if sign > 0 else "max" for sign in evolution.keeper.signs]
        self.algorithm = describe(evolution.algorithm or Auto())
        given = {"layout": evolution.layout, "constraints": evolution.constraints}
        self.anchors = snapshot.find_anchors(given, {})
        self.anchors |= snapshot.find_anchors({"algorithm": evolution.algorithm}, self._state())
        # `Checked` holds the state of a user's algorithm, on an island or not.
        self.has_snapshots = not snapshot.holds(self._state(), Checked)
        self._sampled = 0

    def about(self, problem: dict[str, str]) -> dict[str, Any]:
        """Return what a resume or a report needs to know, with the rest of the `problem`."""
        evolution, state = self.evolution, self.evolution.running.state
        method = state.state if isinstance(state, StartsFirst | Checked) else state
        own = {"space": describe(evolution.layout.space), "algorithm": self.algorithm}
        return {
            "problem": problem | own | {"seed": str(evolution.seed)},
            "directions": self.directions,
            "names": list(names_of(evolution.keeper)),
            "method": type(method).__name__,
            "parameters": parameters(evolution.layout),
            **ranges(evolution.layout),
            **({"grid": evolution.keeper.axes} if isinstance(evolution.keeper, KeepsGrid) else {}),
        }

    def save(self, store: Store, about: dict[str, Any]) -> None:
        """Commit the snapshots, and rows for the new bests and failures if none were logged."""
        evolution, keeper = self.evolution, self.evolution.keeper
        pending = [[batch.first, len(batch.done)] for batch in evolution.pending]
        about |= {"nfev": evolution.counts.nfev, "nit": evolution.counts.nit}
        about |= {"numbered": evolution.counts.numbered, "pending": pending, "noise": self._noise()}
        saved = {"history": snapshot.dump(keeper.plain_history(), store=store)}
        if self.has_snapshots:
            saved["state"] = snapshot.dump(self._state(), self._anchors(), store)
        store.commit(about, snapshots=saved, samples=self._samples(store))
        self._sampled = min([evolution.counts.numbered, *(first - 1 for first, _ in pending)])

    def load(self, store: Store) -> None:
        """Load the snapshot, or raise `OutdatedError`."""
        if not self.has_snapshots:
            raise OutdatedError("the state of your own algorithm cannot be saved")
        with store.explaining():
            self._load_history(store)
            state = snapshot.load(store.snapshot("state"), self._anchors(), store)
        if (noisy := self.evolution.noisy) is not None and noisy != bool(store.about.get("noise")):
            raise OutdatedError(f"it did not run under noisy={noisy}")
        snapshot.assign(self.evolution.keeper, state.pop("keeper"))
        snapshot.assign(self.evolution, state)
        self._sampled = store.settled_up_to()

    def replay(self, log: EvaluationLog, budgets: list[list[Any]], clock: Clock) -> None:
        """Settle the logged batches that the run went on from, and leave the rest pending.

        `budgets` holds the limits that applied from each count of evaluations on.
        """
        evolution, counts, store = self.evolution, self.evolution.counts, log.store
        last, settled = store.last_number(), store.about["nfev"]
        for batch in evolution.pending:
            log.replay(batch)

        def is_behind() -> bool:
            return last > counts.numbered or counts.nfev < settled

        while is_behind():
            if clock.interrupted:
                raise KeyboardInterrupt
            _, evals, generations, *overlap = [one for one in budgets if one[0] <= counts.nfev][-1]
            window, is_ordered = overlap or (0, True)
            evolution.set_limits(Limits(evals, generations, window=window, is_ordered=is_ordered))
            if evolution.reason:
                raise OutdatedError("the algorithm stops sooner than it did")
            for batch in evolution.top_up():
                log.replay(batch)
            if evolution.pending and is_behind():
                if (due := evolution.due()) is None or 0 in due.done:
                    raise OutdatedError("the algorithm asks for other solutions than it did")
                evolution.settle(due)
        self._sampled = store.settled_up_to()

    def absorb(self, store: Store, rows: list[Row], keeps_history: bool = True) -> None:
        """Give a reset evolution these rows, and all else that the store knows of the run."""
        evolution, about = self.evolution, store.about
        is_settled = store.is_settled()
        with store.explaining():
            self._restore_noise(store, rows, keeps_history)
            self.absorb_rows(store, [row for row in rows if is_settled(row.number)])
            if keeps_history:
                self._load_history(store)
            evolution.counts.raise_to(about["nfev"], about["nit"], about.get("numbered", 0))
            self.absorb_rows(store, [row for row in rows if not is_settled(row.number)])
        self._sampled = evolution.counts.numbered

    def absorb_rows(self, store: Store, rows: list[Row]) -> None:
        """Add stored evaluations, in runs of consecutive numbers of one generation."""
        evolution = self.evolution
        runs = itertools.groupby(enumerate(rows), lambda p: (p[1].number - p[0], p[1].generation))
        for (_, generation), pairs in runs:
            own = [row for _, row in pairs]
            evolution.add(
                batch_of(evolution.layout, evolution.keeper.shape, own, store), generation
            )

    def _noise(self) -> dict[str, Any] | bool | None:
        """Return a noisy run's estimate, False if there is no noise, or None if unknown."""
        noise = self.evolution.noise
        if noise is None or noise.estimator is None:
            return False if noise is None and self.evolution.noisy is None else None
        entries, stderr, samples = noise.estimate or ([], np.empty(0), 0)
        return {
            "numbers": [one.first for one in entries],
            "fun": [one.values[0].tolist() for one in entries],
            "violation": entries[0].violations.item() if entries else None,
            "stderr": stderr.tolist(),
            "samples": samples,
        }

    def _restore_noise(self, store: Store, rows: list[Row], keeps_estimate: bool) -> None:
        evolution, noise = self.evolution, store.about.get("noise")
        if noise is False and not evolution.noisy:
            evolution.noise = None
        elif noise and evolution.noisy is not False:
            by_number, entries = {row.number: row for row in rows}, []
            for number, fun in zip(noise["numbers"], noise["fun"], strict=True):
                row = by_number[number]
                batch = batch_of(evolution.layout, evolution.keeper.shape, [row], store)
                batch.values[0], batch.violations[0] = fun, noise["violation"]
                entries.append(entry(batch, 0, 1, row.generation))
            estimate = Estimate(entries, np.array(noise["stderr"]), noise["samples"])
            evolution.assume_noise(estimate if entries and keeps_estimate else None)

    def _load_history(self, store: Store) -> None:
        self.evolution.keeper.restore_history(snapshot.load(store.snapshot("history"), store=store))

    def _state(self) -> dict[str, Any]:
        # The keeper stays the same object, as others hold it.
        keeper = snapshot.attributes(self.evolution.keeper)
        return snapshot.attributes(self.evolution, _GIVEN) | {"keeper": keeper}

    def _anchors(self) -> dict[str, Any]:
        return self.anchors | {"history": self.evolution.keeper.history}

    def _samples(self, store: Store) -> list[Row]:
        evolution, keeper = self.evolution, self.evolution.keeper
        if evolution.counts.numbered == self._sampled:
            return []
        estimate = evolution.estimate
        entries = keeper.winners(self._sampled) + (estimate.entries if estimate else [])
        failures = [one for one in evolution.failures.listed if one.number > self._sampled]
        blank = np.full((1, *keeper.shape), np.nan), np.zeros(1)
        entries += [Entry(*one[:3], *blank, {}, {}) for one in failures]
        batch: Batch = as_batch(entries, evolution.layout, keeper.shape)
        for row, failure in enumerate(failures, len(entries) - len(failures)):
            batch.fail(row, ElsewhereError(failure.error, failure.traceback))
        return rows_of(evolution.layout, batch, dict(enumerate(one[:2] for one in entries)), store)
