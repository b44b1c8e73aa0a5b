"""Tasks on subsets. Each returns the number of items, the size, and the cost of any subset."""

import numpy as np


def distances(first, second):
    return np.linalg.norm(first[:, None] - second, axis=2)


def regression(rng, rows, count, relevant, correlation):
    """Return the mean squared residual of a least-squares fit on some columns."""
    table = rng.standard_normal((rows, count))
    for column in range(1, count):
        table[:, column] += correlation * (table[:, column - 1] - table[:, column] / 2)
    table = table[:, rng.permutation(count)]
    target = table[:, :relevant] @ rng.uniform(0.3, 1, relevant) + rng.standard_normal(rows)
    table = table[:, rng.permutation(count)]
    gram, moments, total = table.T @ table, table.T @ target, target @ target
    return lambda s: (total - moments[s] @ np.linalg.solve(gram[s][:, s], moments[s])) / rows


def medians(rng):
    far = distances(rng.random((60, 2)), rng.random((200, 2)))
    return 60, 8, lambda s: far[s].min(axis=0).mean()


def coverage(rng):
    covers, worth = distances(rng.random((80, 2)), rng.random((400, 2))) < 0.17, rng.random(400)
    return 80, 10, lambda s: -worth @ covers[s].any(axis=0)


def design(rng):
    rows = rng.standard_normal((50, 6))
    return 50, 8, lambda s: -np.linalg.slogdet(rows[s].T @ rows[s] + 0.01 * np.eye(6))[1]


def features(rng):
    return 40, 6, regression(rng, 80, 40, 10, 0.8)


def sparse_features(rng):
    return 200, 5, regression(rng, 150, 200, 5, 0.3)


def dispersion(rng):
    far = np.triu(rng.random((50, 50)), 1)
    return 50, 10, lambda s: -far[s][:, s].sum()


def warehouses(rng):
    far, rent = distances(rng.random((40, 2)), rng.random((100, 2))), rng.uniform(1, 2, 40)
    return 40, (1, 15), lambda s: far[s].min(axis=0).sum() + rent[s].sum()


def sensors(rng):
    sites, field = rng.random((64, 2)), rng.random((80, 2))
    own, cross = (np.exp(-8 * distances(sites, one) ** 2) for one in (sites, field))
    own += np.diag(rng.uniform(0.02, 0.2, 64))
    return 64, 8, lambda s: 80 - (cross[s] * np.linalg.solve(own[s][:, s], cross[s])).sum()


def clinics(rng):
    towns = rng.random((12, 2))
    homes = towns[rng.integers(12, size=300)] + 0.07 * rng.standard_normal((300, 2))
    far = distances(homes[:100], homes) ** 2 * rng.lognormal(0, 0.7, 300)
    return 100, 10, lambda s: far[s].min(axis=0).mean()


def worst_trip(rng):
    far = distances(rng.random((40, 2)), rng.random((120, 2)))
    return 40, 5, lambda s: far[s].min(axis=0).max()


def holdings(rng):
    loads = rng.normal(0.3, 0.6, (45, 4))
    risk = loads @ loads.T + np.diag(rng.uniform(0.1, 1, 45))
    return 45, 7, lambda s: risk[s][:, s].mean()


def adverts(rng):
    misses = 1 - rng.random((150, 200)) * (
        rng.random((150, 200)) < rng.uniform(0.02, 0.12, (150, 1))
    )
    return 150, 12, lambda s: misses[s].prod(axis=0).sum()


def model_terms(rng):
    residual = regression(rng, 100, 50, 8, 0.7)
    return 50, (1, 15), lambda s: 100 * np.log(residual(s)) + np.log(100) * len(s)


def columns(rng):
    table = rng.standard_normal((40, 8)) @ rng.standard_normal((8, 30))
    table += rng.standard_normal((40, 30))
    gram = table.T @ table
    return 30, 4, lambda s: gram.trace() - (gram[s] * np.linalg.solve(gram[s][:, s], gram[s])).sum()


TUNING = [medians, coverage, design, features, sparse_features, dispersion, warehouses]
HELD_OUT = [sensors, clinics, worst_trip, holdings, adverts, model_terms, columns]
