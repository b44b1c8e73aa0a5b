"""Threads for users' code, which may use Numba's ``parallel=True``."""

import weakref
from collections.abc import Callable, Sequence

import numba
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target

from geospiza.core.threads import Output, Part, Team


class ObjectiveTeam(Team):
    """A team that works on one thread while Numba's threading layer is "workqueue".

    That layer aborts the process if two threads enter it. Parallel code uses every core anyway.
    """

    def __init__(self, size: int) -> None:
        super().__init__(size)
        # Numba chooses its layer when it first compiles parallel code, as the first call may.
        self._first_alone = size > 1 and _layer() is None and _any_parallel_function()

    def map(self, work: Callable[[Part], Output], parts: Sequence[Part]) -> list[Output]:
        if self._first_alone and parts:
            self._first_alone = False
            return [work(parts[0]), *self.map(work, parts[1:])]
        if _layer() == "workqueue":
            return [work(part) for part in parts]
        return super().map(work, parts)


def _layer() -> str | None:
    try:
        return str(numba.threading_layer())
    except ValueError:
        return None


def _any_parallel_function() -> bool:
    known = list(cpu_target.typing_context._globals)
    functions = (reference() for reference in known if isinstance(reference, weakref.ref))
    return any(isinstance(f, Dispatcher) and f.targetoptions.get("parallel") for f in functions)
