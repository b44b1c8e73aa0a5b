"""A stand-in for a flaky simulator: a hollow cantilever, 2 m long, with 10 kN at its tip."""

import argparse
import json
import random
import sys
import time

LENGTH, LOAD, STIFFNESS, DENSITY = 2000, 10_000, 210_000, 7.85e-6
STEELS = {"S235": (235, 1.0), "S355": (355, 1.15), "S460": (460, 1.5)}

parser = argparse.ArgumentParser()
parser.add_argument("--width", type=float)
parser.add_argument("--height", type=float)
width, height = vars(parser.parse_args()).values()
given = json.load(sys.stdin)
wall, (strength, price) = given["wall"], STEELS[given["steel"]]

if width <= 2 * wall:
    sys.exit("the mesh is degenerate")
if random.random() < 0.05:
    sys.exit("no licence is free")
if random.random() < 0.01:
    time.sleep(3600)

hole_width, hole_height = width - 2 * wall, height - 2 * wall
inertia = (width * height**3 - hole_width * hole_height**3) / 12
mass = (width * height - hole_width * hole_height) * LENGTH * DENSITY
safety = strength / (LOAD * LENGTH * height / 2 / inertia)
deflection = LOAD * LENGTH**3 / (3 * STIFFNESS * inertia)
print(json.dumps({"cost": mass * price, "safety": safety, "deflection": deflection, "mass": mass}))
