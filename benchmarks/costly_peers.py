"""The peers of ``costly.py``, each set up as an able user would, and their stored results."""

import json
import re
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from costly_tasks.task import Choice, Integer, Real

RESULTS = Path(__file__).with_name("costly.json")
BUDGETS = (10, 25)
# COBYQA nears a constraint from outside, so a peer's solution may break one by this much.
TOLERANCE = 1e-6


class Calls:
    """A task's objective that keeps every outcome. Asking again for a solution costs no call."""

    def __init__(self, task):
        self.task = task
        self.outcomes = {}

    def __len__(self):
        return len(self.outcomes)

    def __call__(self, x):
        key = tuple(x.values())
        if key not in self.outcomes:
            self.outcomes[key] = self.task.outcome(x)
        return self.outcomes[key]

    def on_cube(self, shares):
        variables = zip(self.task.variables.items(), np.clip(shares, 0, 1).tolist(), strict=True)
        return self({name: variable.at(share) for (name, variable), share in variables})

    def value_after(self, calls):
        outcomes = list(self.outcomes.values())[:calls]
        return self.task.value([value for value, limits in outcomes if all(limits <= TOLERANCE)])


def constraint_count(task):
    return len(Calls(task).on_cube([0.5] * len(task.variables))[1])


def cobyqa(calls, budget, seed):
    from scipy.optimize import NonlinearConstraint, minimize

    random, size = np.random.default_rng(seed), len(calls.task.variables)
    # SciPy also asks for the constraints at points where it needs no value. Those calls are free.
    free = Calls(calls.task)
    limits = NonlinearConstraint(lambda shares: free.on_cube(shares)[1], -np.inf, 0)
    radii = {"initial_tr_radius": 0.25, "final_tr_radius": 1e-5}
    while len(calls) < budget:
        minimize(
            lambda shares: calls.on_cube(shares)[0],
            random.random(size),
            method="COBYQA",
            bounds=[(0, 1)] * size,
            constraints=[limits] if constraint_count(calls.task) else [],
            options=radii | {"maxfev": budget},
        )


def bo(calls, budget, seed):
    import genoxide as gx

    count = constraint_count(calls.task)
    cube = gx.Real((0.0, 1.0), length=len(calls.task.variables))
    f = calls.on_cube if count else lambda shares: calls.on_cube(shares)[0]
    search = gx.Bo(cube, output="log", objective="minimize", seed=seed)
    search.run(f, constraints=count, evaluations=budget)


def gp_sampler(calls, budget, seed):
    import optuna
    import torch

    torch.set_num_threads(1)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    sampler = optuna.samplers.GPSampler(seed=seed, deterministic_objective=True)
    _study(calls, budget, sampler)


def tpe(calls, budget, seed):
    import optuna

    _study(calls, budget, optuna.samplers.TPESampler(seed=seed))


def _study(calls, budget, sampler):
    import optuna

    def suggest(trial, name, variable):
        if isinstance(variable, Choice):
            return trial.suggest_categorical(name, variable.options)
        method = trial.suggest_int if isinstance(variable, Integer) else trial.suggest_float
        return method(name, variable.low, variable.high, log=variable.log)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    task = calls.task
    study = optuna.create_study(directions=["minimize"] * (len(task.extent) or 1), sampler=sampler)
    # Repeated solutions are free, but a sampler that only repeats itself must end.
    while len(calls) < budget and len(study.get_trials(deepcopy=False)) < 1.2 * budget:
        trial = study.ask()
        value, limits = calls({name: suggest(trial, name, v) for name, v in task.variables.items()})
        for at, limit in enumerate(limits):
            trial.set_constraint(str(at), float(limit))
        study.tell(trial, value)


class Peer(NamedTuple):
    search: Callable
    packages: tuple
    only_one_objective_of_reals: bool

    def can_run(self, task):
        reals = all(isinstance(variable, Real) for variable in task.variables.values())
        return not self.only_one_objective_of_reals or (reals and not task.extent)


PEERS = {
    "COBYQA": Peer(cobyqa, ("scipy",), True),
    "Bo": Peer(bo, ("genoxide",), True),
    "GPSampler": Peer(gp_sampler, ("optuna", "torch"), False),
    "TPE": Peer(tpe, ("optuna",), False),
}


def stored():
    """Return each peer's "versions", and its "values" by task, calls a variable and seed."""
    return json.loads(RESULTS.read_text())


def remake(name, task, seeds):
    """Run a peer on a task, and store the value that each run had reached at each budget."""
    peer, size = PEERS[name], len(task.variables)
    runs = [Calls(task) for _ in seeds]
    for seed, calls in zip(seeds, runs, strict=True):
        peer.search(calls, max(BUDGETS) * size, seed)
    results = stored()
    entry = results.setdefault(name, {"versions": {}, "values": {}})
    entry["versions"] = {package: version(package) for package in peer.packages}
    entry["values"][task.name] = {
        budget: [calls.value_after(budget * size) for calls in runs] for budget in BUDGETS
    }
    text = json.dumps(results, indent=1)
    # Each list of values goes on one line.
    RESULTS.write_text(re.sub(r"\[[^]]*]", lambda row: "".join(row[0].split()), text) + "\n")
