"""A Latin hypercube design, and the mutants among which an acquisition function chooses."""

import numpy as np

from geospiza.algorithms.bayesian.features import Features
from geospiza.algorithms.symbol_variation import Symbols
from geospiza.core.arrays import Floats, Genomes, take
from geospiza.core.random import Stream, generator
from geospiza.spaces.genes import Kind
from geospiza.spaces.layout import Layout

# The longest random step is e to this power times the shortest.
_LOG_RANGE, _LOCAL_LOG_RANGE = 3.0, 2.0


class Candidates:
    """Draws solutions anywhere, near some parents, or within a trust region."""

    def __init__(self, layout: Layout, features: Features, stream: Stream) -> None:
        self.layout, self.features, self.stream = layout, features, stream
        self.symbols = Symbols(layout)

    def design(self, count: int, centred: bool) -> Genomes:
        """Return a Latin hypercube (McKay and others, 1979), if `centred` from the middle."""
        random, genomes = generator(self.stream), self.layout.sample(self.stream, count)

        def shares(columns: int) -> Floats:
            cells = random.random((count, columns)).argsort(axis=0)
            return (cells + random.random(cells.shape)) / count

        for genes, block in zip(self.layout.blocks, genomes, strict=True):
            if genes.kind in (Kind.CHOICE, Kind.BIT):
                block[:] = shares(genes.size) * (genes.high + 1)
        places = shares(self.features.numbers)
        places[: int(centred)] = 0.5
        return self.features.placed(genomes, places)

    def mutants(self, parents: Genomes, count: int, reach: float) -> Genomes:
        """Vary parents that are in order of merit, by steps of up to `reach` of each range."""
        random, features, symbols = generator(self.stream), self.features, self.symbols
        known = features.of(parents)[:, : features.numbers]
        bases = (len(known) * random.random(count) ** 2).astype(np.int64)
        mates, others = random.integers(len(known), size=(2, count))
        shape, draws = (count, features.numbers), random.random((6, count, 1))
        sizes = np.maximum(reach * np.exp(-_LOG_RANGE * draws[0]), features.steps(parents) / 2)
        steps = random.standard_normal(shape) * sizes
        steps *= random.random(shape) < 0.1 + 1.4 * draws[1]
        steps += (draws[2] < 0.3) * draws[3] * (known[mates] - known[others])
        jumps = random.random(shape) * features.numbers < reach
        places = np.where(jumps, random.random(shape), known[bases] + steps)
        mutants = features.placed(take(parents, bases), places)
        symbols.inherit(parents, bases, mates, draws[4, :, 0] < 0.2, mutants, self.stream)
        changing = np.flatnonzero(draws[5] < 0.3 + 0.7 * symbols.share)
        symbols.others.change(mutants, changing, self.stream)
        return mutants

    def around(self, one: Genomes, middles: Floats, axes: Floats, count: int) -> Genomes:
        """Move one individual's numbers to within an ellipsoid round any of some points."""
        random, features = generator(self.stream), self.features
        directions = random.standard_normal((count, len(axes)))
        lengths = np.exp(-_LOCAL_LOG_RANGE * random.random((count, 1)))
        directions *= lengths / np.linalg.norm(directions, axis=1, keepdims=True)
        places = middles[random.integers(len(middles), size=count), : features.numbers]
        places += directions @ axes
        if len(features.integers):
            hops = random.random(places.shape) * len(features.integers) < 0.3
            places += hops * random.choice([-1, 1], places.shape) * features.steps(one)
        return features.placed(take(one, np.zeros(count, np.int64)), places)
