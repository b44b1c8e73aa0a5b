"""Draw a finch with one closed line: the shortest tour of 4,000 dots.

Give a name for the picture, or nothing to write tour.png.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from matplotlib.path import Path
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

import geospiza as gs

DOTS, WIDTH, HEIGHT = 4000, 16, 9


def inside(points, corners, rounded=True):
    outline = np.array([*corners, corners[0]], float)
    if rounded:
        curve = CubicSpline(range(len(outline)), outline, bc_type="periodic")
        outline = curve(np.linspace(0, len(corners), 200))
    return Path(outline).contains_points(points)


def darkness(points):
    """Paint the bird, later shapes over earlier ones."""
    body = [(11.9, 7), (10.7, 8.2), (9.1, 7.7), (7.8, 6.4), (5.6, 4.9), (4.6, 3.4), (6.2, 2.7)]
    body += [(8.6, 2.3), (10.7, 3.6), (11.5, 5.4)]
    shapes = [
        (0.55, [(3, 0.7), (14, 1), (14, 1.4), (3, 1.25)], False),
        (1, [(8.4, 1.1), (8.8, 1.1), (8.3, 2.6), (7.8, 2.6)], False),
        (0.9, [(5.6, 4.8), (1.2, 3.3), (1.9, 2.8), (1.5, 2.1), (5.6, 3)], False),
        (0.3, body, True),
        (1, [(9.3, 5.8), (8, 6.2), (6.2, 5.2), (4.6, 3.7), (6.8, 3.6), (8.7, 4.4)], True),
        (0.8, [(11.9, 7), (10.7, 8.2), (9.1, 7.6), (9.6, 6.4), (11.2, 5.8)], True),
        (1, [(11.7, 7.5), (12.7, 7.1), (13.5, 6.4), (11.6, 5.8)], False),
        (0, [(11.15, 7.1), (10.8, 7.45), (10.45, 7.1), (10.8, 6.75)], True),
    ]
    shade = np.zeros(len(points))
    for tone, corners, rounded in shapes:
        shade[inside(points, corners, rounded)] = tone
    return shade


# Scatter ink by darkness, then let each dot drift to the middle of the ink nearest to it.
rng = np.random.default_rng(0)
ink = rng.random((400_000, 2)) * (WIDTH, HEIGHT)
ink = ink[rng.random(len(ink)) < darkness(ink)]
dots = ink[:DOTS].copy()
for _ in range(8):
    owner = KDTree(dots).query(ink)[1]
    share = np.bincount(owner, minlength=DOTS) + 1
    dots = (dots + np.column_stack([np.bincount(owner, axis, DOTS) for axis in ink.T])) / share[
        :, None
    ]

tour = gs.tsp.solve(dots, max_time=2, seed=1)
print(f"{DOTS:,} dots, length {tour.length:.2f}. {tour.message}")

figure = Figure(figsize=(10, 6))
tour.plot(figure.add_subplot()).set_title("")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "tour.png", dpi=130, bbox_inches="tight")
