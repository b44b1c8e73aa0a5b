"""Sign retrieval by beam search (Lowerre, 1976), for the constraint ``abs(h(x)) - tolerance``.

This is phase retrieval on reals. The kink lies just where the constraint holds, so no smooth model
fits it; but one fits h itself.
"""

import numpy as np

from geospiza.core.arrays import Floats

# The assignments of signs that the beam search keeps.
_BEAM = 32
# Signs are believed if they leave this share, or less, of what a smooth function fails to explain.
_EVIDENCE = 0.2


def with_signs(offsets: Floats, magnitudes: Floats) -> Floats | None:
    """Return the magnitudes with the signs that make them smoothest, or None if none are needed.

    `offsets` holds the points, less one in their midst.
    """
    order = np.argsort(-magnitudes, kind="stable")
    products = offsets[order] @ offsets[order].T
    products /= products.diagonal().mean() + 1e-300
    kernel = 10 + products * (1 + products * (0.1 + 0.003 * products))
    kernel.flat[:: len(kernel) + 1] += 1e-10 * kernel.diagonal() + 1e-4 * products.diagonal() ** 3
    whitener = np.linalg.inv(np.linalg.cholesky(kernel))
    sizes = magnitudes[order] / (magnitudes.max() + 1e-300)
    beam, errors = sizes[None].copy(), np.zeros(1)
    for row in range(1, len(sizes)):
        expected, own = beam[:, :row] @ whitener[row, :row], whitener[row, row] * sizes[row]
        both = np.concatenate([errors + (expected + own) ** 2, errors + (expected - own) ** 2])
        kept = both.argsort(kind="stable")[:_BEAM]
        is_negative, beam, errors = kept >= len(beam), beam[kept % len(beam)], both[kept]
        beam[is_negative, row] *= -1
    if errors[0] >= _EVIDENCE * np.square(whitener[1:] @ sizes).sum():
        return None
    signed: Floats = np.copysign(magnitudes, beam[0, order.argsort()])
    return signed
