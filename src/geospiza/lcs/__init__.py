"""Learning classifier systems, and the environments that they learn in."""

from geospiza.lcs.boole import BOOLE
from geospiza.lcs.credit import RuleList
from geospiza.lcs.environments.base import Score
from geospiza.lcs.environments.graphs import Graph, RewardGrid, TwoPaths
from geospiza.lcs.environments.gym import Gym
from geospiza.lcs.environments.labelled import Examples, Multiplexer, Parity
from geospiza.lcs.environments.maze import Maze
from geospiza.lcs.holland import ClassifierSystem
from geospiza.lcs.rudi import RUDI
from geospiza.lcs.xcs import XCS

__all__ = [
    "BOOLE",
    "RUDI",
    "XCS",
    "ClassifierSystem",
    "Examples",
    "Graph",
    "Gym",
    "Maze",
    "Multiplexer",
    "Parity",
    "RewardGrid",
    "RuleList",
    "Score",
    "TwoPaths",
]
