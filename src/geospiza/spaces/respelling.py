"""Values as their space takes them, where a file has turned them into text or numbers."""

import ast
import contextlib
import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from geospiza.core.arrays import Array, Genomes
from geospiza.files.json_values import jsonable
from geospiza.spaces.choice import Choice
from geospiza.spaces.encoded import Encoded
from geospiza.spaces.parts import Branches, Constant, Group, Part, Place, Repeats
from geospiza.spaces.permutation import Permutation
from geospiza.spaces.program import Program
from geospiza.spaces.simplex import Simplex
from geospiza.spaces.subset import Subset

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def respelled(part: Part, value: Any, scratch: Genomes) -> Any:
    """Return a recorded value as `part` takes it. Trying options may write the part's own genes."""
    match part:
        case Constant():
            return _option(value, [part.value])
        case Group() if isinstance(value, Mapping):
            return {
                key: respelled(part.parts[key], one, scratch) if key in part.parts else one
                for key, one in _keyed(value, list(part.parts)).items()
            }
        case Group() if not part.parts and value == "{}":
            return {}
        case Repeats() if isinstance(value, list) and len(value) == len(part.parts):
            return [respelled(*pair, scratch) for pair in zip(part.parts, value, strict=True)]
        case Branches():
            for option in part.options:
                with contextlib.suppress(TypeError, ValueError):
                    option.write(fitting := respelled(option, value, scratch), "", scratch)
                    return fitting
        case Place(space=Encoded(inner=layout)):
            return respelled(layout.root, value, [block[0] for block in layout.blank(1)])
        case Place(space=Simplex(names=list(names))) if isinstance(value, Mapping):
            return {key: _numbers(one) for key, one in _keyed(value, names).items()}
        case Place(space=Choice(options=options, shape=shape)):
            return _options(value, options, len(shape))
        case Place(space=Permutation(items=items) | Subset(items=items)) if items is not None:
            return _options(value, items, 1)
        case Place(space=space) if not isinstance(space, Program):
            return _numbers(value)
    return value


def is_blank(value: Any) -> bool:
    """Return whether a value is made of nothing but empty cells."""
    if isinstance(value, list | dict) and value:
        return all(map(is_blank, value.values() if isinstance(value, dict) else value))
    is_na = "pandas" in sys.modules and value is sys.modules["pandas"].NA
    return value is None or is_na or (isinstance(value, float) and value != value)


def _keyed(value: Mapping[Any, Any], keys: list[Any]) -> dict[Any, Any]:
    """Restore keys that became text, and leave out the empty cells of other options."""
    own = {str(key): key for key in keys}
    return {
        own.get(str(key), key): one
        for key, one in value.items()
        if str(key) in own or not is_blank(one)
    }


def _parsed(value: Any) -> Any:
    """Return the list that a cell spells as JSON, as Python prints it, or as NumPy does."""
    if isinstance(value, str) and value.startswith("["):
        for text in value, re.sub(r"(?<=[\d.])\s+", ",", value):
            for parse in json.loads, ast.literal_eval:
                with contextlib.suppress(ValueError, SyntaxError, RecursionError):
                    return parse(text)
    return value


def _numbers(value: Any) -> Any:
    """Read the numbers and bits of a column that is text, as it is if any of its cells are."""
    if isinstance(value := _parsed(value), list):
        return list(map(_numbers, value))
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            return json.loads(value.lower())
    return value


def _options(value: Any, options: Array, depth: int) -> Any:
    if not depth:
        return _option(value, options)
    value = _parsed(value)
    is_list = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    return [_options(item, options, depth - 1) for item in value] if is_list else value


def _option(value: Any, options: Sequence[Any] | Array) -> Any:
    if any(option is value for option in options):
        return value
    plain = None if is_blank(value) and not isinstance(value, list | dict) else jsonable(value)
    text, forms = _ADDRESS.sub("", str(plain)), [jsonable(option) for option in options]
    tests: list[Callable[[Any, Any], bool]] = [
        lambda _, form: type(form) is type(plain) and form == plain,
        lambda _, form: form == plain,
        lambda _, form: text in (_ADDRESS.sub("", str(form)), json.dumps(form)),
        lambda option, _: text == _ADDRESS.sub("", str(option)),
        # A spreadsheet saves true as TRUE.
        lambda _, form: isinstance(form, bool) and text.lower() == json.dumps(form),
        lambda _, form: _has_same_entries(form, plain),
    ]
    for matches in tests:
        found = [one for one, form in zip(options, forms, strict=True) if matches(one, form)]
        if len(found) == 1:
            return found[0]
    return value


def _has_same_entries(form: Any, plain: Any) -> bool:
    """Compare two dicts, of which the second was put together from a table's cells."""
    if not (isinstance(form, dict) and isinstance(plain, dict)):
        return False
    plain = _keyed(plain, list(form))
    return plain.keys() == form.keys() and all(
        _option(plain[key], [one]) is one for key, one in form.items()
    )
