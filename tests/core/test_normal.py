import numpy as np
import scipy.stats

from geospiza.core.jit import kernel
from geospiza.core.normal import fill_normal
from geospiza.core.random import new_stream


def test_draws_are_independent_and_normal():
    values = np.empty(400_000)
    kernel(cache=False)(lambda stream, out: fill_normal(stream, out))(new_stream(1), values)
    assert scipy.stats.kstest(values, "norm").pvalue > 0.01
    assert 4 < np.abs(values).max() < 6.7
    pairs = values.reshape(-1, 2)
    assert abs(np.corrcoef(pairs.T)[0, 1]) < 0.01
    assert abs(np.corrcoef(pairs.T**2)[0, 1]) < 0.01
