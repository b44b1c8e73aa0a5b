"""``geospiza report``."""

from pathlib import Path
from typing import Annotated

import typer

from geospiza.cli.options import Json, option
from geospiza.cli.printing import show, show_json
from geospiza.cli.saving import check_outputs
from geospiza.core.extras import needs_extra
from geospiza.files.endings import TABLE_SUFFIXES, check_ending


def command(
    checkpoint: Annotated[Path, typer.Argument(help="The run's file. It may still be going.")],
    output: Annotated[
        Path | None, option("FILE", "The page. By default, beside the run.", "--output", "-o")
    ] = None,
    csv: Annotated[Path | None, option("FILE", "Also write the evaluations as a table.")] = None,
    as_json: Json = False,
) -> None:
    """Write one HTML page about a run: its best, convergence, front, parameters and failures."""
    from geospiza.checkpoint.record import Record
    from geospiza.files.atomic import write_atomically
    from geospiza.report.page import page, status

    check_ending(csv, TABLE_SUFFIXES)
    record = Record(checkpoint)
    output = output or checkpoint.with_name(checkpoint.name.removesuffix(".db") + ".html")
    check_outputs([checkpoint], output=output, csv=csv)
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
