"""A table of vehicles, with a row for each or for each kind."""

from collections.abc import Collection
from typing import Any

from geospiza.files.tables import TableError, locate
from geospiza.places.tables import labels_of, words_of
from geospiza.vrp.columns import (
    EARLIEST,
    LATEST,
    WINDOW,
    Times,
    cells_of,
    find_roles,
    flags_in,
    holds_times,
    numbers_in,
    role_of,
)
from geospiza.vrp.vehicle import Vehicle

_ROLES = {
    "count": "count number quantity qty available vehicles vans trucks how many",
    "name": "name vehicle van truck id",
    "window": WINDOW + " shift working",
    "earliest": EARLIEST + " shift leaves departure",
    "latest": LATEST + " shift back",
    "max_duration": "max maximum longest duration shift length route working limit",
    "depot": "depot base home start from location place",
    "end": "depot end to finish location place",
    "returns": "return returns to depot round trip",
    "open_route": "open route",
    "fixed_cost": "fixed cost per day daily use eur usd gbp",
    "distance_cost": "cost per km mile distance running variable unit rate eur usd gbp",
    "hourly_cost": "hourly cost per wage rate eur usd gbp",
}
_OF_CAPACITY = {"capacity", "cap", "max", "maximum", "limit", "payload", "in"}
_NO_UNIT = {"load", "demand", "quantity", "qty"}
_MEASURES = {"g", "kg", "t", "tonnes", "tons", "lb", "lbs", "l", "litres", "m3"}
_SAME_UNIT = {"kg": "weight", "payload": "weight", "m3": "volume", "m³": "volume"}


def vehicles_in(
    table: Any, columns: list[str], loads: list[str], times: Times, defaults: dict[str, Any]
) -> list[Vehicle]:
    """Return a `Vehicle` for each row, from some of the columns. A blank cell takes the default."""
    if not len(table):
        raise TableError(f"{table.attrs['source']} has no vehicles")
    roles = _roles_in(table, columns)
    others = [column for column in columns if column not in roles.values()]
    capacities = _capacity_columns(table, others, loads)
    for column in others:
        if column not in capacities.values():
            roles.setdefault("name", column)
    fields: dict[str, list[Any]] = {**times.hours(table, roles)}
    for role, column in roles.items():
        if role in ("name", "depot", "end"):
            cells = zip(labels_of(table, column), cells_of(table, column), strict=True)
            fields[role] = [None if cell is None else label for label, cell in cells]
        elif role in ("returns", "open_route"):
            fields["open_route"] = [
                flag if flag is None else flag != (role == "returns")
                for flag in flags_in(table, column)
            ]
        elif role == "max_duration":
            fields[role] = times.durations(table, column)
        elif role == "count" or role.endswith("cost"):
            fields[role] = [
                None if value != value else value for value in numbers_in(table, column).tolist()
            ]
    limits = {load: numbers_in(table, column) for load, column in capacities.items()}
    vehicles = []
    for row in range(len(table)):
        given = {role: cells[row] for role, cells in fields.items() if cells[row] is not None}
        known = {load: float(most[row]) for load, most in limits.items() if most[row] >= 0}
        for load in limits.keys() - known.keys() - defaults.get("capacity", {}).keys():
            raise TableError(
                f"{locate(table, row, capacities[load])}: there is no value; inf is no limit"
            )
        if "distance_cost" in roles.keys() - given.keys() - defaults.keys():
            raise TableError(f"{locate(table, row, roles['distance_cost'])}: there is no value")
        given["capacity"] = defaults.get("capacity", {}) | known or None
        try:
            vehicles.append(Vehicle(**defaults | given))
        except ValueError as error:
            raise TableError(f"{locate(table, row)}: {error}") from None
    return vehicles


def _roles_in(table: Any, columns: Collection[str]) -> dict[str, str]:
    """Return the column of each role. Where the words fit several, the cells or units decide."""
    settled = {}
    for column in columns:
        words = words_of(column)
        is_lengthy = bool(words & {"hours", "h", "minutes", "min"})
        if words & {"cost", "rate", "wage"} and words & {"hour", "h", "hr", "time"}:
            settled["hourly_cost"] = column
        elif words in ({"start"}, {"end"}, {"from"}, {"to"}) and _holds_names(table[column]):
            settled["depot" if words & {"start", "from"} else "end"] = column
        elif (
            is_lengthy
            and role_of(column, {"longest": _ROLES["max_duration"] + " hours"})
            and table[column].dtype.kind != "O"
        ) or words in ({"max", "shift"}, {"max", "time"}, {"max", "hours"}, {"max", "minutes"}):
            settled["max_duration"] = column
        elif words == {"open"} and _holds_names(table[column]):
            settled["open_route"] = column
    return (
        find_roles(table, [one for one in columns if one not in settled.values()], _ROLES) | settled
    )


def _capacity_columns(
    table: Any, columns: Collection[str], loads: Collection[str]
) -> dict[str, str]:
    """Return, for each column of the stops that some of `columns` limits, that column."""
    found: dict[str, str] = {}
    for column in columns:
        words = _unit_words(column)
        alike = [load for load in loads if _unit_words(load) == words]
        alike = alike or [load for load in loads if _unit_words(load) & words]
        is_capacity = bool(words_of(column) & {"capacity", "cap", "payload"})
        # With one load, a unit that only one of the two names gives must be that of both.
        if is_capacity and len(loads) == 1:
            alike = [load for load in loads if alike or not words or _unit_words(load) <= _NO_UNIT]
        if len(alike) == 1 and _measures(column) and _measures(alike[0]) - _measures(column):
            raise TableError(
                f"{table.attrs['source']}: {column!r} and {alike[0]!r} must be in one unit"
            )
        if len(alike) == 1 and found.setdefault(alike[0], column) == column:
            continue
        if alike or is_capacity or table[column].dtype.kind in "iuf" or holds_times(table[column]):
            raise TableError(
                f"{table.attrs['source']}: cannot tell what the column {column!r} limits or costs; "
                f"name a capacity after one of the stops' loads {list(loads)} (--demand chooses "
                "them), or leave the column out with --ignore"
            )
    return found


def _unit_words(column: str) -> set[str]:
    return {_SAME_UNIT.get(word, word) for word in words_of(column)} - _OF_CAPACITY


def _measures(column: str) -> set[str]:
    return words_of(column) & _MEASURES


def _holds_names(column: Any) -> bool:
    return column.dtype.kind in "Ob" and not holds_times(column)
