"""One call of a program: make its folder, run its commands, and read its outputs."""

import contextlib
import itertools
import json
import math
import os
import shutil
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from geospiza.evaluation.commands.files import WRITTEN, stamp
from geospiza.evaluation.commands.outputs import STDERR, STDOUT, Output, read_ending, text_of
from geospiza.evaluation.commands.programs import program_in, start
from geospiza.evaluation.commands.scoring import Scoring
from geospiza.evaluation.commands.templates import HERE, Template
from geospiza.evaluation.errors import CommandError, CommandTimeoutError, SetupError, describe_exit
from geospiza.evaluation.outcome import Outcome
from geospiza.files.json_values import jsonable

PARAMETERS = "parameters.json"

_QUOTED_BYTES = 1500
# A spreadsheet may have rounded a known value by this share.
_ROUNDING = 1e-4
_STREAMS = {STDOUT: "standard output", STDERR: "standard error"}


@dataclass(frozen=True)
class Inputs:
    """The files to put in each call's folder, by their names there.

    Attributes
    ----------
    templates
        Each with the permissions of its file.
    copies
        Each with its `stamp` from when the run began.
    """

    templates: dict[str, tuple[Template, int]]
    copies: dict[str, tuple[Path, Any]]
    links: dict[str, Path]

    def __iter__(self) -> Iterator[str]:
        return itertools.chain(self.templates, self.copies, self.links)

    def write(self, folder: Path, values: Mapping[str, Any]) -> None:
        """Put them in `folder`."""
        for name, (source, then) in self.copies.items():
            if stamp(source) != then:
                raise SetupError(f"{source} has changed during the run; start the run again")
            copy: Any = shutil.copytree if source.is_dir() else shutil.copy
            copy(source, _with_parent(folder / name))
        for name, (template, mode) in self.templates.items():
            path = _with_parent(folder / name)
            path.write_bytes(template.text(values).encode(errors="surrogateescape"))
            path.chmod(mode | 0o200)
        for name, source in self.links.items():
            _link(source, _with_parent(folder / name))


@dataclass
class Command:
    """Runs programs in turn, with no shell, in a new folder under `calls`.

    Attributes
    ----------
    programs
        The arguments of each.
    beside
        The whole path of a command's first or second word, unless the call's folder has it.
    here
        The folder of the problem file.
    outputs
        Where each is. Those with None are in the ending of the file `ending`.
    decimal
        The decimal mark in the outputs, or None to refuse what is in doubt.
    keep
        Which calls' folders stay: "all", "failed" or "none".
    timeout
        The seconds that a call may take, or None. It is kept here, and not by the driver, so that
        the failure can tell of the call's folder and what it had written.
    identity
        What a checkpoint compares, by name, to tell that the objective is the same.
    watched
        Paths that the arguments name, which may be a log and not an input.
    """

    programs: list[list[Template]]
    beside: dict[str, str]
    here: Path
    calls: Path
    inputs: Inputs
    outputs: dict[str, Output | None]
    ending: str
    decimal: str | None
    scoring: Scoring
    keep: str
    timeout: float | None
    identity: dict[str, Any]
    watched: list[Path]

    @property
    def objective_names(self) -> list[str]:
        """The names of the values that a call returns."""
        return self.scoring.objectives

    def describe_limits(self) -> dict[str, Any]:
        """Return the arguments of the `Scoring`, from which the report works out each limit."""
        return self.scoring.settings()

    def __call__(self, x: dict[str, Any]) -> Outcome:
        return self.call(x, self.new_folder("check"), self.keep)

    def call_numbered(self, pair: tuple[dict[str, Any], int]) -> Outcome:
        """Call it in a folder named by the call's number. Number 0 is the check of a resume."""
        x, number = pair
        if number == 0:
            return self.call(x, self.new_folder("check"), self.keep.replace("all", "failed"))
        return self.call(x, self.new_folder(f"{number:04}"), self.keep)

    def rescore(self, x: Any, outputs: Mapping[str, Any]) -> Outcome:
        """Return the outcome of a stored call under the present limits and formulas."""
        for name in self.outputs.keys() - outputs.keys():
            raise ValueError(f"the stored calls have no output {name!r}; name another checkpoint")
        outcome = self.scoring.outcome(x, outputs)
        # The stored values stay as they are, so they must be what today's formulas give.
        for name, value in zip(self.objective_names, np.ravel(outcome.value), strict=True):
            if not math.isclose(outputs.get(name, value), value, rel_tol=_ROUNDING):
                raise ValueError(
                    f"a stored call has {name} = {outputs[name]}, but its formula now gives "
                    f"{value}; restore the formula, or begin a new run"
                )
        return outcome

    def call(self, x: dict[str, Any], folder: Path, keep: str) -> Outcome:
        """Call it in an empty folder."""
        try:
            with self._noting_writes():
                self._run(jsonable(x), folder)
            outputs = self._read(folder)
        except (CommandError, CommandTimeoutError) as error:
            for file, stream in _STREAMS.items():
                if (last_words := _last_words(folder / file)) not in str(error):
                    error.add_note(f"Its {stream} ends:\n{last_words}")
            if keep == "none":
                shutil.rmtree(folder, ignore_errors=True)
            else:
                error.add_note(f"Its files are in {folder}")
            # Our own frames would only bury what the program said.
            raise error.with_traceback(None) from None
        if keep == "all":
            outputs.setdefault("folder", str(folder))
        else:
            shutil.rmtree(folder, ignore_errors=True)
        return self.scoring.outcome(x, outputs)

    def arguments(self, x: dict[str, Any]) -> list[list[str]]:
        """Return each program's arguments for a solution."""
        values = self._values(x)
        return [[w for one in words for w in one.arguments(values)] for words in self.programs]

    def new_folder(self, name: str) -> Path:
        """Make the folder `name`, or if that is taken ``name-2`` and so on."""
        folder = self.calls / name
        for attempt in itertools.count(2):
            with contextlib.suppress(FileExistsError):
                folder.mkdir(parents=True)
                break
            folder = self.calls / f"{name}-{attempt}"
        return folder

    def _values(self, x: dict[str, Any]) -> dict[str, Any]:
        return self.scoring.values(x) | {HERE: str(self.here)}

    @contextlib.contextmanager
    def _noting_writes(self) -> Iterator[None]:
        """List the named files that a worker's first call changes, or that any call creates."""
        before = {path: stamp(path) for path in self.watched}
        try:
            yield
        finally:
            written = [path for path, then in before.items() if stamp(path) != then]
            self.watched = [path for path in before if not before[path] and path not in written]
            if written:
                with (self.calls / WRITTEN).open("ab") as file:
                    file.write(b"".join(os.fsencode(path) + b"\n" for path in written))

    def _run(self, x: dict[str, Any], folder: Path) -> None:
        deadline = None if self.timeout is None else time.monotonic() + self.timeout
        (folder / PARAMETERS).write_text(json.dumps(x) + "\n")
        self.inputs.write(folder, self._values(x))
        for arguments in self.arguments(x):
            sizes = {file: sum(size for _, size in stamp(folder / file)) for file in _STREAMS}
            for at, word in enumerate(arguments[:2]):
                if at == 0 and (program := program_in(folder, word)):
                    # Windows would look for ./solve outside the call's folder.
                    arguments[at] = str(program)
                elif not os.path.isfile(folder / word):
                    arguments[at] = self.beside.get(word, word)
            code = _execute(arguments, folder, deadline)
            who = "the command" + f" {Path(arguments[0]).name}" * (len(self.programs) > 1)
            if code is None:
                raise CommandTimeoutError(f"{who} took more than {self.timeout:g} s")
            if code:
                said = (_last_words(folder / file, sizes[file]) for file in (STDERR, STDOUT))
                why = next(filter(None, said), "").rpartition("\n")[2].strip()[:200]
                error = CommandError(f"{who} {describe_exit(code)}" + f": {why}" * bool(why))
                error.returncode = code
                raise error

    def _read(self, folder: Path) -> dict[str, Any]:
        at_end = [name for name, output in self.outputs.items() if output is None]
        given = read_ending(folder, self.ending, at_end, self.decimal) if at_end else {}
        found = ((name, output) for name, output in self.outputs.items() if output is not None)
        return given | {name: output.read(folder, self.decimal) for name, output in found}


def _with_parent(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _link(source: Path, target: Path) -> None:
    """Make a symbolic link or, as Windows allows few users those, hard links, or else copies."""
    with contextlib.suppress(OSError):
        target.symlink_to(source, source.is_dir())
    if target.exists():
        return
    if source.is_dir():
        shutil.copytree(source, target, copy_function=_hard_link)
    else:
        _hard_link(source, target)


def _hard_link(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def _execute(arguments: list[str], folder: Path, deadline: float | None) -> int | None:
    """Run a program, and return its exit code, or None if it is still running at the deadline."""
    with (
        open(folder / PARAMETERS, "rb") as stdin,
        open(folder / STDOUT, "ab") as stdout,
        open(folder / STDERR, "ab") as stderr,
    ):
        process = start(arguments, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder)
    # A wait with a timeout would poll, and so add up to 50 ms to every call.
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    waiter.join(None if deadline is None else deadline - time.monotonic())
    return process.returncode


def _last_words(path: Path, after: int = 0) -> str:
    size = sum(size for _, size in stamp(path)) - after
    return text_of(path, min(size, _QUOTED_BYTES)).strip() if size > 0 else ""
