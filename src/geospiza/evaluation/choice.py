"""Choosing where and how to call the objective."""

import numbers
from typing import Any

from geospiza.core.checks import number, positive
from geospiza.core.numba.objectives import is_compiled
from geospiza.core.threads import worker_count
from geospiza.evaluation.chunking import Chunked, Chunking
from geospiza.evaluation.compiled import Compiled, numeric_sample
from geospiza.evaluation.local import Evaluator, Objective, Plain, Vectorized
from geospiza.spaces.layout import Layout


def choose_evaluator(
    f: Objective,
    layout: Layout,
    vectorized: bool,
    workers: Any,
    timeout: float | None,
    is_checkpointed: bool,
) -> Evaluator:
    """Return the way to call `f` that suits it."""
    chunking = Chunking(layout) if vectorized else None
    if timeout is not None and number("timeout", timeout) != float("inf"):
        timeout = positive("timeout", timeout)
    if isinstance(workers, numbers.Real):
        workers = worker_count("workers", workers)
        if timeout is None and chunking and is_checkpointed:
            return Chunked(f, layout, workers, chunking)
        if timeout is None:
            evaluator = local_evaluator(f, layout, vectorized, workers)
            if workers == 1 or not isinstance(evaluator, Plain):
                return evaluator
    from geospiza.evaluation.workers.dispatch import Dispatch

    return Dispatch(f, layout, chunking, workers, timeout)


def local_evaluator(f: Objective, layout: Layout, vectorized: bool, threads: int) -> Evaluator:
    """Return the way to call `f` in this process. A plain function gets no threads."""
    if vectorized:
        return Vectorized(f, layout, threads)
    if is_compiled(f) and (sample := numeric_sample(layout)) is not None:
        return Compiled(f, layout, sample, threads)
    return Plain(f, layout)
