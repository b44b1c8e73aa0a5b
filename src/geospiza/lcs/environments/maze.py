"""Grid worlds in which an agent that sees its eight neighbours looks for food."""

import numpy as np

from geospiza.core.arrays import Floats, Indices
from geospiza.core.checks import one_of
from geospiza.lcs.bits import read_symbols
from geospiza.lcs.environments.graphs import Graph
from geospiza.lcs.environments.world import END, REWARD

MAPS = {
    "Woods1": """
        *****
        *****
        OOF**
        OOO**
        OOO**
    """,
    "Woods2": """
        ******************************
        *QQF**QQF**OQF**QQG**OQG**OQF*
        *OOO**QOO**OQO**OOQ**QQO**QQQ*
        *OOQ**OQQ**OQQ**QQO**OOO**QQO*
        ******************************
        ******************************
        *QOF**QOG**QOF**OOF**OOG**QOG*
        *QQO**QOO**OOO**OQO**QQO**QOO*
        *QQQ**OOO**OQO**QOQ**QOQ**OQO*
        ******************************
        ******************************
        *QOG**QOF**OOG**OQF**OOG**OOF*
        *OOQ**OQQ**QQO**OQQ**QQO**OQO*
        *QQO**OOO**OQO**OOQ**OQQ**QQQ*
        ******************************
    """,
    "Woods14": """
        OOOOOOOOOOOOO
        OO***OOOO*OO*
        O*OOO*OO*O*O*
        O*OOO*O*OOO*O
        OFOOO*OO*OOOO
        OOOOOO**OOOOO
    """,
    "Maze4": """
        OOOOOOOO
        O**O**FO
        OO**O**O
        OO*O**OO
        O******O
        OO*O***O
        O****O*O
        OOOOOOOO
    """,
    "Maze5": """
        OOOOOOOOO
        O******FO
        O**O*OO*O
        O*O*****O
        O***OO**O
        O*O*O**OO
        O*O**O**O
        O*****O*O
        OOOOOOOOO
    """,
    "Maze6": """
        OOOOOOOOO
        O*****OFO
        O**O*OO*O
        O*O*****O
        O***OO**O
        O*O*O**OO
        O*O*****O
        O*****O*O
        OOOOOOOOO
    """,
}
_CLOCKWISE = np.array([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])
_SHORT_CODES = {"*": "00", "O": "10", "F": "11"}
_LONG_CODES = {"*": "000", "O": "010", "Q": "011", "F": "110", "G": "111"}


class Maze(Graph):
    """A map of empty cells ``*``, obstacles ``O`` and ``Q``, and food ``F`` and ``G``.

    The agent starts on a random empty cell. It sees its neighbours clockwise from north, and its
    eight actions move to them; a blocked move costs a step, and the edges wrap. Food pays 1000 and
    ends the episode. A cell is seen as two bits, or three on a map with ``Q`` or ``G``.

    Parameters
    ----------
    layout
        "Woods1", "Woods2", "Woods14", "Maze4", "Maze5", "Maze6", or a map with a line a row.
    max_steps
        An episode is cut off after so many steps.

    Attributes
    ----------
    distances, optimal_steps
        The length of the shortest way to food from each empty cell, row by row; and their mean.

    Examples
    --------
    >>> Maze("Maze4").optimal_steps
    3.5
    """

    def __init__(self, layout: str, *, max_steps: int = 50) -> None:
        if not isinstance(layout, str) or "*" not in layout:
            layout = MAPS[one_of("layout", layout, MAPS)]
        grid = read_symbols(layout.split(), "*OQFG", "row of the map")
        cells = np.argwhere(grid == "*")
        states = np.zeros(grid.shape, np.int64)
        states[grid == "*"] = np.arange(len(cells))
        around = tuple(np.moveaxis((cells[:, None] + _CLOCKWISE) % grid.shape, -1, 0))
        seen, food = grid[around], np.isin(grid[around], ["F", "G"])
        codes = _LONG_CODES if np.isin(grid, ["Q", "G"]).any() else _SHORT_CODES
        views = ["".join(codes[cell] for cell in view) for view in seen]
        moves = np.select([food, seen == "*"], [END, states[around]], states[grid == "*"][:, None])
        super().__init__(views, moves, REWARD * food, max_steps=max_steps)
        self.distances = distances = _distances_to_food(moves)
        if np.isinf(distances).any():
            row, column = cells[distances.argmax()] + 1
            raise ValueError(f"no food can be reached from row {row}, column {column} of the map")
        self.optimal_steps = float(distances.mean())


def _distances_to_food(moves: Indices) -> Floats:
    # The extra last entry is the one that END indexes.
    distances = np.append(np.full(len(moves), np.inf), 0)
    while not np.array_equal(nearer := 1 + distances[moves].min(axis=1), distances[:-1]):
        distances[:-1] = nearer
    return distances[:-1]
