"""The names that a space's parameters have in tables: ``x``, ``key.inner`` and ``key[0]``."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from geospiza.spaces.bounds import Box
from geospiza.spaces.choice import Choice
from geospiza.spaces.encoded import Encoded
from geospiza.spaces.integer import Integer
from geospiza.spaces.layout import Layout
from geospiza.spaces.parts import Branches, Constant, Group, Part, Place, Repeats
from geospiza.spaces.real import Real
from geospiza.spaces.simplex import Simplex

Steps = tuple[str, ...]
"""The way from a parameter to one of its cells, each step being ``.key`` or ``[index]``."""
Headings = dict[str, dict[Steps, str]]
"""The columns of each parameter."""

_MOST_RANGES = 1000


def joined(name: str, key: Any) -> str:
    """Return the name of a dict's entry."""
    return f"{name}.{key}" if name else str(key)


def named_spaces(space: Any, name: str = "") -> dict[str, Any]:
    """Return the spaces and constants in nested dicts. A conditional choice is one of them."""
    if not isinstance(space, dict) or not space:
        return {name or "x": space}
    inner = (named_spaces(one, joined(name, key)) for key, one in space.items())
    return {key: one for found in inner for key, one in found.items()}


def named_parts(part: Part, name: str = "") -> dict[str, Part]:
    """Return the part that builds each of the `named_spaces`."""
    if not isinstance(part, Group) or not part.parts:
        return {name or "x": part}
    inner = (named_parts(one, joined(name, key)) for key, one in part.parts.items())
    return {key: one for found in inner for key, one in found.items()}


def ranges(layout: Layout) -> dict[str, Any]:
    """Return the bounds of the numeric parameters, and the names of those on a log scale.

    A name that several conditional options share has bounds only if they agree.
    """
    boxes: dict[str, list[Box]] = {}
    for name, box in _boxes(layout.root, ""):
        boxes.setdefault(name or "x", []).append(box)
    return {
        "logarithmic": [name for name, own in boxes.items() if all(box.log for box in own)],
        "ranges": {
            name: [np.squeeze(side.reshape(box.shape)).tolist() for side in (box.low, box.high)]
            for name, (box, *others) in boxes.items()
            if len(box.low) <= _MOST_RANGES
            and all(other.describe("") == box.describe("") for other in others)
        },
    }


def _boxes(part: Part, name: str) -> Iterator[tuple[str, Box]]:
    match part:
        case Group():
            for key, one in part.parts.items():
                yield from _boxes(one, joined(name, key))
        case Branches():
            for option in part.options:
                yield from _boxes(option, name)
        case Place(space=Simplex(names=list(keys), box=box)):
            for key, low, high in zip(keys, box.low[:, None], box.high[:, None], strict=True):
                yield joined(name, key), Box(low, high, None, (), False)
        case Place(space=Real(box=box) | Integer(box=box) | Simplex(box=box)):
            yield name, box


def find_headings(layout: Layout, columns: Sequence[str]) -> Headings:
    """Return which of a table's columns hold each parameter, for those that have any."""
    headings, parts, left = {}, named_parts(layout.root), list(columns)
    for name, part in parts.items():
        keys = sorted(set(_keys(part)), key=len, reverse=True)
        step = rf"\[\d+\]|\.(?:{'|'.join(map(re.escape, keys)) or '(?!)'})(?![^.[])"
        # A parameter that is named like one of the table's own columns has a prefix.
        heads = [(f"x.{name}", ""), (name, "")]
        if not isinstance(layout.root, Group):
            # The keys of a dict that is the whole solution stand alone.
            heads = [(head + key, f".{key}") for key in keys for head in ("x.", "")] + [("x", "")]
        found: dict[Steps, str] = {}
        for head, begun in heads:
            for column in (one for one in left if one.startswith(head)):
                rest = begun + column[len(head) :]
                steps = tuple(re.findall(step, rest))
                if "".join(steps) == rest and (column == name or column not in parts):
                    found.setdefault(steps, column)
        if len(found) > 1 and isinstance(part, Place) and not isinstance(part.space, Choice):
            # Beside an array's own columns, one with its bare name is something else.
            found.pop((), None)
        if found:
            headings[name], taken = found, set(found.values())
            left = [column for column in left if column not in taken]
    return headings


def may_be_text(layout: Layout, column: str) -> bool:
    """Return whether a column is that of a parameter whose values need not be numbers."""
    spaces = named_spaces(layout.space)
    names = find_headings(layout, [column])
    return any(not isinstance(spaces[name], Real | Integer | Simplex) for name in names)


def _keys(part: Any) -> Iterator[str]:
    """Yield the keys of all the dicts that a part's values may hold, at any depth."""
    inner: Any = ()
    match part:
        case Group(parts=entries) | (Mapping() as entries):
            yield from map(str, entries)
            inner = entries.values()
        case Simplex(names=names):
            yield from map(str, names or ())
        case Branches(options=inner) | Repeats(parts=inner) | Choice(options=inner):
            pass
        case Place(space=one) | Constant(value=one):
            inner = [one]
        case Encoded(inner=layout):
            inner = [layout.root]
    for one in inner:
        yield from _keys(one)
