"""A table of experiments as people keep it, with notes and with "failed" among the results."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from geospiza.files.columns import numbers_of
from geospiza.files.spellings import respelled
from geospiza.files.tables import read_table

_FAILED = ["failed", "Failed", "FAILED"]


def read_experiments(
    path: Path,
    options: Mapping[str, Any],
    numeric: Collection[str],
    results: list[str],
    categories: Mapping[str, Collection[str]],
) -> tuple[Any, Any]:
    """Return the table, and whether each row has failed.

    Parameters
    ----------
    numeric, results
        The columns of numeric parameters, and those of measured values.
    categories
        For some columns, the words that they hold, which may be typed in another letter case.
    """
    text = [*options.get("text", ()), *results]
    table = read_table(path, **dict(options) | {"needed": numeric.__contains__, "text": text})
    has_failed = table[results].isin(_FAILED).any(axis=1)
    missing = [*options.get("missing", ()), *_FAILED]
    measured = read_table(
        path, **dict(options) | {"needed": results.__contains__, "missing": missing}
    )
    for name in results:
        table[name] = numbers_of(measured[name])
    for name, words in categories.items():
        if words:
            spelled = respelled(table[name], words).astype(object)
            table[name] = spelled.where(spelled.isin(words), table[name])
    return table, has_failed
