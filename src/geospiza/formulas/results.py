"""What a search found, in the user's terms: scores, constants, the noise and the rows left out."""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd

from geospiza.formulas.expressions.formula import FREE, Formula
from geospiza.formulas.expressions.printing import Python, identifiers
from geospiza.formulas.expressions.tidying import tidy
from geospiza.formulas.fitting.least_squares import constants_in, standard_errors
from geospiza.formulas.fitting.losses import SQUARED
from geospiza.formulas.fitting.rows import values_of
from geospiza.formulas.fitting.weighting import is_complete
from geospiza.formulas.model import Constant, Entry, Model
from geospiza.formulas.problem import Problem
from geospiza.formulas.selection.description_length import rounding_floor
from geospiza.formulas.selection.finishing import SearchResult
from geospiza.formulas.selection.pareto_front import FrontEntry
from geospiza.formulas.summary import first_few


def model_fields(problem: Problem, result: SearchResult, labels: pd.Index) -> dict[str, Any]:
    """Return the fields of a `Model` that the search settled. `labels` name the table's rows."""
    front, noise, _, rows, message = result
    loss = problem.settings.loss
    outliers = noise.outliers.tolist() if loss == "auto" else []
    if problem.is_logistic or callable(loss):
        loss = "logistic" if problem.is_logistic else "custom"
    elif loss == "auto":
        loss = "relative" if noise.is_relative else "squared"
    is_plain = loss == "squared" and np.allclose(rows.shares, problem.rows.shares, 1e-9, 0)
    formulas = [entry.formula for entry in front.entries]
    if problem.is_logistic:
        errors = [_share_wrong(formula, problem) for formula in formulas]
    else:
        errors = (
            [entry.error for entry in front.entries]
            if is_plain
            else problem.rows.errors(formulas).tolist()
        )
    # The weights of relative errors are the inverse squares of the sizes, up to a factor.
    unit = rows.null * (0.5 if problem.is_logistic else _relative_factor(result))
    entries = [
        Entry(
            entry.formula,
            error,
            None if is_plain else entry.error * unit,
            _constants(entry, problem, result),
        )
        for entry, error in zip(front.entries, errors, strict=True)
    ]
    return {
        "front": entries,
        "picked": front.picked,
        "deviation": problem.rows.deviation,
        "message": message,
        "loss": loss,
        "noise": _noise_in_words(result),
        "outliers": labels[np.isin(problem.row_places, outliers)].tolist(),
        "parts": _parts(problem, result),
    }


def warn_of_omissions(
    model: Model, problem: Problem, result: SearchResult, column: pd.Series
) -> None:
    """Warn of each column and row that was left out. `column` is any of the table's."""
    notes = [f"the column {name!r} was left out, as {why}" for name, why in model.ignored.items()]
    if model.outliers:
        count = len(model.outliers)
        notes.append(
            f"{count:,} outlier{'s were' if count > 1 else ' was'} left out of the fit: "
            f"{_listed(model.outliers, column)}"
        )
    gappy = [model.inputs[at].name for at in sorted(model.formula().columns) if at in problem.gaps]
    if gappy and (complete := is_complete(problem, result.noise.formula)) is not None:
        left_out = column.index[(problem.row_places >= 0) & ~complete[problem.row_places]].tolist()
        notes.append(
            f"rows with a gap in {' or '.join(map(repr, gappy))} were left out of the fit "
            f"({len(left_out):,}): {_listed(left_out, column)}"
        )
    elif gappy:
        notes.append(
            f"too few rows are complete, so gaps in {' and '.join(map(repr, gappy))} were filled "
            "with the median"
        )
    for note in notes:
        warnings.warn(note, stacklevel=6)


def _listed(labels: list[Any], column: pd.Series) -> str:
    word = (column.index.name or "row") if "source" in column.attrs else "row"
    return f"{word}{'s' * (len(labels) > 1)} {first_few(labels)}"


def _share_wrong(formula: Formula, problem: Problem) -> float:
    rows = problem.rows
    return float(
        rows.shares
        @ ((values_of(formula, rows.columns, len(rows.target)) > 0) != (rows.target > 0.5))
    )


def _relative_factor(result: SearchResult) -> float:
    """Return what turns a weighted mean of squared errors into a mean of squared relative ones."""
    front, noise, polisher, *_ = result
    if not noise.is_relative:
        return 1.0
    used = polisher.rows.shares > 0
    return float(np.mean(np.hypot(front.pick.candidate.fit.predicted[used], noise.floor) ** -2.0))


def _noise_in_words(result: SearchResult) -> str:
    front, noise, polisher, rows, _ = result
    if rows.loss is not SQUARED or front.pick.error <= rounding_floor(rows):
        return ""
    count, used = len(front.pick.candidate.fit.constants), int(np.count_nonzero(rows.shares))
    size = math.sqrt(
        front.pick.error * rows.null * _relative_factor(result) * used / max(1, used - count)
    )
    if not noise.is_relative:
        return f"Errors are absolute, with a standard deviation of {size:.3g}."
    is_floored = noise.floor > 0.1 * np.quantile(np.abs(polisher.rows.target), 0.02)
    where = f", where the target is above {noise.floor:.2g} in size" * bool(is_floored)
    return f"Errors are relative, with a standard deviation of {100 * size:.3g}%{where}."


def _constants(entry: FrontEntry, problem: Problem, result: SearchResult) -> tuple[Constant, ...]:
    # Tidying may change the sign of a constant that the user has named.
    formula = result.polisher.rounded(entry.candidate) if problem.template else entry.formula
    errors = standard_errors(
        formula, result.polisher.rows, int(np.count_nonzero(result.rows.shares))
    )
    groups = {
        id(constant): f"{problem.inputs[node.column].name} = {label}"
        for node in formula.nodes()
        if node.op == "category"
        for constant, label in zip(node.args, problem.inputs[node.column].categories, strict=False)
    }
    named = problem.template.constants if problem.template else []
    return tuple(
        Constant(
            named[node.column - 1] if node.column > FREE else groups.get(id(node), f"#{place}"),
            node.value,
            error,
        )
        for place, (node, error) in enumerate(
            zip(constants_in(formula), errors.tolist(), strict=True), 1
        )
    )


def _parts(problem: Problem, result: SearchResult) -> dict[str, str]:
    if not problem.template:
        return {}
    python = Python(identifiers([one.name for one in problem.inputs]), problem.inputs)
    formula, names = (
        result.polisher.rounded(result.front.pick.candidate),
        list(problem.template.parts),
    )
    return {
        names[node.column]: python.text(tidy(node)) for node in formula.nodes() if node.op == "part"
    }
