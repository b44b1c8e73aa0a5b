"""A population's statistics, generation by generation."""

from typing import Any

import numpy as np

from geospiza.core.arrays import Array


class Logbook:
    """A callback that records the best value, the mean value and the diversity of each population.

    The values are those of its feasible members. With several objectives, `best` and `mean` have a
    column for each. A resumed run records the generations from where it resumes.

    Examples
    --------
    >>> import geospiza as gs
    >>> log = Logbook()
    >>> _ = gs.maximize(sum, gs.Binary(20), algorithm=gs.GA(), callback=log, target=20, seed=1)
    >>> print(log.generation[0], log.best[-1], log.diversity[-1] < log.diversity[0])
    1 20.0 True
    """

    def __init__(self) -> None:
        self._rows: list[tuple[Any, ...]] = []

    def __call__(self, result: Any) -> None:
        """Record a result's population, unless its generation is the last one recorded."""
        if result.nit and not (self._rows and self._rows[-1][0] == result.nit):
            population = result.population
            statistics = population.best(), population.mean(), population.diversity()
            self._rows.append((result.nit, result.nfev, *statistics))

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def generation(self) -> Array:
        """The number of each generation, from 1."""
        return self._column(0)

    @property
    def nfev(self) -> Array:
        """The evaluations made by its end."""
        return self._column(1)

    @property
    def best(self) -> Array:
        """The best value in its population. Without elitism this can get worse."""
        return self._column(2)

    @property
    def mean(self) -> Array:
        """The mean value."""
        return self._column(3)

    @property
    def diversity(self) -> Array:
        """The population's ``diversity()``."""
        return self._column(4)

    def plot(self, axes: Any = None) -> Any:
        """Draw the values and the diversity, on a pair of `axes` if given, and return the pair."""
        from geospiza.plot.generations import plot_generations

        return plot_generations(self.generation, self.best, self.mean, self.diversity, axes)

    def _column(self, place: int) -> Array:
        return np.array([row[place] for row in self._rows])
