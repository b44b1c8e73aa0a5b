import numpy as np
import pytest

from geospiza.lcs import Examples, Graph, Maze, Multiplexer, Parity, RewardGrid, RuleList, TwoPaths
from geospiza.lcs.bits import spell


@pytest.mark.parametrize("address", [1, 2, 3, 6, 7])
def test_the_address_selects_the_answer(address):
    bits, answers = Multiplexer(address + 2**address).sample(300, seed=0)
    places = [address + int("".join(map(str, row[:address])), 2) for row in bits]
    assert (answers == bits[np.arange(300), places]).all()


@pytest.mark.parametrize("width", [1, 6, 70])
def test_parity(width):
    bits, answers = Parity(width).sample(300, seed=0)
    assert (answers == bits.sum(axis=1) % 2).all()


@pytest.mark.parametrize(
    ("name", "cells", "steps", "longest", "views", "bits"),
    [
        ("Woods1", 16, 27, 2, 16, 16),
        ("Woods2", 288, 486, 2, 70, 24),
        ("Maze4", 26, 91, 5, 26, 16),
        ("Maze5", 36, 166, 8, 36, 16),
        ("Maze6", 36, 187, 8, 36, 16),
        ("Woods14", 18, 171, 18, 18, 16),
    ],
)
def test_the_maps(name, cells, steps, longest, views, bits):
    maze = Maze(name)
    assert (len(maze.world.starts), maze.bits, maze.actions) == (cells, bits, 8)
    assert (maze.optimal_steps, maze.distances.max()) == (pytest.approx(steps / cells), longest)
    assert len(np.unique(maze.world.views)) == views


def test_the_view_runs_clockwise_from_north_and_a_blocked_move_costs_a_step():
    maze = Maze("OOF\nO*O\nO*O", max_steps=7)
    assert spell(maze.world.views, 16)[0] == "".join(
        ["10", "11", "10", "10", "00", "10", "10", "10"]
    )
    assert RuleList(start=["#" * 16 + ":2"]).score(maze) == (0, 7, 0)
    assert RuleList(start=["#" * 16 + ":3", "##11############:1"], strength=[1, 2]).score(maze) == (
        1000,
        1,
        1,
    )


def test_a_random_walk_on_the_grid_earns_250_and_the_best_play_1000():
    world = RewardGrid().world
    for combine, reward in (np.mean, 250), (np.max, 1000):
        values = np.zeros(257)
        for _ in range(8):
            values[:-1] = combine(world.rewards + values[world.moves], axis=1)
        assert values[world.starts].mean() == pytest.approx(reward)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Multiplexer(12), "3, 6, 11, 20"),
        (lambda: Maze("maze4"), "did you mean 'Maze4'"),
        (lambda: Maze("**F\n**"), "2 symbols where 3"),
        (lambda: Maze("*XF"), "holds 'X'"),
        (lambda: Maze("OOOOO\nO*OFO\nOOOOO"), "row 2, column 2"),
        (lambda: Examples([], []), "at least one"),
        (lambda: Examples(["01"], [0, 1]), "shape"),
        (lambda: Examples(["01"], [0.5]), "whole numbers"),
        (lambda: Examples(["01", "10"], ["yes", np.nan]), r"all text .* \[1\] is nan"),
        (lambda: Examples([[1, 2], [3, np.nan]], [0, 1]), r"\[1, 1\] is nan"),
        (lambda: Examples(np.ma.masked_equal([[1, 2], [3, 4]], 3), [0, 1]), "is masked"),
        (lambda: Examples([[1, "red"]], [0]), "must be numbers"),
        (lambda: Graph(["0"], [[0, 1]], [[0, 0]]), "moves must hold"),
        (lambda: Graph(["0"], [[0, 0]], [[0, 0]], starts=[1]), "starts"),
        (lambda: Graph(["0"], [[0, 0]], [[0, np.nan]]), "finite"),
        (lambda: TwoPaths("C"), "starts"),
    ],
)
def test_a_bad_task_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
