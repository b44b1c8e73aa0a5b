"""Evaluations as rows of the checkpoint's table, and back."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from geospiza.checkpoint.store import Row
from geospiza.core.arrays import Genomes, take
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.errors import ElsewhereError, error_text
from geospiza.evaluation.info import ArrayStore, Info
from geospiza.evaluation.values import Outputs
from geospiza.files.json_values import jsonable
from geospiza.spaces.layout import Layout


def rows_of(
    layout: Layout,
    batch: Batch,
    stamps: Mapping[int, Sequence[Any]],
    store: ArrayStore,
    seconds: float | None = None,
    ended: float | None = None,
) -> list[Row]:
    """Return some rows of a batch, given the number and the generation of each by its row."""
    if not stamps:
        return []
    solutions, made = layout.solutions(take(batch.genomes, np.array(list(stamps)))), []
    first = min(stamps)
    outputs = batch.outputs(first, max(stamps) + 1)
    for (row, (number, generation)), x in zip(stamps.items(), solutions, strict=True):
        value, info, error = batch.values[row].tolist(), batch.infos.get(row), batch.errors.get(row)
        line, trace = (None, None) if error is None else map(_storable, error_text(error))
        made.append(
            Row(
                *(number, generation, 1 + batch.retried.get(row, 0)),
                json.dumps(jsonable(x)),
                json.dumps(value) if isinstance(value, list) else value,
                batch.violations.item(row),
                info.to_json(store) if info else None,
                line,
                trace,
                genes_of(batch.genomes, row),
                outputs_text(outputs, row - first),
                seconds,
                ended,
            )
        )
    return made


def known_rows(
    layout: Layout,
    known: Batch,
    store: ArrayStore,
    rows: Sequence[int] | None = None,
    lowest: int = 1,
) -> list[Row]:
    """Return known results, or some of them, numbered to end just below `lowest`."""
    rows = range(len(known.done)) if rows is None else rows
    stamps = {row: (number, 0) for number, row in enumerate(rows, lowest - len(rows))}
    return rows_of(layout, known, stamps, store)


def merged_with_known(
    layout: Layout, known: Batch, store: ArrayStore, stored: list[Row]
) -> tuple[list[Row], list[Row]]:
    """Return the stored rows with today's corrections to known ones, and the new known rows."""
    by_genes: dict[bytes, list[int]] = {}
    for at, row in enumerate(stored):
        by_genes.setdefault(row.genes, []).append(at)
    rows, unmatched = list(stored), []
    for at in range(len(known.done)):
        places = by_genes.get(genes_of(known.genomes, at), [])
        same = (one for one in places if _agrees(stored[one], known, at))
        if (match := next(same, None)) is None:
            unmatched.append(at)
        else:
            places.remove(match)
    new = []
    for at in unmatched:
        places = by_genes.get(genes_of(known.genomes, at), [])
        if places and stored[places[0]].number < 1:
            place = places.pop(0)
            (rows[place],) = rows_of(layout, known, {at: (stored[place].number, 0)}, store)
        elif not places:
            new.append(at)
    return rows, known_rows(layout, known, store, new, min(1, stored[0].number) if stored else 1)


def _agrees(row: Row, known: Batch, at: int) -> bool:
    """Return whether a row has this result's value, and for a known row its feasibility too."""
    is_same = np.allclose(value_of(row), known.values[at], rtol=1e-9, atol=0, equal_nan=True)
    return is_same and (row.number > 0 or (row.violation > 0) == (known.violations[at] > 0))


def _storable(text: str) -> str:
    # A file name that is not UTF-8 leaves lone surrogates in a message, which SQLite refuses.
    return text.encode(errors="backslashreplace").decode()


def genes_of(genomes: Genomes, row: int) -> bytes:
    """Return an individual's blocks of genes, one after another."""
    return b"".join([block[row].tobytes() for block in genomes])


def genomes_of(layout: Layout, rows: Sequence[Row]) -> Genomes:
    """Undo `genes_of`."""
    fields = [(str(at), genes.dtype, (genes.size,)) for at, genes in enumerate(layout.blocks)]
    packed = np.frombuffer(b"".join(row.genes for row in rows), fields).reshape(len(rows))
    genomes = [packed[name].copy() for name, *_ in fields]
    if not all(genes.holds(block) for genes, block in zip(layout.blocks, genomes, strict=True)):
        raise ValueError("a stored solution is not in the space")
    return genomes


def outputs_text(outputs: Outputs, row: int) -> str:
    """Return one solution's constraints, equalities and features as JSON."""
    own = {name: block[row].tolist() for name, block in outputs.items()}
    for name, numbers in own.items():
        # Other rows had more, and this one was padded. A NaN of its own shows in its violation.
        # A NaN feature does not, so features stay whole.
        while name != "features" and numbers and math.isnan(numbers[-1]):
            numbers.pop()
    return json.dumps(own) if own else "{}"


def outputs_of(row: Row) -> Outputs:
    """Undo `outputs_text`."""
    return {name: np.array([one], float) for name, one in json.loads(row.outputs or "{}").items()}


def value_of(row: Row) -> Any:
    """Return a row's value, or its list of them."""
    if isinstance(row.fun, str):
        return json.loads(row.fun)
    return math.nan if row.fun is None else row.fun


def fill(batch: Batch, at: int, row: Row, store: ArrayStore) -> None:
    """Put a stored evaluation into a batch."""
    batch.store_outputs(at, outputs_of(row))
    batch.values[at], batch.violations[at], batch.done[at] = value_of(row), row.violation, 1
    batch.ended = max(batch.ended, row.ended or 0.0)
    if row.info is not None:
        batch.infos[at] = Info.from_json(row.info, store)
    if row.error is not None:
        batch.errors[at] = ElsewhereError(row.error, row.traceback or "")
    if row.tries > 1:
        batch.retried[at] = row.tries - 1


def batch_of(
    layout: Layout, shape: tuple[int, ...], rows: Sequence[Row], store: ArrayStore
) -> Batch:
    """Return stored evaluations as a batch."""
    batch = Batch(genomes_of(layout, rows), shape, rows[0].number)
    for at, row in enumerate(rows):
        fill(batch, at, row, store)
    return batch
