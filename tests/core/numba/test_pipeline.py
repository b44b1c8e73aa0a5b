"""Our own pipeline gives Python's answers, and leaves Numba as it was for users' code."""

import gc

import numba
import numpy as np
import pytest

from geospiza.core.jit import helper, kernel


@helper
def move(table, row, column):
    table[row, -1] = table[-1, column] + 0.5
    for at in range(len(table)):
        table[at][0] += min(at, 1)


@helper(allocates=True, inline=False)
def refuse(count):
    if count > 1:
        raise ValueError(count)


@pytest.mark.parametrize(
    "table", [np.arange(12).reshape(3, 4), np.arange(24.0).reshape(4, 6).T[::2]]
)
def test_elements_are_read_and_written_as_in_python(table):
    expected = table.copy()
    move(expected, 1, np.uint8(2))
    kernel(cache=False)(lambda table: move(table, 1, np.uint8(2)))(table)
    assert table.tolist() == expected.tolist()


def test_a_helper_raises_and_serves_users_code_too():
    usual = numba.types.Function.get_call_type
    for compiled in kernel(allocates=True, cache=False), numba.njit:
        with pytest.raises(ValueError, match="2"):
            compiled(lambda count: refuse(count))(2)
    assert numba.types.Function.get_call_type is usual
    assert gc.isenabled()
