"""Small jobs that call every kernel, with the types of argument that users' jobs give it.

A kernel's types are known only once it is called. Algorithms, operators and agents are found among
the public names, so a new one is covered at once. The command names any kernel that no job calls.
"""

import contextlib
import inspect
import operator
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

import geospiza as gs
from geospiza.core.jit import kernel
from geospiza.operators.crossover import Crossover
from geospiza.operators.mutation import Mutation
from geospiza.operators.replacement import Replacement
from geospiza.operators.scaling import Scaling
from geospiza.operators.selection import Selection

_REALS = gs.Real(-1, 1, size=5)
_NUMBERS = [_REALS, gs.Integer(0, 20, size=5), gs.Binary(40), gs.Permutation(20)]
# Genes take the narrowest type of integer that holds them, and each type has its own kernels.
SPACES = [
    *_NUMBERS,
    gs.Permutation(300),
    *(gs.Integer(-high, high, size=5) for high in (10**3, 10**6, 10**12)),
    gs.Choice("abc", size=20),
    gs.Subset(20, size=(2, 5)),
    gs.Subset(300, size=5),
    gs.Simplex(4),
    gs.Encoded(_REALS, bits=8),
    gs.Encoded(gs.Integer(0, 15, size=5), bits=4),
    gs.Program([operator.add, operator.mul], ["x"], [gs.Real(-1, 1)]),
    {"rate": gs.Real(0.01, 1, log=True), "count": gs.Integer(1, 8), "kind": gs.Choice("abc")},
    {"order": gs.Permutation(20), "machine": gs.Integer(1, 3, size=20), "speed": _REALS},
    gs.Choice([_REALS, gs.Integer(1, 8)]),
]
_ROLES = {
    "scaling": Scaling,
    "selection": Selection,
    "crossover": Crossover,
    "mutation": Mutation,
    "replacement": Replacement,
}
# These settings have kernels of their own.
_VARIANTS = [
    gs.ES(population=1, plus=True, adaptation="one_fifth"),
    gs.DE(strategy="lshade"),
    gs.CMAES(covariance="diagonal"),
    gs.GA(mutation=gs.operators.Scramble(segment=False)),
]
_QUIET: dict[str, Any] = {"seed": 1, "progress": False}


def _with_defaults(module: ModuleType, kind: Any) -> Iterator[Any]:
    """Yield one of each public class of this kind that needs no arguments."""
    for name in dir(module):
        # A learner may lack its dependencies, and a protocol cannot be made.
        with contextlib.suppress(ImportError, TypeError):
            if inspect.isclass(found := getattr(module, name)) and issubclass(found, kind):
                yield found()


def _attempt(driver: Callable[..., Any], *arguments: Any, **options: Any) -> None:
    """Run a search, unless it is refused because its method does not suit its space."""
    with contextlib.suppress(TypeError, ValueError):
        driver(*arguments, **{"max_evals": 300} | _QUIET | options)


def _search(space: Any) -> None:
    """Run each algorithm under each driver, and the genetic algorithm with each operator."""
    draw = np.random.default_rng(0).random
    for algorithm in *_with_defaults(gs, gs.Algorithm), *_VARIANTS:
        attempt = partial(_attempt, algorithm=None if isinstance(algorithm, gs.Auto) else algorithm)
        attempt(gs.minimize, lambda _: draw(), space, noisy=False)
        attempt(gs.pareto, lambda _: draw(3), space, directions=["min"] * 3)
        attempt(gs.pareto, lambda _: draw(2), space, directions=["min"] * 2)
        attempt(gs.illuminate, lambda _: gs.Outcome(draw(), features=draw(1)), space, [(0, 1, 5)])
    for role, kind in _ROLES.items():
        for each in _with_defaults(gs.operators, kind):
            settings: dict[str, Any] = {role: each}
            if kind is Scaling:
                settings["selection"] = gs.operators.Roulette()
            algorithm = gs.GA(**settings)
            _attempt(gs.minimize, lambda _: draw(), space, algorithm=algorithm, noisy=False)
    # The default changes its methods with these.
    for options in {"max_evals": 20}, {"max_evals": 3000, "cache": True}, {"noisy": True}:
        _attempt(gs.minimize, lambda _: draw(), space, **{"noisy": False} | options)
    _attempt(gs.minimize, lambda _: draw(), space, constraints=lambda _: draw() - 0.9, max_evals=40)


def _search_compiled(space: Any) -> None:
    """Run a compiled objective, whose whole loop is a kernel for each algorithm."""
    cost = kernel(cache=False)(lambda x: abs(x[0] - 0.3 * x[1]) + 0.1 * x[2])
    costs = kernel(cache=False)(lambda x: (1.0 * x[0], 0.5 * x[1] - x[0]))
    for algorithm in _with_defaults(gs, gs.Algorithm):
        attempt = partial(_attempt, algorithm=algorithm, max_evals=5000)
        attempt(gs.minimize, cost, space)
        attempt(gs.pareto, costs, space, directions=["min"] * 2, max_evals=500)


def _ready_made() -> None:
    """Call each ready-made problem's objective, with whole and with real data."""
    made = gs.problems
    problems: list[Any] = [made.sphere(), made.rosenbrock(), made.step(), made.noisy_quartic()]
    problems += made.foxholes(), made.rastrigin(), made.ackley(), made.onemax(), made.trap()
    problems += made.pressure_vessel(), made.welded_beam(), made.spring(), made.gear_train()
    for data in np.array([[1, 2], [3, 4]]), np.array([[1.5, 2], [3, 4]]):
        problems += made.knapsack(data[0], data[1], 5), made.travelling_salesman(data)
        problems += made.Assignment(data, data), made.FlowShop(data)
        problems.append(made.JobShop([[0, 1], [1, 0]], data))
    for problem in problems:
        gs.minimize(problem.objective, problem.space, algorithm=gs.GA(), max_evals=2, **_QUIET)


def _tours() -> None:
    draw = np.random.default_rng(0).random
    for problem in draw((60, 2)), draw((60, 60)):
        gs.tsp.solve(problem, **_QUIET)


def _deliveries() -> None:
    places = np.random.default_rng(0).random((30, 2))
    problem = gs.vrp.Problem(places, gs.vrp.Vehicle(5, 8), demand=[0] + [1] * 29)
    gs.vrp.solve(problem, max_time=0.2, **_QUIET)


def _fit(name: str, **settings: Any) -> None:
    table = np.random.default_rng(0).uniform(1, 2, (200, 3))
    amounts = table[:, 0] * np.log(table[:, 1]) + np.sin(9 * table[:, 2])
    target = amounts if name.endswith("Regressor") else amounts > np.median(amounts)
    model = getattr(gs, name)(max_generations=3, random_state=0, progress=False, **settings)
    model.fit(table, target).predict(table)


def _formulas() -> None:
    _fit("SymbolicRegressor")
    _fit("SymbolicRegressor", guesses=["x0 * x1"])
    _fit("SymbolicClassifier")


def _agent(name: str) -> None:
    table = np.random.default_rng(0).random((20, 2))
    tasks = gs.lcs.Multiplexer(6), gs.lcs.Maze("Maze4"), gs.lcs.Examples(table, table[:, 0] > 0.5)
    for task in tasks:
        with contextlib.suppress(TypeError, ValueError):
            agent = getattr(gs.lcs, name)(seed=1)
            agent.learn(task, 2, progress=False).score(task, 2)
            if isinstance(agent, gs.lcs.XCS):
                agent.compact()
            elif isinstance(agent, gs.lcs.BOOLE):
                agent.reinforce("010101", 1, correct=True)


PARTS: dict[str, list[Callable[[], None]]] = {
    "formula": [_formulas],
    "tsp": [_tours],
    "vrp": [_deliveries],
    "rules": [partial(_fit, "RuleClassifier")],
    "lcs": [partial(_agent, name) for name in ("XCS", "BOOLE", "ClassifierSystem", "RUDI")],
    "search": [
        *(partial(_search, space) for space in SPACES),
        *(partial(_search_compiled, space) for space in _NUMBERS),
        _ready_made,
    ],
}
"""Each part's jobs. The longest come first, so that the processes end together."""
