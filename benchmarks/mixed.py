"""The quality of the default on mixed and constrained problems, at equal evaluations."""

import statistics
import time

import ioh
import numpy as np
from harness import main, table
from pymoo.core.mixed import MixedVariableGA
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Integer, Real
from pymoo.optimize import minimize

import geospiza as gs

TARGETS = np.logspace(2, -8, 51)
DESIGNS = ["pressure_vessel", "welded_beam", "spring", "gear_train"]


def designs(quick):
    """Runs that come within 0.1% of the known optimum in 20,000 evaluations."""
    row = table("Design", "Constraints given as", "Runs within 0.1%", "Median evaluations")
    seeds = range(1 if quick else 20)
    for name in DESIGNS:
        design = getattr(gs.problems, name)()
        ways = {"": (design.objective, ())}
        if isinstance(design, gs.problems.Design):
            ways = {
                "`constraints=`": (design.objective, design.constraints),
                "`Outcome`": (design.simulate, ()),
            }
        for way, (f, constraints) in ways.items():
            goal = 1.001 * design.optimum
            options = {"constraints": constraints, "max_evals": 20_000, "target": goal}
            results = [gs.minimize(f, design.space, seed=seed, **options) for seed in seeds]
            hits = sum(result.feasible and result.fun <= goal for result in results)
            median = statistics.median_low(result.nfev for result in results)
            row(name.replace("_", " ").capitalize(), way, f"{hits} of {len(seeds)}", f"{median:,}")


class MixedBBOB:
    """A BBOB function whose first four fifths of genes are integers of 2, 4, 8 and 16 values.

    As in Tušar, Brockhoff and Hansen (2019), an integer picks one of some evenly spaced points in
    (-4, 4), which are shifted so that one of them is the optimum's.
    """

    def __init__(self, function, instance, genes):
        self.problem = ioh.get_problem(function, instance, genes)
        self.counts = np.repeat([2, 4, 8, 16], genes // 5)
        self.reals = genes - len(self.counts)
        self.spacing = 8 / (self.counts + 1)
        best = self.problem.optimum.x[: len(self.counts)]
        nearest = np.rint((best + 4) / self.spacing - 1).clip(0, self.counts - 1)
        self.origin = best - nearest * self.spacing
        self.errors = []

    def __call__(self, integers, reals):
        x = np.concatenate([self.origin + self.spacing * integers, reals])
        self.errors.append(self.problem(x) - self.problem.optimum.y)
        return self.errors[-1]

    def share_reached(self, budget):
        return np.mean(min(self.errors[:budget]) <= TARGETS)


def run_ours(f, budget, seed):
    space = {"integers": gs.Integer(0, f.counts - 1), "reals": gs.Real(-5, 5, size=f.reals)}
    gs.minimize(lambda x: f(**x), space, max_evals=budget, target=TARGETS[-1], seed=seed)


def run_pymoo(f, budget, seed):
    integers = {f"i{at}": Integer(bounds=(0, count - 1)) for at, count in enumerate(f.counts)}
    reals = {f"r{at}": Real(bounds=(-5, 5)) for at in range(f.reals)}

    class Problem(ElementwiseProblem):
        def _evaluate(self, x, out, *_args, **_options):
            out["F"] = f(np.array([x[name] for name in integers]), [x[name] for name in reals])

    minimize(Problem(vars=integers | reals), MixedVariableGA(), ("n_eval", budget), seed=seed)


def bbob(quick):
    """The share of targets reached. pymoo does not plan by its budget, so one run serves all."""
    row = table("Genes", "Evaluations", "Geospiza", "pymoo", "Functions ahead, behind")
    functions = range(1, 3 if quick else 25)
    for genes in [5] if quick else [5, 10, 20]:
        budgets = [100] if quick else [100, 1000, 5000]
        theirs = [MixedBBOB(function, 1, genes) for function in functions]
        for seed, f in enumerate(theirs):
            run_pymoo(f, budgets[-1], seed)
        for budget in budgets:
            ours = [MixedBBOB(function, 1, genes) for function in functions]
            for seed, f in enumerate(ours):
                run_ours(f, budget, seed)
            mine, peer = (np.array([f.share_reached(budget) for f in fs]) for fs in (ours, theirs))
            tally = f"{np.sum(mine > peer)}, {np.sum(mine < peer)}"
            row(genes, f"{budget:,}", f"{mine.mean():.3f}", f"{peer.mean():.3f}", tally)


def overhead(quick):
    """The default's own processor time on a Rastrigin function of ten genes."""
    reals = {"first": gs.Real(-20, 20, size=5), "second": gs.Real(-5, 5, size=5)}
    spaces = {"10 reals": reals, "5 integers, 5 reals": reals | {"first": gs.Integer(-20, 20, 5)}}

    def rastrigin(x):
        genes = np.concatenate([x["first"] / 4 - 0.5, x["second"] - 1], axis=-1)
        return (genes**2 - 10 * np.cos(2 * np.pi * genes)).sum(axis=-1)

    def seconds(space, budget, vectorized, algorithm):
        start = time.process_time()
        options = {"max_evals": budget, "vectorized": vectorized, "algorithm": algorithm}
        gs.minimize(rastrigin, space, seed=1, progress=False, **options)
        return time.process_time() - start

    row = table("Space", "Evaluations", "Objective", "Seconds beyond random search", "ms a call")
    cells = [(200, False), (1000, False), (20_000, False), (1_000_000, True)]
    for name, space in spaces.items():
        for budget, vectorized in [(20, False)] if quick else cells:
            own, base = (
                min(seconds(space, budget, vectorized, algorithm) for _ in range(2))
                for algorithm in (None, gs.RandomSearch())
            )
            kind = "vectorised" if vectorized else "plain"
            row(name, f"{budget:,}", kind, own - base, 1000 * (own - base) / budget)


if __name__ == "__main__":
    main(designs, bbob, overhead)
