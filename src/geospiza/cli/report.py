"""``geospiza report``."""

from pathlib import Path
from typing import Annotated

import typer

from geospiza.cli.common import Json, check_output, show, show_json
from geospiza.core.extras import needs_extra


def command(
    checkpoint: Annotated[Path, typer.Argument(help="The run's file. It may still be going.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="The page. By default, beside the checkpoint."
        ),
    ] = None,
    csv: Annotated[
        Path | None,
        typer.Option(
            "--csv", metavar="FILE", help="Also write the evaluations as CSV, TSV or xlsx."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write one HTML page about a run: its best, convergence, front, parameters and failures."""
    from geospiza.files.atomic import write_atomically
    from geospiza.run.checkpoint.record import Record
    from geospiza.run.report import page, status

    record = Record(checkpoint)
    output = output or checkpoint.with_name(checkpoint.name.removesuffix(".db") + ".html")
    check_output(output, checkpoint)
    check_output(csv, checkpoint)
    write_atomically(output, page(record, checkpoint.name).encode(errors="backslashreplace"))
    if csv is not None:
        with needs_extra("learn"):
            import pandas as pd

        from geospiza.files.tables import write_table

        write_table(pd.DataFrame(record.table()), csv)
    if as_json:
        show_json(record.summary() | {"report": output})
    else:
        show(status(record))
        show(f"Wrote {output}" + (f" and {csv}" if csv else ""))
