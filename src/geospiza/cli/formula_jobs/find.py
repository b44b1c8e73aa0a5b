"""Searching a table for formulas, and reporting them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from geospiza.cli.formula_jobs.apply import format_score, numbers_in, predict, write_predictions
from geospiza.cli.learning import HOLDOUT, TableFile, among, labels_in
from geospiza.cli.printing import best_so_far, note, show, show_json, show_table
from geospiza.cli.saving import save_picture
from geospiza.core.arrays import Array, Floats
from geospiza.core.random import resolve_seed
from geospiza.core.threads import worker_count
from geospiza.files.tables import find_column, locate
from geospiza.formulas.export import identifiers
from geospiza.formulas.formula import Formula
from geospiza.formulas.inputs import as_weights, holds_dates
from geospiza.formulas.learn import Data, learn
from geospiza.formulas.model import Model, r_squared, values_of
from geospiza.formulas.settings import Settings
from geospiza.plot.formula import draw_formulas

_MOST_NAMED = 20
_LEAST_ROWS_TO_HOLD_OUT = 20


def find(
    file: TableFile,
    target: str,
    output: Path | None,
    as_json: bool,
    *,
    ignore: Sequence[str] = (),
    weights: str | None = None,
    holdout: float | None = None,
    workers: int = 1,
    seed: int | None = None,
    checkpoint: Path | None = None,
    save: Path | None = None,
    plot: Path | None = None,
    **options: Any,
) -> None:
    """Search on most of the rows, score on the rest, and report."""
    is_ignored, seed = among(ignore), resolve_seed(seed)
    table = file.read(lambda name: not is_ignored(name))
    parts = _split(_gather(table, target, ignore, weights), holdout, seed)
    settings = Settings(n_jobs=worker_count("--workers", workers), **options)
    with best_so_far(lambda: learn(parts["training"], settings, seed, None, checkpoint)) as found:
        model = found[0]
        report = _report(model, parts)
        if save:
            model.save(save)
        (show_json if as_json else _show_report)(report)
        if output:
            write_predictions(file, model, predict(table, model, model.formula()), output)
        if plot:
            _draw(model, report, parts, plot)


def _gather(table: Any, target: str, ignore: Sequence[str], weight: str | None) -> Data:
    target = find_column(table, target)
    table = table.loc[labels_in(table, target).index]
    values, weights = numbers_in(table, target), None
    if weight is not None:
        weight = find_column(table, weight)
        weights = as_weights(numbers_in(table, weight), lambda row: locate(table, row, weight))
    others = {target, weight, *(find_column(table, name) for name in ignore)}
    names = [name for name in table.columns if name not in others]
    if not names:
        raise ValueError(f"{table.attrs['source']} has no column to predict {target!r} from")
    columns, faults = [], {}
    for name in names:
        try:
            columns.append(numbers_in(table, name))
        except ValueError as error:
            faults[name] = error
    if faults:
        cure = " ".join(f"--ignore {name!r}" for name in list(faults)[:_MOST_NAMED])
        which = "the column" if len(faults) == 1 else "the columns with such cells"
        raise ValueError(f"{next(iter(faults.values()))}; {cure} leaves {which} out")
    for name in names:
        if holds_dates(table[name]):
            note(f"Note: the dates in column {name!r} count as seconds since 1970.")
    return Data(columns, values, weights, names, target)


def _split(data: Data, share: float | None, seed: int) -> dict[str, Data]:
    rows = np.arange(len(data.target)) if data.weights is None else np.flatnonzero(data.weights)
    if share is None:
        share = HOLDOUT if len(rows) >= _LEAST_ROWS_TO_HOLD_OUT else 0.0
    rows, count = np.random.default_rng(seed).permutation(rows), int(share * len(rows))

    def part(chosen: Array) -> Data:
        chosen = np.sort(chosen)
        weights = None if data.weights is None else data.weights[chosen]
        columns = [column[chosen] for column in data.columns]
        return data._replace(columns=columns, target=data.target[chosen], weights=weights)

    if count < 2:
        return {"training": part(rows)}
    return {"training": part(rows[count:]), "held out": part(rows[:count])}


def _values(formula: Formula, part: Data) -> Floats:
    return values_of(formula, part.columns, len(part.target))


def _report(model: Model, parts: dict[str, Data]) -> dict[str, Any]:
    front, held = model.listing(), parts.get("held out")
    for row, (formula, _) in zip(front, model.front, strict=True):
        row["held_out_r2"] = held and r_squared(held.target, _values(formula, held), held.weights)
    variables = identifiers(model.names)
    read = set().union(*(formula.columns for formula, _ in model.front))
    return {
        "target": model.target,
        **front[model.picked],
        "variables": {variables[index]: model.names[index] for index in sorted(read)},
        "training_rows": len(parts["training"].target),
        "held_out_rows": len(held.target) if held else 0,
        "front": front,
        "seed": model.seed,
        "message": model.message,
    }


def _show_report(report: dict[str, Any]) -> None:
    show_table(
        ["", "size", "R²", "held out", "formula"],
        [
            [
                "*" * (row["complexity"] == report["complexity"]),
                *(row["complexity"], format_score(row["r2"]), format_score(row["held_out_r2"])),
                row["expression"],
            ]
            for row in report["front"]
        ],
    )
    show(f"\n{report['target']} = {report['expression']}")
    for variable, column in report["variables"].items():
        if variable != column:
            show(f"  {variable} is the column {column!r}")
    scores = f"R² {format_score(report['r2'])} on {report['training_rows']:,} training rows"
    if report["held_out_rows"]:
        scores += f", {format_score(report['held_out_r2'])} on {report['held_out_rows']:,} held out"
    show(f"{scores}. {report['message']} Seed {report['seed']}.")


def _draw(model: Model, report: dict[str, Any], parts: dict[str, Data], path: Path) -> None:
    front, keys = report["front"], {"training": "r2", "held out": "held_out_r2"}
    figure = draw_formulas(
        sizes=[row["complexity"] for row in front],
        errors={label: [1 - row[keys[label]] for row in front] for label in parts},
        chosen=report["complexity"],
        pairs={name: (part.target, _values(model.formula(), part)) for name, part in parts.items()},
        title=f"{model.target} = {report['expression']}",
        target=str(model.target),
    )
    save_picture(figure, path)
