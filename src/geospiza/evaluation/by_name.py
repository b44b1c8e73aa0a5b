"""Objectives that return their values in a dict."""

import dataclasses
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from geospiza.evaluation.errors import SetupError
from geospiza.evaluation.outcome import Outcome


def in_order(returned: Any, names: Sequence[str]) -> Any:
    """Return values by name, alone or in an `Outcome`, as a tuple. Others stay as they are."""
    if isinstance(returned, Outcome) and isinstance(returned.value, Mapping):
        return dataclasses.replace(returned, value=in_order(returned.value, names))
    if not isinstance(returned, Mapping):
        return returned
    if returned.keys() != set(names):
        raise SetupError(
            f"The objective's values must have the keys {list(names)}, not {list(returned)}; "
            "put other outputs in an Outcome's info"
        )
    return tuple(returned[name] for name in names)


@dataclasses.dataclass(frozen=True)
class ByName:
    """An objective whose values are put in the order of their `names`."""

    objective: Callable[[Any], Any]
    names: Sequence[str]

    def __call__(self, x: Any) -> Any:
        returned = self.objective(x)
        if isinstance(returned, Awaitable):
            return self._when_done(returned)
        return in_order(returned, self.names)

    async def _when_done(self, returned: Awaitable[Any]) -> Any:
        return in_order(await returned, self.names)
