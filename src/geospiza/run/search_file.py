"""The checkpoint of a `Search`. It is opened only to be saved, as days may pass between calls."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import geospiza
from geospiza.checkpoint import snapshot
from geospiza.checkpoint.identity import check_space, refuse
from geospiza.checkpoint.options import Checkpoint, CheckpointError
from geospiza.checkpoint.rescoring import rescored
from geospiza.checkpoint.rows import known_rows, merged_with_known, rows_of
from geospiza.checkpoint.saver import check_problem, contrast, say_inexact
from geospiza.checkpoint.store import Row, Store
from geospiza.evaluation.batch import Batch
from geospiza.run.evolution import Evolution
from geospiza.run.known import KnownResults
from geospiza.run.restoring import StoredEvolution

_KIND = "Search"


class SearchFile:
    """Keeps every value that is told, and the candidates that are still out, across releases."""

    def __init__(
        self, checkpoint: Any, evolution: Evolution[Any], known: KnownResults, is_seeded: bool
    ) -> None:
        options = Checkpoint.of(checkpoint)
        self.path, self.evolution = Path(options.path).absolute(), evolution
        self.stored = StoredEvolution(evolution)
        self.problem = {"direction": str(self.stored.directions)}
        with Store(self.path, writing=True) as store:
            self._written = store.about.get("written")
            if not store.about:
                self._commit(store, known_rows(evolution.layout, known.inside, store))
                return
            seed = str(evolution.seed if is_seeded else None)
            with store.explaining():
                check_problem(store, {"call": _KIND, "seed": seed} | self.problem)
                check_space(store, evolution.layout)
                evolution.seed = int(store.about["problem"]["seed"])
            if rows := self._restore(store, known, options.accept_changes):
                self._commit(store, rows)

    def save(self, added: Batch | None = None) -> None:
        """Commit the search as it stands, with any solution that has just been added."""
        with self._opened() as store:
            layout, count = self.evolution.layout, len(added.done) if added else 0
            lowest = self.evolution.counts.lowest_number + count
            self._commit(store, known_rows(layout, added, store, None, lowest) if added else [])

    @contextlib.contextmanager
    def saving(self, told: list[Batch]) -> Iterator[None]:
        """Commit these batches' values with the search as it stands after the block."""
        with self._opened() as store:
            rows, generation = [], self.evolution.counts.nit + 1
            for batch in told:
                done = (row for row, is_done in enumerate(batch.done) if is_done)
                stamps = {row: (batch.first + row, generation) for row in done}
                rows += rows_of(self.evolution.layout, batch, stamps, store, ended=time.time())
            yield
            self._commit(store, rows)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Store]:
        with Store(self.path, writing=True) as store:
            if store.about.get("written") != self._written:
                raise CheckpointError(
                    f"another Search has changed the checkpoint {self.path} since this one read "
                    "it: make this Search again"
                )
            yield store

    def _commit(self, store: Store, rows: list[Row]) -> None:
        about = {"kind": _KIND, "message": self.evolution.reason, "seconds": 0.0}
        about |= self.stored.about(self.problem) | {"version": geospiza.__version__}
        pending = [[batch.first, batch.genomes] for batch in self.evolution.pending]
        with store.transaction():
            store.commit({"written": time.time()}, rows, {"pending": snapshot.dump(pending)})
            self.stored.save(store, about)
        self._written = store.about["written"]

    def _restore(self, store: Store, known: KnownResults, accepts_changes: bool) -> list[Row]:
        """Bring the search to where it stood, and return the rows that are new or changed."""
        evolution, rows = self.evolution, store.rows()
        judged = rescored(store, rows, None, evolution.constraints, evolution.layout)
        changed = [new for old, new in zip(rows, judged, strict=True) if new is not old]
        algorithm, why_inexact = store.about["problem"]["algorithm"], None
        if algorithm != self.stored.algorithm:
            why_inexact = f"the algorithm changed ({contrast(algorithm, self.stored.algorithm)})"
        why_inexact = "the constraints changed" if changed else why_inexact
        if why_inexact and not accepts_changes:
            refuse(store, why_inexact)
        judged, fresh = merged_with_known(evolution.layout, known.inside, store, judged)
        if corrected := [new for old, new in zip(rows, judged, strict=True) if new is not old]:
            changed, why_inexact = corrected, why_inexact or "its known results were others"
        try:
            if why_inexact:
                raise snapshot.OutdatedError(why_inexact)
            self.stored.load(store)
        except snapshot.OutdatedError as error:
            evolution.reset()
            self.stored.absorb(store, judged, keeps_history=not changed)
            evolution.start(evolution.counts.numbered, outside=known.outside)
            with store.explaining():
                for first, genomes in snapshot.load(store.snapshot("pending")):
                    evolution.expect(Batch(genomes, evolution.keeper.shape, first))
            say_inexact(self.path, error)
        self.stored.absorb_rows(store, fresh)
        evolution.reason = evolution.stop_reason()
        return changed + fresh
