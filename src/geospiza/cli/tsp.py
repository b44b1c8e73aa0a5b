"""``geospiza tsp``: the shortest route through the places of a file."""

import csv
import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geospiza.cli import options
from geospiza.cli.options import option, with_table_options
from geospiza.cli.printing import best_so_far, show, show_json, show_table
from geospiza.cli.saving import check_outputs, save_map
from geospiza.files.endings import TABLE_SUFFIXES, check_ending

if TYPE_CHECKING:
    from geospiza.tsp import Problem, Tour


@with_table_options
def command(
    file: Annotated[Path, typer.Argument(help="A TSPLIB file, or a table of places or of costs.")],
    table_options: dict[str, Any],
    start: Annotated[str | None, option("PLACE", "Begin at this place.")] = None,
    end: Annotated[str | None, option("PLACE", "End at this place.")] = None,
    open_path: Annotated[bool, typer.Option("--open", help="Do not return to the start.")] = False,
    fixed: Annotated[
        list[str] | None,
        option("FROM,TO", "Go straight from one place to the other. May be repeated."),
    ] = None,
    output: Annotated[
        Path | None, option("FILE", "Save a .csv, .tsv, .xlsx or .tour file.", "--output", "-o")
    ] = None,
    plot: options.Plot = None,
    target: Annotated[float | None, option("LENGTH", "Stop at this length.")] = None,
    workers: options.Threads = 1,
    checkpoint: options.Checkpoint = None,
    max_time: options.MaxTime = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    name: Annotated[str | None, option("COLUMN", "The places' names.")] = None,
    latitude: Annotated[str | None, option("COLUMN", "Degrees north.")] = None,
    longitude: Annotated[str | None, option("COLUMN", "Degrees east.")] = None,
    x: Annotated[str | None, option("COLUMN", "The first plane coordinate.")] = None,
    y: Annotated[str | None, option("COLUMN", "The second plane coordinate.")] = None,
) -> None:
    """Find the shortest route through places."""
    from geospiza.tsp import read, solve
    from geospiza.tsp.tour import TOUR_SUFFIXES

    check_outputs([file], output=output, plot=plot, checkpoint=checkpoint)
    check_ending(output, TOUR_SUFFIXES)
    problem = read(
        file, name=name, latitude=latitude, longitude=longitude, x=x, y=y, **table_options
    )
    if fixed:
        problem = problem.with_fixed(map(_edge, fixed))
    _check_can_save(problem, output, plot)
    route: dict[str, Any] = {"start": start, "end": end, "open_path": open_path}
    run: dict[str, Any] = {"max_time": max_time, "target": target, "checkpoint": checkpoint}
    run |= {"workers": workers, "seed": seed}
    with best_so_far(lambda: solve(problem, **route, **run)) as tour:
        # Files first: they must be written even if whatever reads the output goes away.
        try:
            _save(tour, output, plot)
        finally:
            _report(tour, as_json, with_route=output is None)


def _edge(text: str) -> tuple[str, str]:
    ends = next(csv.reader([text], skipinitialspace=True))
    if len(ends) != 2:
        raise ValueError(
            f"--fixed takes two places with a comma between, not {text!r}; "
            "put double quotes round a name that has a comma"
        )
    return ends[0], ends[1]


def _check_can_save(problem: "Problem", output: Path | None, plot: Path | None) -> None:
    """Fail now, for want of an extra too, and not after the search."""
    if output is not None and output.suffix.lower() in TABLE_SUFFIXES:
        importlib.import_module("geospiza.files.tables")
    if plot is not None and problem.points is None:
        raise ValueError("--plot needs coordinates, and this file has only distances")


def _save(tour: "Tour", output: Path | None, plot: Path | None) -> None:
    if output is not None:
        tour.write(output)
    if plot is not None:
        save_map(tour.plot, plot)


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
                (visit, f"{leg:.0f}" if leg.is_integer() else f"{leg:.6g}", place)
                for visit, leg, place in rows
            ),
        )
        show()
    kind = "Open path" if tour.open_path else "Round trip"
    show(f"{kind} through {len(problem):,} places: length {tour.length:.12g} {unit or ''}".strip())
    show(f"{tour.message} Seed {tour.seed}.")
