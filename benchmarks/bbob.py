"""Search quality on BBOB: the default for reals beside the peers, at equal evaluations.

A figure is the share of 51 targets, from 1e2 down to 1e-8 above the optimum, that are reached on
24 functions, with three instances each. None depends on timing. The peers' runs are slow, so they
are kept in the file that BBOB_PEERS names, if it is set.
"""

import contextlib
import functools
import json
import os
from pathlib import Path

import cma
import genoxide
import ioh
import numpy as np
import scipy.optimize
from harness import main, table
from modcma import c_maes

import geospiza as gs

TARGETS = np.logspace(2, -8, 51)
KEPT = os.environ.get("BBOB_PEERS")


class Finished(Exception):
    """The budget is spent or the last target reached."""


class Watched:
    """A BBOB problem that notes its errors, and ends the run alike for every optimiser."""

    def __init__(self, function, instance, size, budget):
        self.problem = ioh.get_problem(function, instance, size)
        self.optimum, self.budget, self.errors = self.problem.optimum.y, budget, []
        self.finished = False

    def __call__(self, x):
        if self.finished:
            raise Finished
        value = self.problem(x)
        self.errors.append(value - self.optimum)
        self.finished = len(self.errors) == self.budget or self.errors[-1] <= TARGETS[-1]
        return value

    def share(self, evaluations):
        return float(np.mean(np.fmin.reduce(self.errors[:evaluations]) <= TARGETS))


def ours(algorithm, box=(-5, 5)):
    def run(f, size, budget, seed):
        gs.minimize(f, gs.Real(*box, size), algorithm=algorithm, max_evals=budget, seed=seed)

    return run


def modcma_ipop(f, size, budget, seed, box=(-5, 5)):
    c_maes.utils.set_seed(seed)
    modules = c_maes.parameters.Modules()
    modules.active = True
    modules.restart_strategy = c_maes.options.RestartStrategy.IPOP
    modules.bound_correction = c_maes.options.CorrectionMethod.SATURATE
    low, high = (np.full(size, float(end)) for end in box)
    options = {"budget": budget, "sigma0": (box[1] - box[0]) / 5, "lb": low, "ub": high}
    settings = c_maes.parameters.Settings(size, modules, **options)
    c_maes.ModularCMAES(c_maes.Parameters(settings)).run(f)


def pycma_ipop(f, size, budget, seed):
    starts = np.random.default_rng(seed)
    options = {"bounds": [-5, 5], "maxfevals": budget, "seed": seed, "verbose": -9}
    cma.fmin2(f, lambda: starts.uniform(-4, 4, size), 2.0, options, restarts=9)


def genoxide_ipop(f, size, budget, seed):
    genome = genoxide.Real([(-5, 5)] * size)
    method = genoxide.Cmaes(genome, restarts="ipop", objective="minimize", seed=seed)
    method.run(f, evaluations=budget)


def genoxide_lshade(f, size, budget, seed):
    genome = genoxide.Real([(-5, 5)] * size)
    genoxide.De(genome, l_shade=budget, objective="minimize", seed=seed).run(f, evaluations=budget)


def scipy_de(f, size, budget, seed):
    scipy.optimize.differential_evolution(f, [(-5, 5)] * size, maxiter=budget, tol=0, seed=seed)


OURS = {
    "Geospiza, default": ours(None),
    "Geospiza, `CMAES()`": ours(gs.CMAES()),
}
PEERS = {
    "modcma IPOP": modcma_ipop,
    "genoxide IPOP": genoxide_ipop,
    "pycma IPOP": pycma_ipop,
    "genoxide L-SHADE": genoxide_lshade,
    "SciPy DE": scipy_de,
}


def shares(run, size, budget, quick, instances=(1, 2, 3)):
    """Return the mean share of the targets after half of the budget, and after all of it."""
    found = []
    for function in [1] if quick else range(1, 25):
        for instance in instances:
            f = Watched(function, instance, size, budget)
            with contextlib.suppress(Finished):
                run(f, size, budget, 100 * function + instance)
            found.append([f.share(budget // 2), f.share(budget)])
    return np.mean(found, axis=0).tolist()


def peer_shares(name, size, budget, quick):
    if quick or not KEPT:
        return shares(PEERS[name], size, budget, quick)
    path, key = Path(KEPT), f"{name}, {size}, {budget}"
    kept = json.loads(path.read_text()) if path.exists() else {}
    if key not in kept:
        kept[key] = shares(PEERS[name], size, budget, quick)
        path.write_text(json.dumps(kept, indent=1))
    return kept[key]


def compare(per_gene, quick):
    cells = [(size, per_gene * size) for size in (5, 10, 20)]
    row = table("Genes, evaluations", *(f"{size}, {budget:,}" for size, budget in cells))
    for name in OURS | PEERS:
        found = [
            shares(OURS[name], *cell, quick) if name in OURS else peer_shares(name, *cell, quick)
            for cell in cells
        ]
        row(name, *(f"{end:.3f} ({half:.3f})" for half, end in found))


def large_budget(quick):
    compare(2000, quick)


def small_budget(quick):
    compare(100, quick)


def elsewhere(quick):
    """Other instances, dimensions and boxes, beside the strongest of the quick peers."""
    row = table("Genes, evaluations", "Box", "Geospiza, default", "modcma IPOP")
    for size, budget, box in [
        (2, 200, (-5, 5)),
        (10, 1000, (-5, 5)),
        (10, 20_000, (-5, 5)),
        (6, 12_000, (-1e6, 3e6)),
        (40, 12_000, (-5, 5)),
    ]:
        runs = ours(None, box), functools.partial(modcma_ipop, box=box)
        found = [shares(run, size, budget, quick, (71, 72, 73))[1] for run in runs]
        row(f"{size}, {budget:,}", "{:,.0f} to {:,.0f}".format(*box), *(f"{s:.3f}" for s in found))


if __name__ == "__main__":
    main(large_budget, small_budget, elsewhere)
