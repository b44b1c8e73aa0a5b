"""The default for a noisy objective: Bayesian optimisation, CMA-ES or a genetic algorithm."""

import math

from geospiza.algorithms.algorithm import Setup, State
from geospiza.algorithms.auto import portfolio
from geospiza.algorithms.auto.scheduler import modelled_calls
from geospiza.algorithms.ga import GA
from geospiza.algorithms.noisy.cmaes import NoisyCMAES
from geospiza.algorithms.nsga2 import NSGA2
from geospiza.algorithms.relaxation import NUMBERS
from geospiza.operators.replacement import Generational

_ASSUMED_BUDGET = 10_000
# Past these budgets a population does better than the models: on numbers, and on anything else.
_MOST_MODELLED_NUMBERS, _MOST_MODELLED = 130, 400
# A population averages noise out as repeats would, and explores too. But fewer generations fit.
_POPULATION_A_ROOT = 1.0
_FEWEST_MEMBERS = 12


def start(setup: Setup, batch: int | None) -> State:
    """Begin a search whose batches are multiples of `batch`."""
    blocks, multiple, budget = setup.layout.blocks, batch or 1, setup.budget or _ASSUMED_BUDGET
    is_numeric = all(genes.kind in NUMBERS for genes in blocks) and setup.objectives == 1
    is_numeric &= any((genes.low < genes.high).any() for genes in blocks)
    if budget <= (_MOST_MODELLED_NUMBERS if is_numeric else _MOST_MODELLED) and modelled_calls(
        setup
    ):
        return portfolio.start(setup, batch)
    if is_numeric:
        return NoisyCMAES(setup, multiple)
    wanted = _POPULATION_A_ROOT * math.sqrt(budget)
    population = multiple * math.ceil(max(wanted, _FEWEST_MEMBERS, 3 * setup.workers) / multiple)
    if setup.objectives > 1:
        return NSGA2(population=population).start(setup)
    # An elite would be the luckiest, and would never be evaluated again.
    return GA(population=population, replacement=Generational()).start(setup)
