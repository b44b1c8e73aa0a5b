"""Users' own operators: the Protocols they follow, and the adapters that check what they return.

An operator gets copies, and draws from the generator that it is given, so a seed fixes the run.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from geospiza.core.arrays import Array, Floats, Indices
from geospiza.core.calls import Call
from geospiza.core.pool import Pool
from geospiza.core.random import Stream, generator
from geospiza.core.ranking import ranks
from geospiza.operators.crossover import Crossover, Mating
from geospiza.operators.mutation import Mutation
from geospiza.operators.replacement import Replacement
from geospiza.operators.scaling import Scaling
from geospiza.operators.selection import Selection
from geospiza.spaces.genes import Genes, Kind


@runtime_checkable
class CustomScaling(Protocol):
    """A user's way from costs to fitness."""

    def scale(self, costs: Floats) -> ArrayLike:
        """Return a fitness, not negative, for each finite cost. Lower costs are better."""


@runtime_checkable
class CustomSelection(Protocol):
    """A user's way to choose parents."""

    def select(self, fitness: Floats, count: int, rng: Generator) -> ArrayLike:
        """Return the rows of `count` parents. Higher fitness is better."""


@runtime_checkable
class CustomCrossover(Protocol):
    """A user's crossover."""

    def cross(
        self, first: Array, second: Array, genes: Genes, rng: Generator
    ) -> tuple[ArrayLike, ArrayLike]:
        """Return two arrays of children, a row of each for each row of parents."""


@runtime_checkable
class CustomMutation(Protocol):
    """A user's mutation."""

    def mutate(self, genomes: Array, genes: Genes, rng: Generator) -> ArrayLike:
        """Return the mutated rows. It may change `genomes` and return it."""


@runtime_checkable
class CustomReplacement(Protocol):
    """A user's way to form the next generation."""

    def survive(self, parents: Floats, children: Floats, rng: Generator) -> ArrayLike:
        """Given joint ranks, 0 the best, return as many rows as parents; children come second."""


@runtime_checkable
class SuitsKinds(Protocol):
    """A crossover or mutation that is refused on other kinds of gene than these."""

    kinds: frozenset[Kind]


def _rows(returned: Any, count: int, limit: int, author: object) -> Indices:
    rows = np.asarray(returned)
    if (
        rows.shape != (count,)
        or rows.dtype.kind not in "iu"
        or not np.all((rows >= 0) & (rows < limit))
    ):
        raise ValueError(f"{author!r} must return {count} whole numbers from 0 to {limit - 1}")
    return rows.astype(np.int64)


def _widened(block: Array) -> Array:
    """Return a copy in which users' arithmetic cannot wrap round a narrow type."""
    return block.astype(np.float64 if block.dtype.kind == "f" else np.int64)


@dataclass(frozen=True)
class _Scaling(Scaling):
    custom: CustomScaling

    def scale(self, costs: Floats) -> Floats:
        fitness = np.array(self.custom.scale(costs.copy()), float)
        if fitness.shape != costs.shape or not (np.all(fitness >= 0) and fitness.sum() < np.inf):
            raise ValueError(f"{self.custom!r} must return a finite fitness of 0 or more for each")
        return fitness if fitness.any() else fitness + 1


@dataclass(frozen=True)
class _Selection(Selection):
    custom: CustomSelection

    def weights(self, costs: Floats, violations: Floats, scaling: Scaling) -> Floats:
        return np.full(len(costs), np.nan)

    def _draw(
        self, costs: Floats, violations: Floats, scaling: Scaling, picks: Indices, stream: Stream
    ) -> None:
        rng = generator(stream)
        rows = self.custom.select(scaling.fitness(costs, violations), len(picks), rng)
        picks[:] = rng.permutation(_rows(rows, len(picks), len(costs), self.custom))


@dataclass(frozen=True)
class _Crossover(Crossover):
    custom: CustomCrossover
    kinds = frozenset(Kind)

    def breed(self, genes: Genes, mating: Mating, cuts: Indices) -> Call:
        return partial(self._breed, genes, mating)

    def _breed(self, genes: Genes, mating: Mating) -> None:
        population, picks, (crossing,), children, _, stream = mating
        brood = population[picks]
        if crossing:
            sides = brood[: 2 * crossing : 2], brood[1 : 2 * crossing : 2]
            made = self.custom.cross(*map(_widened, sides), genes, generator(stream))  # type: ignore[call-arg, arg-type]
            if not isinstance(made, tuple | list) or len(made) != 2:
                raise TypeError(f"{self.custom!r} must return two arrays of children")
            for side, block in zip(sides, made, strict=True):
                side[:] = genes.checked(block, crossing, repr(self.custom))
        children[:] = brood[: len(children)]


@dataclass(frozen=True)
class _Mutation(Mutation):
    custom: CustomMutation = cast(Any, None)  # noqa: RUF009
    kinds = frozenset(Kind)

    def apply(self, genes: Genes, block: Array, stream: Stream) -> Call:
        return partial(self._mutate, genes, block, stream)

    def _mutate(self, genes: Genes, block: Array, stream: Stream) -> None:
        mutated = self.custom.mutate(_widened(block), genes, generator(stream))
        block[:] = genes.checked(mutated, len(block), repr(self.custom))


@dataclass(frozen=True)
class _Replacement(Replacement):
    custom: CustomReplacement

    def replace(self, parents: Pool, children: Pool, stream: Stream) -> list[Call]:
        return [partial(self._replace, parents, children, stream)]

    def _replace(self, parents: Pool, children: Pool, stream: Stream) -> None:
        everyone, count = parents.join(children), len(parents)
        joint = ranks(everyone.costs, everyone.violations)
        rows = self.custom.survive(joint[:count], joint[count:], generator(stream))
        parents.overwrite(everyone.take(_rows(rows, count, len(everyone), self.custom)))


_ADAPTERS: dict[type, tuple[type, Any]] = {
    Scaling: (CustomScaling, _Scaling),
    Selection: (CustomSelection, _Selection),
    Crossover: (CustomCrossover, _Crossover),
    Mutation: (CustomMutation, _Mutation),
    Replacement: (CustomReplacement, _Replacement),
}


def adapted(operator: Any, role: type) -> Any:
    """Return a built-in or user's operator as an instance of `role`, or say why it is neither."""
    name, (protocol, adapter) = role.__name__.lower(), _ADAPTERS[role]
    if isinstance(operator, type):
        raise TypeError(f"{name} must be an instance: write {operator.__name__}()")
    if isinstance(operator, role):
        return operator
    if isinstance(operator, protocol):
        return adapter(custom=operator)
    raise TypeError(
        f"{name} must be a {name} from geospiza.operators or follow {protocol.__name__}, "
        f"not {operator!r}"
    )
