"""Tasks on conditional spaces. Each returns a space and a cost whose least value is 0.

They are formulas in the form of tuning problems. The best option is drawn at random, and is often
poor until its own parameters are tuned.
"""

import math

import numpy as np

import geospiza as gs


def floors(rng, count, gap):
    """Return each option's least cost. One of them is 0."""
    return rng.permutation(np.append(0, gap * rng.uniform(1, 3, count - 1))).tolist()


def log_gap(value, best):
    return math.log10(value) - best


def tree(rng):
    """The shape of Jenatton and others' (2017) function, with its optima moved."""
    least, best = floors(rng, 4, 0.1), rng.uniform(-0.8, 0.8, 4)
    leaves = [{"leaf": at, "x": gs.Real(-1, 1)} for at in range(4)]
    space = gs.Choice(
        [{"side": at, "r": gs.Real(0, 1), "then": gs.Choice(leaves[at : at + 2])} for at in (0, 2)]
    )
    return (
        space,
        lambda x: (
            x["r"] + least[x["then"]["leaf"]] + (x["then"]["x"] - best[x["then"]["leaf"]]) ** 2
        ),
    )


def optimiser(rng):
    least, rate, own = floors(rng, 4, 0.08), rng.uniform(-4, -1, 3), rng.uniform(0.15, 0.85, 4)
    options = [
        {"kind": 0, "rate": gs.Real(1e-5, 1, log=True), "momentum": gs.Real(0, 1)},
        {"kind": 1, "rate": gs.Real(1e-5, 1, log=True), "b1": gs.Real(0, 1), "b2": gs.Real(0, 1)},
        {"kind": 2, "rate": gs.Real(1e-5, 1, log=True), "memory": gs.Integer(1, 30)},
        {"kind": 3},
    ]

    def cost(x):
        how, shared = x["how"], 0.1 * log_gap(x["decay"], -5 + 3 * own[3]) ** 2
        if how["kind"] == 3:
            return shared + 0.3 + least[3]
        gap = log_gap(how["rate"], rate[how["kind"]])
        if how["kind"] == 0:
            extra = (
                0.2 * (gap + 2 * (how["momentum"] - own[0])) ** 2 + (how["momentum"] - own[0]) ** 2
            )
        elif how["kind"] == 1:
            extra = 0.3 * gap**2 + (how["b1"] - own[1]) ** 2 + 2 * (how["b2"] - own[2]) ** 2
        else:
            extra = 0.4 * abs(gap) + 0.02 * abs(how["memory"] - 12)
        return shared + extra + least[how["kind"]] - min(least[:3])

    return {"decay": gs.Real(1e-6, 0.1, log=True), "how": gs.Choice(options)}, cost


def needle(rng):
    """The option that is worst on average is the best once tuned."""
    best = rng.uniform(0.15, 0.85, (4, 4))
    sizes, slopes, least = (1, 2, 3, 4), (0.3, 0.6, 1.5, 4), (0.3, 0.2, 0.12, 0)
    options = [
        {"kind": at, "w": gs.Real(0, 1, size=sizes[at])} for at in rng.permutation(4).tolist()
    ]

    def cost(x):
        at = x["kind"]
        return least[at] + slopes[at] * np.square(x["w"] - best[at, : sizes[at]]).sum()

    return gs.Choice(options), cost


def classifier(rng):
    """Errors level off far from each model's best settings."""
    least, u = floors(rng, 4, 0.03), rng.uniform(-1, 1, 8)
    kernels = ["linear", {"gamma": gs.Real(1e-4, 10, log=True)}, {"degree": gs.Integer(2, 6)}]
    models = [
        {"model": 0, "C": gs.Real(1e-3, 1e3, log=True), "kernel": gs.Choice(kernels)},
        {"model": 1, "depth": gs.Integer(1, 20), "trees": gs.Integer(10, 500, log=True)},
        {"model": 2, "k": gs.Integer(1, 50), "weights": gs.Choice(["flat", "near"])},
        {
            "model": 3,
            "rate": gs.Real(1e-3, 1, log=True),
            "rows": gs.Real(0.2, 1),
            "depth": gs.Integer(1, 10),
        },
    ]

    def excess(x):
        if x["model"] == 0:
            gap, kernel = log_gap(x["C"], 2 * u[0]), x["kernel"]
            if kernel == "linear":
                return 0.3 + 0.1 * gap**2
            if "degree" in kernel:
                return 0.2 + 0.15 * gap**2 + 0.1 * abs(kernel["degree"] - 3)
            return 0.1 * gap**2 + 0.5 * (log_gap(kernel["gamma"], u[1] - 1.5) + gap / 2) ** 2
        if x["model"] == 1:
            return math.log(x["depth"] / round(9 + 5 * u[2])) ** 2 / 2 + 5 / x["trees"] - 0.01
        if x["model"] == 2:
            return math.log(x["k"] / round(12 + 8 * u[3])) ** 2 / 3 + 0.2 * (x["weights"] == "flat")
        rate = log_gap(x["rate"], u[4] - 1.5) ** 2
        return 0.7 * rate + 3 * (x["rows"] - 0.6 - u[5] / 4) ** 2 + 0.03 * (x["depth"] - 4) ** 2

    def cost(x):
        return least[x["fit"]["model"]] + 0.4 * math.tanh(
            excess(x["fit"]) + 0.15 * (x["scale"] != "z")
        )

    return {"scale": gs.Choice(["none", "z", "range"]), "fit": gs.Choice(models)}, cost


def stages(rng):
    """Three stages, each left out or of one of two kinds."""
    least, best = [floors(rng, 2, 0.1) for _ in range(3)], rng.uniform(0.1, 0.9, (3, 3))
    options = [None, {"a": gs.Real(0, 1)}, {"b": gs.Real(0, 1), "c": gs.Real(0, 1)}]

    def part(at, x):
        if x is None:
            return 0.35
        if "a" in x:
            return least[at][0] + 2 * (x["a"] - best[at, 0]) ** 2
        return least[at][1] + 2 * (x["b"] - best[at, 1]) ** 2 + abs(x["c"] - best[at, 2])

    return gs.Choice(options, size=3), lambda x: sum(part(*one) for one in enumerate(x))


def ripples(rng):
    """Many options, each with local minima."""
    least, best = floors(rng, 6, 0.1), rng.uniform(0.15, 0.85, (6, 2))

    def cost(x):
        gaps = x["w"] - best[x["kind"]]
        return least[x["kind"]] + (2 * gaps**2 + 0.06 * (1 - np.cos(20 * gaps))).sum()

    return gs.Choice([{"kind": at, "w": gs.Real(0, 1, size=2)} for at in range(6)]), cost


def solver(rng):
    least, u = floors(rng, 3, 0.15), rng.uniform(0.15, 0.85, 8)
    smoothers = [
        "none",
        {"omega": gs.Real(0, 2)},
        {"drop": gs.Real(1e-6, 0.1, log=True), "fill": gs.Integer(0, 12)},
    ]
    methods = [
        {"method": 0, "pivot": gs.Real(0, 1)},
        {"method": 1, "restart": gs.Integer(5, 200, log=True), "first": gs.Choice(smoothers)},
        {
            "method": 2,
            "levels": gs.Integer(2, 9),
            "coarsen": gs.Real(0, 1),
            "cycle": gs.Choice("VWF"),
        },
    ]

    def excess(x):
        if x["method"] == 0:
            return 0.5 * abs(x["pivot"] - u[0])
        if x["method"] == 2:
            wrong = 0.1 * abs(x["levels"] - 5) + 0.25 * (x["cycle"] != "W")
            return wrong + 5 * (x["coarsen"] - u[1]) ** 2
        first, restart = x["first"], 0.2 * math.log(x["restart"] / round(100 * u[2])) ** 2
        if first == "none":
            return restart + 0.8
        if "omega" in first:
            return restart + 0.2 + (first["omega"] - 2 * u[3]) ** 2
        return (
            restart
            + 0.2 * log_gap(first["drop"], -1 - 5 * u[4]) ** 2
            + 0.01 * (first["fill"] - 4) ** 2
        )

    def cost(x):
        mesh = math.cosh(3 * (x["mesh"] - u[5]))
        return (1 + least[x["how"]["method"]] + excess(x["how"])) * mesh - 1

    return {"mesh": gs.Real(0, 1), "how": gs.Choice(methods)}, cost


def network(rng):
    """One to three layers. More can do better, and have more to tune."""
    widths, u = rng.integers(16, 200, (3, 3)), rng.uniform(0.2, 0.8, 3)
    layers = [{"widths": gs.Integer(8, 256, size=n, log=True)} for n in (1, 2, 3)]
    space = {
        "rate": gs.Real(1e-5, 0.1, log=True),
        "net": gs.Choice(layers),
        "dropout": gs.Choice([None, gs.Real(0, 0.8)]),
    }

    def cost(x):
        own = x["net"]["widths"]
        shape = 0.1 * np.square(np.log(own / widths[len(own) - 1, : len(own)])).sum()
        dropout = 0.07 if x["dropout"] is None else (x["dropout"] - u[0] / 2) ** 2
        rate = 0.5 * math.log1p(log_gap(x["rate"], -1 - 3 * u[1] - 0.3 * len(own)) ** 2)
        return 0.08 * (3 - len(own)) + shape + dropout + rate

    return space, cost


def valleys(rng):
    """Each option has a slanting valley, with its own scale."""
    least, sizes = floors(rng, 3, 0.3), (2, 3, 5)
    best = [rng.uniform(-3, 3, size) for size in sizes]
    turns = [np.linalg.qr(rng.standard_normal((n, n)))[0] * np.geomspace(0.2, 1, n) for n in sizes]

    def cost(x):
        at = x["kind"]
        return least[at] + np.square((x["w"] - best[at]) @ turns[at]).sum() / (1 + at)

    return gs.Choice(
        [{"kind": at, "w": gs.Real(-5, 5, size=n)} for at, n in enumerate(sizes)]
    ), cost


def pipeline(rng):
    """Two choices, whose best settings depend on each other."""
    least, best = np.reshape(floors(rng, 9, 0.08), (3, 3)), rng.uniform(0.2, 0.8, (3, 3))
    clean = [{"use": 0}, *({"use": at, "level": gs.Real(0, 1)} for at in (1, 2))]
    fit = [{"use": at, "a": gs.Real(0, 1), "b": gs.Real(0, 1)} for at in range(3)]

    def cost(x):
        first, second = x["clean"], x["fit"]
        level = first.get("level", best[first["use"], 0]) - best[first["use"], 0]
        a, b = second["a"] - best[second["use"], 1], second["b"] - best[second["use"], 2]
        return (
            least[first["use"], second["use"]] + level**2 + 3 * (a + level / 2) ** 2 + abs(b) ** 1.5
        )

    return {"clean": gs.Choice(clean), "fit": gs.Choice(fit)}, cost


def deep(rng):
    """Eight leaves under three levels of choices, with a parameter at each level."""
    least, best = floors(rng, 8, 0.1), rng.uniform(0.1, 0.9, 16)

    def node(at):
        below = {"then": gs.Choice([node(2 * at), node(2 * at + 1)])} if at < 8 else {}
        return {"node": at, "x": gs.Real(0, 1), **below}

    def cost(x):
        own = (x["x"] - best[x["node"]]) ** 2
        return own + (cost(x["then"]) if "then" in x else least[x["node"] - 8])

    return node(1), cost


def wells(rng):
    """Each option is flat but for one well, and the best has the narrowest."""
    best, order = rng.uniform(0.2, 0.8, (4, 3)), rng.permutation(4).tolist()
    depths, widths = (1, 0.85, 0.7, 0.6), (0.3, 0.4, 0.5, 0.7)

    def cost(x):
        at = x["kind"]
        return 1 - depths[at] * math.exp(-np.square((x["w"] - best[at]) / widths[at]).sum())

    return gs.Choice([{"kind": at, "w": gs.Real(0, 1, size=3)} for at in order]), cost


TUNING = [tree, optimiser, needle, classifier, stages, ripples]
HELD_OUT = [solver, network, valleys, pipeline, deep, wells]
