"""``geospiza formula``: find a formula in a table, or apply a saved one."""

from typing import Annotated

from geospiza.cli import options
from geospiza.cli.learning import Request, with_request
from geospiza.cli.options import option
from geospiza.core.extras import needs_extra


@with_request
def command(
    *,
    request: Request,
    functions: Annotated[str | None, option("NAMES", "Such as add,mul,div,sqrt.")] = None,
    max_size: Annotated[int | None, option("NODES", "The largest formula (40).")] = None,
    workers: options.Threads = None,
    complexity: Annotated[int | None, option("NODES", "With --model: which formula.")] = None,
    plot: options.Plot = None,
) -> None:
    """Find a formula for one column of a table, or apply a saved one."""
    given = request.checked(functions=functions, max_size=max_size, workers=workers, plot=plot)
    if request.model is None and complexity is not None:
        raise ValueError("--complexity chooses among saved formulas: use it with --model")
    with needs_extra("learn"):
        from geospiza.cli.tasks.formula import FormulaTask
        from geospiza.cli.tasks.workflow import run
    run(request, FormulaTask(given, complexity))
