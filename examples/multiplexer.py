"""Evolve the 11-multiplexer: three address bits say which of eight data bits is the answer.

Each input is a NumPy array with a value for every row of the truth table.
"""

from operator import and_, invert, or_

import numpy as np

import geospiza as gs

rows = np.arange(2**11)
bits = rows >> np.arange(11)[:, None] & 1 == 1
columns, wanted = list(bits), bits[3 + rows % 8, rows]


def choose(test, then, otherwise):
    return (test & then) | (~test & otherwise)


def mistakes(program):
    return np.count_nonzero(program(*columns) != wanted)


inputs = ["a0", "a1", "a2", *(f"d{bit}" for bit in range(8))]
space = gs.Program([and_, or_, invert, choose], inputs)
result = gs.minimize(mistakes, space, target=0, max_evals=500_000, seed=1)

print(f"{result.fun:g} mistakes in {len(rows):,} rows, after {result.nfev:,} programs:")
print(result.x.source("multiplexer"))
