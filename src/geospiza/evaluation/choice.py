"""Choosing where and how to call the objective."""

import numbers
from typing import Any

from geospiza.core.checks import number, positive
from geospiza.core.numba.objectives import is_compiled
from geospiza.core.threads import worker_count
from geospiza.evaluation.compiled import Compiled, numeric_sample
from geospiza.evaluation.evaluator import Evaluator
from geospiza.evaluation.local import Objective, Plain, Vectorized
from geospiza.spaces.layout import Layout


def choose_evaluator(
    f: Objective, layout: Layout, vectorized: bool, workers: Any, timeout: float | None
) -> Evaluator:
    """Return the way to call `f` that suits it."""
    if timeout is not None and number("timeout", timeout) != float("inf"):
        timeout = positive("timeout", timeout)
    if isinstance(workers, numbers.Real):
        workers = worker_count("workers", workers)
        if timeout is None and vectorized:
            return Vectorized(f, layout, workers)
        if timeout is None and is_compiled(f) and (sample := numeric_sample(layout)) is not None:
            return Compiled(f, layout, sample, workers)
        if timeout is None and workers == 1:
            return Plain(f, layout)
    from geospiza.evaluation.workers.dispatch import Dispatcher

    return Dispatcher(f, layout, vectorized, workers, timeout)
