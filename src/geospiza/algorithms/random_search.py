"""Random search (Brooks, 1958), the baseline: independent uniform draws."""

from dataclasses import dataclass

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup
from geospiza.core.arrays import Floats, Genomes
from geospiza.core.checks import store, whole
from geospiza.core.pool import Pool


@dataclass(frozen=True, kw_only=True)
class RandomSearch:
    """Draw `population` solutions a generation, each gene uniform on its own scale."""

    population: int = 100

    def __post_init__(self) -> None:
        store(self, population=whole("population", self.population, 1, MOST_INDIVIDUALS))

    def start(self, setup: Setup) -> "RandomState":
        """Begin a search."""
        return RandomState(self.population, setup)


class RandomState:
    """A random search under way."""

    def __init__(self, population: int, setup: Setup) -> None:
        self.population, self.layout, self.stream = population, setup.layout, setup.stream
        self.batch = setup.first_batch(population)
        self.scored: Pool | None = None

    def ask(self) -> Genomes:
        return self.batch

    def tell(self, costs: Floats, violations: Floats, spent: float) -> None:
        self.scored = Pool(self.batch, costs, violations)
        self.batch = self.layout.sample(self.stream, self.population)

    def current_population(self) -> Pool | None:
        return self.scored
