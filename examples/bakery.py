"""Plan a bakery's morning: 150 shops in a made-up region, two bakehouses and two sizes of van.

Give a name for the picture, or nothing to write bakery.png.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from geospiza import vrp

SHOPS = 150

rng = np.random.default_rng(4)
towns = rng.random((9, 2)) * (60, 40)
shops = towns[rng.integers(len(towns), size=SHOPS)] + rng.normal(0, 3, (SHOPS, 2))
names = ["West", "East", *(f"Shop {number}" for number in range(1, SHOPS + 1))]
places = vrp.Places.from_points([(15, 20), (45, 20), *shops], names=names)

vans = [
    vrp.Vehicle(3, crates, name=f"{depot} {size}", depot=depot, fixed_cost=cost, earliest="04:30")
    for depot in ("West", "East")
    for size, crates, cost in (("van", 70, 40), ("truck", 160, 70))
]
problem = vrp.Problem(
    places,
    vans,
    demand={"crates": rng.integers(2, 12, len(names))},
    # A shop must have its bread before it opens. The bakehouses never close.
    latest=[None, None, *rng.choice(["06:30", "08:00", "09:30"], SHOPS)],
    service="4 min",
    speed=40,
)

plan = vrp.solve(problem, max_time=1, seed=1)
print(plan.summary())
for day in plan.timetables:
    print(f"{day.vehicle}: {day.load[0, 0]:.0f} crates, {day.duration / 60:.1f} hours")

figure = Figure(figsize=(10, 6))
plan.plot(figure.add_subplot())
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "bakery.png", dpi=110, bbox_inches="tight")
