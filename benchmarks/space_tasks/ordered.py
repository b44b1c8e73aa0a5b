"""Tasks on ordered choices. Each returns the lists of options, and a cost that is 0 at best."""

import numpy as np

PIPES = [15, 20, 25, 32, 40, 50, 65, 80, 100, 125, 150, 200, 250, 300]
E12 = [10, 12, 15, 18, 22, 27, 33, 39, 47, 56, 68, 82, 100, 120, 150, 180, 220, 270, 330, 390]


def grades(rng):
    best, weights = rng.integers(9, size=8), rng.uniform(0.3, 2, 8)
    return 8 * [list(range(9))], lambda x: weights @ np.abs(x - best) ** 1.5


def pipes(rng):
    """Each pipe's price, and the pressure that it loses."""
    flows = rng.uniform(30, 160, (6, 1))

    def costs(widths):
        return widths / flows + (flows / widths) ** 5 / 5

    least = costs(np.array(PIPES)).min(axis=1).sum()
    return 6 * [PIPES], lambda x: costs(x[:, None]).sum() - least


def resistors(rng):
    """Five resistors whose ratios and products set a circuit's gains."""
    best, mixing = np.log(rng.choice(E12, 5)), np.eye(5) + rng.integers(-1, 2, (5, 5)) / 3
    return 5 * [E12], lambda x: np.square((np.log(x) - best) @ mixing).sum()


TUNING = [grades]
HELD_OUT = [pipes, resistors]
