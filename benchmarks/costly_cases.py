"""The default in few calls on equalities, many constraints, and objectives that crash."""

import math
import statistics
import zlib

import numpy as np
from harness import main, table
from scipy.optimize import LinearConstraint, NonlinearConstraint

import geospiza as gs

# Hock and Schittkowski's problem 71 (1981).
BOX, BEST = gs.Real(1, 5, size=4), 17.0140173


def cost(x):
    return x[0] * x[3] * x[:3].sum() + x[2]


def product(x):
    return 25 - x.prod()


def squares(x):
    return x @ x - 40


# The variance of a portfolio of ten correlated assets, none of whose best shares is 0.
SHARES, DEVIATIONS = gs.Real(0, 1, size=10), np.linspace(1, 2.2, 10)
COVARIANCE = np.outer(DEVIATIONS, DEVIATIONS) * (0.05 + 0.95 * np.eye(10))
LEAST_VARIANCE = 1 / np.linalg.inv(COVARIANCE).sum()


def variance(x):
    return x @ COVARIANCE @ x


def excess(x):
    return x.sum() - 1


def speed_reducer(x):
    """Golinski's (1970), in the form of Ray (2003)."""
    width, module, teeth = x["width"], x["module"], x["teeth"]
    (l1, l2), (d1, d2), pitch = x["lengths"], x["diameters"], module * teeth
    weight = 0.7854 * width * module**2 * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
    weight += 7.4777 * (d1**3 + d2**3) + 0.7854 * (l1 * d1**2 + l2 * d2**2)
    ratios = [
        27 / (width * module * pitch),
        397.5 / (width * pitch**2),
        1.93 * l1**3 / (pitch * d1**4),
        1.93 * l2**3 / (pitch * d2**4),
        math.sqrt((745 * l1 / pitch) ** 2 + 16.9e6) / (110 * d1**3),
        math.sqrt((745 * l2 / pitch) ** 2 + 157.5e6) / (85 * d2**3),
        pitch / 40,
        5 * module / width,
        width / (12 * module),
        (1.5 * d1 + 1.9) / l1,
        (1.1 * d2 + 1.9) / l2,
    ]
    return gs.Outcome(weight - 1.508 * width * (d1**2 + d2**2), np.array(ratios) - 1)


REDUCER = {
    "width": gs.Real(2.6, 3.6),
    "module": gs.Real(0.7, 0.8),
    "teeth": gs.Integer(17, 28),
    "lengths": gs.Real(7.3, 8.3, size=2),
    "diameters": gs.Real([2.9, 5.0], [3.9, 5.5]),
}


def calls_to_optimum(row, name, f, space, best, budget, quick, **options):
    """Print how many runs come within 0.1% of the best, and their median number of calls."""
    seeds, goal = range(1 if quick else 10), 1.001 * best
    results = [
        gs.minimize(f, space, max_evals=budget, target=goal, seed=seed, **options) for seed in seeds
    ]
    hits = sum(result.feasible and result.fun <= goal for result in results)
    median = statistics.median_low(result.nfev for result in results)
    row(name, budget, f"{hits} of {len(seeds)}", median)


def equalities(quick):
    row = table("Problem, and the form of its equality", "Budget", "Within 0.1%", "Median calls")
    on_sphere = NonlinearConstraint(squares, 0, 0)
    on_plane = LinearConstraint(np.ones(10), 1, 1)
    for problem, f, g, h, scipy_form, space, best in [
        ("Problem 71", cost, [product], squares, on_sphere, BOX, BEST),
        ("Ten shares", variance, [], excess, on_plane, SHARES, LEAST_VARIANCE),
    ]:
        for form, (objective, options) in _forms(f, g, h, scipy_form).items():
            name = f"{problem}, {form}"
            calls_to_optimum(row, name, objective, space, best, 300, quick, **options)


def _forms(f, inequalities, h, scipy_form):
    def band(x):
        return abs(h(x)) - 1e-6

    def with_equality(x):
        return gs.Outcome(f(x), [g(x) for g in inequalities], equalities=[h(x)])

    def with_band(x):
        return gs.Outcome(f(x), [g(x) for g in [*inequalities, band]])

    return {
        "`equalities=`": (f, {"constraints": inequalities, "equalities": [h]}),
        "SciPy's object": (f, {"constraints": [*inequalities, scipy_form]}),
        "`abs(h(x)) - 1e-6` in `constraints=`": (f, {"constraints": [*inequalities, band]}),
        "an `Outcome`'s `equalities`": (with_equality, {}),
        "`abs(h(x)) - 1e-6` in an `Outcome`": (with_band, {}),
    }


def crashes(quick):
    """Designs with their constraints in an `Outcome`, whose simulators may return NaN."""
    row = table("Design, and the calls that crash", "Budget", "Within 0.1%", "Median calls")
    beam = gs.problems.welded_beam()

    def at_random(x):
        return zlib.crc32(repr(x).encode()) % 100 < 3

    for name, simulate, space, best, region in [
        ("Speed reducer", speed_reducer, REDUCER, 2994.4711, lambda x: x["teeth"] > 22),
        ("Welded beam", beam.simulate, beam.space, beam.optimum, lambda x: x[1] > 5),
    ]:
        kinds = {"none": lambda x: False, "3% at random": at_random, "half of the box": region}
        for kind, fails in kinds.items():

            def f(x, fails=fails, simulate=simulate):
                return math.nan if fails(x) else simulate(x)

            calls_to_optimum(row, f"{name}, {kind}", f, space, best, 100, quick)


if __name__ == "__main__":
    main(equalities, crashes)
