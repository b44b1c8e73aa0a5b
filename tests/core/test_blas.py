import numpy  # noqa: F401 (loads BLAS)
from threadpoolctl import threadpool_limits

from geospiza.core.blas import _libraries, one_thread


def threads():
    return {library["num_threads"] for library in _libraries().info()}


def test_the_limit_holds_only_within_the_block():
    with threadpool_limits(2):
        before = threads()
        with one_thread():
            assert threads() <= {1}
        assert threads() == before
