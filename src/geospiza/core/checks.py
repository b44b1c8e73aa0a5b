"""Checks of users' arguments. Each returns the plain value, or raises an error that names it."""

import difflib
import math
import numbers
from collections.abc import Iterable
from typing import Any


def whole(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> int:
    """Return `value` as an int. A float with a whole value, such as 1e6, will do."""
    if not isinstance(value, numbers.Integral) and not number(name, value).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    _check_range(name, value, least, most)
    return int(value)


def number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    """Return `value` as a float that is not NaN."""
    _check_range(name, value, least, most)
    return float(value)


def positive(name: str, value: Any, most: float = math.inf) -> float:
    """Return `value` as a finite float above 0."""
    if not 0 < number(name, value, most=most) < math.inf:
        raise ValueError(f"{name} must be finite and above 0, not {value!r}")
    return float(value)


def chance(name: str, value: Any) -> float:
    """Return `value` as a float from 0 to 1."""
    return number(name, value, least=0, most=1)


def one_of(name: str, value: Any, options: Iterable[Any]) -> Any:
    """Return `value` if it is one of `options`."""
    options = list(options)
    if value not in options:
        listed = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {listed}, not {value!r}{suggest(value, options)}")
    return value


def suggest(word: Any, options: Iterable[Any]) -> str:
    """Return a clause that offers the option nearest to a mistyped word, if any is near."""
    nearest = difflib.get_close_matches(str(word), [str(option) for option in options], n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def store(settings: Any, **checked: Any) -> None:
    """Put checked values into a frozen dataclass, from its ``__post_init__``."""
    for name, value in checked.items():
        object.__setattr__(settings, name, value)


def _check_range(name: str, value: Any, least: float, most: float) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if value != value:
        raise ValueError(f"{name} must be a number, not NaN")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value!r}")
    if not value <= most:
        raise ValueError(f"{name} must be at most {most}, not {value!r}")
