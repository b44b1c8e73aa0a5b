"""Evolve a circuit of AND, OR, NAND and NOR gates that says whether an even number of bits is on.

An integer holds a whole column of the truth table, so one call tries every row.
"""

from operator import and_, or_

import geospiza as gs

BITS = 4
ROWS = range(2**BITS)
ALL = 2 ** len(ROWS) - 1

columns = [sum((row >> bit & 1) << row for row in ROWS) for bit in range(BITS)]
wanted = sum((row.bit_count() % 2 == 0) << row for row in ROWS)


def nand(a, b):
    return ALL ^ (a & b)


def nor(a, b):
    return ALL ^ (a | b)


def mistakes(circuit):
    return (circuit(*columns) ^ wanted).bit_count()


space = gs.Program([and_, or_, nand, nor], [f"b{bit}" for bit in range(BITS)])
result = gs.minimize(mistakes, space, target=0, max_evals=1_000_000, seed=1)

print(f"{result.fun:g} mistakes in {len(ROWS)} rows, after {result.nfev:,} circuits:")
print(result.x)
