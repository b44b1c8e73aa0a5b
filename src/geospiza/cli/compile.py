"""``geospiza compile``: build the kernels ahead of their first use."""

from typing import Annotated

import typer

from geospiza.cli.options import option
from geospiza.cli.printing import note, show


def command(
    parts: Annotated[
        list[str] | None,
        typer.Argument(help="Any of search, tsp, vrp, formula, rules and lcs. By default, all."),
    ] = None,
    workers: Annotated[int, option("COUNT", "Processes; -1 is one a core.")] = -1,
) -> None:
    """Compile now what runs would compile on first use, for an image or a shared install."""
    from geospiza.cli.ahead.building import build

    outcome = build(parts or [], workers)
    for reason in outcome.skipped:
        note(f"Note: {reason}")
    if outcome.unreached:
        note(f"Note: these will compile on first use: {', '.join(outcome.unreached)}")
    show(f"{outcome.kernels} kernels are ready for this processor ({outcome.processor}).")
    show(f"They are kept under {outcome.folder}")
