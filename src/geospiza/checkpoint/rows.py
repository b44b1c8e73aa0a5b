"""Evaluations as rows of the checkpoint's table, and back."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from geospiza.checkpoint.store import Row
from geospiza.core.arrays import Genomes, take
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.errors import ElsewhereError, error_text
from geospiza.evaluation.outcome import Info
from geospiza.files.json_values import jsonable
from geospiza.spaces.layout import Layout


def rows_of(
    layout: Layout, batch: Batch, rows: Sequence[int], stamps: Sequence[Sequence[int]]
) -> list[Row]:
    """Return some rows of a batch, given the number and the generation of each."""
    genomes, made = take(batch.genomes, np.array(rows, np.int64)), []
    solutions = layout.solutions(genomes)
    for row, (number, generation), x in zip(rows, stamps, solutions, strict=True):
        value, info, error = batch.values[row].tolist(), batch.infos.get(row), batch.errors.get(row)
        line, trace = (None, None) if error is None else map(_storable, error_text(error))
        made.append(
            Row(
                *(number, generation, 1 + batch.retried.get(row, 0)),
                json.dumps(jsonable(x)),
                json.dumps(value) if isinstance(value, list) else value,
                batch.violations.item(row),
                Info(info).to_json() if info else None,
                *(line, trace),
                genes_of(batch.genomes, row),
            )
        )
    return made


def _storable(text: str) -> str:
    # A file name that is not UTF-8 leaves lone surrogates in a message, which SQLite refuses.
    return text.encode(errors="backslashreplace").decode()


def genes_of(genomes: Genomes, row: int) -> bytes:
    """Return an individual's blocks of genes, one after another."""
    return b"".join([block[row].tobytes() for block in genomes])


def value_of(row: Row) -> Any:
    """Return a row's value, or its list of them."""
    if isinstance(row.fun, str):
        return json.loads(row.fun)
    return math.nan if row.fun is None else row.fun


def fill(batch: Batch, at: int, row: Row) -> None:
    """Put a stored evaluation into a batch."""
    batch.values[at], batch.violations[at], batch.done[at] = value_of(row), row.violation, 1
    if row.info is not None:
        batch.infos[at] = Info.from_json(row.info)
    if row.error is not None:
        batch.errors[at] = ElsewhereError(row.error, row.traceback or "")
    if row.tries > 1:
        batch.retried[at] = row.tries - 1


def batch_of(layout: Layout, shape: tuple[int, ...], rows: Sequence[Row]) -> Batch:
    """Return stored evaluations as a batch."""
    fields = [(str(at), genes.dtype, (genes.size,)) for at, genes in enumerate(layout.blocks)]
    packed = np.frombuffer(b"".join(row.genes for row in rows), fields).reshape(len(rows))
    genomes = [packed[name].copy() for name, *_ in fields]
    if not all(genes.holds(block) for genes, block in zip(layout.blocks, genomes, strict=True)):
        raise ValueError("a stored solution is not in the space")
    batch = Batch(genomes, None, shape)
    for at, row in enumerate(rows):
        fill(batch, at, row)
    return batch
