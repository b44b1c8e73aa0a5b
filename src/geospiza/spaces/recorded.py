"""Turning solutions that were recorded, as objects, JSON or a table's cells, back into genes.

They may come from another space, and so may lie outside this one.
"""

import contextlib
import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Genomes
from geospiza.core.checks import number, suggest, whole
from geospiza.files.json_values import jsonable
from geospiza.spaces.choice import Choice
from geospiza.spaces.integer import Integer
from geospiza.spaces.layout import Layout, Place
from geospiza.spaces.permutation import Permutation
from geospiza.spaces.real import Real
from geospiza.spaces.space import Space, elements

Parameters = dict[str, Any]
"""A solution's parameters by name: ``x``, ``key`` or ``key.inner``."""


class Recorded(NamedTuple):
    """A solution's genome of one row, or None if no genes can stand for it."""

    genomes: Genomes | None
    is_inside: bool


def name_of(place: Place) -> str:
    """Return the name that a parameter has in tables."""
    return ".".join(map(str, place.path)) or "x"


def parameters_of(layout: Layout, x: Any, name: str) -> Parameters:
    """Flatten a solution's nested dicts, as far as the space has them."""
    names = set(map(name_of, layout.places))

    def flattened(part: Any, path: str) -> Parameters:
        if path in names or not isinstance(part, Mapping):
            return {path: part}
        inner = (flattened(one, f"{path}.{key}" if path else str(key)) for key, one in part.items())
        return {key: value for found in inner for key, value in found.items()}

    if not layout.places[0].path:
        return {"x": x}
    if not isinstance(x, Mapping):
        raise TypeError(f"{name} must be a dict with the keys {list(layout.space)}, not {x!r}")
    return flattened(x, "")


def take_parameters(layout: Layout, cells: dict[str, Any]) -> Parameters:
    """Take a solution's cells out of a table's row, where an array has a column an element."""
    parameters = {}
    for name in map(name_of, layout.places):
        # A parameter that is named like one of the table's own columns has a prefix.
        for column in f"x.{name}", name:
            if f"{column}[0]" in cells:
                parameters[name] = take_array(cells, column)
                break
            if column in cells:
                parameters[name] = cells.pop(column)
                break
    return parameters


def take_array(cells: dict[str, Any], name: str) -> list[Any]:
    """Take the cells ``name[0]``, ``name[1]`` and so on out of a row."""
    items: list[Any] = []
    while (column := f"{name}[{len(items)}]") in cells:
        items.append(cells.pop(column))
    return items


def encode_recorded(layout: Layout, parameters: Parameters, name: str) -> Recorded:
    """Return a solution's genes, or raise an error that calls it `name` if it is malformed."""
    genomes = [np.empty((1, genes.size), genes.dtype) for genes in layout.blocks]
    is_inside = is_encoded = True
    for place in layout.places:
        if (key := name_of(place)) not in parameters:
            raise ValueError(
                f"{name} has no {key!r}{suggest(key, parameters) or '.'} If it is a new parameter, "
                f"give the value that the old runs had, as Known(..., fixed={{{key!r}: value}})"
            )
        value, label = _respelled(place.space, parameters[key]), f"{name}'s {key}"
        try:
            genes = place.space.encode(value, label)
        except ValueError:
            if not isinstance(place.space, Real | Integer | Choice):
                raise
            is_inside, outside = False, _outside(place.space, value, label)
            if outside is None or (outside.astype(genomes[place.block].dtype) != outside).any():
                is_encoded = False
                continue
            genes = outside
        genomes[place.block][0, place.columns] = genes
    return Recorded(genomes if is_encoded else None, is_inside)


def _respelled(space: Space, value: Any) -> Any:
    """Return a value as the space takes it, where a file has turned it into text or a number."""
    if isinstance(space, Choice) and space.size is None:
        return _option(value, space.options)
    if isinstance(value, str) and value.startswith("["):
        with contextlib.suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, list) and isinstance(space, Choice | Permutation):
        options = space.options if isinstance(space, Choice) else space.items
        return value if options is None else [_option(item, options) for item in value]
    return value


def _option(value: Any, options: Array) -> Any:
    if any(option is value for option in options):
        return value
    plain = jsonable(value)
    forms = [jsonable(option) for option in options]
    for matches in (
        lambda form: type(form) is type(plain) and form == plain,
        lambda form: form == plain or (form is None and plain != plain),
        lambda form: str(plain) in (str(form), json.dumps(form)),
    ):
        found = [option for option, form in zip(options, forms, strict=True) if matches(form)]
        if len(found) == 1:
            return found[0]
    return value


def _outside(space: Real | Integer | Choice, value: Any, name: str) -> Array | None:
    """Return the genes of numbers beyond the bounds, or None for what has none."""
    if isinstance(space, Choice):
        elements(value, space.size, name)
        return None
    read = number if isinstance(space, Real) else whole
    numbers = np.array([read(*named) for named in elements(value, space.box.size, name)])
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"{name} must be finite, not {value!r}")
    if space.box.log and (numbers <= 0).any():
        return None
    return np.log(numbers) if space.box.log and isinstance(space, Real) else numbers
