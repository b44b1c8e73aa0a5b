"""What a designer asks of a run: which limits bind, which bounds are reached, where time went."""

import heapq
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from geospiza.checkpoint.record import Record
from geospiza.core.arrays import Floats, Indices
from geospiza.evaluation.commands.scoring import Limit, Scoring
from geospiza.evaluation.describe import columns

# A limit binds within this share of its size, or of its quantity's spread if that is less.
_BINDING_SHARE = 0.02
# A parameter is at a bound within this share of its range.
_BOUND_SHARE = 0.005


class LimitState(NamedTuple):
    """A constraint at the best solution.

    `binding` is the share of the best, or of a front, that are at the limit, and `met` the share
    of all evaluations that keep to it.
    """

    limit: Limit
    value: float
    margin: float
    is_broken: bool
    binding: float
    met: float


class Parameter(NamedTuple):
    """A parameter at the best solution. `at_low` and `at_high` are shares, as `binding` is."""

    name: str
    value: Any
    bounds: tuple[float, float] | None
    at_low: float
    at_high: float


class Timing(NamedTuple):
    """The calls whose times were kept, with the pauses between one run and its resume cut out."""

    rows: Indices
    starts: Floats
    seconds: Floats
    lanes: Indices
    workers: int
    busy: float


def limit_states(record: Record, rows: Indices) -> Iterator[LimitState]:
    """Yield the state of each constraint, judged on `rows`, which include the best."""
    rows = rows[~np.isnan(record.values[rows]).any(axis=1)]
    at_best = rows.searchsorted(record.best)
    for limit, values in _quantities(record, rows.tolist()):
        excesses = np.array([limit.excess(value) for value in values.tolist()])
        is_equality = limit.sign == "=="
        is_met = np.array([limit.is_met(value) for value in values.tolist()])
        finite = values[np.isfinite(values)]
        spread = np.ptp(np.quantile(finite, [0.05, 0.95])) if len(finite) else 0.0
        reach = _BINDING_SHARE * min(abs(limit.bound) or np.inf, spread)
        binding = (is_met & (is_equality | (excesses >= -reach)))[at_best].mean()
        best = at_best[0]
        yield LimitState(
            limit, values[best], 0 - excesses[best], not is_met[best], binding, is_met.mean()
        )


def _quantities(record: Record, rows: list[int]) -> Iterator[tuple[Limit, Floats]]:
    if settings := record.about.get("limits"):
        scoring = Scoring(**settings)
        outputs = [record.outputs(at) for at in rows]
        known = [
            (scoring.values(record.xs[at], one), one) for at, one in zip(rows, outputs, strict=True)
        ]
        for limit in scoring.limits:
            yield limit, np.array([scoring.measure(limit, *one) for one in known])
        return
    for name, values in record.excesses(rows).items():
        if sign := {"constraints": "<=", "equalities": "=="}.get(name.partition("[")[0]):
            yield Limit(name, name, sign, 0.0), np.array(values, float)


def parameters(record: Record) -> Iterator[Parameter]:
    """Yield each parameter of the best solution, or of a front's first."""
    for name, settings in columns([record.xs[at] for at in record.best]).items():
        bounds, shares = record.bounds(name), [0.0, 0.0]
        if bounds and bounds[0] < bounds[1] and all(type(one) in (int, float) for one in settings):
            scale = np.log if record.is_logarithmic(name) else np.asarray
            low, high = scale(bounds)
            places = (scale(settings) - low) / (high - low)
            reach = _BOUND_SHARE * (type(settings[0]) is float)
            shares = [(places <= reach).mean(), (places >= 1 - reach).mean()]
        yield Parameter(name, settings[0], bounds, *shares)


def timing(record: Record) -> Timing | None:
    """Return how the calls filled the workers' time, or None if their times were not kept."""
    timed = [(at, row) for at, row in enumerate(record.rows) if row.number > 0 and row.ended]
    calls = np.array([(row.ended, row.seconds, at) for at, row in timed], float).reshape(-1, 3)
    calls[:, 0] -= calls[:, 1]
    if not len(calls) or sum(row.tries for _, row in timed) < record.nfev / 2:
        return None
    starts, seconds, rows = calls[calls[:, 0].argsort()].T
    pauses = (starts[1:] - np.maximum.accumulate(starts + seconds)[:-1]).clip(0)
    # The run's own clock stood still between a stop and a resume: those are the longest pauses.
    surplus = (starts + seconds).max() - starts[0] - record.about["seconds"]
    for at in np.argsort(-pauses):
        if not 0 < pauses[at] < 2 * surplus or pauses[at] < 1:
            break
        starts[at + 1 :] -= pauses[at]
        surplus -= pauses[at]
    starts -= starts[0]
    workers = record.about.get("workers") or 1
    busy = seconds.sum() / (workers * (starts + seconds).max() or 1)
    lanes = _lanes(starts, seconds, workers)
    return Timing(rows.astype(np.int64), starts, seconds, lanes, workers, min(busy, 1.0))


def _lanes(starts: Floats, seconds: Floats, workers: int) -> Indices:
    """Give each call to the worker that has been free longest, as the real one is not stored."""
    free, lanes = [(0.0, lane) for lane in range(workers)], []
    for end in (starts + seconds).tolist():
        lanes.append(free[0][1])
        heapq.heapreplace(free, (end, lanes[-1]))
    return np.array(lanes)
