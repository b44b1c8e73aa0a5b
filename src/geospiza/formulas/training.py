"""From a table's columns to a model: what the estimators and the command share."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from geospiza.checkpoint.options import CheckpointLike, saver_for
from geospiza.core.arrays import Floats
from geospiza.core.clock import Clock
from geospiza.core.random import resolve_seed
from geospiza.core.threads import Team
from geospiza.formulas.expressions.printing import identifiers
from geospiza.formulas.gp.island_model import ISLANDS
from geospiza.formulas.inputs import read_columns
from geospiza.formulas.model import Model
from geospiza.formulas.problem import Problem
from geospiza.formulas.results import model_fields, warn_of_omissions
from geospiza.formulas.search import FormulaSearch
from geospiza.formulas.selection.finishing import SearchResult
from geospiza.formulas.settings import Settings
from geospiza.run.loop import drive

# The squares of constants must have room in float64.
_FARTHEST = 1e100


class Data(NamedTuple):
    """Columns of one length, a finite target, and weights that are not negative or all zero.

    If there are two `classes`, the target is 1 for the second and otherwise 0.
    """

    columns: Mapping[str, pd.Series]
    target: Floats
    weights: Floats | None
    target_name: str | None
    named: bool = True
    classes: list[Any] | None = None


def learn(
    data: Data,
    settings: Settings,
    seed: int | None,
    progress: bool | None = None,
    checkpoint: CheckpointLike = None,
) -> tuple[Model, FormulaSearch]:
    """Search, and return the model and the engine. Ctrl-C carries that pair as its ``result``."""
    clock = Clock(settings.max_time)
    table = read_columns(data.columns, _asked_for(list(data.columns), settings))
    for described, column in zip(table.inputs, table.values, strict=True):
        _check_scale(f"column {described.name!r}", column)
    _check_scale("the target", data.target)
    problem = Problem(
        table, data.target, data.weights, settings, data.target_name, bool(data.classes)
    )
    chosen = {item.name: getattr(settings, item.name) for item in dataclasses.fields(settings)}
    identity = chosen | {"seed": seed, "X": table.given}
    identity |= {"y": data.target, "sample_weight": data.weights}
    limits = {"max_generations": identity.pop("max_generations")}
    del identity["max_time"], identity["n_jobs"]
    kind = "SymbolicClassifier" if data.classes else "SymbolicRegressor"
    saver = saver_for(checkpoint, kind, identity, limits)
    if callable(settings.loss):
        del chosen["loss"]  # A model is saved without code.
    labels = next(iter(data.columns.values()))

    def model_of(result: SearchResult | None) -> tuple[Model, FormulaSearch]:
        if result is None:
            raise ValueError("no formula that was found has a finite value on every row")
        model = Model(
            inputs=table.inputs,
            target=data.target_name,
            seed=search.seed,
            named=data.named,
            settings=chosen,
            ignored=table.ignored,
            classes=data.classes,
            **model_fields(problem, result, labels.index),
        )
        warn_of_omissions(model, problem, result, labels)
        return model, search

    with Team(min(settings.n_jobs or 1, ISLANDS)) as team:
        search = FormulaSearch(problem, resolve_seed(seed), team)
        left = max(0.0, clock.remaining()) if clock.timed else None
        try:
            return model_of(drive(search, max_time=left, progress=progress, checkpoint=saver))
        except KeyboardInterrupt as error:
            if result := vars(error).pop("result", None):
                vars(error)["result"] = model_of(result)
            raise


def _asked_for(names: list[str], settings: Settings) -> set[str]:
    """Return the columns that the user's template, guesses or units name."""
    words = set(re.findall(r"\w+", f"{settings.template or ''} {settings.guesses or ''}"))
    written = {name for name, word in zip(names, identifiers(names), strict=True) if word in words}
    return written | set(settings.units or ())


def _check_scale(name: str, column: Floats) -> None:
    largest = float(max(column.max(), -column.min()))
    if largest and not 1 / _FARTHEST <= largest <= _FARTHEST:
        raise ValueError(
            f"{name} has values up to {largest:.3g} in size; change its unit, so that the "
            f"largest is between {1 / _FARTHEST:g} and {_FARTHEST:g}"
        )
