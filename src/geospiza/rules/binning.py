"""Sorts each column's values into bins, and turns a mask of bins back into a condition."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from geospiza.core.arrays import Array
from geospiza.files.columns import (
    CATEGORY,
    NUMBER,
    Categories,
    Values,
    kind_of,
    numbers_of,
    order_of,
    read,
)
from geospiza.files.identifiers import FEW_VALUES, is_counter, why_identifier
from geospiza.rules.model import Condition
from geospiza.rules.subsample import Subsample

_MOST_CUTS = 62
_MOST_LEVELS = 62
"""With a bin for gaps and one for the rest, a feature's bins are the bits of one word."""
_FEWEST_CUTS = 15
_MOST_PARTS = 8
_LEAST_ROWS_TO_NAME = 3
"""Among many categories, a rarer one would only let a rule memorise its rows."""
_TIME_NAME = re.compile(
    r"(?i)(^|[\W_])(age|year|month|week|day|hour|minute|second|time)s?($|[\W_])"
)
"""A yearly or daily series has a value a row as a counter has, and yet is a measurement."""
COUNTS_ROWS = "it counts the rows"


@dataclass(frozen=True)
class Feature:
    """A column, or a part of one with many categories, and the values that part its bins.

    If its categories have an `order`, those values are places in it.
    """

    column: str
    kind: str
    marks: tuple[Any, ...]
    order: tuple[str, ...] = ()

    @property
    def is_ordered(self) -> bool:
        """Whether a test passes a run of its bins, and not any set of them."""
        return self.kind != CATEGORY or bool(self.order)

    def condition(self, mask: int) -> Condition:
        """Return the condition that passes the bins in `mask`."""
        passing = [bool(mask >> index & 1) for index in range(1, len(self.marks) + 2)]
        plain = Condition(self.column, self.kind, missing=bool(mask & 1))
        if all(passing) or not any(passing):
            return replace(plain, negated=passing[0])
        if not self.is_ordered:
            named = [m for m, on in zip(self.marks, passing, strict=False) if on != passing[-1]]
            return replace(plain, values=tuple(sorted(named)), negated=passing[-1])
        if self.order:
            passes = np.array(passing)[np.searchsorted(self.marks, range(len(self.order)))]
            values = tuple(itertools.compress(self.order, passes))
            # A checkpoint from before the order was known may hold any set.
            is_range = np.ptp(np.flatnonzero(passes)) < len(values)
            return replace(plain, values=values, order=self.order if is_range else ())
        bounds, first = (None, *self.marks, None), passing.index(True)
        above, up_to = bounds[first], bounds[first + sum(passing)]
        return replace(plain, above=above, up_to=up_to)

    def mask(self, condition: Condition) -> int:
        """Return the mask of the bins that a condition passes, judged by each bin's top value."""
        values: Values
        if self.kind == CATEGORY:
            tops = [*self.marks, "".join(condition.values) + "?"]
            if self.order:
                tops = [self.order[int(place)] for place in (*self.marks, -1)]
            values = Categories(np.arange(-1, len(tops)), tops)
        else:
            values = np.array([np.nan, *self.marks, np.inf])
        return sum(1 << index for index in np.flatnonzero(condition.passes(values)).tolist())


Binned: TypeAlias = list[tuple[Feature, Array]]
"""Features, each with the bin of every row."""


def bin_table(
    table: Mapping[str, pd.Series], subsample: Subsample, keep: Collection[str]
) -> tuple[Binned, dict[str, str]]:
    """Return the features with the bin of each drawn row, and why any column was left out.

    A column of numbers in `keep` is never taken for an identifier or a counter.
    """
    features, ignored, counters = [], {}, []
    _, distinct_rows = np.unique(subsample.rows, return_index=True)
    for name, column in table.items():
        kind, why = kind_of(column, subsample.rows), None
        drawn = column.iloc[subsample.rows]
        values = read(drawn, kind)
        if not isinstance(values, Categories):
            if kind == NUMBER and name not in keep:
                why = why_identifier(name, values[distinct_rows])
                if not why and _counts_rows(column, values[distinct_rows]):
                    counters.append(name)
            found = [] if why else [_bin_numbers(name, kind, values)]
        else:
            why = why_identifier(name, values._replace(codes=values.codes[distinct_rows]))
            # Ids such as UUIDs compare too, but a new row's would have no place in their order.
            order = None if why and column.dtype != "category" else order_of(drawn)
            found = (
                [_bin_ranks(name, values, order)]
                if order
                else _bin_categories(name, values, bool(why))
            )
        found = [(feature, bins) for feature, bins in found if bins.min() < bins.max()]
        if not found:
            ignored[name] = why or "it hardly varies"
        features += found
    # With nothing else to go on, a counter must be what the user wants tested.
    if others := [each for each in features if each[0].column not in counters]:
        return others, ignored | dict.fromkeys(counters, COUNTS_ROWS)
    return features, ignored


def _counts_rows(column: pd.Series, drawn: Array) -> bool:
    may_count = (
        not _TIME_NAME.search(str(column.name))
        and not (drawn != np.rint(drawn))[~np.isnan(drawn)].any()
    )
    return may_count and pd.Index(drawn).dropna().is_unique and is_counter(numbers_of(column))


def _bin_ranks(name: str, values: Categories, order: list[str]) -> tuple[Feature, Array]:
    rank_of = {text: rank for rank, text in enumerate(order)}
    ranks = np.array([*(rank_of[text] for text in values.texts), np.nan])[values.codes]
    feature, bins = _bin_numbers(name, CATEGORY, ranks, fewest=_MOST_CUTS)
    return replace(feature, order=tuple(order)), bins


def _bin_numbers(
    name: str, kind: str, values: Array, fewest: int = _FEWEST_CUTS
) -> tuple[Feature, Array]:
    ordered = np.sort(values[np.isfinite(values)])
    cuts = np.unique(ordered)
    most = min(_MOST_CUTS, max(fewest, math.isqrt(len(ordered))))
    if len(cuts) > most + 1:
        # Cuts lie closer together in the tails, where rules for rare classes tend to be.
        shares = (1 - np.cos(np.pi * np.arange(1, most + 1) / (most + 1))) / 2
        places = np.searchsorted(cuts, ordered[(shares * (len(ordered) - 1)).astype(int)])
        cuts = cuts[np.unique(np.minimum(places, len(cuts) - 2))]
    else:
        cuts = cuts[:-1]
    bins = np.where(np.isnan(values), 0, 1 + np.searchsorted(cuts, values))
    return Feature(name, kind, tuple(cuts.tolist())), bins.astype(np.uint8)


def _bin_categories(name: str, values: Categories, are_names: bool) -> Binned:
    """Give the commonest categories a bin each. Of names, only whether one is missing counts."""
    counts: Counter[str] = Counter()
    if not are_names:
        for text, count in zip(values.texts, np.bincount(values.codes + 1)[1:], strict=True):
            counts[text] += count
    least = 1 if len(counts) <= FEW_VALUES else _LEAST_ROWS_TO_NAME
    levels = sorted(
        (text for text in counts if counts[text] >= least), key=lambda t: (-counts[t], t)
    )
    features = []
    for start in range(0, max(1, min(len(levels), _MOST_PARTS * _MOST_LEVELS)), _MOST_LEVELS):
        part = {text: 1 + index for index, text in enumerate(levels[start : start + _MOST_LEVELS])}
        bin_of = np.array([*(part.get(text, len(part) + 1) for text in values.texts), 0], np.uint8)
        features.append((Feature(name, CATEGORY, tuple(part)), bin_of[values.codes]))
    return features
