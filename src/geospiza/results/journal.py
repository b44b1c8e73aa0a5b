"""The evaluations that a run keeps for its result, in bounded memory."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Floats, Genomes, Indices, bytes_per_row, concatenate, take
from geospiza.core.extras import needs_extra
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.describe import columns
from geospiza.spaces.layout import Layout

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 10_000
_MOST_BYTES = 8_000_000


class Entry(NamedTuple):
    """Consecutive evaluations. `first` is the number of the first, counting from 1."""

    first: int
    generation: int
    genomes: Genomes
    values: Floats
    violations: Floats
    infos: dict[int, dict[str, Any]]


def entry(batch: Batch, start: int, stop: int, nfev: int, generation: int) -> Entry:
    """Copy rows of a batch that was evaluated after `nfev` other solutions."""
    infos = batch.infos and {
        row - start: batch.infos[row] for row in range(start, stop) if row in batch.infos
    }
    return Entry(
        nfev + start + 1,
        generation,
        [block[start:stop].copy() for block in batch.genomes],
        batch.values[start:stop].copy(),
        batch.violations[start:stop].copy(),
        infos,
    )


class Journal:
    """The first evaluations of a run, all of them, and a thinned list of its improvements.

    Each holds at most 10,000 solutions or 8 MB of them, and the first a tenth of that when the
    objective is cheap. The lists only grow or are replaced, so a result can refer to them.
    """

    def __init__(self, layout: Layout, cheap: bool = False) -> None:
        row = bytes_per_row([np.empty((0, genes.size), genes.dtype) for genes in layout.blocks])
        self.capacity = min(_MOST_ROWS, max(4, _MOST_BYTES // row))
        self.room = self.capacity // 10 if cheap else self.capacity
        self.opening: list[Entry] = []
        self.improvements: list[Entry] = []

    def __getstate__(self) -> tuple[Any, ...]:
        # Thousands of small arrays would be most of the cost of a snapshot.
        return self.capacity, self.room, _packed(self.opening), _packed(self.improvements)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.capacity, self.room, *packed = state
        self.opening, self.improvements = (_unpacked(*one) if one else [] for one in packed)

    def add_opening(self, batch: Batch, nfev: int, generation: int) -> None:
        """Keep as much of a batch as there is `room` for."""
        self.extend_opening(entry(batch, 0, min(self.room, len(batch.done)), nfev, generation))

    def extend_opening(self, evaluations: Entry) -> None:
        """Keep the next evaluations, for which there is `room`."""
        self.opening.append(evaluations)
        self.room -= len(evaluations.values)

    def add_improvement(self, improvement: Entry) -> None:
        """Keep a new best; when full, drop every other old one."""
        if len(self.improvements) >= self.capacity:
            self.improvements = self.improvements[::2]
        self.improvements.append(improvement)


def _packed(entries: list[Entry]) -> tuple[Any, ...]:
    if not entries:
        return ()
    firsts, generations, genomes, values, violations, infos = zip(*entries, strict=True)
    heads = np.array([firsts, generations, list(map(len, values))])
    scores = np.concatenate(values), np.concatenate(violations)
    return heads, concatenate(*genomes), *scores, {at: one for at, one in enumerate(infos) if one}


def _unpacked(
    heads: Indices, genomes: Genomes, values: Floats, violations: Floats, infos: dict[int, Any]
) -> list[Entry]:
    entries, start = [], 0
    for at, (first, generation, size) in enumerate(heads.T.tolist()):
        rows, start = slice(start, start + size), start + size
        scores = values[rows], violations[rows]
        entries.append(Entry(first, generation, take(genomes, rows), *scores, infos.get(at, {})))
    return entries


def to_frame(entries: list[Entry], layout: Layout) -> "pd.DataFrame":
    """Return a row for each distinct evaluation in `entries`, indexed by its number."""
    with needs_extra("learn"):
        import pandas as pd

    if not entries:
        return pd.DataFrame(columns=["generation", "fun", "feasible"])
    rows = [(entry, row) for entry in entries for row in range(len(entry.values))]
    values = np.concatenate([entry.values for entry in entries])
    own: dict[str, Any] = {"generation": [entry.generation for entry, _ in rows]}
    own |= columns(list(values), "fun")
    own["feasible"] = np.concatenate([entry.violations for entry in entries]) == 0
    solutions = list(layout.solutions(concatenate(*(entry.genomes for entry in entries))))
    table = {f"x.{name}" if name in own else name: x for name, x in columns(solutions).items()}
    infos = [entry.infos.get(row, {}) for entry, row in rows]
    for key in {key: None for info in infos for key in info}:
        own[f"info.{key}"] = [info.get(key) for info in infos]
    index = pd.Index([entry.first + row for entry, row in rows], name="evaluation")
    frame = pd.DataFrame(table | own, index)
    return frame[~index.duplicated()].sort_index()
