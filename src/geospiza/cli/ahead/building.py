"""Running the small jobs on every core, and checking that they reached every kernel."""

import contextlib
import importlib
import logging
import multiprocessing
import os
import pkgutil
import signal
import warnings
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import geospiza
from geospiza.cli.ahead.jobs import PARTS
from geospiza.core.checks import one_of
from geospiza.core.extras import MissingExtraError, needs_extra
from geospiza.core.numba.inventory import Entry, inventory, processor
from geospiza.core.threads import worker_count

_PART_OF_PACKAGE = {"formulas": "formula", "places": "tsp"} | {part: part for part in PARTS}
_FOR_OLD_CHECKPOINTS = {
    "geospiza.lcs.xcs_population._enter_all",
    "geospiza.rules.annealing.evaluate",
}
"""These only carry on from what another release saved, so no job can call them."""
_MOST_PROCESSES = 16
"""Each process compiles the kernels that jobs share, so more would gain little."""


class Outcome(NamedTuple):
    """What was built and where, the kernels that no job called, and why any part was skipped."""

    kernels: int
    processor: str
    folder: str
    unreached: list[str]
    skipped: list[str]


def build(parts: Sequence[str], workers: int) -> Outcome:
    """Fill the kernel cache for these parts, or for all."""
    parts = [one_of("part", part, PARTS) for part in parts or PARTS]
    jobs = [(part, at) for part in PARTS if part in parts for at in range(len(PARTS[part]))]
    count = min(worker_count("workers", workers), len(jobs), _MOST_PROCESSES)
    kernels = _kernels_of(parts)
    folders = [kernel.folder for kernel in kernels]
    if None in folders:
        raise ValueError("no folder for the kernels is writable; set NUMBA_CACHE_DIR to one")
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _prepare_process)
    try:
        answers = list(pool.map(_run, jobs))
    finally:
        pool.shutdown(cancel_futures=True)
    reached = {name for names, _ in answers for name in names}
    skipped = {part: reason for (part, _), (_, reason) in zip(jobs, answers, strict=True) if reason}
    wanted = {kernel.name for kernel in kernels if _part_of(kernel.module) not in skipped}
    return Outcome(
        kernels=len(reached),
        processor=processor(),
        folder=os.path.commonpath([str(folder) for folder in folders]),
        unreached=sorted(wanted - reached - _FOR_OLD_CHECKPOINTS),
        skipped=[f"{part} is left out, as {reason}" for part, reason in skipped.items()],
    )


def _kernels_of(parts: Sequence[str]) -> list[Entry]:
    """Return every kernel that these parts define, whether or not a job calls it."""
    for module in pkgutil.walk_packages(geospiza.__path__, "geospiza.", onerror=lambda _: None):
        if _part_of(module.name) in parts:
            # A module may need an optional dependency, or another operating system.
            with contextlib.suppress(ImportError):
                importlib.import_module(module.name)
    return [kernel for kernel in inventory() if _part_of(kernel.module) in parts]


def _part_of(module: str) -> str:
    return _PART_OF_PACKAGE.get(module.split(".")[1], "search")


def _prepare_process() -> None:
    """Hide what the jobs would say to a user, and let Ctrl-C end the process without a word."""
    logging.getLogger("geospiza").disabled = True
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _run(job: tuple[str, int]) -> tuple[list[str], str | None]:
    """Return the kernels that this process has saved or loaded, and why the job cannot run."""
    try:
        with needs_extra("learn"):
            PARTS[job[0]][job[1]]()
    except MissingExtraError as error:
        return [], str(error)
    return [kernel.name for kernel in inventory() if kernel.is_saved], None
