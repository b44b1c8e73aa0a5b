"""Sorts each column's values into bins, and turns a mask of bins back into a condition."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geospiza.core.arrays import Array
from geospiza.files.columns import (
    CATEGORY,
    NUMBER,
    Categories,
    Values,
    kind_of,
    read,
)
from geospiza.files.identifiers import FEW_VALUES, why_identifier
from geospiza.rules.drawing import Draw
from geospiza.rules.model import Condition

_MOST_CUTS = 62
_MOST_LEVELS = 62
_MOST_PARTS = 8


@dataclass(frozen=True)
class Feature:
    """A column, or a part of one with many categories, and the values that part its bins."""

    column: str
    kind: str
    marks: tuple[Any, ...]

    def condition(self, mask: int) -> Condition:
        """Return the condition that passes the bins in `mask`."""
        passing = [bool(mask >> index & 1) for index in range(1, len(self.marks) + 2)]
        missing = bool(mask & 1)
        if all(passing) or not any(passing):
            return Condition(self.column, self.kind, negated=passing[0], missing=missing)
        if self.kind == CATEGORY:
            named = [
                mark for mark, on in zip(self.marks, passing, strict=False) if on != passing[-1]
            ]
            return Condition(
                self.column, self.kind, None, None, tuple(sorted(named)), passing[-1], missing
            )
        bounds, first = (None, *self.marks, None), passing.index(True)
        above, up_to = bounds[first], bounds[first + sum(passing)]
        return Condition(self.column, self.kind, above, up_to, missing=missing)

    def mask(self, condition: Condition) -> int:
        """Return the mask of the bins that a condition passes, judged by each bin's top value."""
        values: Values
        if self.kind == CATEGORY:
            others = "".join(condition.values) + "?"
            values = Categories(np.arange(-1, len(self.marks) + 1), [*self.marks, others])
        else:
            values = np.array([np.nan, *self.marks, np.inf])
        return sum(1 << index for index in np.flatnonzero(condition.passes(values)).tolist())


def bin_table(
    table: Mapping[str, pd.Series], draw: Draw
) -> tuple[list[tuple[Feature, Array]], dict[str, str]]:
    """Return the features with the bin of each drawn row, and why any column was left out."""
    features, ignored = [], {}
    _, distinct_rows = np.unique(draw.rows, return_index=True)
    for name, column in table.items():
        kind = kind_of(column, draw.rows)
        values = read(column.iloc[draw.rows], kind)
        if isinstance(values, Categories):
            why = why_identifier(name, values._replace(codes=values.codes[distinct_rows]))
            found = _bin_categories(name, values, why is not None)
        else:
            why = why_identifier(name, values[distinct_rows]) if kind == NUMBER else None
            found = [] if why else [_bin_numbers(name, kind, values)]
        found = [(feature, bins) for feature, bins in found if bins.min() < bins.max()]
        if not found:
            ignored[name] = why or "it hardly varies"
        features += found
    return features, ignored


def _bin_numbers(name: str, kind: str, values: Array) -> tuple[Feature, Array]:
    ordered = np.sort(values[np.isfinite(values)])
    cuts = np.unique(ordered)
    most = min(_MOST_CUTS, max(15, math.isqrt(len(ordered))))
    if len(cuts) > most + 1:
        # Cuts lie closer together in the tails, where rules for rare classes tend to be.
        shares = (1 - np.cos(np.pi * np.arange(1, most + 1) / (most + 1))) / 2
        places = np.searchsorted(cuts, ordered[(shares * (len(ordered) - 1)).astype(int)])
        cuts = cuts[np.unique(np.minimum(places, len(cuts) - 2))]
    else:
        cuts = cuts[:-1]
    bins = np.where(np.isnan(values), 0, 1 + np.searchsorted(cuts, values))
    return Feature(name, kind, tuple(cuts.tolist())), bins.astype(np.uint8)


def _bin_categories(name: str, values: Categories, are_names: bool) -> list[tuple[Feature, Array]]:
    """Give the commonest categories a bin each. Of names, only whether one is missing counts."""
    counts: Counter[str] = Counter()
    if not are_names:
        for text, count in zip(values.texts, np.bincount(values.codes + 1)[1:], strict=True):
            counts[text] += count
    least = 1 if len(counts) <= FEW_VALUES else 3
    levels = sorted(
        (text for text in counts if counts[text] >= least), key=lambda t: (-counts[t], t)
    )
    features = []
    for start in range(0, max(1, min(len(levels), _MOST_PARTS * _MOST_LEVELS)), _MOST_LEVELS):
        part = {text: 1 + index for index, text in enumerate(levels[start : start + _MOST_LEVELS])}
        bin_of = np.array([*(part.get(text, len(part) + 1) for text in values.texts), 0], np.uint8)
        features.append((Feature(name, CATEGORY, tuple(part)), bin_of[values.codes]))
    return features
