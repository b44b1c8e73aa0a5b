"""The bounds that real and integer spaces share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from geospiza.core.arrays import Array
from geospiza.spaces.space import checked_size, elements


@dataclass(frozen=True, eq=False)
class Box:
    """Checked bounds, a pair a gene. `size` is None for a single scalar."""

    low: Array
    high: Array
    size: int | None
    log: bool

    @classmethod
    def checked(
        cls, low: Any, high: Any, size: Any, log: Any, read: Callable[[str, Any], Any]
    ) -> "Box":
        """Check a space's arguments; `read` checks one bound."""
        if not isinstance(log, bool | np.bool_):
            raise TypeError(f"log must be True or False, not {log!r}")
        if size is not None:
            size = checked_size(size)
        elif np.ndim(low) or np.ndim(high):
            size = checked_size(len(low if np.ndim(low) else high))

        def column(name: str, bound: Any) -> Array:
            named = elements(bound, size if np.ndim(bound) else None, name)
            return np.broadcast_to([read(*pair) for pair in named], size or 1).copy()

        box = cls(column("low", low), column("high", high), size, bool(log))
        box.refuse(box.low > box.high, "low must not be above high")
        box.refuse(box.log & (box.low <= 0), "log=True needs low above 0")
        return box

    def refuse(self, wrong: Array, rule: str) -> None:
        """Raise an error that names the first gene for which `wrong` is true."""
        if wrong.any():
            gene = int(wrong.argmax())
            where = "" if self.size is None else f" for gene {gene}"
            raise ValueError(f"{rule}, but low={self.low[gene]} and high={self.high[gene]}{where}")

    def read(self, value: Any, name: str, read: Callable[[str, Any, Any, Any], Any]) -> Array:
        """Return one solution's values, each checked against its bounds by `read`."""
        genes = zip(
            elements(value, self.size, name), self.low.tolist(), self.high.tolist(), strict=True
        )
        return np.array([read(*named, low, high) for named, low, high in genes], self.low.dtype)

    def describe(self, space: str) -> str:
        """Return the call that makes the space."""
        arguments = [
            repr(bound[0].item() if np.all(bound == bound[0]) else bound.tolist())
            for bound in (self.low, self.high)
        ]
        arguments += [f"size={self.size}"] * (self.size is not None) + ["log=True"] * self.log
        return f"{space}({', '.join(arguments)})"
