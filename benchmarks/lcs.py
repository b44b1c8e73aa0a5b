"""Classifier systems: XCS beside xcsf on the multiplexer, and on large ones, mazes and RUDI's task.

The timed section is ``speed``. The others count trials and steps.
"""

import statistics
import time

import numpy as np
from harness import main, seconds, table

from geospiza.lcs import RUDI, XCS, Maze, Multiplexer, RewardGrid

GOAL = 0.999
TEST_INPUTS = 2000
# xcsf's population and P(#), and the trials between tests for both sides.
XCSF = {11: (800, 0.6), 20: (1000, 0.7)}
STRIDES = {11: 500, 20: 2000, 37: 5000, 70: 20_000, 135: 50_000}


def geospiza_learner(task, supervised, seed):
    agent = XCS(supervised=supervised, seed=seed)
    return lambda trials: lambda: agent.learn(task, trials), agent.predict


def xcsf_learner(task, supervised, seed):
    """Ternary conditions and constant predictions, with both kinds of subsumption."""
    import xcsf

    population, wildcards = XCSF[task.bits]
    peer = xcsf.XCS(
        x_dim=task.bits,
        y_dim=1,
        n_actions=1 if supervised else 2,
        omp_num_threads=1,
        random_state=seed,
        pop_init=False,
        pop_size=population,
        max_trials=STRIDES[task.bits],
        perf_trials=STRIDES[task.bits],
        e0=0.01,
        beta=0.2,
        theta_sub=20,
        set_subsumption=True,
        ea={"select_type": "tournament", "select_size": 0.4, "theta_ea": 25, "subsumption": True},
        condition={"type": "ternary", "args": {"bits": 1, "p_dontcare": wildcards}},
        prediction={"type": "constant"},
    )
    random = np.random.default_rng(seed)

    def prepare(trials):
        bits, answers = (each.astype(float) for each in task.sample(trials, random.integers(2**31)))
        actions = random.integers(2, size=trials)
        steps = list(
            zip(bits, actions.tolist(), (1.0 * (actions == answers)).tolist(), strict=True)
        )
        if supervised:
            options = {"shuffle": False, "warm_start": True, "verbose": False}
            return lambda: peer.fit(bits, answers[:, None], **options)
        return lambda: [peer.fit(*step) for step in steps]

    def predict(bits):
        payoffs = peer.predict(bits.astype(float), cover=np.zeros(1))
        return payoffs[:, 0] > 0.5 if supervised else payoffs.argmax(axis=1)

    return prepare, predict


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
    main(speed, mazes, rudi, bits70, bits135)
