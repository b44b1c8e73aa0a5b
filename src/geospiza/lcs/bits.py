"""Bit strings and ternary conditions, between users' forms and packed words.

Position i of a string is bit ``i % 64`` of word ``i // 64``.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from geospiza.core.arrays import Array
from geospiza.core.bitsets import unpack

MOST_BITS = 4096
MOST_ACTIONS = 4096


def read_rows(rows: Any, width: int | None = None, name: str = "the inputs") -> Array:
    """Return users' inputs as a table of finite numbers, with a row each.

    A row is a sequence of numbers or a string of 0 and 1, and one row may stand alone.
    """
    try:
        table = np.asarray(rows)
    except ValueError:
        raise ValueError(f"the rows of {name} must all have the same length") from None
    if table.ndim < 2 and table.size and isinstance(table.flat[0], str):
        return np.asarray(read_symbols(table.ravel().tolist(), "01", "input", width) == "1")
    if table.ndim == 1:
        table = table[None] if table.size else table.reshape(0, width or 0)
    if table.ndim != 2:
        raise ValueError(f"{name} must be a table with a row an input, not of shape {table.shape}")
    try:
        table = table if table.dtype.kind in "biuf" else table.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from None
    if np.ma.is_masked(rows):
        raise ValueError(f"{name} must be numbers, but one is masked")
    if table.dtype.kind == "f" and not np.isfinite(table).all():
        row, place = np.argwhere(~np.isfinite(table))[0]
        raise ValueError(f"{name} must be finite, but [{row}, {place}] is {table[row, place]}")
    return table


def read_bits(bits: Any, width: int | None = None, name: str = "bits") -> Array:
    """Return what `read_rows` does, checked to hold only 0 and 1."""
    table = read_rows(bits, width, name)
    if width is not None and table.shape[1] != width:
        raise ValueError(f"each row of {name} must have {width} bits, not {table.shape[1]}")
    ones = table == 1
    if np.count_nonzero(ones) < np.count_nonzero(table):
        row, place = np.argwhere(~ones & (table != 0))[0]
        found = table[row, place]
        raise ValueError(f"{name} must hold only 0 and 1, but [{row}, {place}] is {found}")
    return np.asarray(ones).view(np.uint8)


def read_symbols(texts: list[str], allowed: str, noun: str, width: int | None = None) -> Array:
    """Return a table of the characters of strings that have one length and `allowed` symbols."""
    width = len(texts[0]) if width is None else width
    for text in texts:
        if len(text) != width:
            raise ValueError(f"the {noun} {text!r} has {len(text)} symbols where {width} belong")
        if strays := text.strip(allowed):
            raise ValueError(
                f"the {noun} {text!r} holds {strays[0]!r}; its symbols must be {', '.join(allowed)}"
            )
    if not 1 <= width <= MOST_BITS:
        raise ValueError(f"each {noun} must have from 1 to {MOST_BITS} symbols, not {width}")
    return np.array(texts, f"U{width}").view("U1").reshape(len(texts), width)


def split_rules(rules: Iterable[str], outcome: str) -> tuple[Array, list[str]]:
    """Split rules written ``condition:outcome`` into a table of symbols and the outcomes."""
    conditions, outcomes = [], []
    for rule in [rules] if isinstance(rules, str) else rules:
        if not isinstance(rule, str) or rule.count(":") != 1:
            raise ValueError(f"a rule must be text of the form condition:{outcome}, not {rule!r}")
        condition, result = rule.split(":")
        conditions.append(condition.strip())
        outcomes.append(result.strip())
    if not conditions:
        raise ValueError("rules must hold at least one rule")
    return read_symbols(conditions, "01#", "condition"), outcomes


def read_actions(outcomes: list[str]) -> Array:
    """Return the actions of rules as numbers."""
    for outcome in outcomes:
        if not outcome.isdecimal() or int(outcome) >= MOST_ACTIONS:
            raise ValueError(
                f"an action must be a whole number from 0 to {MOST_ACTIONS - 1}, not {outcome!r}"
            )
    return np.array([int(outcome) for outcome in outcomes])


def spell(value: Array, width: int, care: Array | None = None) -> list[str]:
    """Return packed rows as strings, with ``#`` wherever `care` is off."""
    codes = ord("0") + unpack(value, width)
    if care is not None:
        codes = np.where(unpack(care, width), codes, np.uint8(ord("#")))
    return list(map(bytes.decode, codes.view(f"S{width}").ravel().tolist()))
