"""A genetic algorithm's generations as tables, with their statistics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from geospiza.algorithms.ga import Breeding
from geospiza.core.arrays import Array, Floats, Genomes
from geospiza.core.extras import needs_extra
from geospiza.operators.gene_mutation import BitFlip, RandomReset
from geospiza.operators.string_crossover import OnePoint
from geospiza.results.population import Population
from geospiza.spaces.genes import Kind
from geospiza.spaces.layout import Layout

if TYPE_CHECKING:
    import pandas as pd


class Schema(NamedTuple):
    """A schema in one generation.

    `bound` is the schema theorem's least expected number of children that match it. The defining
    length enters for one-point crossover; any other is taken to break a schema whenever it can.
    """

    order: int
    defining_length: int
    matches: int
    mean_fitness: float
    bound: float


@dataclass(frozen=True, eq=False, repr=False)
class Generation:
    """A population and its children, as two tables. A run's last generation has no children."""

    breeding: Breeding
    layout: Layout
    sign: float

    @property
    def objective(self) -> Floats:
        """Each individual's value; NaN if it has none."""
        return self._members.fun

    @property
    def mean_objective(self) -> float:
        """The mean of the values."""
        return float(self.objective.mean())

    @property
    def mean_fitness(self) -> float:
        """The mean fitness, after scaling."""
        return float(self.breeding.fitness.mean())

    def population(self) -> dict[str, Any]:
        """Return the columns genome, x, objective, fitness, chance and copies."""
        breeding = self.breeding
        return {
            "genome": self._spelled(breeding.parents.genomes),
            "x": list(self.layout.solutions(breeding.parents.genomes)),
            "objective": self.objective,
            "fitness": breeding.fitness,
            "chance": breeding.chances,
            "copies": np.bincount(breeding.picks, minlength=len(breeding.parents)),
        }

    def children(self) -> dict[str, Any]:
        """Return the columns parent, mate, cuts, crossed and mutated.

        Parents are rows of the population. The cuts are None where a pair was copied.
        """
        breeding = self.breeding
        rows = np.arange(len(breeding.crossed[0]))
        pairs = np.hstack(breeding.cuts).tolist() if breeding.cuts else []
        cuts = [[cut for cut in pair if cut >= 0] for pair in pairs]
        return {
            "parent": breeding.picks[rows],
            "mate": breeding.picks[rows ^ 1],
            "cuts": [cuts[pair] if pair < breeding.crossing else None for pair in rows // 2],
            "crossed": self._spelled(breeding.crossed),
            "mutated": self._spelled(breeding.mutated),
        }

    def to_frames(self) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        """Return the population and the children as DataFrames."""
        with needs_extra("learn"):
            import pandas as pd

        return pd.DataFrame(self.population()), pd.DataFrame(self.children())

    def allele_frequencies(self) -> list[dict[Any, float]]:
        """Return for each gene the share of the population that has each value."""
        frequencies = []
        for block in self.breeding.parents.genomes:
            for gene in block.T:
                values, counts = np.unique(gene, return_counts=True)
                shares = (counts / len(block)).tolist()
                frequencies.append(dict(zip(values.tolist(), shares, strict=True)))
        return frequencies

    def diversity(self) -> float:
        """Return `Population.diversity`: on bits, the chance that two individuals differ at one."""
        return self._members.diversity()

    def schema(self, pattern: str | Sequence[int | None]) -> Schema:
        """Return the statistics of a schema such as ``"1**0*"`` or ``[1, None, None, 0, None]``."""
        breeding, size = self.breeding, self.layout.size
        if len(self.layout.blocks) > 1 or self.layout.blocks[0].kind not in _DISCRETE_STRINGS:
            raise TypeError("a schema needs a space of bits, of choices or of integers")
        if len(pattern) != size:
            raise ValueError(f"pattern must have {size} symbols, not {len(pattern)}")
        fixed = {gene: int(x) for gene, x in enumerate(pattern) if x not in ("*", "#", None)}
        genes = breeding.parents.genomes[0]
        matching = np.all(genes[:, list(fixed)] == list(fixed.values()), axis=1)
        length = max(fixed) - min(fixed) if fixed else 0
        picked = breeding.chances[matching].sum() * breeding.brood
        return Schema(
            order=len(fixed),
            defining_length=length,
            matches=int(matching.sum()),
            mean_fitness=float(breeding.fitness[matching].mean()) if matching.any() else math.nan,
            bound=float(picked * self._survival(len(fixed), length)),
        )

    def __repr__(self) -> str:
        means = f"mean objective {self.mean_objective:.6g}, mean fitness {self.mean_fitness:.6g}"
        population = self.population()
        if self.breeding.cuts:
            return "\n\n".join([_table(population), means, _table(self.children())])
        del population["copies"]
        return f"{_table(population)}\n\n{means}"

    @property
    def _members(self) -> Population:
        return Population(self.breeding.parents, self.layout, self.sign)

    def _survival(self, order: int, length: int) -> float:
        """Return a least chance that a child keeps its parent's schema; NaN if none is known."""
        variation = self.breeding.variation
        breaks = float(order > 0)
        if [type(share.operator) for share in variation.crossovers] == [OnePoint]:
            # The child that takes the parent's side of the cut keeps the schema.
            breaks = length / max(1, self.layout.size - 1)
        survival = 1 - variation.rate * breaks
        for share in variation.mutations:
            known = isinstance(share.operator, BitFlip | RandomReset)
            survival *= (1 - share.operator.rate) ** order if known else math.nan
        return survival

    def _spelled(self, genomes: Genomes) -> list[str]:
        blocks = [_spell(genes.high, block) for genes, block in zip(self.layout.blocks, genomes)]  # noqa: B905
        return [" | ".join(parts) for parts in zip(*blocks, strict=True)]


_DISCRETE_STRINGS = {Kind.BIT, Kind.CHOICE, Kind.INTEGER}


def generations(breedings: list[Breeding], layout: Layout, sign: float) -> list[Generation]:
    """Return a traced run's generations."""
    return [Generation(breeding, layout, sign) for breeding in breedings]


def _spell(high: Array, block: Array) -> list[str]:
    gap = "" if block.dtype == np.uint8 and high.max() < 10 else " "
    return [gap.join(map(_cell, row)) for row in block.tolist()]


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_cell(part)}" for key, part in value.items()) + "}"
    if isinstance(value, np.ndarray):
        items = value.ravel().tolist()
        if value.dtype == bool:
            return "".join("01"[bit] for bit in items)
        return f"[{' '.join(map(_cell, items))}]"
    return f"{value:.6g}" if isinstance(value, float) else "-" if value is None else str(value)


def _table(columns: dict[str, Any]) -> str:
    numbered = {"": range(len(next(iter(columns.values()))))} | columns
    cells = [[name, *map(_cell, column)] for name, column in numbered.items()]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
    return "\n".join("  ".join(row) for row in zip(*padded, strict=True))
