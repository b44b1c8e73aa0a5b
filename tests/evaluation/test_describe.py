import numpy as np

from geospiza.evaluation.describe import alike, show


def test_errors_that_differ_in_numbers_are_alike_but_exit_statuses_are_not():
    errors = ["status 1", "at t=1.5e-3\nmore", "status 2", "at t=-20", "in x2", "in x3"]
    assert alike(errors) == [[1, 3], [0], [2], [4], [5]]


def test_a_front_of_values_is_shown_in_a_few_lines():
    assert len(show(np.ones((97, 2))).splitlines()) == 7
