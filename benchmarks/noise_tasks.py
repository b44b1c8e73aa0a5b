"""Noisy tasks. Each has a function for its true mean, so that regret can be measured.

Those in `TUNING` were used to choose the default's settings, and those in `HELD_OUT` were not.
"""

from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np


class Task(NamedTuple):
    """`sample(x, rng)` is one noisy value, on the unit cube, of which `mean(x)` is the mean."""

    name: str
    size: int
    sample: Callable
    mean: Callable
    best: float = 0.0


def additive(name, size, mean, deviation, draw=None):
    """Return a task with noise of one size everywhere, normal unless `draw` says otherwise."""
    draw = draw or (lambda rng: rng.normal())
    return Task(name, size, lambda x, rng: mean(x) + deviation * draw(rng), mean)


def turned(size, seed):
    """Return a function that moves the optimum off the middle and turns the axes."""
    rng = np.random.default_rng(seed)
    centre, (turn, _) = rng.uniform(0.2, 0.8, size), np.linalg.qr(rng.normal(size=(size, size)))
    return lambda x: turn @ (x - centre)


def ellipsoid(size, condition, seed):
    place, weights = turned(size, seed), np.geomspace(1, condition, size)
    return lambda x: 10 * weights @ place(x) ** 2


def rosenbrock(x):
    z = 4 * x - 2
    return np.sum(100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2)


def ackley(size, seed):
    place = turned(size, seed)

    def mean(x):
        z = 10 * place(x)
        return (
            20
            + np.e
            - 20 * np.exp(-0.2 * np.sqrt(z @ z / size))
            - np.exp(np.cos(6.283185307179586 * z).mean())
        )

    return mean


def skewed(size, seed):
    place = turned(size, seed)
    return lambda x: np.sum(np.exp(z := 6 * place(x)) - z - 1)


def cone(size, seed):
    place = turned(size, seed)
    return lambda x: 5 * np.abs(place(x)).sum()


def proportional(name, size, mean):
    """Return a task whose noise is 30% of its value."""
    return Task(
        name,
        size,
        lambda x, rng: (1 + mean(x)) * (1 + 0.3 * rng.normal()),
        lambda x: 1 + mean(x),
        1.0,
    )


def newsvendor(size):
    """Stock for products with exponential demands, where a lost sale costs four unsold items."""
    means = np.linspace(0.12, 0.45, size)

    def sample(x, rng):
        short = rng.exponential(means, (8, size)) - x
        return np.maximum(4 * short, -short).sum(axis=1).mean()

    def mean(x):
        return np.sum(x - means + 5 * means * np.exp(-x / means))

    return Task("newsvendor", size, sample, mean, mean(means * np.log(5)))


def yield_rate(size, seed):
    """The share of 20 parts that fail, which is nearly all of them far from the best settings."""
    place = turned(size, seed)

    def mean(x):
        return 1 - 0.9 * np.exp(-3 * place(x) @ place(x))

    return Task("yield", size, lambda x, rng: rng.binomial(20, mean(x)) / 20, mean, 0.1)


def minibatch_fit():
    """A decay curve with four constants, fitted to ten fresh noisy readings at each call."""
    times, truth = np.linspace(0, 5, 200), np.array([0.7, 0.3, 0.25, 0.8])

    def curve(x, at):
        return 3 * x[0] * np.exp(-2 * x[1] * at) * np.cos(4 * x[2] * at) + x[3]

    def sample(x, rng):
        at = rng.choice(times, 10)
        return np.mean((curve(x, at) - curve(truth, at) - 0.3 * rng.normal(size=10)) ** 2)

    return Task(
        "curve fit",
        4,
        sample,
        lambda x: np.mean((curve(x, times) - curve(truth, times)) ** 2) + 0.09,
        0.09,
    )


TUNING = [
    additive("sphere", 5, ellipsoid(5, 1, 1), 0.5),
    additive("ellipsoid", 8, ellipsoid(8, 100, 2), 1.0),
    additive("Rosenbrock", 3, rosenbrock, 1.0),
    additive("Ackley", 4, ackley(4, 3), 0.7),
    proportional("proportional noise", 6, ellipsoid(6, 10, 4)),
    additive("skewed bowl", 2, skewed(2, 5), 0.3),
]
HELD_OUT = [
    newsvendor(5),
    yield_rate(4, 6),
    minibatch_fit(),
    additive("cone", 6, cone(6, 7), 0.5),
    additive("heavy tails", 3, ellipsoid(3, 30, 8), 0.3, lambda rng: rng.standard_t(3)),
    additive("wide bowl", 10, skewed(10, 9), 0.5),
]

POLICY_WEIGHTS = 41


@numba.njit
def pendulum(weights, angle, speed):
    """Return the cost of one episode of Gymnasium's Pendulum, under a network of 8 hidden units."""
    cost = 0.0
    for _ in range(200):
        torque, cosine, sine = weights[40], np.cos(angle), np.sin(angle)
        for unit in range(8):
            own = weights[5 * unit : 5 * unit + 5]
            torque += own[4] * np.tanh(
                own[0] * cosine + own[1] * sine + own[2] * speed / 4 + own[3]
            )
        torque = 2 * np.tanh(torque)
        cost += ((angle + np.pi) % (2 * np.pi) - np.pi) ** 2 + 0.1 * speed**2 + 0.001 * torque**2
        speed = min(max(speed + (15 * sine + 3 * torque) * 0.05, -8.0), 8.0)
        angle += speed * 0.05
    return cost


def episode(x, rng):
    return pendulum(6 * x - 3, rng.uniform(-np.pi, np.pi), rng.uniform(-1, 1))


def _mean_episode(x):
    rng = np.random.default_rng(0)
    return np.mean([episode(x, rng) for _ in range(100)])


PENDULUM = Task("Pendulum", POLICY_WEIGHTS, episode, _mean_episode)
