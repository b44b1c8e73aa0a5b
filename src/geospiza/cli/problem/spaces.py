"""The ``[parameters]`` of a problem file."""

import operator
from collections.abc import Iterator
from typing import Any

import geospiza
from geospiza.cli.problem.tables import as_table, as_word, checked, made
from geospiza.core.checks import one_of, whole
from geospiza.evaluation.commands.scoring import within
from geospiza.evaluation.commands.templates import HERE

_TYPES = ("real", "integer", "choice", "permutation", "binary", "subset", "simplex", "program")
_KEYS = ("type", "low", "high", "log", "step", "size", "options", "ordered", "items", "parts")
_OPERATORS = ("add", "sub", "mul", "truediv", "pow", "neg")


def read_space(parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the space. A plain value is a constant, and a table of tables is a group."""
    if HERE in parameters:
        raise ValueError("{here} stands for the problem's folder, so choose another name")
    return {name: _parameter(f"parameters.{name}", one) for name, one in parameters.items()}


def names_in(parameters: dict[str, Any]) -> Iterator[str]:
    """Yield each name that a placeholder or a formula may use, such as ``solver.momentum``."""
    for name, settings in parameters.items():
        yield name
        yield from (f"{name}.{inner}" for inner in _inner_names(settings))


def _inner_names(settings: Any) -> Iterator[str]:
    if not isinstance(settings, dict):
        return
    if not _is_space(settings):
        yield from names_in(settings)
    elif _type_of(settings) == "simplex" and isinstance(settings.get("parts"), list):
        yield from map(str, settings["parts"])
    elif isinstance(settings.get("options"), list):
        yield from (name for option in settings["options"] for name in _inner_names(option))


def _type_of(settings: dict[str, Any]) -> str:
    return str(settings.get("type")).strip().lower()


def _is_space(settings: dict[str, Any]) -> bool:
    """An option of a choice may be a table of data, and may even have a key called "type"."""
    return _type_of(settings) in _TYPES or {"type", "low", "high"} <= settings.keys()


def _parameter(place: str, settings: Any) -> Any:
    if isinstance(settings, list):
        as_table(place, settings, '{ type = "real", low = 0, high = 1 }')
    if not isinstance(settings, dict):
        return settings
    if "type" not in settings and any(isinstance(one, dict) for one in settings.values()):
        return {name: _parameter(f"{place}.{name}", one) for name, one in settings.items()}
    with within(place):
        if "type" not in settings:
            checked(settings, _KEYS)
            raise ValueError(f"it needs a type: {', '.join(map(repr, _TYPES))}")
        return _space(settings)


def _space(settings: dict[str, Any]) -> Any:
    kind, settings = as_word("type", settings["type"], _TYPES), dict(settings)
    for key in {"options", "items", "parts"} & settings.keys():
        if isinstance(settings[key], str | dict):
            raise ValueError(f'{key} must be a list such as ["a", "b"], not {settings[key]!r}')
    for key in {"log", "ordered"} & settings.keys():
        one_of(key, settings[key], (True, False))
    for key in {"size", "initial_depth"} & settings.keys():
        settings[key] = tuple(settings[key]) if isinstance(settings[key], list) else settings[key]
    for key in {"options", "constants"} & settings.keys():
        settings[key] = _with_spaces(settings[key])
    if "functions" in settings:
        functions = as_table("functions", settings["functions"], "{ add = 2, sin = 1 }")
        settings["functions"] = {name: _function(name, count) for name, count in functions.items()}
    return made(getattr(geospiza, kind.title()), settings, "type")


def _with_spaces(option: Any) -> Any:
    if isinstance(option, list):
        return list(map(_with_spaces, option))
    if not isinstance(option, dict):
        return option
    if _is_space(option):
        return _space(option)
    return {name: _with_spaces(inner) for name, inner in option.items()}


def _function(name: str, count: Any) -> tuple[Any, int]:
    """Return a function of a program, with its number of arguments."""
    function = getattr(operator, name) if name in _OPERATORS else _defined_by_the_command
    return function, whole(f"functions.{name}", count, least=0)


def _defined_by_the_command(*_arguments: Any) -> Any:
    raise TypeError("only the command can run a program of a problem file, from its text")
