"""Vehicle routing: deliveries from depots, with capacities, hours and a mixed fleet.

>>> from geospiza import vrp
>>> places = [(0, 0), (3, 4), (3, 0), (-3, 0), (-3, 4)]
>>> plan = vrp.solve(vrp.Problem(places, vrp.Vehicle(2, capacity=10), demand=5), seed=1)
>>> sorted(map(sorted, plan.routes)), plan.cost, plan.feasible
([[1, 2], [3, 4]], 24.0, True)
"""

from geospiza.places.places import Places
from geospiza.vrp.plan import Plan
from geospiza.vrp.problem import Problem
from geospiza.vrp.reading import read
from geospiza.vrp.solver import evaluate, solve
from geospiza.vrp.timetable import Timetable
from geospiza.vrp.vehicle import Vehicle

__all__ = ["Places", "Plan", "Problem", "Timetable", "Vehicle", "evaluate", "read", "solve"]
