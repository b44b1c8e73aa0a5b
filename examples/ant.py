"""Evolve the brain of an ant that must eat a broken trail of food in a limited number of moves.

The program is run again and again for its side effects. `if_food` takes its branches lazily, so
only the chosen one runs.
"""

from collections.abc import Callable

import geospiza as gs

MAP = """
.####...........
....#.....###.#.
....#.....#...#.
....##.####...#.
................
..............#.
..##.###......#.
..#....#........
..#....#......#.
.......##.#.###.
..#.............
..###...........
"""
TRAIL = MAP.split()
WIDTH, HEIGHT, MOVES = len(TRAIL[0]), len(TRAIL), 160
FOOD = {(x, y) for y, line in enumerate(TRAIL) for x, cell in enumerate(line) if cell == "#"}


class Ant:
    """It starts in the top left corner, facing right, on a world whose edges join."""

    def __init__(self):
        self.place, self.heading, self.moves, self.food = (0, 0), (1, 0), 0, set(FOOD)

    def ahead(self):
        (x, y), (across, down) = self.place, self.heading
        return (x + across) % WIDTH, (y + down) % HEIGHT


def forward(ant: Ant) -> None:
    ant.moves += 1
    if ant.moves <= MOVES:
        ant.place = ant.ahead()
        ant.food.discard(ant.place)


def left(ant: Ant) -> None:
    ant.moves, ant.heading = ant.moves + 1, (ant.heading[1], -ant.heading[0])


def right(ant: Ant) -> None:
    ant.moves, ant.heading = ant.moves + 1, (-ant.heading[1], ant.heading[0])


def if_food(ant: Ant, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
    then() if ant.ahead() in ant.food else otherwise()


def both(first: None, second: None) -> None:
    """Python has already run both arguments, in order."""


def food_left(brain):
    ant = Ant()
    while ant.moves < MOVES and ant.food:
        brain(ant)
    return len(ant.food)


space = gs.Program([if_food, both, forward, left, right], {"ant": Ant}, returns=None)
result = gs.minimize(food_left, space, target=0, max_evals=200_000, seed=1)

print(f"{result.fun:g} of {len(FOOD)} pieces left, after {result.nfev:,} brains:")
print(result.x.source("brain"))
