"""What the user is told of an `Evolution`: its progress, and its result."""

import functools
import math
from typing import Any, TypeVar

from geospiza.evaluation.outcome import Failure
from geospiza.results.keeper import Prefix, Summary
from geospiza.run.evolution import Evolution
from geospiza.run.failures import FEWEST_IN_A_ROW, Failed
from geospiza.run.loop import RUNNING
from geospiza.run.progress import Status
from geospiza.spaces.layout import Layout

Found = TypeVar("Found")


def status_of(evolution: Evolution[Any]) -> Status:
    """Say how far the search is, counting evaluations that have yet to be settled."""
    limits, failures = evolution.limits, evolution.failures.listed
    nfev = evolution.counts.nfev + sum(batch.done.count(1) for batch in evolution.pending.copy())
    bounded = min(limits.evals, limits.generations) < math.inf
    share = max(evolution.spent(), nfev / limits.evals) if bounded else None
    failed = f", {len(failures):,} failed" if failures else ""
    best = (evolution.estimate or evolution.keeper).describe()
    return Status(share, f"{nfev:,} evaluation{'s' * (nfev != 1)}{failed}, {best}", best)


def result_of(evolution: Evolution[Found], message: str) -> Found:
    """Return what has been found so far."""
    counts, failures, trace = evolution.counts, evolution.failures, evolution.running.trace()
    if failures.streak >= FEWEST_IN_A_ROW and not failures.is_all_failed:
        message += f" The last {failures.streak:,} solutions all failed."
    if evolution.is_noisy and evolution.estimate is None and message != RUNNING:
        message += " The best was not measured again, so the noise flatters its value."
    seed = evolution.seed if evolution.is_repeatable else None
    return evolution.keeper.result(
        Summary(
            *(counts.nfev, counts.nit, message, seed),
            failures=functools.partial(_decoded, Prefix(failures.listed), evolution.layout),
            breedings=None if trace is None else Prefix(trace),
            # A search that has stopped changes it no more, and a copy could fill the memory.
            population=evolution.running.population(copied=not evolution.reason),
            is_noisy=evolution.is_noisy,
            estimate=evolution.estimate,
        )
    )


def _decoded(failed: Prefix[Failed], layout: Layout) -> list[Failure]:
    return [Failure(layout.solution(one.genomes), one.error, one.traceback) for one in failed()]
