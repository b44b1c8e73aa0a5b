"""Crossover and mutation over a whole genome: which operator works on which genes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from geospiza.core.arrays import Array, Genomes, Indices
from geospiza.core.calls import Call, make
from geospiza.core.checks import suggest
from geospiza.core.jit import kernel
from geospiza.core.protocols import follows
from geospiza.core.random import Stream, binomial
from geospiza.operators.crossover import Crossover
from geospiza.operators.custom import CustomCrossover, CustomMutation, SuitsKinds, adapted
from geospiza.operators.gene_mutation import BitFlip, Creep, Polynomial, RandomReset
from geospiza.operators.mutation import Mutation
from geospiza.operators.permutation_crossover import Order
from geospiza.operators.permutation_mutation import Insert, Inversion, Swap
from geospiza.operators.real_crossover import SBX
from geospiza.operators.string_crossover import Uniform
from geospiza.operators.subsets import SubsetCrossover, SubsetMutation
from geospiza.operators.tree_crossover import SubtreeCrossover
from geospiza.operators.tree_mutation import TreeMutation
from geospiza.spaces.genes import Genes, Kind
from geospiza.spaces.layout import Layout, Place

_OneCrossover: TypeAlias = Crossover | CustomCrossover
_Mutations: TypeAlias = Mutation | CustomMutation | list[Any] | tuple[Any, ...]
CrossoverSetting: TypeAlias = _OneCrossover | Mapping[Any, Any] | None
MutationSetting: TypeAlias = _Mutations | Mapping[Any, Any] | None

DEFAULT_CROSSOVER: dict[Kind, Crossover] = {
    Kind.REAL: SBX(),
    Kind.INTEGER: Uniform(),
    Kind.CHOICE: Uniform(),
    Kind.BIT: Uniform(),
    Kind.PERMUTATION: Order(),
    Kind.SUBSET: SubsetCrossover(),
    Kind.PROGRAM: SubtreeCrossover(),
}
DEFAULT_MUTATION: dict[Kind, Mutation | tuple[Mutation, ...]] = {
    Kind.REAL: Polynomial(),
    Kind.INTEGER: Creep(),
    Kind.CHOICE: RandomReset(),
    Kind.BIT: BitFlip(),
    Kind.PERMUTATION: (Insert(0.2), Swap(0.2), Inversion(0.2)),
    Kind.SUBSET: SubsetMutation(),
    Kind.PROGRAM: TreeMutation(0.3),
}


@dataclass(frozen=True, eq=False)
class Share:
    """The genes that one operator works on: some `columns` of a block, or with None all."""

    operator: Any
    block: int
    columns: Indices | None
    genes: Genes

    def calls(self, bind: Callable[..., Call], *populations: Genomes) -> list[Call]:
        """Return ``bind(*blocks)``, where the operator writes the last block.

        An operator on some columns works on contiguous copies, made and put back by more calls.
        """
        blocks = [genomes[self.block] for genomes in populations]
        if self.columns is None:
            return [bind(*blocks)]
        copies = [block.take(self.columns, axis=1) for block in blocks]
        return [
            *(partial(_gather, *pair, self.columns) for pair in zip(blocks, copies, strict=True)),
            bind(*copies),
            partial(_scatter, copies[-1], blocks[-1], self.columns),
        ]


def _gather(block: Array, copy: Array, columns: Indices) -> None:
    block.take(columns, axis=1, out=copy)


def _scatter(copy: Array, block: Array, columns: Indices) -> None:
    block[:, columns] = copy


class Variation:
    """Breeds children from picked parents. It refuses an operator that does not suit its genes.

    Attributes
    ----------
    crossing
        One number: how many pairs crossed in the last batch. They are the first.
    """

    def __init__(
        self, layout: Layout, crossover: CrossoverSetting, rate: float, mutation: MutationSetting
    ) -> None:
        self.rate = rate
        # A program's width would make every other gene's default rate far too low.
        length = sum(1 if genes.kind is Kind.PROGRAM else genes.size for genes in layout.blocks)
        self.crossovers = [
            Share(_suited(setting, Crossover, places), *where)
            for setting, places, where in _assign(layout, "crossover", crossover, DEFAULT_CROSSOVER)
        ]
        self.mutations = [
            Share(_suited(setting, Mutation, places).for_length(length), *where)
            for listed, places, where in _assign(layout, "mutation", mutation, DEFAULT_MUTATION)
            for setting in (listed if isinstance(listed, list | tuple) else [listed])
        ]
        self.picks_per_pair = max(share.operator.picks_per_pair for share in self.crossovers)
        self.crossing = np.zeros(1, np.int64)

    def picks_for(self, children: int) -> Indices:
        """Return an array to fill with the parents of so many children."""
        return np.zeros((children + 1) // 2 * self.picks_per_pair, np.int64)

    def cuts_for(self, picks: Indices) -> list[Indices]:
        """Return an array for each crossover to fill with its cut points, a row a pair."""
        pairs = len(picks) // self.picks_per_pair
        return [np.full((pairs, share.operator.cut_count), -1) for share in self.crossovers]

    def cross(self, parents: Genomes, picks: Indices, children: Genomes, stream: Stream) -> None:
        """Write `children` from the picked parents."""
        make(self.crossing_calls(parents, picks, children, self.cuts_for(picks), stream))

    def mutate(self, children: Genomes, stream: Stream) -> None:
        """Mutate `children` in place."""
        make(self.mutation_calls(children, stream))

    def crossing_calls(
        self,
        parents: Genomes,
        picks: Indices,
        children: Genomes,
        cuts: list[Indices],
        stream: Stream,
    ) -> list[Call]:
        """Return the calls that `cross` makes, to make again whenever the arrays have changed."""

        def bind(share: Share, its_cuts: Indices, population: Array, brood: Array) -> Call:
            mating = population, picks, self.crossing, brood, np.empty_like(brood[0]), stream
            call: Call = share.operator.breed(share.genes, mating, its_cuts)
            return call

        calls = [partial(_count_crossing, stream, len(cuts[0]), self.rate, self.crossing)]
        for share, its_cuts in zip(self.crossovers, cuts, strict=True):
            calls += share.calls(partial(bind, share, its_cuts), parents, children)
        return calls

    def mutation_calls(self, children: Genomes, stream: Stream) -> list[Call]:
        """Return the calls that `mutate` makes."""
        return [
            call
            for share in self.mutations
            for call in share.calls(
                partial(share.operator.apply, share.genes, stream=stream), children
            )
        ]


@kernel
def _count_crossing(stream: Stream, pairs: int, rate: float, crossing: Indices) -> None:
    crossing[0] = binomial(stream, pairs, rate)


def _assign(
    layout: Layout, name: str, setting: Any, defaults: Mapping[Kind, Any]
) -> list[tuple[Any, list[Place], tuple[int, Indices | None, Genes]]]:
    """Group the places that share a block and an operator, so that they vary as one string."""
    _check_keys(setting, layout.space, name)
    groups: dict[tuple[int, int], tuple[Any, list[Place]]] = {}
    for place in layout.places:
        chosen = setting
        for key in place.path:
            chosen = chosen.get(key) if isinstance(chosen, Mapping) else chosen
        chosen = defaults[place.space.genes.kind] if chosen is None else chosen
        groups.setdefault((place.block, id(chosen)), (chosen, []))[1].append(place)
    assigned = []
    for (block, _), (chosen, places) in groups.items():
        genes, columns = layout.blocks[block], None
        if sum(place.space.genes.size for place in places) < genes.size:
            columns = np.r_[tuple(place.columns for place in places)]
            genes = genes.columns(columns)
        assigned.append((chosen, places, (block, columns, genes)))
    return assigned


def _check_keys(setting: Any, space: Any, name: str) -> None:
    if not isinstance(setting, Mapping):
        return
    if not isinstance(space, dict):
        raise TypeError(f"{name} is a dict, but its space is {space!r}")
    for key, part in setting.items():
        if key not in space:
            raise ValueError(
                f"{name} has the key {key!r}, which the space lacks{suggest(key, space)}"
            )
        _check_keys(part, space[key], f"{name}[{key!r}]")


def _suited(setting: Any, role: type, places: list[Place]) -> Any:
    operator, place = adapted(setting, role), places[0]
    kinds = setting.kinds if follows(setting, SuitsKinds) else operator.kinds
    if place.space.genes.kind not in kinds:
        where = "".join(f"[{key!r}]" for key in place.path)
        advice = "; give a dict of operators by key" if place.path else ""
        raise TypeError(
            f"{role.__name__.lower()} {setting!r} suits "
            f"{' and '.join(sorted(kind.value for kind in kinds))}, "
            f"but space{where} holds {place.space.genes.kind.value}{advice}"
        )
    return operator
