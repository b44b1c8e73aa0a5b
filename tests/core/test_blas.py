import subprocess
import sys

PROGRAM = """
import numpy
from threadpoolctl import threadpool_info, threadpool_limits
from geospiza.core.blas import one_thread

def threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}

with one_thread():
    import scipy.linalg
with threadpool_limits(2):
    before = threads()
    with one_thread():
        print(max(threads(), default=1))
    print(threads() == before)
"""


def test_the_limit_holds_only_within_the_block_and_for_a_library_loaded_late():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.stdout.split() == ["1", "True"], done.stderr
