"""``geospiza rules``: find readable rules in a table, or apply saved ones to another."""

from typing import Annotated

import typer

from geospiza.cli.learning import Request, with_request
from geospiza.cli.options import option
from geospiza.core.extras import needs_extra


@with_request
def command(
    *,
    request: Request,
    max_rules: Annotated[int | None, option("COUNT", "The most rules (12).")] = None,
    max_conditions: Annotated[int | None, option("COUNT", "The most in a rule (6).")] = None,
    penalty: Annotated[float | None, option("FACTOR", "More gives fewer rules (1).")] = None,
    voting: Annotated[bool | None, typer.Option(help='Allow "or" and "at least 2 of".')] = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give rare classes as much weight as common ones.")
    ] = False,
    keep: Annotated[
        list[str] | None, option("COLUMN", "A measurement, not an id or counter. May be repeated.")
    ] = None,
    order: Annotated[
        list[str] | None, option("COLUMN=A,B,C", "Categories from least to most. May be repeated.")
    ] = None,
) -> None:
    """Find a short list of rules that predicts a column, or apply saved rules."""
    given = request.checked(
        max_rules=max_rules,
        max_conditions=max_conditions,
        penalty=penalty,
        voting=voting,
        balanced=balanced or None,
        keep=keep,
        order=order,
    )
    with needs_extra("learn"):
        from geospiza.cli.tasks.rules import RulesTask
        from geospiza.cli.tasks.workflow import run
    run(request, RulesTask(given))
