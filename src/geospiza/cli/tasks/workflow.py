"""Finding a model in a table and scoring it, or applying a saved one: the same for every task."""

import contextlib
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
import typer

from geospiza.cli.learning import Request
from geospiza.cli.printing import INTERRUPTED, best_so_far, note, show, show_json
from geospiza.cli.tasks.splits import Split, splits_for
from geospiza.cli.tasks.task import Examples, Findings, Model, Score, Task
from geospiza.files.atomic import write_atomically
from geospiza.files.columns import CATEGORY, NUMBER, place_of
from geospiza.files.endings import check_ending
from geospiza.files.frames import as_weights
from geospiza.files.tables import find_column, read_table, read_with_original, write_table


def run(request: Request, task: Task[Model]) -> None:
    """Do what the user asked."""
    check_ending(request.export, list(task.exports))
    (_apply if request.model else _find)(request, task)


def _find(request: Request, task: Task[Model]) -> None:
    from geospiza.core.random import resolve_seed

    # A resumed search must hold out the same rows.
    seed = resolve_seed(0 if request.checkpoint and request.seed is None else request.seed)
    unused = _among([*(request.ignore or ()), request.group])
    splitting = _among([request.time, request.weights, request.target])
    table = read_table(
        request.table,
        needed=lambda name: splitting(name) or not unused(name),
        **request.table_options,
    )
    examples = _examples(request, task, table)
    classes = examples.answers if task.stratified else None
    splits = splits_for(request, table.loc[examples.answers.index], classes, seed)
    if not splits and request.holdout != 0:
        note("Note: there are too few rows to hold any out")

    training, held_out = examples, None
    if splits and not request.cv and not request.refit:
        training, held_out = map(examples.at, splits.pop())
    # Every fit has the same time, so that the score is that of a model like the one reported.
    seconds = request.max_time and request.max_time / (1 + len(splits))
    search = {"seed": seed, "max_time": seconds, "max_generations": request.max_generations}
    is_finished = False

    def fit() -> Model:
        nonlocal is_finished
        model = task.fit(training, **search, checkpoint=request.checkpoint)
        is_finished = True
        return model

    with best_so_far(fit) as model:
        if request.save:
            task.save(model, request.save)
        _write(
            request, task, model, table, examples.answers.name, lambda: task.predict(model, table)
        )
        score = None
        if held_out is not None:
            score = _score(task, held_out, task.predict(model, held_out.inputs))
        elif splits and is_finished:
            with contextlib.suppress(KeyboardInterrupt):
                score = _validate(task, examples, splits, search)
        validation = _describe(request, len(splits))
        report, text = task.report(Findings(model, training, held_out, score, validation))
        if request.as_json:
            show_json(report | {"validation": score and validation})
        else:
            show(text)
        if splits and is_finished and score is None:
            note("Interrupted before the model was scored.")
            raise typer.Exit(INTERRUPTED)


def _examples(request: Request, task: Task[Model], table: pd.DataFrame) -> Examples:
    """Return the rows that have an answer and a weight, and the columns that are inputs."""
    answers = task.answers(_filled(table, str(request.target)), None)
    others = [*(request.ignore or ()), *filter(None, (request.weights, request.group))]
    inputs = table.drop(columns=[answers.name, *(find_column(table, name) for name in others)])
    if inputs.columns.empty:
        raise ValueError(f"{request.table} has no column to predict {answers.name!r} from")
    # The reader has settled which columns are text, and a Categorical tells the learner so.
    text = [name for name in inputs if pd.api.types.infer_dtype(inputs[name]) == "string"]
    inputs = inputs.astype(dict.fromkeys(text, "category"))
    if request.weights is None:
        return Examples(inputs, answers).at(answers.index)
    column = table[find_column(table, request.weights)].loc[answers.index]
    weights = pd.Series(as_weights(column, len(column)), answers.index)
    return Examples(inputs, answers, weights).at(answers.index[weights > 0])


def _validate(
    task: Task[Model], examples: Examples, splits: list[Split], search: dict[str, Any]
) -> Score | None:
    """Fit each split, and score their predictions together and one by one."""
    parts = []
    # The fit of all rows has already remarked on the columns.
    with warnings.catch_warnings(action="ignore"):
        for training, held_out in splits:
            model = task.fit(examples.at(training), **search, checkpoint=None)
            parts.append(task.predict(model, examples.inputs.loc[held_out]))
    folds = [_score(task, examples, part) for part in parts]
    score = _score(task, examples, pd.concat(parts))
    return score | {"folds": folds} if score and len(folds) > 1 else score


def _describe(request: Request, folds: int) -> str:
    how = f"{folds}-fold cross-validation" if request.cv else "Held out"
    if column := request.group or request.time:
        how += f" by {column}"
    return how + ", before the fit of all rows" * (folds > 0 and not request.cv)


def _apply(request: Request, task: Task[Model]) -> None:
    assert request.model is not None
    model, learned, kinds = task.load(request.model)
    # A code such as 007 stays text, though this file may hold nothing but numbers in its column.
    text = [*request.table_options.get("text", ()), *(n for n in kinds if kinds[n] != NUMBER)]
    options = request.table_options | {"text": text}
    needed = _among([*kinds, None if task.stratified else request.target])
    table, original = read_with_original(request.table, needed=needed, **options)
    inputs = table[[find_column(table, name) for name in kinds]].set_axis(list(kinds), axis=1)
    for name in (name for name in kinds if kinds[name] == CATEGORY):
        # The model must know if a workbook has numbers here, which may have lost their zeros.
        cells = original[find_column(table, name)].mask(inputs[name].isna()).infer_objects()
        if cells.dtype.kind in "if":
            inputs[name] = cells
    predictions = task.predict(model, inputs)

    present = (name for name in filter(_among([learned]), table) if table[name].notna().any())
    score = None
    if (target := request.target or next(present, None)) is not None:
        try:
            answers = task.answers(_filled(table, target), model)
            score = _score(task, Examples(inputs, answers), predictions)
        except ValueError as error:
            if request.target:
                raise
            note(f"Note: there is no score, because of {error}")
    _write(request, task, model, table, learned, lambda: predictions)
    predictions = predictions.reindex(table.index)
    report, summary = task.report_applied(model, predictions, score)
    if request.as_json:
        show_json(report)
        return
    if summary:
        (show if request.output else note)(summary)
    if not request.output:
        show("\n".join(task.lines(model, predictions)))


def _score(task: Task[Model], examples: Examples, predictions: pd.DataFrame) -> Score | None:
    lines = examples.answers.index.intersection(predictions.index)
    return task.score(examples.at(lines), predictions.loc[lines]) if len(lines) else None


def _write(
    request: Request,
    task: Task[Model],
    model: Model,
    table: pd.DataFrame,
    target: str | None,
    predict: Callable[[], pd.DataFrame],
) -> None:
    """Write the model as code, and a copy of the table with its predictions, if asked to."""
    if request.export:
        write_atomically(request.export, task.exports[request.export.suffix.lower()](model, table))
    if request.output:
        # A code such as 007 is carried as it was written, even if the model read it as a number.
        with warnings.catch_warnings(action="ignore"):
            _, table = read_with_original(request.table, needed=_among(()), **request.table_options)
        added, unnamed = predict(), "class" if task.stratified else "y"
        added = added.rename(columns={added.columns[0]: f"predicted {target or unnamed}"})
        while added.columns.isin(table.columns).any():
            added = added.add_suffix(" again")
        write_table(table.join(added), request.output)


def _among(names: Iterable[str | None]) -> Callable[[str], bool]:
    """Return the test of whether a column has one of these names, in any letter case."""
    folded = {name.strip().casefold() for name in names if name is not None}
    return lambda column: column.casefold() in folded


def _filled(table: pd.DataFrame, target: str) -> pd.Series:
    """Return the target's column without its gaps."""
    column = table[find_column(table, target)]
    gaps = column.isna().to_numpy()
    if gaps.all():
        raise ValueError(f"{table.attrs['source']}: the column {column.name!r} has no values")
    if gaps.any():
        first = place_of(column, int(gaps.argmax()))
        note(f"Note: {first} is empty; rows without it ({gaps.sum():,}) are not learned or scored")
    return column[~gaps]
