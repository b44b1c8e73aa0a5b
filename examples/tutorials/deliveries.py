"""Plan a day's deliveries. Run it in this folder, and see docs/tutorials/deliveries.md."""

# %%
import pandas as pd

from geospiza import vrp

problem = vrp.read("stops.csv", vehicles=2, capacity=800, speed=45)
plan = vrp.solve(problem, seed=1)
print(plan.summary())
for stop, reason in plan.unserved.items():
    print(f"{problem.name_of(stop)}: {reason}")

# %%
problem = vrp.read("stops.csv", vehicles="fleet.csv", speed=45)
plan = vrp.solve(problem, seed=1)
print(plan.summary())
for vehicle, route in zip(plan.vehicles, plan.routes, strict=True):
    print(f"{vehicle}:", ", ".join(map(problem.name_of, route)) or "stays at the depot")

plan.write("plan.xlsx")
plan.write("plan.geojson")

# %%
late = {"name": "Weesp", "latitude": 52.3075, "longitude": 5.0417, "weight": 30, "service": 10}
stops = pd.concat([pd.read_csv("stops.csv"), pd.DataFrame([late])], ignore_index=True)

problem = vrp.read(stops, vehicles="fleet.csv", speed=45)
print(vrp.solve(problem, initial="plan.xlsx", seed=1).summary())
