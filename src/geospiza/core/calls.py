"""Calls bound to their arguments, which Python can make one by one or a kernel all together."""

from collections.abc import Iterable
from functools import partial
from typing import TypeAlias

Call: TypeAlias = "partial[None]"
"""A function that returns nothing, with all its arguments given by position."""


def make(calls: Iterable[Call]) -> None:
    """Make the calls in turn."""
    for call in calls:
        call()
