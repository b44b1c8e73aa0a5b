"""Asking whether an object has an optional ability."""

import functools
import inspect
from collections.abc import Callable
from typing import TypeGuard, TypeVar

Ability = TypeVar("Ability")


def follows(value: object, protocol: Callable[..., Ability]) -> TypeGuard[Ability]:
    """Return whether `value` has the members that a Protocol itself declares.

    Python 3.11's ``isinstance`` lists them again at every check, which a short run would notice.
    """
    return all(hasattr(value, name) for name in _own_members(protocol))


@functools.cache
def _own_members(protocol: type) -> list[str]:
    names = *inspect.get_annotations(protocol), *vars(protocol)
    return [name for name in names if not name.startswith("_")]
