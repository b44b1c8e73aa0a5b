"""Data that an objective reaches through a library's objects."""

import datetime
import logging
import multiprocessing
import os
import random
import subprocess
import sys
import threading
from collections import deque
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import interpolate, sparse, stats
from sklearn.tree import DecisionTreeRegressor

from geospiza.checkpoint.fingerprint import fingerprint


@dataclass
class Job:
    hours: int


def using(data):
    return fingerprint({"f": lambda x: data})


MAKERS = {
    "sparse": lambda n: n * sparse.eye(2).tocsr(),
    "spline": lambda n: interpolate.CubicSpline([0, 1, 2], [0, n, 0]),
    "model": lambda n: DecisionTreeRegressor(random_state=0).fit([[0], [1]], [0, n]),
    "distribution": lambda n: stats.norm(n),
    "polynomial": lambda n: np.polynomial.Polynomial([n]),
    "dates": lambda n: {"due": [(datetime.date(2030, 1, n),)]},
    "fraction": lambda n: Fraction(n, 7),
    "deque": lambda n: deque([{"a", "b"}, n]),
    "columns": lambda n: pd.DataFrame({f"x{n}": [1.0]}),
    "the last of many": lambda n: [*map(Job, range(3000)), Job(n)],
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_the_contents_count(make):
    assert using(make(1)) == using(make(1)) != using(make(2))


@pytest.mark.parametrize(
    "make",
    [
        np.random.default_rng,
        random.Random,
        threading.Lock,
        lambda: multiprocessing.Value("i"),
        lambda: logging.Logger(str(random.random())),
    ],
)
def test_the_state_of_a_process_does_not(make):
    assert using(make()) == using(make())


def test_the_order_of_a_set_does_not():
    code = "from collections import deque; from geospiza.checkpoint.contents import *;"
    code += "print(content_digest(deque([set('abcdefgh')])))"
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in "12"
    )
    assert first == second != b"\n"
