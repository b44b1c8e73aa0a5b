"""The default on conditional spaces, subsets, shares and ordered choices, beside what users do now.

Every figure is a count or a value, so the machine need not be quiet.
"""

import argparse
import functools
from statistics import geometric_mean, mean, median

import numpy as np
from harness import table
from scipy.optimize import minimize
from space_tasks import conditional, ordered, shares, subsets

import geospiza as gs

# A regret below this share of the task's scale counts as none.
FLOOR = 1e-6
CONDITIONAL_CALLS, CALLS_A_VARIABLE = 100, (10, 25)


def ours(f, space, calls, seed, **options):
    return gs.minimize(f, space, max_evals=calls, seed=seed, progress=False, **options).fun


def typical(f, space):
    """Return the median value of random solutions."""
    values = []
    ours(lambda x: values.append(f(x)) or 0.0, space, 200, 0, algorithm=gs.RandomSearch())
    return median(values)


def suggested(trial, space, name="x"):
    """Ask Optuna for only the parameters that are in use, as its manual advises."""
    if isinstance(space, dict):
        return {key: suggested(trial, one, f"{name}.{key}") for key, one in space.items()}
    if isinstance(space, gs.Choice):

        def pick(name):
            at = trial.suggest_categorical(name, range(len(space.options)))
            return suggested(trial, space.options[at], f"{name}/{at}")

        return [pick(f"{name}[{at}]") for at in range(*space.shape)] if space.shape else pick(name)
    if not isinstance(space, gs.Real | gs.Integer):
        return space
    box, ask = space.box, trial.suggest_float if isinstance(space, gs.Real) else trial.suggest_int
    bounds = enumerate(zip(box.low.tolist(), box.high.tolist(), strict=True))
    values = [ask(f"{name}[{at}]", low, high, log=box.log) for at, (low, high) in bounds]
    return np.array(values) if box.shape else values[0]


def tpe(f, space, calls, seed, **options):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, **options))
    study.optimize(lambda trial: f(suggested(trial, space)), n_trials=calls)
    return study.best_value


def conditional_regrets(task, seed, runs):
    space, f = task(np.random.default_rng(seed))
    scale = typical(f, space)
    return [max(run(f, space, CONDITIONAL_CALLS, seed) / scale, FLOOR) for run in runs]


def compare_conditional(tasks, seeds):
    runs = [ours, tpe, functools.partial(tpe, multivariate=True, group=True)]
    names = "Geospiza", "TPE", "Grouped TPE"
    row = table("Task", *(f"{name}, {how}" for how in ("median", "mean") for name in names))
    rows = []
    for task in tasks:
        regrets = np.array([conditional_regrets(task, seed, runs) for seed in seeds])
        rows.append([*np.median(regrets, axis=0), *regrets.mean(axis=0)])
        row(task.__name__, *(f"{one:.2g}" for one in rows[-1]))
    row("Geometric mean", *(f"{geometric_mean(one):.2g}" for one in np.transpose(rows)))


def greedy_then_swaps(count, size, f):
    """Return the value and the distinct calls after greedy selection, and after swaps."""
    least, most = size if isinstance(size, tuple) else (size, size)
    cost = functools.cache(lambda members: f(np.array(sorted(members))))
    held, items = frozenset(), range(count)
    while len(held) < most:
        grown = min((held | {item} for item in items if item not in held), key=cost)
        if len(held) >= least and cost(grown) >= cost(held):
            break
        held = grown
    greedy, has_improved = (cost(held), cost.cache_info().currsize), True
    while has_improved:
        has_improved = False
        # None stands for no item, so that a move may also add or drop one.
        for old in [*sorted(held), None]:
            for new in [*items, None]:
                moved = (held - {old} | {new}) - {None}
                is_move = (old is None or old in held) and new not in held
                if is_move and least <= len(moved) <= most and cost(moved) < cost(held):
                    held, old, has_improved = moved, new, True
    return greedy, (cost(held), cost.cache_info().currsize)


def subset_leads(task, seed):
    """Return the calls, and our lead in % of the gap from a random subset, for each baseline."""
    count, size, f = task(np.random.default_rng(seed))
    space = gs.Subset(count, size)
    usual = typical(f, space)
    return [
        (calls, round(100 * (value - ours(f, space, calls, seed)) / (usual - value), 6))
        for value, calls in greedy_then_swaps(count, size, f)
    ]


def compare_subsets(tasks, seeds):
    headings = "Calls", "Our lead, %", "Won/tied/lost"
    row = table("Task", *(f"{name}: {one}" for name in ("Greedy", "Swaps") for one in headings))
    for task in tasks:
        cells = []
        for calls, leads in np.transpose([subset_leads(task, seed) for seed in seeds], (1, 2, 0)):
            record = "/".join(str(np.sum(np.sign(leads) == sign)) for sign in (1, 0, -1))
            cells += [f"{mean(calls):.0f}", f"{mean(leads):+.2f}", record]
        row(task.__name__, *cells)


def normalised(genes):
    return genes / genes.sum() if genes.any() else np.full(len(genes), 1 / len(genes))


def broken_stick(genes):
    """Each gene takes a part of what is left, scaled so that random genes give uniform shares."""
    left = np.cumprod([1, *(1 - genes) ** (1 / np.arange(len(genes), 0, -1))])
    return -np.diff(left, append=0)


# The number of genes less that of shares, their bounds, and the shares that they stand for.
ENCODINGS = {
    "Normalised": (0, 0, 1, normalised),
    "Softmax": (0, -4, 4, lambda genes: normalised(np.exp(genes))),
    "Stick-breaking": (-1, 0, 1, broken_stick),
    "Sorted cuts": (-1, 0, 1, lambda genes: np.diff([0, *np.sort(genes), 1])),
}


def encoded(encoding, count, low, high, f, calls, seed):
    """Search an encoding, with the low bounds built in and the high ones a cheap constraint."""
    extra, *bounds, decode = encoding

    def weights(genes):
        return low + (1 - count * low) * decode(genes)

    caps = [lambda genes: weights(genes) - high] if high < 1 else []
    space = gs.Real(*bounds, size=count + extra)
    return ours(lambda genes: f(weights(genes)), space, calls, seed, constraints=caps)


def share_regrets(task, seed, each, encodings):
    count, low, high, f = made = task(rng := np.random.default_rng(seed))
    space, calls = gs.Simplex(count, low=low, high=high), each * count
    values = [ours(f, space, calls, seed), *(encoded(one, *made, calls, seed) for one in encodings)]
    rules = {
        "bounds": count * [(low, high)],
        "constraints": {"type": "eq", "fun": lambda w: w.sum() - 1},
    }
    fits = [minimize(f, start, tol=1e-12, **rules) for start in rng.dirichlet(np.ones(count), 8)]
    best = min(*values, *(fit.fun for fit in fits if fit.success))
    return np.maximum((np.array(values) - best) / (typical(f, space) - best), FLOOR)


def ordered_regrets(task, seed, each):
    lists, f = task(np.random.default_rng(seed))
    options, size = np.array(lists[0]), len(lists)
    searches = [
        (lambda x: f(np.array(x)), gs.Choice(lists[0], size, ordered=True)),
        (lambda x: f(options[x]), gs.Integer(0, len(options) - 1, size)),
        (lambda x: f(options[x.astype(int)]), gs.Real(0, len(options) - 1e-9, size)),
        (lambda x: f(np.array(x)), gs.Choice(lists[0], size)),
    ]
    scale = typical(*searches[0])
    return [max(ours(*search, each * size, seed) / scale, FLOOR) for search in searches]


def compare_encodings(regrets, names, tasks, seeds):
    row, rows = table("Task", "Calls a variable", *names), []
    for task in tasks:
        for each in CALLS_A_VARIABLE:
            rows.append(np.median([regrets(task, seed, each) for seed in seeds], axis=0))
            row(task.__name__, each, *(f"{one:.2g}" for one in rows[-1]))
    row("Geometric mean", "", *(f"{geometric_mean(one):.2g}" for one in np.transpose(rows)))


PARTS = {
    "conditional": (conditional, compare_conditional),
    "subsets": (subsets, compare_subsets),
    "shares": (
        shares,
        functools.partial(
            compare_encodings,
            functools.partial(share_regrets, encodings=ENCODINGS.values()),
            ["Simplex", *ENCODINGS],
        ),
    ),
    "ordered": (
        ordered,
        functools.partial(
            compare_encodings, ordered_regrets, ["Ordered", "Index", "Rounded real", "Unordered"]
        ),
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--seeds", type=int, default=10)
    given = parser.parse_args()
    for part in given.parts:
        module, compare = PARTS[part]
        print(f"\n{part}")
        compare(module.TUNING if given.half == "tuning" else module.HELD_OUT, range(given.seeds))
