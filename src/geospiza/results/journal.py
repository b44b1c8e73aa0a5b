"""The evaluations that a run keeps for its result, in bounded memory."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Floats, Genomes, Indices, bytes_per_row, concatenate, take
from geospiza.core.extras import needs_extra
from geospiza.evaluation.batch import Batch, within
from geospiza.evaluation.describe import columns
from geospiza.evaluation.info import Info
from geospiza.evaluation.values import Outputs, rows_in, stacked
from geospiza.spaces.layout import Layout

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 10_000
_MOST_BYTES = 8_000_000
_MOST_INFO_BYTES = 16_000_000


class Entry(NamedTuple):
    """Consecutive evaluations. `first` is the number of the first: from 1, or less if known."""

    first: int
    generation: int
    genomes: Genomes
    values: Floats
    violations: Floats
    infos: dict[int, Info]
    outputs: Outputs

    @property
    def info_bytes(self) -> int:
        """About how much memory the large values of its infos take."""
        return sum(info.nbytes for info in self.infos.values()) if self.infos else 0

    def lightened(self) -> "Entry":
        """Return it without the large values of its infos."""
        return self._replace(infos={row: info.small_part() for row, info in self.infos.items()})


def entry(batch: Batch, start: int, stop: int, generation: int) -> Entry:
    """Copy rows of an evaluated batch."""
    rows, outputs = slice(start, stop), batch.outputs(start, stop)
    return Entry(
        batch.first + start,
        generation,
        [block[rows].copy() for block in batch.genomes],
        batch.values[rows].copy(),
        batch.violations[rows].copy(),
        within(batch.infos, rows) if batch.infos else {},
        {name: block.copy() for name, block in outputs.items()} if outputs else {},
    )


def as_batch(entries: list[Entry], layout: Layout, shape: tuple[int, ...]) -> Batch:
    """Return entries as one evaluated batch, whose numbers mean nothing."""
    none = [np.empty((0, genes.size), genes.dtype) for genes in layout.blocks]
    batch, row = Batch(concatenate(none, *(one.genomes for one in entries)), shape), 0
    for one in entries:
        rows = slice(row, row + len(one.values))
        batch.store_outputs(row, one.outputs)
        batch.values[rows], batch.violations[rows] = one.values, one.violations
        batch.infos |= {row + at: info for at, info in one.infos.items()}
        row = rows.stop
    batch.mark(0, row)
    return batch


class Packed(NamedTuple):
    """Entries side by side. `heads` has a column for each: its `first`, generation and size."""

    heads: Indices
    genomes: Genomes
    values: Floats
    violations: Floats
    infos: dict[int, dict[int, Info]]
    outputs: Outputs | None = None
    """Format 1 has none."""

    def unpacked(self, since: int = 0) -> list[Entry]:
        """Return the entries from the one at this index on, as views."""
        entries, start = [], int(self.heads[2, :since].sum())
        for at, (first, generation, size) in enumerate(self.heads.T[since:].tolist(), since):
            rows, start = slice(start, start + size), start + size
            scores = self.values[rows], self.violations[rows]
            extras = self.infos.get(at, {}), rows_in(self.outputs or {}, rows)
            entries.append(Entry(first, generation, take(self.genomes, rows), *scores, *extras))
        return entries


class Entries:
    """A list of entries that only grows. Those that come packed stay so until they are read.

    Making an `Entry` takes longer than a quick generation does, and few results are ever asked
    for them.
    """

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._parts: list[Entry | Packed] = list(entries)
        self.count = len(self._parts)

    def append(self, one: Entry) -> None:
        """Add an entry."""
        self._parts.append(one)
        self.count += 1

    def extend(self, packed: Packed) -> None:
        """Add many."""
        self._parts.append(packed)
        self.count += packed.heads.shape[1]

    def last(self) -> Entry:
        """Return the latest."""
        part = self._parts[-1]
        return part if isinstance(part, Entry) else part.unpacked(part.heads.shape[1] - 1)[0]

    def listed(self) -> list[Entry]:
        """Return them all."""
        entries = self.so_far()()
        self._parts = [*entries]
        return entries

    def so_far(self) -> Callable[[], list[Entry]]:
        """Return a function that lists the entries that are here now."""
        return functools.partial(_listed, self._parts, len(self._parts))


def _listed(parts: list[Entry | Packed], count: int) -> list[Entry]:
    entries: list[Entry] = []
    for part in parts[:count]:
        if isinstance(part, Entry):
            entries.append(part)
        else:
            entries += part.unpacked()
    return entries


class Journal:
    """The first evaluations of a run, all of them, and a thinned list of its improvements.

    Each holds at most 10,000 solutions or 8 MB of them, and the first a tenth of that when the
    objective is cheap. Past 16 MB of large values in infos, only the best keeps its own.
    """

    def __init__(self, layout: Layout, cheap: bool = False) -> None:
        row = bytes_per_row([np.empty((0, genes.size), genes.dtype) for genes in layout.blocks])
        self.capacity = min(_MOST_ROWS, max(4, _MOST_BYTES // row))
        self.room = self.capacity // 10 if cheap else self.capacity
        self.opening, self.improvements = Entries(), Entries()
        self._opening_bytes = self._improvement_bytes = 0

    def __getstate__(self) -> tuple[Any, ...]:
        # Thousands of small arrays would be most of the cost of a snapshot.
        packed = (_packed(entries.listed()) for entries in (self.opening, self.improvements))
        return self.capacity, self.room, *packed

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.capacity, self.room, *packed = state
        opening, improvements = (Packed(*one).unpacked() if one else [] for one in packed)
        self.opening, self.improvements = Entries(opening), Entries(improvements)
        self._opening_bytes = sum(one.info_bytes for one in opening)
        self._improvement_bytes = sum(one.info_bytes for one in improvements)

    def extend_opening(self, evaluations: Entry) -> None:
        """Keep the next evaluations, for which there is `room`."""
        self._opening_bytes += evaluations.info_bytes
        is_full = self._opening_bytes > _MOST_INFO_BYTES
        self.opening.append(evaluations.lightened() if is_full else evaluations)
        self.room -= len(evaluations.values)

    def extend_opening_in_bulk(self, evaluations: Packed) -> None:
        """Do the same for many entries, which have no infos."""
        self.opening.extend(evaluations)
        self.room -= len(evaluations.values)

    def add_improvement(self, improvement: Entry) -> None:
        """Keep a new best; when full, drop every other old one."""
        if self.improvements.count >= self.capacity:
            self.improvements = Entries(self.improvements.listed()[::2])
        if self._improvement_bytes > _MOST_INFO_BYTES:
            self.improvements = Entries(
                one.lightened() if one.info_bytes else one for one in self.improvements.listed()
            )
            self._improvement_bytes = 0
        self._improvement_bytes += improvement.info_bytes
        self.improvements.append(improvement)

    def add_improvements(self, improvements: Packed) -> None:
        """Do the same for many in turn, which have no infos."""
        fits = self.improvements.count + len(improvements.values) <= self.capacity
        if fits and self._improvement_bytes <= _MOST_INFO_BYTES:
            self.improvements.extend(improvements)
        else:
            for improvement in improvements.unpacked():
                self.add_improvement(improvement)


def _packed(entries: list[Entry]) -> tuple[Any, ...]:
    """Return the fields of `Packed` as a plain tuple, which any later release can load."""
    if not entries:
        return ()
    firsts, generations, genomes, values, violations, infos, _ = zip(*entries, strict=True)
    heads = np.array([firsts, generations, list(map(len, values))])
    scores = np.concatenate(values), np.concatenate(violations)
    by_entry = {at: one for at, one in enumerate(infos) if one}
    return heads, concatenate(*genomes), *scores, by_entry, _outputs_of(entries)


def _outputs_of(entries: list[Entry]) -> Outputs:
    *starts, rows = itertools.accumulate((len(one.values) for one in entries), initial=0)
    return stacked(zip(starts, (one.outputs for one in entries), strict=True), rows)


def to_frame(entries: list[Entry], layout: Layout, names: Sequence[str] = ()) -> "pd.DataFrame":
    """Return a row for each distinct evaluation in `entries`, indexed by its number."""
    with needs_extra("learn"):
        import pandas as pd

    if not entries:
        return pd.DataFrame(columns=["generation", *(names or ["fun"]), "feasible"])
    rows = [(entry, row) for entry in entries for row in range(len(entry.values))]
    values = np.concatenate([entry.values for entry in entries])
    own: dict[str, Any] = {"generation": [entry.generation for entry, _ in rows]}
    own |= dict(zip(names, values.T, strict=True)) if names else columns(list(values), "fun")
    own["feasible"] = np.concatenate([entry.violations for entry in entries]) == 0
    for name, block in _outputs_of(entries).items():
        own |= columns(list(block), name)
    solutions = list(layout.solutions(concatenate(*(entry.genomes for entry in entries))))
    table = {f"x.{name}" if name in own else name: x for name, x in columns(solutions).items()}
    infos = [entry.infos.get(row, Info()) for entry, row in rows]
    for key in {key: None for info in infos for key in info}:
        own[f"info.{key}"] = [info.get(key) for info in infos]
    index = pd.Index([entry.first + row for entry, row in rows], name="evaluation")
    frame = pd.DataFrame(table | own, index)
    return frame[~index.duplicated()].sort_index()
