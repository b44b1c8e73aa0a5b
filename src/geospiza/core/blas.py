"""Keeping our own linear algebra on one thread, so that its last digits never vary."""

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator
from typing import Any

from threadpoolctl import ThreadpoolController

# The limit holds for the whole process, so searches on other threads must not undo each other's.
_lock = threading.RLock()


@functools.cache
def _libraries(_with_scipy: bool) -> Any:
    """Find the libraries that are loaded, which takes milliseconds. SciPy brings its own."""
    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS and LAPACK within the block, and give users' code its threads back after it."""
    with _lock, _libraries("scipy.linalg" in sys.modules).limit(limits=1):
        yield
