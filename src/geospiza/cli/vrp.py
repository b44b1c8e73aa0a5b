"""``geospiza vrp``: routes for vehicles that deliver to the stops of a file."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geospiza.cli import options
from geospiza.cli.options import gathering, option, with_table_options
from geospiza.cli.printing import best_so_far, show, show_json, show_table
from geospiza.cli.saving import check_outputs, save_map
from geospiza.files.endings import TABLE_SUFFIXES

if TYPE_CHECKING:
    from geospiza.vrp import Plan, Problem

_NOT_FEASIBLE = 1
Text = str | None
Texts = list[str] | None
Number = float | None


def _description(
    *,
    vehicles: Annotated[
        Text, option("COUNT|FILE", "How many, or a table or sheet of them.")
    ] = None,
    capacity: Annotated[Texts, option("[COLUMN=]MOST", "What one carries; once a load.")] = None,
    depot: Annotated[Texts, option("PLACE", "Where they start. May be repeated.")] = None,
    speed: Annotated[Number, option("SPEED", "In km/h, or distance an hour.")] = None,
    shift: Annotated[Text, option("FROM-TO", "Their hours, as in 07:00-17:30.")] = None,
    max_duration: Annotated[Text, option("TIME", "The longest route, as in 8h or 480.")] = None,
    open_route: Annotated[bool | None, typer.Option("--open", help="They do not return.")] = None,
    fixed_cost: Annotated[Number, option("COST", "For each vehicle used.")] = None,
    distance_cost: Annotated[
        Number, option("COST", "For a unit of distance; 1 if not given.")
    ] = None,
    hourly_cost: Annotated[Number, option("COST", "For an hour on a route.")] = None,
    distances: Annotated[Text, option("FILE", "A matrix of distances by road.")] = None,
    durations: Annotated[Text, option("FILE", "A matrix of driving times, in minutes.")] = None,
    seconds: Annotated[bool | None, typer.Option("--seconds", help="Those are seconds.")] = None,
    service: Annotated[Text, option("COLUMN|TIME", "The time spent at a stop.")] = None,
    penalty: Annotated[Text, option("COLUMN|COST", "The cost of leaving a stop out.")] = None,
    demand: Annotated[Texts, option("COLUMN", "What is delivered. May be repeated.")] = None,
    earliest: Annotated[Text, option("COLUMN", "When service may begin.")] = None,
    latest: Annotated[Text, option("COLUMN", "When it must have begun.")] = None,
    ignore: Annotated[Texts, option("COLUMN", "A column not to use. May be repeated.")] = None,
    name: Annotated[Text, option("COLUMN", "The places' names.")] = None,
    latitude: Annotated[Text, option("COLUMN", "Degrees north.")] = None,
    longitude: Annotated[Text, option("COLUMN", "Degrees east.")] = None,
    x: Annotated[Text, option("COLUMN", "The first plane coordinate.")] = None,
    y: Annotated[Text, option("COLUMN", "The second plane coordinate.")] = None,
    rounding: Annotated[Text, option("RULE", "For an instance: round, dimacs or exact.")] = None,
) -> dict[str, Any]:
    given = {key: value for key, value in locals().items() if value not in (None, [])}
    for key in given.keys() & {"vehicles", "max_duration", "service", "penalty"}:
        given[key] = _number_or_text(given[key])
    if capacity:
        columns, _, limits = zip(*(one.rpartition("=") for one in capacity), strict=True)
        most = list(map(_number_or_text, limits))
        if any(isinstance(one, str) for one in most) or any(columns) != all(columns):
            raise ValueError("write --capacity 800, or --capacity weight=800 --capacity volume=6")
        given["capacity"] = dict(zip(columns, most, strict=True)) if any(columns) else most
    return given


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _command(
    file: Annotated[Path, typer.Argument(help="A table of stops, or a VRPLIB or Solomon file.")],
    description: dict[str, Any],
    table_options: dict[str, Any],
    initial: Annotated[Path | None, option("FILE", "Start from this saved plan.")] = None,
    output: Annotated[
        list[Path] | None,
        option(
            "FILE",
            "Save a .csv, .xlsx, .json, .geojson or .sol file. May be repeated.",
            "--output",
            "-o",
        ),
    ] = None,
    plot: options.Plot = None,
    workers: options.Threads = 1,
    checkpoint: options.Checkpoint = None,
    max_time: options.MaxTime = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Plan deliveries for several vehicles, with loads and hours."""
    from geospiza.vrp import read, solve

    tables = [description.get(key) for key in ("vehicles", "distances", "durations")]
    inputs = [file, *(Path(table) for table in tables if isinstance(table, str))]
    outputs: list[Path | None] = [*output] if output else [None]
    for path in outputs:
        check_outputs(list(inputs), output=path, plot=plot, checkpoint=checkpoint)
    problem = read(file, **description, **table_options)
    _check_can_save(problem, output or [], plot)
    run: dict[str, Any] = {"max_time": max_time, "workers": workers, "seed": seed}
    with best_so_far(lambda: solve(problem, initial=initial, checkpoint=checkpoint, **run)) as plan:
        # Files first: they must be written even if whatever reads the output goes away.
        try:
            for path in output or []:
                plan.write(path)
            if plot is not None:
                save_map(plan.plot, plot)
        finally:
            if as_json:
                show_json(plan.to_dict())
            else:
                _report(plan, with_timetables=not output)
    if not plan.feasible:
        raise typer.Exit(_NOT_FEASIBLE)


command = with_table_options(gathering(_command, "description", _description))


def _check_can_save(problem: "Problem", output: list[Path], plot: Path | None) -> None:
    """Fail now, for want of an extra too, and not after the search."""
    from geospiza.vrp.writing import check_writable

    for path in output:
        check_writable(problem, path)
        if path.suffix.lower() in TABLE_SUFFIXES:
            importlib.import_module("geospiza.files.tables")
    if plot is not None and problem.places.points is None:
        raise ValueError("--plot needs coordinates, and this problem has only distances")


def _report(plan: "Plan", with_timetables: bool) -> None:
    from geospiza.vrp.writing import visits

    problem, unit = plan.problem, plan.problem.places.unit
    times = ["arrival", "wait", "departure"] * problem.has_times
    for timetable in plan.timetables if with_timetables else ():
        show(timetable.vehicle)
        show_table(
            [*times, unit or "distance", *(f"{load} on board" for load in problem.units), "place"],
            (
                [
                    *map(
                        _short, [*map(visit.get, times), visit["distance"], *visit["load"].values()]
                    ),
                    visit["name"],
                ]
                for visit in visits(problem, timetable, problem.by_the_clock)
            ),
        )
        show()
    for stop, reason in plan.unserved.items():
        show(f"Left out: {problem.name_of(stop)} ({reason})")
    show(plan.summary())
    show(f"{plan.message} Seed {plan.seed}.")


def _short(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return f"{value:.3g}" if abs(value) < 1 else f"{value:.2f}".rstrip("0").removesuffix(".")
