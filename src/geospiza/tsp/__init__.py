"""The travelling salesman problem: read an instance, and solve it by edge assembly crossover.

>>> from geospiza import tsp
>>> tour = tsp.solve([(0, 0), (3, 4), (3, 0), (0, 4)], seed=1)
>>> tour.order.tolist(), tour.length
([0, 2, 1, 3], 14.0)
"""

from geospiza.tsp.problem import Problem
from geospiza.tsp.reading import read
from geospiza.tsp.solver import solve
from geospiza.tsp.tour import Tour
from geospiza.tsp.tour_file import read_tour, write_tour

__all__ = ["Problem", "Tour", "read", "read_tour", "solve", "write_tour"]
