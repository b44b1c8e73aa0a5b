"""Turning solutions that were recorded, as objects, JSON or a table's cells, back into genes.

They may come from another space, and so may lie outside this one.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from geospiza.core.arrays import Array, Genomes
from geospiza.core.checks import number, suggest, whole
from geospiza.spaces.choice import Choice
from geospiza.spaces.headings import Headings, Steps, find_headings, joined, named_parts
from geospiza.spaces.integer import Integer
from geospiza.spaces.layout import Layout
from geospiza.spaces.parts import Constant, Group, Place
from geospiza.spaces.real import Real
from geospiza.spaces.respelling import is_blank, respelled
from geospiza.spaces.shapes import elements
from geospiza.spaces.simplex import Simplex
from geospiza.spaces.subset import Subset

Parameters = dict[str, Any]
"""A solution's parameters by name: ``x``, ``key`` or ``key.inner``."""


class Recorded(NamedTuple):
    """A solution's genome of one row, or None if no genes can stand for it."""

    genomes: Genomes | None
    is_inside: bool


def parameters_of(layout: Layout, x: Any, name: str) -> Parameters:
    """Flatten a solution's nested dicts, as far as the space has them."""
    names = named_parts(layout.root)

    def flattened(part: Any, path: str) -> Parameters:
        if path in names or not isinstance(part, Mapping):
            return {path: part}
        inner = (flattened(one, joined(path, key)) for key, one in part.items())
        return {key: value for found in inner for key, value in found.items()}

    if not isinstance(layout.root, Group):
        return {"x": x}
    if not isinstance(x, Mapping):
        raise TypeError(f"{name} must be a dict with the keys {list(layout.space)}, not {x!r}")
    return flattened(x, "")


def take_parameters(
    layout: Layout, cells: dict[str, Any], headings: Headings | None = None
) -> Parameters:
    """Take a solution's cells out of a table's row. To save time, find the `headings` once."""
    return {
        name: _nested({steps: cells.pop(column) for steps, column in found.items()})
        for name, found in (headings or find_headings(layout, list(cells))).items()
    }


def _nested(cells: Mapping[Steps, Any]) -> Any:
    """Put cells together by their steps, ``.key`` or ``[index]``, in the form that is not blank."""
    inner: dict[str, dict[Steps, Any]] = {}
    for steps, cell in cells.items():
        if steps:
            inner.setdefault(steps[0], {})[steps[1:]] = cell
    items = {int(step[1:-1]): _nested(one) for step, one in inner.items() if step[0] == "["}
    entries = {step[1:]: _nested(one) for step, one in inner.items() if step[0] == "."}
    forms = [cells[()]] if () in cells else []
    forms += [form for form in ([items[at] for at in sorted(items)], entries) if form]
    return next((form for form in forms if not is_blank(form)), forms[0])


def take_array(cells: dict[str, Any], name: str) -> list[Any]:
    """Take the cells ``name[0]``, ``name[1]`` and so on out of a row."""
    items: list[Any] = []
    while (column := f"{name}[{len(items)}]") in cells:
        items.append(cells.pop(column))
    return items


def encode_recorded(layout: Layout, parameters: Parameters, name: str) -> Recorded:
    """Return a solution's genes, or raise an error that calls it `name` if it is malformed."""
    genomes = layout.blank(1)
    genome, is_inside, is_encoded = [block[0] for block in genomes], True, True
    for key, part in named_parts(layout.root).items():
        if isinstance(part, Constant) and key in parameters:
            # It may have varied in the old runs.
            is_inside &= part.matches(respelled(part, parameters[key], genome))
        if isinstance(part, Constant | Group):
            continue
        if key not in parameters:
            raise ValueError(
                f"{name} has no {key!r}{suggest(key, parameters) or '.'} If it is a new parameter, "
                f"give the value that the old runs had, as Known(..., fixed={{{key!r}: value}})"
            )
        value, label = respelled(part, parameters[key], genome), f"{name}'s {key}"
        try:
            part.write(value, label, genome)
        except ValueError:
            space = part.space if isinstance(part, Place) else None
            if not isinstance(space, Real | Integer | Choice | Subset | Simplex | None):
                raise
            is_inside, outside = False, _outside(space, value, label)
            if isinstance(part, Place) and outside is not None:
                genome[part.block][part.columns] = outside
                is_encoded &= bool((genome[part.block][part.columns] == outside).all())
            else:
                is_encoded = False
    return Recorded(genomes if is_encoded else None, is_inside)


def _outside(space: Any, value: Any, name: str) -> Array | None:
    """Return the genes of numbers beyond the bounds, or None for what has none."""
    if isinstance(space, Choice):
        elements(value, space.shape, name)
    if not isinstance(space, Real | Integer):
        return None
    read = number if isinstance(space, Real) else whole
    numbers = np.array([read(*named) for named in elements(value, space.box.shape, name)])
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"{name} must be finite, not {value!r}")
    if space.grid or numbers.dtype == object or (space.box.log and (numbers <= 0).any()):
        return None
    return np.log(numbers) if space.box.log and isinstance(space, Real) else numbers
