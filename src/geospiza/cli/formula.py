"""``geospiza formula``: find a formula in a table, or apply a saved one."""

from typing import Annotated, Any

from geospiza.cli import options
from geospiza.cli.learning import Request, with_request
from geospiza.cli.options import option
from geospiza.core.extras import needs_extra


@with_request
def command(
    *,
    request: Request,
    functions: Annotated[str | None, option("NAMES", "Such as add,mul,div,sqrt.")] = None,
    define: Annotated[
        list[str] | None, option("TEXT", "A function, as 'f(x) = x/(1 + x)'. May be repeated.")
    ] = None,
    loss: Annotated[
        str | None, option("NAME", "auto, squared, absolute, huber or relative.")
    ] = None,
    template: Annotated[str | None, option("TEXT", "The form, as 'a*exp(-f(T)) + b'.")] = None,
    guess: Annotated[list[str] | None, option("TEXT", "Start from it. May be repeated.")] = None,
    unit: Annotated[
        list[str] | None, option("COLUMN=UNIT", "Such as speed=m/s. May be repeated.")
    ] = None,
    max_size: Annotated[int | None, option("NODES", "The largest formula (40).")] = None,
    workers: options.Threads = None,
    complexity: Annotated[int | None, option("NODES", "With --model: which formula.")] = None,
    plot: options.Plot = None,
) -> None:
    """Find a formula for one column of a table, or apply a saved one."""
    given = request.checked(
        functions=functions,
        define=define,
        loss=loss,
        template=template,
        guess=guess,
        unit=unit,
        max_size=max_size,
        workers=workers,
        plot=plot,
    )
    if request.model is None and complexity is not None:
        raise ValueError("--complexity chooses among saved formulas: use it with --model")
    with needs_extra("learn"):
        from geospiza.cli.tasks.formula import FormulaTask
        from geospiza.cli.tasks.workflow import run
    run(request, FormulaTask(_as_settings(given), complexity))


def _as_settings(given: dict[str, Any]) -> dict[str, Any]:
    """Turn the options that may be repeated into the estimator's parameters."""
    if "define" in given:
        from geospiza.formulas.settings import DEFAULT_FUNCTIONS

        names = given.get("functions", "").replace(",", " ").split() or DEFAULT_FUNCTIONS
        given["functions"] = [*names, *given.pop("define")]
    if "guess" in given:
        given["guesses"] = given.pop("guess")
    for text in given.pop("unit", ()):
        name, _, unit = text.rpartition("=")
        if not name:
            raise ValueError(f"--unit must be written as COLUMN=UNIT, not {text!r}")
        given.setdefault("units", {})[name.strip()] = unit
    return given
