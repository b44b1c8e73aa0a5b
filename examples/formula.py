"""Recover the law of a pendulum from noisy timings, one of which was mistyped."""

import numpy as np
import pandas as pd

import geospiza as gs

chance = np.random.default_rng(0)
swings = pd.DataFrame(
    {
        "length": chance.uniform(0.2, 3, 60),
        "gravity": chance.uniform(1.6, 25, 60),
        "mass": chance.uniform(0.1, 5, 60),  # It makes no difference, as the search will find.
    }
)
period = 2 * np.pi * np.sqrt(swings.length / swings.gravity) * chance.normal(1, 0.02, 60)
period[17] *= 10

model = gs.SymbolicRegressor(max_generations=10, random_state=0).fit(
    swings, period.rename("period")
)
print(model.front_.head(6))
print(model.summary())
print("LaTeX:", model.latex())
print("Excel:", model.excel())
