"""The bounds that real and integer spaces share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from geospiza.core.arrays import Array
from geospiza.spaces.shapes import Shape, checked_shape, elements, size_argument, subscript
from geospiza.spaces.space import checked_flag


@dataclass(frozen=True, eq=False)
class Box:
    """Checked bounds and perhaps steps, one for each gene of a solution of this `shape`."""

    low: Array
    high: Array
    step: Array | None
    shape: Shape
    log: bool

    @classmethod
    def checked(
        cls, low: Any, high: Any, step: Any, size: Any, log: Any, read: Callable[[str, Any], Any]
    ) -> "Box":
        """Check a space's arguments; `read` checks one number."""
        widest = max(map(np.shape, (low, high, step)), key=len)
        size = (widest or None) if size is None else size
        shape = () if size is None else checked_shape(size)

        def column(name: str, given: Any) -> Array:
            # As in NumPy, a row of bounds holds for every row of a matrix.
            own = shape[-np.ndim(given) :] if np.ndim(given) else ()
            values = np.reshape([read(*pair) for pair in elements(given, own, name)], own)
            return np.broadcast_to(values, shape).flatten()

        steps = None if step is None else column("step", step)
        box = cls(column("low", low), column("high", high), steps, shape, checked_flag("log", log))
        box.refuse(box.low > box.high, "low must not be above high")
        box.refuse(box.log & (box.low <= 0), "log=True needs low above 0")
        if steps is not None and not np.all((steps > 0) & (steps < math.inf)):
            raise ValueError(f"step must be finite and above 0, not {step!r}")
        return box

    def refuse(self, wrong: Array, rule: str) -> None:
        """Raise an error that names the first gene for which `wrong` is true."""
        if wrong.any():
            gene = int(wrong.argmax())
            which = subscript(gene, self.shape) if len(self.shape) > 1 else gene
            where = f" for gene {which}" if self.shape else ""
            raise ValueError(f"{rule}, but low={self.low[gene]} and high={self.high[gene]}{where}")

    def read(self, value: Any, name: str, read: Callable[[str, Any, Any, Any], Any]) -> Array:
        """Return one solution's values, each checked against its bounds by `read`."""
        genes = zip(
            elements(value, self.shape, name), self.low.tolist(), self.high.tolist(), strict=True
        )
        return np.array([read(*named, low, high) for named, low, high in genes], self.low.dtype)

    def describe(self, space: str) -> str:
        """Return the call that makes the space."""
        arguments = [self.text(self.low), self.text(self.high), *size_argument(self.shape)]
        arguments += ["log=True"] * self.log
        arguments += [] if self.step is None else [f"step={self.text(self.step)}"]
        return f"{space}({', '.join(arguments)})"

    def text(self, values: Array) -> str:
        """Return a number for each gene as a user would write it."""
        return repr(
            (values[0] if np.all(values == values[0]) else values.reshape(self.shape)).tolist()
        )
