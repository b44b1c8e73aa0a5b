"""Find out which customers leave, from a table with gaps, ids and names."""

import numpy as np
import pandas as pd

import geospiza as gs

random, count = np.random.default_rng(0), 4000
customers = pd.DataFrame(
    {
        "customer id": np.arange(count),
        "name": [f"Customer {number:x}" for number in random.permutation(count)],
        "contract": random.choice(["monthly", "yearly", "two-year"], count),
        "months": random.integers(0, 72, count),
        "charge": random.uniform(20, 120, count).round(2),
        "complaints": random.poisson(2, count),
    }
)
new_and_free = (customers["contract"] == "monthly") & (customers["months"] <= 12)
dear_and_cross = (customers["charge"] > 70) & (customers["complaints"] > 3)
by_chance = random.random(count) < 0.05
outcome = pd.Series(np.where((new_and_free | dear_and_cross) ^ by_chance, "leaves", "stays"))
customers.loc[random.random(count) < 0.1, "charge"] = np.nan

model = gs.RuleClassifier(random_state=0).fit(customers[:3000], outcome[:3000])

print(model.rules_)
print(f"\nRight on {model.score(customers[3000:], outcome[3000:]):.1%} of the other customers")
print("Left out:", model.ignored_)
print(customers["name"][3000], "falls under:", model.explain(customers[3000:3001])[0])
