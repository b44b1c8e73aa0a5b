"""CMA-ES's weights and learning rates, after Hansen's tutorial (2016), table 1."""

import functools
import math

import numpy as np

from geospiza.core.arrays import Floats

# The places in an array of rates. The weights, best rank first, fill it from WEIGHTS on.
MU_EFF, C_SIGMA, D_SIGMA, C_C, C_1, C_MU, DECAY, CHI, LAG, WEIGHTS = range(10)


def default_population(size: int) -> int:
    """Return the usual number of samples a generation for `size` genes."""
    return 4 + int(3 * math.log(max(size, 1)))


@functools.lru_cache(maxsize=256)
def rates_for(size: int, population: int, diagonal: bool, active: bool) -> Floats:
    """Return the rates for `size` genes. The array is shared, and must not be changed."""
    n = size
    weights = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))
    good, bad = weights[: population // 2], weights[population // 2 :]
    mu_eff, mu_eff_bad = (part.sum() ** 2 / np.square(part).sum() for part in (good, bad))

    # Akimoto and Hansen's rates (2020) follow from the number of entries that are learned.
    entries = n if diagonal else n * (n + 1) / 2
    c_1 = 1 / (2 * (entries / n + 1) * (n + 1) ** 0.75 + mu_eff / 2)
    c_mu = min((mu_eff + 1 / mu_eff - 2 + population / (2 * population + 10)) * c_1, 1 - c_1)
    c_sigma = (mu_eff + 2) / (n + mu_eff + 5)

    negative = min(1 + c_1 / c_mu, 1 + 2 * mu_eff_bad / (mu_eff + 2)) if active else 0.0
    if not diagonal:
        negative = min(negative, (1 - c_1 - c_mu) / (n * c_mu))  # Keeps C positive definite.
    good /= good.sum()
    bad *= negative / -bad.sum()

    rates = np.concatenate([np.empty(WEIGHTS), weights])
    rates[MU_EFF], rates[C_SIGMA], rates[C_1], rates[C_MU] = mu_eff, c_sigma, c_1, c_mu
    rates[D_SIGMA] = 1 + c_sigma + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1)
    rates[C_C] = math.sqrt(mu_eff * c_1) / 2
    rates[DECAY] = c_1 + c_mu * (1 - negative)
    rates[CHI] = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))
    rates[LAG] = max(1, int(0.5 / (n * (c_1 + c_mu))))
    return rates
