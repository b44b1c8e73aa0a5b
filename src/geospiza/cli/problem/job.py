"""A whole problem file."""

import contextlib
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import geospiza
from geospiza.cli.problem.command import read_command
from geospiza.cli.problem.spaces import names_in, read_space
from geospiza.cli.problem.tables import as_list, as_table, as_text, as_word, checked, made, parse
from geospiza.core.checks import number, positive, suggest
from geospiza.evaluation.commands.command import Command
from geospiza.evaluation.commands.scoring import SIGNS, Scoring, within
from geospiza.evaluation.errors import WorkerDiedError
from geospiza.run.known import Known

_KEYS = ("command", "commands", "output", "decimal")
_TABLES = (
    *("parameters", "derived", "files", "outputs", "objectives", "constraints"),
    *("budget", "run", "start", "algorithm"),
)
_BUDGET = ("max_evals", "max_generations", "max_time", "target", "patience")
_RUN = (
    *("workers", "scheduler", "timeout", "retries", "on_error", "seed", "cache", "noisy"),
    *("known", "checkpoint", "keep"),
)
_HOMES = (
    dict.fromkeys(_KEYS, "at the top of the file, above every [table]")
    | dict.fromkeys(_BUDGET, "under [budget]")
    | dict.fromkeys(_RUN, "under [run]")
    | dict.fromkeys(("templates", "copy", "link"), "under [files]")
)
_ALGORITHMS = (
    *("Auto", "CMAES", "DE", "EP", "ES", "GA", "MOEAD", "NSGA2", "NSGA3", "PSO"),
    "RandomSearch",
)
_TABLE_OPTIONS = (
    *("sheet", "encoding", "separator", "decimal", "thousands", "header_line", "skip_lines"),
    *("pad_rows", "missing", "text", "numbers"),
)
_FIXED = re.compile(r"Known\(\.\.\., fixed=\{(.+?): value\}\)")


class Job(NamedTuple):
    """What a problem file asks for. `options` are the drivers' keywords."""

    path: Path
    command: Command | None
    scoring: Scoring
    space: dict[str, Any]
    directions: list[str]
    checkpoint: Path
    scheduler: str | None
    known: list[Known]
    options: dict[str, Any]

    def search(self, **others: Any) -> "geospiza.Search":
        """Return a search of its space, for a caller that makes the calls itself."""
        names = "algorithm", "constraints", "equalities", "x0", "seed"
        options = {name: self.options[name] for name in names if name in self.options}
        return geospiza.Search(self.space, **options | others)

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Put the errors of a search in the terms of the file."""
        try:
            yield
        except geospiza.CheckpointError:
            raise
        except (TimeoutError, TypeError, ValueError, WorkerDiedError) as error:
            notes = (one.replace("an x0", "a [start]") for one in getattr(error, "__notes__", ()))
            lines = [str(error).replace("x0", "[start]", 1), *notes]
            text = _FIXED.sub(r"known = { file = ..., fixed = { \1 = ... } }", "\n".join(lines))
            text = text.replace(
                'Known(..., table_options={"name": value})', "known = { file = ..., name = value }"
            )
            raise ValueError(f"{self.path}: {text}") from error


def read_problem(path: Path, checkpoint: Path | None = None, runs: bool = True) -> Job:
    """Return the job in a problem file, or raise a ValueError that says what is wrong where.

    Unless it `runs`, the file needs no command, and any that it has is not looked at.
    """
    with within(str(path)):
        content = _content(path, runs)
        with within("[budget]"):
            options = dict(checked(content["budget"], _BUDGET, homes=_HOMES))
        with within("[run]"):
            options |= checked(content["run"], _RUN, homes=_HOMES)
            keep = as_word("keep", options.pop("keep", "all"), ("all", "failed", "none"))
            on_error = as_word("on_error", options.get("on_error", "skip"), ("skip", "raise"))
            timeout = options.pop("timeout", math.inf)
            timeout = None if timeout == math.inf else positive("timeout", timeout)
            named = as_text("checkpoint", options.pop("checkpoint", path.stem + ".db"))
            known = [_known(one, path.parent) for one in as_list(options.pop("known", []))]
            if (scheduler := options.pop("scheduler", None)) is not None:
                as_text("scheduler", scheduler, 'an address such as "tcp://head:8786"')
        with within("[algorithm]"):
            name = as_word("name", content["algorithm"].get("name", "Auto"), _ALGORITHMS)
            algorithm = made(getattr(geospiza, name), content["algorithm"], "name")
        space, scoring = read_space(content["parameters"]), _scoring(content)
        directions = [
            as_word(f"objectives.{name}", direction, ("min", "max"))
            for name, direction in content["objectives"].items()
        ]
        checkpoint = checkpoint or path.parent / named
        command = read_command(content, path, checkpoint, scoring, keep, timeout) if runs else None
    options |= {"on_error": on_error, "x0": content["start"] or None, "algorithm": algorithm}
    are_equalities = {limit.sign == "==" for limit in scoring.cheap}
    options |= {"constraints": [scoring.inequalities]} if False in are_equalities else {}
    options |= {"equalities": [scoring.equalities]} if True in are_equalities else {}
    return Job(path, command, scoring, space, directions, checkpoint, scheduler, known, options)


def _content(path: Path, runs: bool) -> dict[str, Any]:
    """Return the file's content, with an empty table for each that it leaves out."""
    content = parse(path)
    required = ["command"] * (runs and "commands" not in content) + ["parameters", "objectives"]
    checked(content, (*_KEYS, *_TABLES), required, _HOMES)
    if "commands" in content:
        commands = content["commands"]
        if "command" in content or not (commands and isinstance(commands, list)):
            raise ValueError('give command, or commands as a list such as ["mesh", "solve in.dat"]')
    for name in _TABLES:
        content[name] = as_table(name, content.get(name, {}), f"[{name}]")
        if name in required and not content[name]:
            raise ValueError(f"[{name}] is empty")
    return content


def _known(entry: Any, folder: Path) -> Known:
    entry = entry if isinstance(entry, dict) else {"file": entry}
    checked(entry, ("file", "fixed", *_TABLE_OPTIONS), required=["file"])
    fixed = as_table("fixed", entry.get("fixed", {}), "{ wall = 3 }")
    options = {key: entry[key] for key in _TABLE_OPTIONS if key in entry}
    return Known(folder / as_text("known", entry["file"]), fixed=fixed, table_options=options)


def _scoring(content: dict[str, Any]) -> Scoring:
    parameters = list(dict.fromkeys(names_in(content["parameters"])))
    derived, rules, outputs = content["derived"], content["constraints"], list(content["outputs"])
    for name, formula in derived.items():
        as_text(f"derived.{name}", formula, 'a formula such as "width * height"')
    for name in (names := [*parameters, *derived, *outputs]):
        if names.count(name) > 1:
            raise ValueError(f"{name!r} names two things among parameters, derived and outputs")
    rules |= {name: _limits(name, one) for name, one in rules.items() if not isinstance(one, str)}
    used = [*content["objectives"], *(name for name in rules if isinstance(rules[name], dict))]
    if not outputs:
        outputs = [name for name in dict.fromkeys(used) if name not in derived]
    for name in used:
        if name not in (*names, *outputs):
            raise ValueError(
                f"{name!r} is no output, derived value or parameter{suggest(name, names)}"
            )
    return Scoring(parameters, outputs, list(content["objectives"]), derived, rules)


def _limits(name: str, settings: Any) -> dict[str, float]:
    settings = as_table(place := f"constraints.{name}", settings, "{ max = 250 }")
    with within(place):
        limits = {key: number(key, one) for key, one in checked(settings, SIGNS).items()}
        is_empty = limits.get("min", -math.inf) > limits.get("max", math.inf)
        if not limits or is_empty or ("equal" in limits and len(limits) > 1):
            raise ValueError("it needs a min, a max, a min below a max, or equal")
    return limits
