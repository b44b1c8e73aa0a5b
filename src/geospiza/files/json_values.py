"""Any value in JSON's own types."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def jsonable(value: Any, not_finite: Callable[[float], Any] | None = None) -> Any:
    """Return `value` with its arrays as lists, and other objects that JSON lacks as text.

    Strict JSON has no NaN or infinity. If `not_finite` is given, it says what stands for them.
    """
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in ("biu" if not_finite else "biuf"):
            return value.tolist()
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item, not_finite) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item, not_finite) for item in value]
    if isinstance(value, float) and not_finite and not math.isfinite(value):
        return not_finite(value)
    if value is None or isinstance(value, int | float | str):
        return value
    is_code = isinstance(value, type) or inspect.isroutine(value)
    return value.__name__ if is_code else str(value)
