"""From checked columns to a model: what the estimator and the command share."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geospiza.checkpoint.options import CheckpointLike, saver_for
from geospiza.core.arrays import Floats
from geospiza.core.clock import Clock
from geospiza.core.random import resolve_seed
from geospiza.core.threads import Team
from geospiza.formulas.formula import Entry
from geospiza.formulas.front import pick
from geospiza.formulas.model import Model
from geospiza.formulas.rows import prepare
from geospiza.formulas.search import MOST_THREADS, FormulaSearch
from geospiza.formulas.settings import Settings
from geospiza.run.loop import drive

# The squares of constants must have room in float64.
_FARTHEST = 1e100


class Data(NamedTuple):
    """Finite columns of one length, and weights that are not negative or all zero."""

    columns: Sequence[Floats]
    target: Floats
    weights: Floats | None
    names: list[str]
    target_name: str | None


def learn(
    data: Data,
    settings: Settings,
    seed: int | None,
    progress: bool | None = None,
    checkpoint: CheckpointLike = None,
) -> tuple[Model, FormulaSearch]:
    """Search, and return the model and the engine. Ctrl-C carries that pair as its ``result``."""
    clock = Clock(settings.max_time)
    for name, column in zip(data.names, data.columns, strict=True):
        _check_scale(f"column {name!r}", column)
    _check_scale("the target", data.target)
    rows = prepare(data.columns, data.target, data.weights)
    chosen = dataclasses.asdict(settings)
    problem = chosen | {"seed": seed, "X": list(data.columns)}
    problem |= {"y": data.target, "sample_weight": data.weights}
    limits = {"max_generations": problem.pop("max_generations")}
    del problem["max_time"], problem["n_jobs"]
    saver = saver_for(checkpoint, "SymbolicRegressor", problem, limits)

    def model_of(front: list[Entry], message: str) -> tuple[Model, FormulaSearch]:
        found = front, pick(front, search.sample), rows.deviation, message, search.seed
        return Model(data.names, data.target_name, *found, settings=chosen), search

    with Team(min(settings.n_jobs or 1, MOST_THREADS)) as team:
        search = FormulaSearch(rows, settings, resolve_seed(seed), team)
        left = max(0.0, clock.remaining()) if clock.timed else None
        try:
            return model_of(*drive(search, max_time=left, progress=progress, checkpoint=saver))
        except KeyboardInterrupt as error:
            if hasattr(error, "result"):
                error.result = model_of(*error.result)
            raise


def _check_scale(name: str, column: Floats) -> None:
    largest = float(np.abs(column).max())
    if largest and not 1 / _FARTHEST <= largest <= _FARTHEST:
        raise ValueError(
            f"{name} has values up to {largest:.3g} in size; change its unit, so that the "
            f"largest is between {1 / _FARTHEST:g} and {_FARTHEST:g}"
        )
