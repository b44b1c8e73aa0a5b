"""Plots of results, and what a notebook shows."""

import math

import numpy as np
import pytest
from matplotlib.figure import Figure

import geospiza as gs

OPTIONS = {"algorithm": gs.RandomSearch(population=5), "max_evals": 100, "seed": 1}


def drawn(result):
    ax = result.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    return ax


def test_convergence_is_the_history_carried_to_the_last_evaluation():
    result = gs.maximize(lambda x: x, gs.Real(0, 1), **OPTIONS)
    numbers, values = drawn(result).lines[0].get_data()
    assert numbers.tolist() == [*result.history.nfev, 100]
    assert values.tolist() == [*result.history.fun, result.fun]


@pytest.mark.parametrize("value", [math.nan, -math.inf, 1e308, 0.0])
def test_any_value_can_be_drawn(value):
    assert drawn(gs.minimize(lambda x: value, gs.Real(0, 1), **OPTIONS)).get_xlim() == (0, 100)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_front_has_a_mark_for_each_solution(count):
    front = gs.pareto(lambda x: x, gs.Real(0, 1, size=count), ["max"] * count, **OPTIONS)
    ax = drawn(front)
    if count > 3:
        assert len(ax.collections[-1].get_segments()) == len(front)
    else:
        assert np.array_equal(ax.collections[0].get_offsets(), front.fun[:, :2])
    drawn(gs.pareto(lambda x: x * math.nan, gs.Real(0, 1, size=count), ["max"] * count, **OPTIONS))


def test_users_text_stays_text_in_a_notebook():
    space = {"<i>": gs.Choice(["<script>"])}
    result = gs.minimize(lambda x: gs.Outcome(1.25, info={"<u>": "<img>"}), space, **OPTIONS)
    front = gs.pareto(lambda x: (1.25, 2), space, ("min", "max"), **OPTIONS)
    for view in result._repr_html_(), front._repr_html_():
        assert "1.25" in view
        assert "&lt;script&gt;" in view
        assert not any(tag in view for tag in ("<i>", "<script>", "<u>", "<img>"))
