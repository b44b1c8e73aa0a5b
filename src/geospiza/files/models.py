"""Saved models: strict JSON that names its kind and the version of its format."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from geospiza.files.atomic import write_atomically
from geospiza.files.json_values import jsonable

Model = TypeVar("Model")

_PREFIX = "geospiza."
# JSON has no infinity or NaN, so a saved model spells them {"$float": "inf"}.
_FLOAT = "$float"


def save_model(
    path: str | os.PathLike[str], kind: str, version: int, content: Mapping[str, Any]
) -> None:
    """Write `content`, which may hold NumPy's arrays and numbers, as a model of this `kind`."""
    model = jsonable(content, lambda value: {_FLOAT: repr(value)})
    document = {"format": _PREFIX + kind, "version": version, "model": model}
    write_atomically(path, (json.dumps(document, indent=1, ensure_ascii=False) + "\n").encode())


def load_model(
    path: str | os.PathLike[str],
    kind: str,
    readers: Mapping[int, Callable[[dict[str, Any]], Model]],
) -> Model:
    """Return what the reader for the file's version makes of the content that was saved.

    A reader need not word its own errors: whatever it trips over is reported as damage.
    """
    document = _read_document(path)
    found, version = document["format"].removeprefix(_PREFIX), document.get("version")
    if found != kind:
        raise ValueError(f"{path} holds a {found!r} model, not a {kind!r} model")
    if isinstance(version, int) and version > max(readers):
        raise ValueError(
            f"{path} was saved by a newer Geospiza (format {version}; this one reads up to "
            f"{max(readers)}): upgrade Geospiza"
        )
    if not isinstance(version, int) or version not in readers:
        raise ValueError(f"{path} is damaged: its version is {version!r}")
    try:
        return readers[version](document["model"])
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}") from error
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error


def _read_document(path: str | os.PathLike[str]) -> dict[str, Any]:
    content = Path(path).read_bytes()
    try:
        document = json.loads(content, object_hook=_restore_float)
    except (RecursionError, TypeError, ValueError) as error:
        if f'"{_PREFIX}'.encode() in content[:100]:
            raise ValueError(f"{path} is damaged or cut short: {error}") from None
        document = None
    if not isinstance(document, dict) or not str(document.get("format")).startswith(_PREFIX):
        raise ValueError(f"{path} is not a model saved by Geospiza")
    return document


def _restore_float(item: dict[str, Any]) -> Any:
    return float(item[_FLOAT]) if item.keys() == {_FLOAT} else item
