"""The default's regret on costly tasks at 10 and 25 calls a variable, beside four peers'.

The peers' results are read from ``costly.json``, which ``--remake`` writes.
"""

import argparse
import dataclasses
import importlib
import time
from statistics import geometric_mean, median

from costly_peers import BUDGETS, PEERS, remake, stored
from costly_tasks.task import FLOOR
from harness import table

import geospiza as gs

HALVES = {"tuning": ["tuning"], "held-out": ["held_out"], "both": ["tuning", "held_out"]}


def run_ours(task, calls, seed):
    """Return the value of what the default returns, and its own CPU seconds a call."""
    in_model = 0.0

    def f(x):
        nonlocal in_model
        start = time.process_time()
        outcome = task.objective(x)
        in_model += time.process_time() - start
        return outcome

    options = {"max_evals": calls, "seed": seed, "progress": False}
    start = time.process_time()
    if task.extent:
        result = gs.pareto(f, task.space(), ["min"] * len(task.extent), **options)
    else:
        result = gs.minimize(f, task.space(), **options)
    own = (time.process_time() - start - in_model) / result.nfev
    found = result.fun if task.extent else [result.fun]
    return task.value(found if result.feasible else []), own


def median_regrets(task, values):
    """Return the median regret of each optimiser, given the values of its runs."""
    least = min((v for runs in values.values() for v in runs if v is not None), default=task.best)
    if least < task.best - FLOOR * (task.typical - task.best):
        print(f"A run beat the best known value of {task.name}: lower it to {least!r}.")
        task = dataclasses.replace(task, best=least)
    return {name: median(map(task.regret, runs)) for name, runs in values.items()}


def compare(tasks, budget, seeds):
    """Print the median regrets by task, and then ours over each peer's by group."""
    results, groups = stored(), {}
    print(f"\n{budget} calls a variable. In brackets, our regret over the peer's.")
    row = table("Task", "Group", "Variables", "Geospiza", *PEERS, "Our ms a call")
    for task in tasks:
        size = len(task.variables)
        ours, own = zip(*(run_ours(task, budget * size, seed) for seed in seeds), strict=True)
        values = {
            name: runs
            for name, peer in results.items()
            if (runs := peer["values"].get(task.name, {}).get(str(budget)))
        }
        regrets = median_regrets(task, values | {"Geospiza": ours})
        mine = regrets.pop("Geospiza")
        ratios = {name: mine / regret for name, regret in regrets.items()}
        cells = {name: f"{regrets[name]:.2g} ({ratios[name]:.2g})" for name in ratios}
        # The median leaves out the run that compiles.
        milliseconds = 1000 * median(own)
        row(task.name, task.group, size, mine, *map(cells.get, PEERS), milliseconds)
        groups.setdefault(task.group, []).append(ratios | {"Geospiza": mine})

    groups["all"] = [figures for group in groups.values() for figures in group]
    row = table("Group", "Tasks", "Our regret", *(f"Over {name}'s" for name in PEERS))
    for name, group in groups.items():
        columns = ([each[key] for each in group if key in each] for key in ["Geospiza", *PEERS])
        row(name, len(group), *(geometric_mean(column) if column else None for column in columns))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--half", choices=HALVES, default="tuning")
    add("--tasks", nargs="+", metavar="NAME", help="tasks or groups of that half; by default all")
    add("--budgets", nargs="+", type=int, default=BUDGETS, metavar="N", help="calls a variable")
    add("--seeds", type=int, default=5, metavar="N", help="runs of each task")
    add("--first-seed", type=int, default=0, metavar="N")
    add("--remake", nargs="+", choices=PEERS, help="run these peers, and store their results")
    add("--quick", action="store_true", help="only check that it runs")
    arguments = parser.parse_args()

    halves = [importlib.import_module(f"costly_tasks.{half}") for half in HALVES[arguments.half]]
    tasks = [task for half in halves for task in half.TASKS]
    if arguments.tasks:
        known = dict.fromkeys(name for task in tasks for name in (task.group, task.name))
        for name in set(arguments.tasks) - set(known):
            parser.error(f"{name!r} is not one of {', '.join(known)}")
        tasks = [task for task in tasks if {task.name, task.group} & set(arguments.tasks)]
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)

    if arguments.quick:
        compare(tasks, min(arguments.budgets), seeds[:1])
    elif arguments.remake:
        row = table("Peer", "Task", "CPU seconds")
        for name in arguments.remake:
            for task in filter(PEERS[name].can_run, tasks):
                start = time.process_time()
                remake(name, task, seeds)
                row(name, task.name, time.process_time() - start)
    else:
        for budget in arguments.budgets:
            compare(tasks, budget, seeds)


if __name__ == "__main__":
    main()
