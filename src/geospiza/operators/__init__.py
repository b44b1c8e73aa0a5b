"""Scaling, selection, crossover, mutation and replacement for `GA` and its relatives."""

from geospiza.operators.custom import (
    CustomCrossover,
    CustomMutation,
    CustomReplacement,
    CustomScaling,
    CustomSelection,
)
from geospiza.operators.edge_crossover import EdgeRecombination
from geospiza.operators.gene_mutation import (
    BitFlip,
    Creep,
    Gaussian,
    OneBitFlip,
    Polynomial,
    RandomReset,
    UniformMutation,
)
from geospiza.operators.permutation_crossover import Cycle, Order, PartiallyMapped
from geospiza.operators.permutation_mutation import Insert, Inversion, Scramble, Swap
from geospiza.operators.real_crossover import SBX, Arithmetic, Blend
from geospiza.operators.replacement import (
    BestOfAll,
    BestOfChildren,
    Elitism,
    Generational,
    SteadyState,
)
from geospiza.operators.scaling import (
    LinearScaling,
    Proportional,
    RankScaling,
    SigmaScaling,
    Windowing,
)
from geospiza.operators.selection import Rank, Roulette, StochasticUniversal, Tournament, Truncation
from geospiza.operators.string_crossover import NPoint, OnePoint, ThreeParent, Uniform
from geospiza.operators.subsets import SubsetCrossover, SubsetMutation
from geospiza.operators.tree_crossover import SubtreeCrossover
from geospiza.operators.tree_mutation import (
    ConstantMutation,
    HoistMutation,
    PointMutation,
    SubtreeMutation,
    TreeMutation,
)

__all__ = [
    "SBX", "Arithmetic", "BestOfAll", "BestOfChildren", "BitFlip", "Blend", "ConstantMutation",
    "Creep", "CustomCrossover", "CustomMutation", "CustomReplacement", "CustomScaling",
    "CustomSelection", "Cycle", "EdgeRecombination", "Elitism", "Gaussian", "Generational",
    "HoistMutation", "Insert", "Inversion", "LinearScaling", "NPoint", "OneBitFlip", "OnePoint",
    "Order", "PartiallyMapped", "PointMutation", "Polynomial", "Proportional", "RandomReset",
    "Rank", "RankScaling", "Roulette", "Scramble", "SigmaScaling", "SteadyState",
    "StochasticUniversal", "SubsetCrossover", "SubsetMutation", "SubtreeCrossover",
    "SubtreeMutation", "Swap", "ThreeParent", "Tournament", "TreeMutation", "Truncation", "Uniform",
    "UniformMutation", "Windowing",
]  # fmt: skip
