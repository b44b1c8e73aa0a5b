"""``geospiza tsp``: the shortest route through the places of a file."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geospiza.cli.common import (
    Json,
    MaxTime,
    Seed,
    best_so_far,
    check_output,
    show,
    show_json,
    show_table,
    with_table_options,
)

if TYPE_CHECKING:
    from geospiza.tsp import Problem, Tour


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(*flag.split(), metavar=metavar, help=text)


@with_table_options
def command(
    file: Annotated[Path, typer.Argument(help="A TSPLIB file, or a table of places or of costs.")],
    table_options: dict[str, Any],
    start: Annotated[str | None, _option("--start", "PLACE", "Begin at this place.")] = None,
    end: Annotated[str | None, _option("--end", "PLACE", "End at this place.")] = None,
    open_path: Annotated[bool, typer.Option("--open", help="Do not return to the start.")] = False,
    output: Annotated[
        Path | None, _option("--output -o", "FILE", "Save a .csv, .tsv or .xlsx table, or a .tour.")
    ] = None,
    picture: Annotated[Path | None, _option("--plot", "FILE", "Draw a .png, .svg or .pdf.")] = None,
    target: Annotated[float | None, _option("--target", "LENGTH", "Stop at this length.")] = None,
    workers: Annotated[int, _option("--workers", "COUNT", "Threads; -1 is one a core.")] = 1,
    checkpoint: Annotated[
        Path | None, _option("--checkpoint", "FILE", "Keep the search here, and resume it.")
    ] = None,
    max_time: MaxTime = None,
    seed: Seed = None,
    as_json: Json = False,
    name: Annotated[str | None, _option("--name", "COLUMN", "The places' names.")] = None,
    latitude: Annotated[str | None, _option("--latitude", "COLUMN", "Degrees north.")] = None,
    longitude: Annotated[str | None, _option("--longitude", "COLUMN", "Degrees east.")] = None,
    x: Annotated[str | None, _option("--x", "COLUMN", "The first plane coordinate.")] = None,
    y: Annotated[str | None, _option("--y", "COLUMN", "The second plane coordinate.")] = None,
) -> None:
    """Find the shortest route through places."""
    from geospiza.tsp import read, solve

    check_output(output, file, checkpoint)
    check_output(picture, file, checkpoint)
    problem = read(
        file, name=name, latitude=latitude, longitude=longitude, x=x, y=y, **table_options
    )
    _check_can_save(problem, output, picture)
    route: dict[str, Any] = {"start": start, "end": end, "open_path": open_path}
    run: dict[str, Any] = {"max_time": max_time, "target": target, "checkpoint": checkpoint}
    with best_so_far(lambda: solve(problem, **route, **run, workers=workers, seed=seed)) as tour:
        # Files first: they must be written even if whatever reads the output goes away.
        try:
            _save(tour, output, picture)
        finally:
            _report(tour, as_json, with_route=output is None)


def _check_can_save(problem: "Problem", output: Path | None, picture: Path | None) -> None:
    """Fail now, for want of an extra too, and not after the search."""
    from geospiza.tsp.reading import TABLE_SUFFIXES

    if output is not None and output.suffix.lower() in TABLE_SUFFIXES:
        importlib.import_module("geospiza.files.tables")
    if picture is not None:
        if problem.points is None:
            raise ValueError("--plot needs coordinates, and this file has only distances")
        if picture.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise ValueError(f"--plot takes a name that ends in .png, .svg or .pdf, not {picture}")
        importlib.import_module("geospiza.plot.tour")


def _save(tour: "Tour", output: Path | None, picture: Path | None) -> None:
    if output is not None:
        tour.write(output)
    if picture is not None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(9, 9))
        tour.plot(figure.add_subplot())
        figure.savefig(picture, dpi=150, bbox_inches="tight")


def _report(tour: "Tour", as_json: bool, with_route: bool) -> None:
    problem, unit = tour.problem, tour.problem.unit
    if as_json:
        fields = "length", "open_path", "message", "seed", "order", "names"
        about = {"name": problem.name, "cities": len(problem), "unit": unit}
        show_json(about | {field: getattr(tour, field) for field in fields})
        return
    if with_route:
        rows = zip(range(1, len(problem) + 1), tour.legs, tour.names or tour.order, strict=True)
        header = "visit", f"{unit or 'distance'} to next", "place"
        show_table(
            header,
            (
                (visit, f"{leg:.6g}" if leg % 1 else f"{leg:.0f}", place)
                for visit, leg, place in rows
            ),
        )
        show()
    kind = "Open path" if tour.open_path else "Round trip"
    show(f"{kind} through {len(problem):,} places: length {tour.length:.12g} {unit or ''}".strip())
    show(f"{tour.message} Seed {tour.seed}.")
