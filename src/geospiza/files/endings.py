"""The endings of file names, which choose the format that is written."""

import os
from collections.abc import Sequence
from pathlib import Path

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")


def check_ending(path: str | os.PathLike[str] | None, endings: Sequence[str]) -> None:
    """Refuse a name, if there is one, that promises a format which would not be written."""
    if path is not None and Path(path).suffix.lower() not in endings:
        listed = " or ".join(filter(None, [", ".join(endings[:-1]), endings[-1]]))
        raise ValueError(f"cannot write {path}: the name must end in {listed}")
