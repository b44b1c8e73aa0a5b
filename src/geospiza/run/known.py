"""Results that are known before a run begins, from pairs, a result, a table or a checkpoint."""

import itertools
import json
import logging
import os
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import concatenate, take
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.by_name import in_order
from geospiza.evaluation.constraints import Constraints
from geospiza.evaluation.outcome import Described, Outcome, Rescores
from geospiza.files.json_values import jsonable
from geospiza.results.keeper import HoldsEvaluations, Keeper, names_of
from geospiza.spaces.choice import Choice
from geospiza.spaces.headings import find_headings, may_be_text, named_spaces
from geospiza.spaces.layout import Layout

_SQLITE = b"SQLite format 3\0"
_OUTPUTS = ("constraints", "equalities", "features")
# The columns that ``to_frame()`` and ``report --csv`` add to the parameters and values.
_BOOKKEEPING = ("evaluation", "generation", "seconds", "elite", "Unnamed: 0", "column 1")
# The violation of a row that is only known to be infeasible.
_SOME_VIOLATION = 1.0


@dataclass(frozen=True)
class Known:
    """Earlier results with options. Without them, the source alone will do as `known`.

    Parameters
    ----------
    source
        ``(x, value)`` pairs, a result, a table, or the path of a table or of a checkpoint.
    fixed
        By name, the value that a new parameter had in the old runs, or the value that a dropped
        parameter has from now on. Rows with another value of a dropped one never win.
    values
        The table's column with the objective's values, or a list with one for each objective.
    table_options
        How a table's file is saved: ``sheet``, ``encoding``, ``header_line`` and so on.
    """

    source: Any
    _: KW_ONLY
    fixed: Mapping[str, Any] = field(default_factory=dict)
    values: str | Sequence[str] | None = None
    table_options: Mapping[str, Any] = field(default_factory=dict)


class KnownResults(NamedTuple):
    """Evaluated batches: those in the space, and those that can only inform a model."""

    inside: Batch
    outside: list[Batch]


class _Record(NamedTuple):
    """An earlier evaluation. A `violation` counts if its outcome has no constraints to show it."""

    name: str
    parameters: dict[str, Any]
    outcome: Any
    violation: float = 0.0


class _Objectives(NamedTuple):
    """How many objectives there are, or None if that is still to be found, and any names.

    A table must have a column for each name if they are `required`.
    """

    number: int | None
    names: Sequence[str] = ()
    required: bool = False


def known_count(known: Any, layout: Layout) -> int | None:
    """Return the number of values, two or more, in the first known result that has so many."""
    for source in _sources(known) if known is not None else ():
        for record in _records(source, layout, _Objectives(None)):
            outcome = record.outcome
            if (count := np.size(outcome.value if isinstance(outcome, Outcome) else outcome)) > 1:
                return count
    return None


def read_known(
    known: Any, keeper: Keeper[Any], constraints: Constraints, objective: Any = None
) -> KnownResults:
    """Check the `known` argument, and return it as genomes with their scores."""
    layout = keeper.layout
    none = [np.empty((0, genes.size), genes.dtype) for genes in layout.blocks]
    if known is None:
        return KnownResults(Batch(none, keeper.shape), [])
    from geospiza.spaces.recorded import encode_recorded

    wanted = _Objectives(len(keeper.signs), names_of(keeper))
    if isinstance(objective, Described):
        wanted = wanted._replace(names=objective.objective_names, required=True)
    own, left_out = set(named_spaces(layout.space)), []
    groups: dict[bool, list[tuple[_Record, Any]]] = {True: [], False: []}
    for source in _sources(known):
        for record in _records(source, layout, wanted):
            genomes, is_inside = encode_recorded(
                layout, {**source.fixed, **record.parameters}, record.name
            )
            is_inside &= _is_as_fixed(record, own, source.fixed)
            if genomes is None:
                left_out.append(record.name)
            else:
                groups[is_inside].append((record, genomes))
    if left_out:
        logging.getLogger("geospiza").warning(
            f"{left_out[0]} has a value that the space cannot hold, such as an option that it "
            f"lacks. {len(left_out)} such rows of known are left out."
        )
    inside, outside = (
        Batch(concatenate(none, *(one for _, one in groups[side])), keeper.shape)
        for side in (True, False)
    )
    for batch, group in (inside, groups[True]), (outside, groups[False]):
        for row, (record, _) in enumerate(group):
            _store(batch, row, record, layout, objective)
    if constraints.parts and inside.done:
        inside.violations[:] += constraints.violations(inside.genomes)
    return KnownResults(inside, [outside] if outside.done else [])


def _sources(known: Any) -> list[Known]:
    def is_source(item: Any) -> bool:
        is_named = isinstance(item, Known | str | os.PathLike | HoldsEvaluations)
        return is_named or type(item).__name__ == "DataFrame"

    several = known if isinstance(known, list) and known and all(map(is_source, known)) else [known]
    return [one if isinstance(one, Known) else Known(one) for one in several]


def _records(known: Known, layout: Layout, wanted: _Objectives) -> Iterator[_Record]:
    from geospiza.spaces.recorded import parameters_of

    source, names = known.source, wanted.names
    if values := [known.values] if isinstance(known.values, str) else known.values:
        wanted = _Objectives(wanted.number, values, required=True)
    found: Iterable[tuple[str, Any, Any, float]]
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        with path.open("rb") as file:
            is_checkpoint = file.read(len(_SQLITE)) == _SQLITE
        if not is_checkpoint:
            table, failed = _read_table(path, known, layout, wanted)
            return _table_records(table, str(path), layout, wanted, known.fixed, failed)
        found = _stored(path, names)
    elif type(source).__name__ == "DataFrame":
        return _table_records(source, "known", layout, wanted, known.fixed)
    else:
        found = (
            _held(source, names) if isinstance(source, HoldsEvaluations) else _paired(source, names)
        )
    return (_Record(name, parameters_of(layout, x, name), *rest) for name, x, *rest in found)


def _paired(pairs: Any, names: Sequence[str]) -> Iterator[tuple[str, Any, Any, float]]:
    if isinstance(pairs, Mapping) or not isinstance(pairs, Iterable):
        raise TypeError(
            f"known must be (x, value) pairs, a result, a table or a path, not {pairs!r}"
        )
    for at, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError(f"known[{at}] must be a pair of a solution and its value, not {pair!r}")
        yield f"known[{at}]", pair[0], in_order(pair[1], names) if names else pair[1], 0.0


def _held(result: HoldsEvaluations, names: Sequence[str]) -> Iterator[tuple[str, Any, Any, float]]:
    layout, entries = result._evaluations()
    seen = set()
    for entry in entries:
        for row, x in enumerate(layout.solutions(entry.genomes)):
            if (number := entry.first + row) not in seen:
                seen.add(number)
                outputs = {name: block[row] for name, block in entry.outputs.items()}
                values = _reordered(entry.values[row], names_of(result), names)
                outcome = _outcome(values, outputs, entry.infos.get(row, {}))
                yield f"known's evaluation {number}", x, outcome, entry.violations.item(row)


def _stored(path: Path, names: Sequence[str]) -> Iterator[tuple[str, Any, Any, float]]:
    from geospiza.checkpoint.rows import outputs_of, value_of
    from geospiza.checkpoint.store import Store
    from geospiza.evaluation.info import Info

    with Store(path) as store:
        if "record" in store.about:
            raise ValueError(
                f"known: {path} is a checkpoint of {store.about['kind']}, not a search"
            )
        if outage := store.about.get("outage"):
            store.hide_failures(outage)
        for row in store.rows():
            outputs = {name: block[0] for name, block in outputs_of(row).items()}
            values = _reordered(value_of(row), store.about.get("names", ()), names)
            outcome = _outcome(values, outputs, Info.from_json(row.info or "{}", store))
            yield f"{path}'s evaluation {row.number}", json.loads(row.x), outcome, row.violation


def _reordered(values: Any, theirs: Sequence[str], ours: Sequence[str]) -> Any:
    """Return an old run's values in today's order, where both runs have the same names."""
    if len(ours) > 1 and sorted(theirs) == sorted(ours) and np.ndim(values):
        return [values[theirs.index(name)] for name in ours]
    if len(ours) > 1 and any(
        name in [*ours[:at], *ours[at + 1 :]] for at, name in enumerate(theirs)
    ):
        raise ValueError(f"known has the objectives {list(theirs)}, and this run has {list(ours)}")
    return values


def _read_table(
    path: Path, known: Known, layout: Layout, wanted: _Objectives
) -> tuple[Any, set[int]]:
    """Return a file's table, in our own spelling, and the lines of its failed experiments."""
    from geospiza.files.experiments import read_experiments
    from geospiza.files.table_options import explaining_options
    from geospiza.files.tables import read_table

    spaces, options = named_spaces(layout.space), known.table_options
    with explaining_options('For a known table, write Known(..., table_options={"name": value}).'):
        written = list(read_table(path, **options, needed=lambda _: False))
        names = {*spaces, *wanted.names, "fun", "value"} - {*known.fixed, *written}
        ours = _by_letter_case(written, names, kept={*spaces, *known.fixed})
        theirs = {own: name for name, own in ours.items()}
        headings = find_headings(layout, list(theirs))
        taken = [own for found in headings.values() for own in found.values()]
        left = [own for own in theirs if own not in taken]
        results = [theirs[own] for own in _value_columns(left, wanted, str(path))]
        numeric = [theirs[own] for own in taken if not may_be_text(layout, own)]
        # A table that we wrote spells each option exactly, so another spelling is another option.
        words = {
            theirs[name]: [one for one in space.options if isinstance(one, str)]
            for name, space in spaces.items()
            if isinstance(space, Choice) and name in theirs and "feasible" not in written
        }
        table, has_failed = read_experiments(path, options, numeric, results, words)
    return table.rename(columns=ours), set(table.index[has_failed])


def _by_letter_case(columns: list[str], names: set[str], kept: set[str]) -> dict[str, str]:
    """Return for each column the one of `names` that only it spells, or else its own name."""
    ours = {column: column for column in columns}
    for name in names:
        alike = [one for one in columns if one.casefold() == name.casefold() and one not in kept]
        if len(alike) == 1 == [one.casefold() for one in names].count(name.casefold()):
            ours[alike[0]] = name
    return ours


def _table_records(
    table: Any,
    source: str,
    layout: Layout,
    wanted: _Objectives,
    fixed: Mapping[str, Any],
    failed: Container[int] = (),
) -> Iterator[_Record]:
    import pandas as pd

    from geospiza.spaces.recorded import take_array, take_parameters

    columns = [str(column) for column in table.columns]
    headings = find_headings(layout, columns)
    for label, row in zip(table.index, table.astype(object).itertuples(False, None), strict=True):
        name = f"{source}'s {table.index.name or 'row'} {label}"
        cells = dict(zip(columns, row, strict=True))
        parameters = take_parameters(layout, cells, headings)
        outputs = {kind: take_array(cells, kind) for kind in _OUTPUTS}
        numbers = [cells.pop(one) for one in _value_columns(list(cells), wanted, source)]
        cells = {key: cell for key, cell in cells.items() if np.ndim(cell) or not pd.isna(cell)}
        feasible, error = cells.pop("feasible", True), cells.pop("error", None)
        is_tried = label in failed or error is not None or "feasible" in columns
        if pd.isna(numbers).all() and not is_tried:
            # The experiment has yet to be made.
            continue
        # In a table that we wrote, every other column before "feasible" is a parameter.
        before = columns[: columns.index("feasible")] if "feasible" in columns else []
        dropped = [
            key for key in cells if key in fixed or (key in before and key not in _BOOKKEEPING)
        ]
        parameters |= {key: cells.pop(key) for key in dropped}
        info = {key.removeprefix("info."): cells[key] for key in cells if key not in _BOOKKEEPING}
        value = numbers if len(numbers) > 1 else numbers[0]
        outcome = _outcome(value, outputs, info, is_judged="feasible" in columns)
        is_feasible = str(feasible).lower() not in ("false", "no", "0", "0.0")
        yield _Record(name, parameters, outcome, 0.0 if is_feasible else _SOME_VIOLATION)


def _value_columns(left: list[str], wanted: _Objectives, source: str) -> list[str]:
    """Return the columns of the objectives, from those that are not parameters."""
    count, given = wanted.number, list(wanted.names)
    usual = [given, ["fun"], ["value"]]
    for form in "fun[{}]", "objective {}":
        usual.append(
            list(itertools.takewhile(left.__contains__, map(form.format, itertools.count())))
        )
    own = left[: left.index("feasible")] if "feasible" in left else left
    others = [one for one in own if one not in _BOOKKEEPING]
    # Columns that have only some of the names would be matched by their order, perhaps wrongly.
    is_strict = wanted.required or not set(given).isdisjoint(left)
    for names in [given] if is_strict else [*usual, others]:
        if names and len(names) == (count or len(names)) and set(names) <= set(left):
            return names
    expected = given or (["fun"] if count == 1 else [f"fun[{at}]" for at in range(count or 2)])
    raise ValueError(
        f"{source} needs {'the column' if count == 1 else 'columns for'} {', '.join(expected)}. "
        f"Besides parameters it has {left}: name the objective's with Known(..., values=...)"
    )


def _outcome(
    value: Any, outputs: Mapping[str, Any], info: Mapping[str, Any], is_judged: bool = True
) -> Outcome:
    """Return an outcome. A blank constraint is broken, unless the source `is_judged` by itself."""
    given: dict[str, Any] = {}
    for kind, cells in outputs.items():
        given[kind] = numbers = list(cells)
        # Another row had more, and this one was padded.
        while is_judged and numbers and numbers[-1] != numbers[-1]:
            numbers.pop()
    return Outcome(value, info=info, **given)


def _is_as_fixed(record: _Record, own: set[str], fixed: Mapping[str, Any]) -> bool:
    """Return whether the parameters that the space has dropped had today's values."""
    dropped = [key for key in record.parameters if key not in own]
    for key in dropped:
        if key not in fixed:
            raise ValueError(
                f"{record.name} has {key!r}, which the space lacks. If it no longer varies, give "
                f"its value as Known(..., fixed={{{key!r}: value}})"
            )
    return all(jsonable(record.parameters[key]) == jsonable(fixed[key]) for key in dropped)


def _store(batch: Batch, row: int, record: _Record, layout: Layout, objective: Any) -> None:
    outcome = np.full(batch.values.shape[1:], np.nan) if record.outcome is None else record.outcome
    try:
        batch.store(row, outcome)
        values, violation = batch.values[row].ravel().tolist(), record.violation
        if (
            isinstance(objective, Rescores)
            and isinstance(objective, Described)
            and not np.isnan(values).any()
        ):
            given = batch.infos.get(row, {}) | dict(
                zip(objective.objective_names, values, strict=True)
            )
            x = jsonable(layout.solution(take(batch.genomes, slice(row, row + 1))))
            batch.violations[row] = violation = 0.0
            batch.store(row, replace(objective.rescore(x, given), value=batch.values[row], info={}))
    except (TypeError, ValueError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(
            f"{record.name}: {error}"
        ) from None
    if not batch.violations[row]:
        batch.violations[row] = violation
