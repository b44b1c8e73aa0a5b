"""A first genetic algorithm, on the knapsack problem. See docs/tutorials/first-ga.md."""

# %%
from dataclasses import replace

import numpy as np

import geospiza as gs
from geospiza import operators as op

values = np.array([9, 4, 12, 7, 3, 15, 8, 6, 11, 2, 10, 5, 14, 7, 13, 4, 9, 6, 8, 12])
weights = np.array([5, 4, 7, 3, 4, 9, 6, 2, 8, 3, 4, 5, 7, 6, 9, 1, 7, 5, 3, 10])
space = gs.Binary(20)


def fitness(packed):
    return values @ packed if weights @ packed <= 40 else 0


# %%
ga = gs.GA(
    population=40,
    selection=op.Tournament(2),
    crossover=op.OnePoint(),
    mutation=op.BitFlip(0.02),
    replacement=op.Elitism(1),
)

# %%
log = gs.Logbook()
result = gs.maximize(fitness, space, algorithm=ga, max_generations=60, callback=log, seed=1)

print(f"Pack items {np.flatnonzero(result.x)}: {weights @ result.x} kg, worth {result.fun:.0f}")
print("generation  best  mean  diversity")
for row in 0, 9, 19, 39, 59:
    print(f"{row + 1:10} {log.best[row]:5.0f} {log.mean[row]:5.1f} {log.diversity[row]:10.2f}")
log.plot()[0].figure.savefig("first_ga.png")

# %%
variants = {
    "as above": ga,
    "no mutation": replace(ga, mutation=[]),
    "more mutation": replace(ga, mutation=op.BitFlip(0.05)),
    "tournaments of 8": replace(ga, selection=op.Tournament(8)),
    "uniform crossover": replace(ga, crossover=op.Uniform()),
    "random search": gs.RandomSearch(),
}
for name, algorithm in variants.items():
    found = [
        gs.maximize(fitness, space, algorithm=algorithm, max_evals=2400, seed=seed).fun
        for seed in range(20)
    ]
    print(f"{name:18} mean {np.mean(found):.1f}, optimal in {found.count(81):2} of 20 runs")
