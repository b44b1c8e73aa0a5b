"""Tasks on shares that add up to 1. Each returns their number, their two bounds, and a cost."""

import numpy as np


def blend(rng):
    """Match a product's properties. The best blend uses every ingredient."""
    properties = rng.random((6, 8))
    wanted = rng.dirichlet(np.full(6, 3)) @ properties
    return 6, 0, 1, lambda w: np.square(w @ properties - wanted).sum()


def portfolio(rng):
    """The best portfolio leaves most assets out."""
    loads, gains = rng.normal(0.4, 0.5, (10, 3)), rng.random(10)
    risk = loads @ loads.T + np.diag(rng.uniform(0.05, 0.4, 10))
    return 10, 0, 1, lambda w: w @ risk @ w - 1.5 * gains @ w


def budget(rng):
    returns, scales = rng.uniform(0.5, 2, 8), rng.uniform(0.05, 0.4, 8)
    return 8, 0.02, 0.25, lambda w: -returns @ (1 - np.exp(-w / scales))


def queues(rng):
    loads = rng.dirichlet(np.ones(5))
    return 5, 0, 1, lambda w: (loads / (w + 0.02)).sum()


def glaze(rng):
    """Scheffé's cubic model of a mixture."""
    linear, pairs = rng.random(4), np.triu(rng.normal(-1, 1.5, (4, 4)), 1)
    triple = rng.normal(0, 8, 4)
    return (
        4,
        0,
        1,
        lambda w: linear @ w + w @ pairs @ w + triple @ (w * np.roll(w, 1) * np.roll(w, 2)),
    )


def ensemble(rng):
    """The log loss of a weighted mean of classifiers."""
    chances = rng.beta(rng.uniform(1.5, 3, (8, 1)), 1.2, (8, 60))
    return 8, 0, 1, lambda w: -np.log(w @ chances).mean()


def diet(rng):
    content, price = rng.lognormal(0, 0.7, (7, 5)), rng.uniform(0.5, 2, 7)
    return 7, 0, 0.35, lambda w: price @ w + 4 * np.square(np.maximum(1.4 - w @ content, 0)).sum()


def spectrum(rng):
    """Unmix a spectrum of three pigments among twelve."""
    pigments, true = rng.random((12, 30)), np.zeros(12)
    true[rng.permutation(12)[:3]] = rng.dirichlet(np.full(3, 3))
    return 12, 0, 1, lambda w: np.square((w - true) @ pigments).sum()


def crews(rng):
    """Finish the slowest of six jobs soonest, with the maximum smoothed."""
    work = rng.uniform(0.3, 2, 6)
    return 6, 0.05, 1, lambda w: np.linalg.norm(work / w**0.7, 8)


TUNING = [blend, portfolio, budget, queues]
HELD_OUT = [glaze, ensemble, diet, spectrum, crews]
