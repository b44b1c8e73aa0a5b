"""How long a whole process takes: the first ever, which compiles, and a later one."""

import statistics
import tempfile

from harness import main, python, seconds, table


def start_up(quick):
    call = "import geospiza as gs; gs.minimize({}, max_evals=1000, seed=1{})"
    reals = "lambda x: x @ x, gs.Real(-5, 5, size=10)"
    mixed = "dict(a=gs.Real(0, 1), b=gs.Integer(1, 8), c=gs.Choice('xyz'))"
    programs = {
        "GA on reals": call.format(reals, ", algorithm=gs.GA()"),
        "GA, compiled objective": "import numba; f = numba.njit(lambda x: x[0] ** 2); "
        + call.format("f, gs.Real(-5, 5, size=10)", ", algorithm=gs.GA()"),
        "Default on reals": call.format(reals, ""),
        "Default on a permutation": call.format("lambda x: x[0], gs.Permutation(20)", ""),
        "Default on a mixed space": call.format(f"lambda x: x['a'] * x['b'], {mixed}", ""),
    }

    def median_time(code, **environment):
        runs = range(1 if quick else 5)
        return statistics.median(seconds(lambda: python(code, **environment))[0] for _ in runs)

    scipy = median_time("import scipy.optimize")
    row = table("Whole process", "First ever, s", "Over the import", "Warm, s", "Over the import")
    row("import scipy.optimize", None, None, scipy, None)
    for name, code in programs.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, _ = seconds(lambda code=code, cache=cache: python(code, NUMBA_CACHE_DIR=cache))
            warm = median_time(code, NUMBA_CACHE_DIR=cache)
        row(name, cold, cold / scipy, warm, warm / scipy)


if __name__ == "__main__":
    main(start_up)
