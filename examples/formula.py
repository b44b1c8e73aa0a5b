"""Recover the law of a pendulum from noisy timings."""

import numpy as np
import pandas as pd

import geospiza as gs

chance = np.random.default_rng(0)
swings = pd.DataFrame(
    {
        "length": chance.uniform(0.2, 3, 300),
        "gravity": chance.uniform(1.6, 25, 300),
        "mass": chance.uniform(0.1, 5, 300),  # It makes no difference, as the search will find.
    }
)
period = 2 * np.pi * np.sqrt(swings.length / swings.gravity) + chance.normal(0, 0.02, 300)

model = gs.SymbolicRegressor(max_generations=30, random_state=0).fit(swings, period)
print(model.front_.head(8).to_string(index=False))
print("period =", model.expression_)
print("LaTeX:", model.latex())
