"""The default on noisy objectives, of which it is not told, beside pycma's mean and Optuna's TPE.

The peers' regrets are kept in ``noise.json``. Those that it lacks are measured and added.
"""

import json
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from harness import main, table
from noise_tasks import HELD_OUT, PENDULUM, TUNING

import geospiza as gs

BUDGETS, SEEDS, STORED = (200, 1000, 5000), 9, Path(__file__).with_suffix(".json")
# TPE's time grows as the square of its calls.
TPE_BUDGETS, TPE_SEEDS = (200, 1000), 5
SWUNG_UP = 300


def ours(task, calls, seed):
    # Each task has its own noise, or all would be lucky at once.
    rng = np.random.default_rng([seed, calls, *task.name.encode()])
    space = gs.Real(0, 1, size=task.size)
    return gs.minimize(lambda x: task.sample(x, rng), space, max_evals=calls, seed=seed)


def pycma(task, calls, seed):
    """Return the true value at the distribution's mean, which is what pycma advises under noise."""
    import cma

    rng, options = np.random.default_rng(seed), {"bounds": [0, 1], "seed": seed + 1, "verbose": -9}
    search = cma.CMAEvolutionStrategy(np.full(task.size, 0.5), 0.25, options)
    while search.countevals + search.popsize <= calls:
        search.tell(xs := search.ask(), [float(task.sample(x, rng)) for x in xs])
    return task.mean(np.array(search.result.xfavorite))


def tpe(task, seed):
    """Return the true value of the best trial at each of its budgets."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    rng, found = np.random.default_rng(seed), []
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))

    def objective(trial):
        return task.sample(
            np.array([trial.suggest_float(str(at), 0, 1) for at in range(task.size)]), rng
        )

    for calls in TPE_BUDGETS:
        study.optimize(objective, calls - len(study.trials))
        found.append(task.mean(np.array(list(study.best_params.values()))))
    return found


def stored(key, measure):
    results = json.loads(STORED.read_text()) if STORED.exists() else {}
    if key not in results:
        results[key] = json.loads(
            json.dumps(measure()), parse_float=lambda x: float(f"{float(x):.6g}")
        )
        STORED.write_text(
            "{\n" + ",\n".join(f"{json.dumps(k)}: {v}" for k, v in results.items()) + "\n}\n"
        )
    return np.array(results[key])


def compare(tasks, quick, with_tpe=True):
    row = table("Task", "Calls", "Geospiza", "pycma's mean", "TPE", "Ours over the better")
    ratios, errors, covered = {calls: [] for calls in BUDGETS}, [], []
    for task in tasks[: 1 if quick else None]:
        for at, calls in enumerate(BUDGETS[: 1 if quick else None]):
            peers = [
                stored(
                    f"pycma, {task.name}, {calls}",
                    lambda t=task, c=calls: [pycma(t, c, s) for s in range(SEEDS)],
                )
            ]
            if with_tpe and calls in TPE_BUDGETS:
                peers.append(
                    stored(
                        f"TPE, {task.name}", lambda t=task: [tpe(t, s) for s in range(TPE_SEEDS)]
                    )[:, at]
                )
            results = [ours(task, calls, seed) for seed in range(1 if quick else SEEDS)]
            truths = [task.mean(result.x) for result in results]
            regrets = [float(np.median(values) - task.best) for values in (truths, *peers)]
            ratios[calls].append(regrets[0] / min(regrets[1:]))
            row(f"{task.name} ({task.size})", calls, *[*regrets, None][:3], ratios[calls][-1])
            for result, truth in zip(results, truths, strict=True):
                rng = np.random.default_rng(0)
                deviation = np.std([task.sample(result.x, rng) for _ in range(200)])
                errors.append((result.fun - truth) / deviation)
                covered.append([abs(result.fun - truth) <= k * result.stderr for k in (1, 2)])
    for calls, own in ratios.items():
        if own:
            row("Geometric mean", calls, None, None, None, geometric_mean(own))
    one, two = np.mean(covered, axis=0)
    print(f"\nIn deviations of the noise, fun is off by {np.mean(np.abs(errors)):.2f} on average,")
    print(f"and its bias is {np.mean(errors):+.2f}. The truth is within one stderr in {one:.0%}")
    print(f"of the runs, and within two in {two:.0%}.")


def tuning(quick):
    compare(TUNING, quick, with_tpe=False)


def held_out(quick):
    compare(HELD_OUT, quick)


def pendulum(quick):
    calls, runs = (300, 1) if quick else (5000, 16)
    row = table(f"Pendulum, {calls:,} episodes", f"Runs of {runs} under {SWUNG_UP}", "Median cost")
    peer = (
        [np.inf]
        if quick
        else stored("pycma, Pendulum", lambda: [pycma(PENDULUM, calls, s) for s in range(runs)])
    )
    own = [PENDULUM.mean(ours(PENDULUM, calls, seed).x) for seed in range(runs)]
    for name, costs in ("Geospiza", own), ("pycma's mean", peer):
        row(name, int(np.sum(np.array(costs) < SWUNG_UP)), float(np.median(costs)))


if __name__ == "__main__":
    main(tuning, held_out, pendulum)
