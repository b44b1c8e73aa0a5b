"""The Protocol of a state that keeps a population, which users see as ``result.population``."""

from typing import Protocol, runtime_checkable

from geospiza.core.pool import Pool


@runtime_checkable
class HasPopulation(Protocol):
    """A state that keeps evaluated individuals."""

    def current_population(self) -> Pool | None:
        """Return them, or None before the first `tell`. The arrays may be the state's own."""
