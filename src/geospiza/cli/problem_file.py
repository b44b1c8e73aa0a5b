"""Reading the TOML file of ``geospiza run``."""

import contextlib
import hashlib
import inspect
import math
import os
import re
import shlex
import shutil
import tomllib
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import geospiza
from geospiza.core.checks import number, one_of, positive, suggest
from geospiza.evaluation.command import HERE, PLACEHOLDER, Command

_BUDGET = ("max_evals", "max_generations", "max_time", "target", "patience")
_RUN = ("workers", "timeout", "retries", "on_error", "seed", "cache", "checkpoint", "keep")
_TABLES = ("parameters", "objectives", "constraints", "budget", "run", "start", "algorithm")
_TOP = ("command", "output", *_TABLES)
_HOMES = (
    dict.fromkeys(("command", "output"), "at the top of the file, above every [table]")
    | dict.fromkeys(_BUDGET, "under [budget]")
    | dict.fromkeys(_RUN, "under [run]")
)
_ON_ERROR = ("skip", "raise")
_SPACES = ("real", "integer", "choice", "permutation", "binary")
_ALGORITHMS = ("Auto", "CMAES", "DE", "EP", "ES", "GA", "NSGA2", "NSGA3", "RandomSearch")
_SHELL_WORDS = ("|", ">", ">>", "<", "&&", "||", "2>&1")
_MOST_BYTES = 10_000_000


class Job(NamedTuple):
    """What a problem file asks for. `options` are the drivers' keywords."""

    command: Command
    space: dict[str, Any]
    directions: list[str]
    checkpoint: Path
    options: dict[str, Any]


def read_problem(path: Path, checkpoint: Path | None = None) -> Job:
    """Return the job in a problem file, or raise a ValueError that says what is wrong where."""
    with _within(str(path)):
        content = _table(_parse(path), _TOP, required=("command", "parameters", "objectives"))
        tables = {name: _named(name, content.get(name, {})) for name in _TABLES}
        with _within("[budget]"):
            options = dict(_table(tables["budget"], _BUDGET))
        with _within("[run]"):
            options |= _table(tables["run"], _RUN)
            keep = _word("keep", options.pop("keep", "all"), ("all", "failed", "none"))
            options["on_error"] = _word("on_error", options.get("on_error", "skip"), _ON_ERROR)
            timeout = options.pop("timeout", math.inf)
            timeout = None if timeout == math.inf else positive("timeout", timeout)
            named = _text("checkpoint", options.pop("checkpoint", path.stem + ".db"))
        space = {name: _space(name, one) for name, one in _some("parameters", tables).items()}
        directions = {
            name: _word(f"objectives.{name}", direction, ("min", "max"))
            for name, direction in _some("objectives", tables).items()
        }
        limits = {name: _limits(name, one) for name, one in tables["constraints"].items()}
        options |= {"x0": tables["start"] or None, "algorithm": _algorithm(tables["algorithm"])}
        here, checkpoint = path.resolve().parent, checkpoint or path.parent / named
        output = _text("output", content["output"]) if "output" in content else None
        if output and (Path(output).is_absolute() or ".." in Path(output).parts):
            raise ValueError("output must be a file in the call's own folder, such as 'out.json'")
        arguments = _arguments(content["command"], space)
        identity = {"the command": [arguments, output], "the outputs": [list(directions), limits]}
        arguments = _located(arguments, here, identity)
    calls = checkpoint.resolve().with_suffix(".calls")
    names = list(directions)
    command = Command(arguments, here, calls, names, limits, output, keep, timeout, identity)
    return Job(command, space, list(directions.values()), checkpoint, options)


@contextlib.contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"{place}: {error}") from None


def _parse(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError("it is over 10 MB, which is too large for a problem file")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text; save it as UTF-8") from None
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(found[1]) - 1].strip()[:200] if found else ""
        raise ValueError(f"not TOML: {error}" + f"\n    {line}{_hint(line)}" * bool(line)) from None


def _hint(line: str) -> str:
    for pattern, advice in (
        ("[“”‘’]", "Use straight quotes."),
        ("[\xa0\u200b\0]", "It holds an invisible character, such as a no-break space."),
        (r"\\", "Put a path with backslashes in 'single quotes'."),
        (r"\b(True|False|TRUE|FALSE)\b", "Write true and false in lower case."),
        (r"= *-?(\d+,\d|\.\d|\d+\.(?!\d))", "Write numbers as 0.5, 5.0 or 10_000."),
        (r"= *[^\W\d]", 'Put text in "quotes".'),
    ):
        if re.search(pattern, line):
            return f"\n{advice}"
    return ""


def _table(
    table: dict[str, Any], keys: Collection[str], required: Collection[str] = ()
) -> dict[str, Any]:
    for key in table:
        if key not in keys:
            advice = f"; it belongs {_HOMES[key]}" if key in _HOMES else suggest(key.lower(), keys)
            raise ValueError(f"unknown key {key!r}{advice or '; the keys are ' + ', '.join(keys)}")
    for key in required:
        if key not in table:
            where = f"; it belongs {_HOMES[key]}" if key in _HOMES else ""
            raise ValueError(f"{key!r} is missing{where}")
    return table


def _named(name: str, table: Any, example: str = "") -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"{name} must be a table, as in {example or f'[{name}]'}, not {table!r}")
    return table


def _some(name: str, tables: dict[str, dict[str, Any]]) -> dict[str, Any]:
    if not tables[name]:
        raise ValueError(f"[{name}] is empty")
    return tables[name]


def _word(name: str, value: Any, words: tuple[str, ...]) -> str:
    """Return the one of `words` that `value` spells, in any letter case."""
    spelled = {word.lower(): word for word in words}.get(str(value).strip().lower(), value)
    return str(one_of(name, spelled, words))


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError(f"{name} must be the name of a file, not {value!r}")
    return value


def _made(maker: Any, settings: dict[str, Any], kind: str) -> Any:
    """Call a class with a table's other keys, which are checked against its signature."""
    keys = inspect.signature(maker).parameters
    required = [key for key, one in keys.items() if one.default is one.empty]
    _table(settings, [kind, *keys], required)
    return maker(**{key: value for key, value in settings.items() if key != kind})


def _space(name: str, settings: Any) -> Any:
    place = f"parameters.{name}"
    settings = _named(place, settings, '{ type = "real", low = 0, high = 1 }')
    with _within(place):
        if name == HERE:
            raise ValueError("{here} stands for the problem's folder, so choose another name")
        if "type" not in settings:
            _table(settings, ("type", "low", "high", "log", "size", "options", "items"))
            raise ValueError(f"it needs a type: {', '.join(map(repr, _SPACES))}")
        for key in {"options", "items"} & settings.keys():
            if isinstance(settings[key], str | dict):
                raise ValueError(f'{key} must be a list such as ["a", "b"], not {settings[key]!r}')
        one_of("log", settings.get("log", False), (True, False))
        kind = _word("type", settings["type"], _SPACES)
        return _made(getattr(geospiza, kind.title()), settings, "type")


def _limits(name: str, settings: Any) -> tuple[float | None, float | None]:
    place = f"constraints.{name}"
    settings = _named(place, settings, "{ max = 250 }")
    with _within(place):
        least, most = (
            number(key, settings[key]) if key in _table(settings, ("min", "max")) else None
            for key in ("min", "max")
        )
        if not settings or (least is not None and most is not None and least > most):
            raise ValueError("it needs a min, a max, or a min below a max")
    return least, most


def _algorithm(settings: dict[str, Any]) -> Any:
    with _within("[algorithm]"):
        name = _word("name", settings.get("name", "Auto"), _ALGORITHMS)
        return _made(getattr(geospiza, name), settings, "name")


def _arguments(command: Any, space: dict[str, Any]) -> list[str]:
    words = shlex.split(command, posix=os.name == "posix") if isinstance(command, str) else command
    if not (isinstance(words, list) and words and all(type(w) in (str, int, float) for w in words)):
        raise ValueError(f'command must be a list such as ["./run", "{{rate}}"], not {command!r}')
    words = list(map(str, words))
    for word in words:
        if word in _SHELL_WORDS:
            raise ValueError(f"command holds {word!r}, but no shell runs it; put that in a script")
        for _, name in PLACEHOLDER.findall(word):
            if name and name not in (*space, HERE):
                advice = suggest(name, [*space, HERE]) or f"; for braces write {{{{{name}}}}}"
                raise ValueError(f"command holds {{{name}}}, which is not a parameter{advice}")
    return words


def _located(arguments: list[str], here: Path, identity: dict[str, Any]) -> list[str]:
    """Give files their whole paths, as each call runs in another folder, and note digests."""
    located = list(arguments)
    for at, word in enumerate(arguments):
        name = word.removeprefix("{here}/")
        if not os.path.isfile(here / name):
            continue
        if at < 2 or name != word:
            located[at] = str(here / name)
            if not Path(name).is_absolute():
                with (here / name).open("rb") as file:
                    identity[f"the file {name}"] = hashlib.file_digest(file, "sha256").hexdigest()
        elif not Path(word).is_absolute():
            message = f"each call has a new folder; to use the {word} here, write {{here}}/{word}"
            warnings.warn(message, stacklevel=1)
    if not PLACEHOLDER.search(located[0].removeprefix("{here}")):
        if shutil.which(located[0]) is None:
            why = "is not executable" if os.path.isfile(located[0]) else "was not found"
            raise ValueError(f"the command's program {arguments[0]!r} {why}")
        located[0] = os.path.abspath(shutil.which(located[0]) or "")
    return located
