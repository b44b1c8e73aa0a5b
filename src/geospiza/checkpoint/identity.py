"""Refusing to resume a search whose space or objective has changed."""

import platform
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from geospiza.checkpoint.fingerprint import describe, fingerprint
from geospiza.checkpoint.options import CheckpointError
from geospiza.checkpoint.saver import contrast
from geospiza.checkpoint.store import Store
from geospiza.core.arrays import Floats
from geospiza.core.clock import Clock
from geospiza.evaluation.batch import Batch
from geospiza.evaluation.evaluator import Evaluator
from geospiza.spaces.headings import named_spaces
from geospiza.spaces.layout import Layout

STARTS = "the starting solutions"
# Fingerprints compare only if the same Python compiled the code and the same rules digested it.
_RULES = "{}.{} 2".format(*platform.python_version_tuple())
# Single precision, or a sum in another order, changes a value by less than these shares of it and
# of the run's typical value.
_RELATIVE_ERROR, _ABSOLUTE_ERROR = 1e-6, 1e-12
_MOST_CHECKS = 5
# Under noise, repeats may differ from a measured mean by so many standard errors. A run without
# one has only its luckiest value, from which they may differ by so many times their own range.
_STANDARD_ERRORS, _RANGES = 4, 12


class Identity:
    """The code and data that a search depends on, as digests by name."""

    def __init__(self, roots: Mapping[str, Any]) -> None:
        self.roots = roots
        self.prints: dict[str, str | None] = dict(fingerprint(roots))

    def changed(self, about: Mapping[str, Any]) -> list[str]:
        """Return the names of what differs from the recorded run."""
        then = about["fingerprint"]
        if about.get("fingerprint rules") != _RULES:
            then = {path: one for path, one in then.items() if path.startswith(STARTS)}
        changed = [path for path, one in self.prints.items() if then.get(path) not in (None, one)]
        self.prints |= {path: None for path, one in then.items() if one is None}
        return changed

    def about(self, has_run: bool) -> dict[str, Any]:
        """Return what to record. What a run itself changes, such as a counter, is left out."""
        if has_run:
            now = fingerprint(self.roots)
            self.prints = {
                path: one if now.get(path) == one else None for path, one in self.prints.items()
            }
        return {"fingerprint": self.prints, "fingerprint rules": _RULES}


def parameters(layout: Layout) -> dict[str, str]:
    """Return the description of each of a space's parameters, by name."""
    return {name: describe(one) for name, one in named_spaces(layout.space).items()}


def check_space(store: Store, layout: Layout) -> None:
    """Refuse another space, and say how to carry the old calls into a new run."""
    then, now = store.about["problem"]["space"], describe(layout.space)
    if then == now:
        return
    old, new, difference = (
        store.about.get("parameters", {}),
        parameters(layout),
        contrast(then, now),
    )
    known = repr(str(store.path))
    for name in old | new if old else ():
        if old.get(name) != new.get(name):
            difference = f"{name} was {old.get(name, 'absent')}, and is {new.get(name, 'absent')}"
            if name not in old or name not in new:
                known = f"Known({known}, fixed={{{name!r}: value}})"
            break
    raise CheckpointError(
        f"the checkpoint {store.path} is of a run with another space: {difference}. It is "
        f"unchanged. To carry its calls into a new run, name another checkpoint and pass "
        f"known={known}; a problem file takes known = {str(store.path)!r} under [run]."
    )


def refuse(store: Store, why: str) -> NoReturn:
    """Refuse another objective."""
    raise CheckpointError(
        f"the checkpoint {store.path} is of another objective or problem: {why}. The checkpoint "
        "is unchanged. If its stored values still hold, resume with checkpoint=Checkpoint(path, "
        "accept_changes=True), or --accept-changes on the command line; otherwise name another "
        "file."
    )


def check_behaviour(
    store: Store,
    stored: Batch,
    typical: Floats,
    stderr: Floats | None,
    evaluator: Evaluator,
    clock: Clock,
) -> None:
    """Evaluate a stored solution again, and refuse an objective that now gives something else.

    One call settles it, unless its value differs by more than any known noise. Then further calls
    tell a change from noise. A call that fails says nothing of the stored values. `stderr` is that
    of the stored value, if it is a noisy run's mean.
    """
    then, repeats = _scores(stored), list[Floats]()
    error = _RELATIVE_ERROR * np.abs(then) + _ABSOLUTE_ERROR * np.append(np.abs(typical), 1.0)
    while len(repeats) < _MOST_CHECKS:
        again = Batch(stored.genomes, stored.values.shape[1:], first=0)
        clock.exposed = True
        try:
            evaluator.evaluate(again, clock, False)
        finally:
            clock.exposed = False
        if again.errors or 0 in again.done:
            return
        repeats.append(_scores(again))
        with np.errstate(invalid="ignore"):
            spread = np.ptp(repeats, axis=0)
            allowed = _RANGES * spread
            if stderr is not None:
                variance = np.fmax(stderr**2 * store.about["noise"]["samples"], spread[:-1] ** 2)
                errors = np.sqrt(np.nan_to_num(stderr**2) + variance / len(repeats))
                allowed = np.append(_STANDARD_ERRORS * errors, np.inf)
            if (np.abs(np.mean(repeats, axis=0) - then) <= error + allowed).all():
                return
        if len(repeats) > 1 and stderr is None and not (spread > 0).any():
            break
    (*old, violation), (*new, now_violation) = then.tolist(), repeats[0].tolist()
    if old == new:
        refuse(store, f"its best broke the constraints by {violation}, and now by {now_violation}")
    shown = [one[0] if len(one) == 1 else one for one in (old, new)]
    refuse(store, "f has changed, as the best solution gave {} and now gives {}".format(*shown))


def _scores(batch: Batch) -> Floats:
    return np.append(batch.values[0], batch.violations[0])
