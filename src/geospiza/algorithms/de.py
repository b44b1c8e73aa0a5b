"""Differential evolution (Storn and Price, 1997)."""

from dataclasses import dataclass, replace
from functools import partial

from geospiza.algorithms.algorithm import MOST_INDIVIDUALS, Setup, State, require_one_objective
from geospiza.algorithms.differences import (
    cross_exponentially,
    draw_chances,
    draw_other,
    new_chances,
    write_trial,
)
from geospiza.algorithms.one_to_one import OneKernel, keep_better
from geospiza.algorithms.relaxation import require_numbers
from geospiza.algorithms.shade import ShadeState
from geospiza.core.arrays import Array, Floats
from geospiza.core.calls import Call
from geospiza.core.checks import chance, one_of, positive, store, whole
from geospiza.core.jit import FUSED, helper, kernel
from geospiza.core.random import Stream, below, uniform
from geospiza.core.ranking import first_best

_RAND_1, _BEST_1, _CURRENT_TO_BEST, _RAND_TO_BEST, _BEST_2, _RAND_2 = range(6)
# Each mutation's code, and the least population that has enough distinct members for it.
_MUTATIONS = {
    "rand1": (_RAND_1, 4),
    "best1": (_BEST_1, 4),
    "currenttobest1": (_CURRENT_TO_BEST, 4),
    "randtobest1": (_RAND_TO_BEST, 4),
    "best2": (_BEST_2, 5),
    "rand2": (_RAND_2, 6),
}
# L-SHADE starts with the paper's 18 members a gene, if the budget allows so many generations.
_MEMBERS_A_GENE, _FEWEST_GENERATIONS = 18, 20
_FEWEST_FIRST_MEMBERS, _MOST_FIRST_MEMBERS, _ASSUMED_BUDGET = 8, 2_000, 20_000
STRATEGIES = (*(name + kind for name in _MUTATIONS for kind in ("bin", "exp")), "shade", "lshade")


@dataclass(frozen=True, kw_only=True)
class DE:
    """Differential evolution, for reals and integers.

    Parameters
    ----------
    population
        The number of members. By default 100; "lshade" starts with 18 a gene, up to a twentieth
        of the budget.
    strategy
        A mutation ("rand1", "rand2", "best1", "best2", "currenttobest1" or "randtobest1") joined
        to a crossover ("bin" or "exp"). Or "shade", which learns `f` and `cr` from the trials
        that succeed, or "lshade", which also shrinks the population as the budget is spent.
    f
        The weight of a difference, up to 2; or a pair, between which it is drawn for each trial.
        By default 0.8. The adaptive strategies start from it, by default from 0.5.
    cr
        The crossover rate. By default 0.9. The adaptive strategies start from it, by default
        from 0.5.
    final_population
        Where "lshade" ends, by default 4.

    Examples
    --------
    >>> import geospiza as gs
    >>> de = DE(population=20, strategy="rand1bin", f=0.5, cr=0.9)
    >>> gs.minimize(lambda x: x @ x, gs.Integer(-99, 99, size=3), algorithm=de, seed=1).x
    array([0, 0, 0])
    """

    population: int | None = None
    strategy: str = "rand1bin"
    f: float | tuple[float, float] | None = None
    cr: float | None = None
    final_population: int | None = None

    def __post_init__(self) -> None:
        one_of("strategy", self.strategy, STRATEGIES)
        _, least = _MUTATIONS.get(self.strategy[:-3], (None, 4))
        if self.population is not None:
            store(self, population=whole("population", self.population, least, MOST_INDIVIDUALS))
        if self.final_population is not None:
            if self.strategy != "lshade":
                raise ValueError("final_population needs strategy='lshade'")
            most = self.population or MOST_INDIVIDUALS
            store(self, final_population=whole("final_population", self.final_population, 4, most))
        if isinstance(self.f, tuple | list):
            if len(self.f) != 2 or self.strategy.endswith("shade"):
                raise ValueError(f"f must be a number, or for a classic strategy a pair: {self.f}")
            store(self, f=tuple(sorted(positive("f", end, most=2) for end in self.f)))
        elif self.f is not None:
            store(self, f=positive("f", self.f, most=2))
        store(self, cr=None if self.cr is None else chance("cr", self.cr))

    def start(self, setup: Setup) -> State:
        """Begin a search."""
        require_one_objective(self, setup)
        require_numbers(self, setup.layout)
        adaptive = self.strategy.endswith("shade")
        f = self.f or (0.5 if adaptive else 0.8)
        weights = f if isinstance(f, tuple) else (f, f)
        cr = (0.5 if adaptive else 0.9) if self.cr is None else self.cr
        if not adaptive:
            return DEState(setup, self.population or 100, self.strategy, weights, cr)
        first = last = self.population or 100
        if self.strategy == "lshade":
            first, last = self._first_population(setup), self.final_population or 4
        return ShadeState(setup, first, last, weights[0], cr)

    def on_islands(self, setup: Setup, count: int) -> "DE":
        """Return the settings for one of `count` islands, which share L-SHADE's members."""
        if self.strategy != "lshade":
            return self
        return replace(self, population=self._first_population(setup, count))

    def _first_population(self, setup: Setup, islands: int = 1) -> int:
        affordable = (setup.budget or _ASSUMED_BUDGET) // _FEWEST_GENERATIONS
        usual = min(_MEMBERS_A_GENE * setup.layout.size, affordable, _MOST_FIRST_MEMBERS) // islands
        return self.population or max(usual, self.final_population or 0, _FEWEST_FIRST_MEMBERS)


class DEState(OneKernel):
    """A classic differential evolution under way."""

    def __init__(
        self, setup: Setup, size: int, strategy: str, weights: tuple[float, float], cr: float
    ) -> None:
        super().__init__(setup, size)
        self.chances = new_chances(size, self.points.shape[1])
        self.settings = _MUTATIONS[strategy[:-3]][0], strategy.endswith("exp"), *weights, cr

    def advance(self, costs: Floats, violations: Floats) -> Call:
        members = self.points, self.scores, self.trials, costs, violations
        return partial(_advance, *members, self.chances, self.bounds, self.stream, *self.settings)


@helper
def _pick_donors(
    mutation: int, row: int, best: int, size: int, stream: Stream
) -> tuple[int, int, int, int, int]:
    """Return the rows of base, a, b, c and d in ``base + f * (a - b + c - d)``."""
    a = draw_other(stream, size, row, row, row, row, row)
    b = draw_other(stream, size, row, a, row, row, row)
    if mutation == _BEST_1:
        return best, a, b, a, a
    if mutation == _CURRENT_TO_BEST:
        return row, a, b, best, row
    c = draw_other(stream, size, row, a, b, row, row)
    if mutation == _RAND_1:
        return c, a, b, a, a
    if mutation == _RAND_TO_BEST:
        return c, a, b, best, c
    d = draw_other(stream, size, row, a, b, c, row)
    return best if mutation == _BEST_2 else draw_other(stream, size, row, a, b, c, d), a, b, c, d


@kernel(fastmath=FUSED)
def _advance(
    points: Floats,
    scores: Floats,
    trials: Floats,
    costs: Floats,
    violations: Floats,
    chances: Array,
    bounds: Floats,
    stream: Stream,
    mutation: int,
    exponential: bool,
    least_f: float,
    most_f: float,
    cr: float,
) -> None:
    """Let each trial replace its parent unless it is worse, then write the next trials."""
    size, genes = points.shape
    keep_better(points, scores, trials, costs, violations)
    best = first_best(scores[0], scores[1])
    draw_chances(chances, stream)
    for row in range(size):
        base, a, b, c, d = _pick_donors(mutation, row, best, size, stream)
        f = least_f + (most_f - least_f) * uniform(stream) if most_f > least_f else least_f
        forced = below(stream, genes)
        if exponential:
            cross_exponentially(chances[row], genes, forced, cr, stream)
        donors = points[base], points[a], points[b], points[c], points[d]
        # A constant count of pairs gives each case a loop of its own.
        if mutation <= _BEST_1:
            write_trial(points[row], donors, 1, (f, cr, forced), chances[row], bounds, trials[row])
        else:
            write_trial(points[row], donors, 2, (f, cr, forced), chances[row], bounds, trials[row])
