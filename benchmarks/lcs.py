"""Classifier systems: XCS beside xcsf on the multiplexer, and on large ones, mazes and RUDI's task.

The timed sections are ``speed`` and ``reals``. The others count trials and steps.
"""

import functools
import statistics
import time

import numpy as np
from harness import main, seconds, table

from geospiza.lcs import RUDI, XCS, Examples, Maze, Multiplexer, RewardGrid

GOAL = 0.999
TEST_INPUTS = 2000
# xcsf's population and P(#), and the trials between tests for both sides.
XCSF = {11: (800, 0.6), 20: (1000, 0.7)}
STRIDES = {11: 500, 20: 2000, 37: 5000, 70: 20_000, 135: 50_000}
REAL_GOAL = 0.99
# By the number of real inputs: xcsf's population, the trials in all, and those between tests.
REAL_TASKS = {6: (800, 40_000, 1000), 11: (2000, 60_000, 4000)}


def geospiza_learner(task, supervised, seed):
    agent = XCS(supervised=supervised, seed=seed)
    return lambda trials: lambda: agent.learn(task, trials), agent.predict


def new_xcsf(width, supervised, seed, stride, **settings):
    """Return the functions that teach and ask an xcsf with constant predictions."""
    import xcsf

    peer = xcsf.XCS(
        x_dim=width,
        y_dim=1,
        n_actions=1 if supervised else 2,
        omp_num_threads=1,
        random_state=seed,
        pop_init=False,
        max_trials=stride,
        perf_trials=stride,
        e0=0.01,
        beta=0.2,
        ea={"select_type": "tournament", "select_size": 0.4, "theta_ea": 25, "subsumption": True},
        prediction={"type": "constant"},
        **settings,
    )

    def lesson(inputs, answers, random):
        inputs, answers = inputs.astype(float), answers.astype(float)
        if supervised:
            options = {"shuffle": False, "warm_start": True, "verbose": False}
            return lambda: peer.fit(inputs, answers[:, None], **options)
        actions = random.integers(2, size=len(inputs))
        rewards = 1.0 * (actions == answers)
        steps = list(zip(inputs, actions.tolist(), rewards.tolist(), strict=True))
        return lambda: [peer.fit(*step) for step in steps]

    def predict(inputs):
        payoffs = peer.predict(inputs.astype(float), cover=np.zeros(1))
        return payoffs[:, 0] > 0.5 if supervised else payoffs.argmax(axis=1)

    return lesson, predict


def xcsf_learner(task, supervised, seed):
    """Ternary conditions, with both kinds of subsumption."""
    population, wildcards = XCSF[task.bits]
    condition = {"type": "ternary", "args": {"bits": 1, "p_dontcare": wildcards}}
    settings = {"pop_size": population, "theta_sub": 20, "set_subsumption": True}
    lesson, predict = new_xcsf(
        task.bits, supervised, seed, STRIDES[task.bits], condition=condition, **settings
    )
    random = np.random.default_rng(seed)
    return lambda trials: lesson(*task.sample(trials, random.integers(2**31)), random), predict


def solve(learner, bits, supervised, seed, timer=time.perf_counter, most_seconds=20):
    """Return the trials and the seconds of learning until the goal is met, and the accuracy."""
    task = Multiplexer(bits)
    inputs, answers = task.sample(TEST_INPUTS if bits in XCSF else 5 * TEST_INPUTS, seed=0)
    prepare, predict = learner(task, supervised, seed)
    trials, taken, accuracy = 0, 0.0, 0.0
    while accuracy < GOAL and taken < most_seconds:
        learn = prepare(STRIDES[bits])
        start = timer()
        learn()
        taken += timer() - start
        trials += STRIDES[bits]
        accuracy = float(np.mean(predict(inputs) == answers))
    return trials, taken, accuracy


def speed(quick):
    """Seconds to 99.9%, the median of three seeds. Testing and making inputs are not timed."""
    XCS().learn(Multiplexer(6), 10)
    row = table("bits", "form", "Geospiza: trials", "s", "xcsf: trials", "s", "times sooner")
    for bits in (11,) if quick else (11, 20, 37):
        for supervised in (False, True):
            learners = [geospiza_learner, xcsf_learner][: 1 + (bits in XCSF)]
            runs = [
                [solve(learner, bits, supervised, seed)[:2] for learner in learners]
                for seed in range(1, 2 if quick else 4)
            ]
            ours, *theirs = np.median(runs, axis=0).tolist()
            beside = [*theirs[0], theirs[0][1] / ours[1]] if theirs else [None] * 3
            row(bits, "supervised" if supervised else "classic", *ours, *beside)
    task = Multiplexer(20)
    agent, bits = XCS(seed=1).learn(task, 50_000), task.sample(10**4 if quick else 10**6, 0)[0]
    agent.predict(bits[:1])
    taken, _ = seconds(lambda: agent.predict(bits))
    print(f"\npredict on {len(bits):,} rows of 20 bits: {taken:.2g} s")


def geospiza_on_table(inputs, answers, supervised, seed, stride):
    """Reading the table is part of the first lesson."""
    agent = XCS(supervised=supervised, seed=seed)
    examples = functools.cache(lambda: Examples(inputs, answers))
    return lambda start: lambda: agent.learn(examples(), stride), agent.predict


def xcsf_on_table(inputs, answers, supervised, seed, stride):
    width, random = inputs.shape[1], np.random.default_rng(seed)
    condition = {"type": "hyperrectangle_ubr", "args": {"min": 0, "max": 1, "spread_min": 0.1}}
    population = REAL_TASKS[width][0]
    lesson, predict = new_xcsf(
        width, supervised, seed, stride, condition=condition, pop_size=population
    )
    return lambda at: lesson(inputs[at : at + stride], answers[at : at + stride], random), predict


def solve_reals(learner, width, even, supervised, seed, rows):
    """Return the seconds of learning until `REAL_GOAL`, and the accuracy after `rows` trials."""
    random, stride = np.random.default_rng([seed, width]), REAL_TASKS[width][2]
    inputs = random.random((rows + 5 * TEST_INPUTS, width))
    thresholds = 0.5 if even else random.uniform(0.35, 0.65, width)
    answers = Multiplexer(width).answers(inputs > thresholds)
    prepare, predict = learner(inputs[:rows], answers[:rows], supervised, seed, stride)
    taken, accuracy = 0.0, 0.0
    for start in range(0, rows, stride):
        lesson = seconds(prepare(start))[0]
        if accuracy < REAL_GOAL:
            taken += lesson
            test = slice(rows, rows + TEST_INPUTS)
            accuracy = np.mean(predict(inputs[test]) == answers[test])
    final = np.mean(predict(inputs[rows:]) == answers[rows:])
    return taken if accuracy >= REAL_GOAL else np.inf, 100 * final


def reals(quick):
    """The real multiplexer, as the median of three seeds. Testing is not timed."""
    XCS().learn(Examples([[0.5], [2]], [0, 1]), 10)
    columns = "Geospiza: s", "% at the end", "xcsf: s", "% at the end", "times sooner"
    row = table("inputs", "thresholds", "form", *columns)
    tasks = [(6, True, False), (6, True, True), (6, False, True), (11, False, True)]
    for width, even, supervised in tasks[: 1 if quick else None]:
        rows = 2000 if quick else REAL_TASKS[width][1]
        runs = [
            [
                solve_reals(learner, width, even, supervised, seed, rows)
                for learner in (geospiza_on_table, xcsf_on_table)
            ]
            for seed in range(1, 2 if quick else 4)
        ]
        (ours, our_end), (theirs, their_end) = np.median(runs, axis=0).tolist()
        task = width, "0.5" if even else "random", "supervised" if supervised else "classic"
        row(*task, ours, f"{our_end:.2f}", theirs, f"{their_end:.2f}", theirs / ours)


def _large(bits, budgets):
    XCS().learn(Multiplexer(6), 10)
    row = table("bits", "form", "trials", "accuracy", "CPU s")
    for supervised, budget in budgets:
        trials, taken, accuracy = solve(
            geospiza_learner, bits, supervised, 1, time.process_time, budget
        )
        row(
            bits, "supervised" if supervised else "classic", f"{trials:,}", f"{accuracy:.2%}", taken
        )


def bits70(quick):
    _large(70, [(True, 0.1 if quick else 60), (False, 0.1 if quick else 60)])


def bits135(quick):
    _large(135, [(True, 0.1 if quick else 80), (False, 0.1 if quick else 150)])


def mazes(quick):
    """Mean steps from every start after 3,000 episodes, with the defaults."""
    row = table("maze", "optimum", "median of 5 seeds", "worst")
    for name in "Woods1", "Woods2", "Maze4", "Maze5", "Maze6", "Woods14":
        maze = Maze(name)
        steps = [XCS(seed=s).learn(maze, 30 if quick else 3000).score(maze).steps for s in range(5)]
        row(name, *(f"{n:.3f}" for n in (maze.optimal_steps, statistics.median(steps), max(steps))))


def rudi(quick):
    """The best list's mean reward from every start after 40 generations."""
    task, row = (
        RewardGrid(),
        table("conflicts settled by", "clustering", "mean of 10 seeds", "worst"),
    )
    for credit, clustering in [
        ("profit sharing", True),
        ("profit sharing", False),
        ("bucket brigade", False),
        ("none", False),
    ]:
        agents = [RUDI(credit=credit, clustering=clustering, seed=seed) for seed in range(10)]
        rewards = [a.learn(task, generations=1 if quick else 40).score(task).reward for a in agents]
        row(credit, "yes" if clustering else "no", round(np.mean(rewards)), round(min(rewards)))


if __name__ == "__main__":
    main(speed, reals, mazes, rudi, bits70, bits135)
