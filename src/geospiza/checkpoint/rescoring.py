"""Working out again whether stored evaluations are feasible, as the limits may have changed."""

import dataclasses
import json
import math
from typing import Any

import numpy as np

from geospiza.checkpoint.rows import genomes_of, outputs_of, outputs_text, value_of
from geospiza.checkpoint.store import Row, Store
from geospiza.core.ranking import FAILED, WORST_VIOLATION
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.constraints import Constraints
from geospiza.evaluation.info import Info
from geospiza.evaluation.outcome import Rescores
from geospiza.spaces.layout import Layout


def rescored(
    store: Store, rows: list[Row], objective: Any, constraints: Constraints | None, layout: Layout
) -> list[Row]:
    """Return the rows with today's violations. One that is unchanged is the same object."""
    judge = objective if isinstance(objective, Rescores) else None
    if not rows or not (judge or constraints or store.about.get("accepted")):
        return rows
    genomes, names = genomes_of(layout, rows), store.about.get("names") or []
    batch = Batch(genomes, (len(store.about["directions"]),))
    cheap = constraints.violations(genomes) if constraints else np.zeros(len(rows))
    judged = []
    for at, row in enumerate(rows):
        values = np.ravel(value_of(row)).tolist()
        # A constraint that was NaN is not among the stored outputs.
        if row.violation >= (FAILED if judge else WORST_VIOLATION) or any(map(math.isnan, values)):
            judged.append(row)
            continue
        if judge is not None:
            given = Info.from_json(row.info or "{}") | dict(zip(names, values, strict=False))
            outcome = judge.rescore(json.loads(row.x), given)
            batch.store(at, dataclasses.replace(outcome, value=values, info={}))
        elif row.outputs is not None:
            batch.store_outputs(at, outputs_of(row))
        violation = batch.violations.item(at) + cheap.item(at)
        if judge is None and (row.outputs is None or row.number < 1):
            # Format 1 has only the total, and a known row may have come with no more.
            violation = max(violation, row.violation)
        if math.isclose(violation, row.violation, rel_tol=1e-9):
            judged.append(row)
        else:
            outputs = outputs_text(batch.outputs(at, at + 1), 0) if judge else row.outputs
            judged.append(row._replace(violation=violation, outputs=outputs))
    return judged
