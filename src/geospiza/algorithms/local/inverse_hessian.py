"""The limited-memory inverse Hessian of L-BFGS (Nocedal, 1980)."""

import numpy as np

from geospiza.core.arrays import Array, Floats

_MOST_PAIRS = 60
_LEAST_PAIRS = 8


class InverseHessian:
    """The latest steps and changes of gradient, which stand for an inverse Hessian (L-BFGS).

    Products use einsum, as BLAS would start threads on thousands of genes.

    Attributes
    ----------
    stretch
        The inverse Hessian's diagonal, up to a factor, before any step is known.
    """

    def __init__(self, size: int) -> None:
        self.most = min(10 + 3 * size, _MOST_PAIRS, max(_LEAST_PAIRS, 20_000 // size))
        self.steps = self.changes = np.empty((0, size))
        self.stretch: Floats = np.ones(size)

    def add(self, step: Floats, change: Floats) -> None:
        """Remember a step, forgetting the oldest if need be."""
        self.steps = np.concatenate([self.steps[1 - self.most :], step[None]])
        self.changes = np.concatenate([self.changes[1 - self.most :], change[None]])

    def divide(self, gradients: Floats, free: Array) -> Floats | None:
        """Multiply a gradient, or rows of them, by the inverse Hessian of the `free` genes.

        This is the two-loop recursion in matrix form (Byrd, Nocedal and Schnabel, 1994). It
        returns None if no step has yet curved upward.
        """
        s, y = self.steps * free, self.changes * free
        curving = np.einsum("ij,ij->i", s, y)
        upward = (curving > 0) & (curving < np.inf)
        if not upward.all():
            s, y, curving = s[upward], y[upward], curving[upward]
        if not len(s):
            return None
        inverse = np.linalg.inv(np.triu(np.einsum("ik,jk->ij", s, y)))
        # The boldest scale of any pair: too short a step in a flat direction is slow to correct.
        scale = (curving / np.einsum("ij,ij,j->i", y, y, self.stretch)).max()
        first = _times(_times(gradients, s.T), inverse.T)
        partial = (gradients - _times(first, y)) * (scale * self.stretch)
        second = _times(curving * first - _times(partial, y.T), inverse)
        divided: Floats = partial + _times(second, s)
        return divided


def _times(rows: Floats, matrix: Floats) -> Floats:
    product: Floats = np.einsum("...i,ij->...j", rows, matrix)
    return product
