"""Recovering textbook laws from few, noisy rows. docs/benchmarks/formulas.md has the method."""

import re
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

import geospiza as gs
from geospiza.formulas.fitting.least_squares import refit
from geospiza.formulas.fitting.rows import prepare

MATHS = {name: getattr(np, name) for name in ("sqrt", "exp", "log", "sin", "cos")}


def lines_of(file):
    """Return the fields of each line of a list of laws."""
    lines = Path(__file__).with_name(file).read_text().splitlines()
    return [[field.strip() for field in line.split(";")] for line in lines if line[0] != "#"]


def ranges_of(formula, text=""):
    given = {name: ends for name, *ends in map(re.compile("[=:]").split, text.split())}
    names = sorted(set(re.findall(r"\b[A-Za-z]\w*", formula)) - set(MATHS))
    return {name: tuple(map(float, given.get(name, (1, 5)))) for name in names}


def noisy_rows(formula, ranges, is_wide, seed):
    """Return 30 to 100 rows of a law, its true values, and its noisy ones."""
    chance = np.random.default_rng([seed, is_wide, zlib.crc32(formula.encode())])
    rows = int(chance.integers(30, 101))
    X = pd.DataFrame(
        {
            name: np.exp(chance.uniform(*np.log(ends), rows))
            if is_wide
            else chance.uniform(*ends, rows)
            for name, ends in ranges_of(formula, ranges).items()
        }
    )
    truth = eval(formula, {**MATHS, **X}).to_numpy()
    if is_wide:
        return X, truth, truth * (1 + 0.15 * chance.normal(size=rows))
    # The 2% is of each value on even seeds, and of the values' standard deviation on odd ones.
    y = truth + 0.02 * (truth.std() if seed % 2 else truth) * chance.normal(size=rows)
    for row in chance.choice(rows, round(0.03 * rows), replace=False):
        shift = chance.choice([-1, 1]) * chance.uniform(2, 6) * truth.std()
        y[row] = chance.choice([10 * y[row], y[row] / 10, y[row] + shift])
    return X, truth, y


@np.errstate(all="ignore")
def has_true_form(model, formula, X, truth):
    """Return whether the pick, with no more constants than the law, can be refitted to be it."""
    rows, _ = prepare(list(X.to_numpy().T), truth, 1 / (truth**2 + np.median(truth**2) / 100))
    fit = refit(model._model_.formula(), rows, steps=60)
    return fit.error < 1e-12 and len(fit.constants) <= len(re.findall(r"\d\.\d", formula))


def recovered(law, is_wide, seed, **options):
    """Return whether the default finds a law's true form, and the model."""
    _, formula, narrow, wide = law
    X, truth, y = noisy_rows(formula, wide if is_wide else narrow, is_wide, seed)
    with warnings.catch_warnings(action="ignore"):
        model = gs.SymbolicRegressor(random_state=seed, **options).fit(X, y)
    return has_true_form(model, formula, X, truth), model
