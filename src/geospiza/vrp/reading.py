"""Getting a problem from a file of any kind, or from a DataFrame."""

import os
from pathlib import Path
from typing import Any

from geospiza.core.checks import one_of
from geospiza.files.endings import TABLE_SUFFIXES
from geospiza.vrp.problem import Problem
from geospiza.vrp.vrplib import ROUNDINGS, is_instance, read_instance


def read(source: Any, *, rounding: str | None = None, **options: Any) -> Problem:
    """Read a VRPLIB or Solomon file, or a table of stops from a file or a DataFrame.

    Parameters
    ----------
    rounding
        For an instance's straight distances: "round" to whole numbers, "dimacs" to cut them to one
        decimal, or "exact". By default a CVRP with whole coordinates is rounded, and no other.
    vehicles : int, Vehicle, list, DataFrame or path, optional
        Their number, or a table of them. A name that is no file's is a sheet of the workbook.
    capacity, max_duration, open_route, fixed_cost, distance_cost, hourly_cost : optional
        As for `Vehicle`, for all vehicles but those whose table says otherwise.
    shift : str, optional
        Their hours, as in "07:00-17:30".
    depot : str or list of str, optional
        The names of the depots.
    speed : float, optional
        Distance an hour: km/h for latitudes and longitudes.
    distances, durations : array, DataFrame or path, optional
        A road router's matrices. Tables are matched to the stops by name. Durations are minutes.
    seconds : bool, default False
        Whether the durations are seconds instead.
    name, latitude, longitude, x, y, demand, earliest, latest, service, penalty : str, optional
        The table's columns, where their own names do not tell. `demand` may be a list. `service`
        and `penalty` may instead be a value, for the stops that have none in the table.
    ignore : list of str, optional
        Columns that are not to be used, whatever they are called.
    **options
        How the table is saved: ``sheet``, ``encoding``, ``decimal``, ``header_line`` and so on.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the line.
    """
    one_of("rounding", rounding, (None, *ROUNDINGS))
    given = {key: value for key, value in options.items() if value is not None}
    is_path = isinstance(source, str | os.PathLike)
    if is_path and Path(source).suffix.lower() not in TABLE_SUFFIXES and is_instance(Path(source)):
        if given:
            raise ValueError(
                f"{source} is an instance file, and {next(iter(given))} applies only to tables"
            )
        return read_instance(Path(source), rounding)
    if not is_path and not hasattr(source, "columns"):
        raise TypeError("a problem must be a file or a DataFrame; for arrays, make a vrp.Problem")
    if rounding not in (None, "exact"):
        raise ValueError("rounding applies only to VRPLIB and Solomon files, and this is a table")
    from geospiza.vrp.stop_table import read_stops

    return read_stops(source, given)
