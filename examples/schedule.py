"""Order the jobs of a flow shop so that the last one ends soonest.

Give a file in Taillard's format, or nothing for a made-up shop.
"""

import sys

import numpy as np

import geospiza as gs

WIDTH = 72

if len(sys.argv) > 1:
    shop = gs.problems.read_flowshop(sys.argv[1])
else:
    shop = gs.problems.FlowShop(np.random.default_rng(0).integers(1, 100, size=(5, 20)))

result = gs.minimize(shop.objective, shop.space, max_evals=500_000, seed=1)

machines, jobs = shop.times.shape
print(f"{jobs} jobs on {machines} machines, {result.nfev:,} schedules tried")
print(f"In the order given, the last job ends at {shop.objective(np.arange(jobs)):g}")
print(f"In the best order found, it ends at {result.fun:g}")
print("Order:", *result.x)

print("\nEach job is a letter, from a for job 0; a dot is idle time.")
moments = (np.arange(WIDTH) + 0.5) * result.fun / WIDTH
for machine, (starts, times) in enumerate(zip(shop.starts(result.x), shop.times, strict=True)):
    running = (starts <= moments[:, None]) & (moments[:, None] < starts + times)
    letters = [chr(ord("a") + now.argmax() % 26) if now.any() else "." for now in running]
    print(f"machine {machine:<2}", "".join(letters))
