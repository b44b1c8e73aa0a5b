"""Asking whether an object has an optional ability."""

import functools
import inspect
from collections.abc import Callable
from typing import TypeGuard, TypeVar

Ability = TypeVar("Ability")


def follows(value: object, protocol: Callable[..., Ability]) -> TypeGuard[Ability]:
    """Return ``isinstance(value, protocol)`` for a Protocol, and quickly where it is False.

    Python 3.11 lists a Protocol's members again at each such check, which a short run would notice.
    """
    has_members = all(hasattr(value, name) for name in _own_members(protocol))
    return has_members and isinstance(value, protocol)  # type: ignore[arg-type]


@functools.cache
def _own_members(protocol: type) -> list[str]:
    names = *inspect.get_annotations(protocol), *vars(protocol)
    return [name for name in names if not name.startswith("_")]
