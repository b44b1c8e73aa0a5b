"""Any program as the objective. A worker loads this without Numba."""

import json
import os
import re
import reprlib
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geospiza.core.checks import suggest
from geospiza.evaluation.errors import CommandTimeoutError, describe_exit
from geospiza.evaluation.outcome import Outcome
from geospiza.files.json_values import jsonable

PLACEHOLDER = re.compile(r"\{(\{\w[\w .-]*\})\}|\{(\w[\w .-]*)\}")
"""A name in braces. Doubled braces round a name stand for themselves."""
HERE = "here"

_MOST_OUTPUT_BYTES = 2**22
_QUOTED_BYTES = 1500
_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[ed][+-]?\d+)?|nan|inf|infinity)", re.I)


class CommandError(ValueError):
    """The program failed, or gave no values."""


@dataclass(frozen=True)
class Command:
    """Runs a program, with no shell, in a new folder under `calls`, and reads what it gives.

    Attributes
    ----------
    here
        The folder of the problem file.
    limits
        The least and the most that each constrained output may be, either of them None.
    output
        The file that holds the values, or None for standard output.
    keep
        Which calls' folders stay: "all", "failed" or "none".
    timeout
        The seconds that a call may take, or None. It is kept here, and not by the driver, so that
        the failure can tell of the call's folder and what it had written.
    identity
        What a checkpoint compares, by name, to tell that the objective is the same.
    """

    arguments: list[str]
    here: Path
    calls: Path
    objective_names: list[str]
    limits: dict[str, tuple[float | None, float | None]]
    output: str | None
    keep: str
    timeout: float | None
    identity: dict[str, Any]

    def __call__(self, x: dict[str, Any]) -> Outcome:
        self.calls.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=self.calls))
        try:
            self._run(jsonable(x), folder)
            given = self._read(folder)
        except (CommandError, CommandTimeoutError) as error:
            complaint = _tail(folder / "stderr.txt", _QUOTED_BYTES).strip()
            if complaint not in str(error):
                error.add_note(f"Its standard error ends:\n{complaint}")
            if self.keep == "none":
                shutil.rmtree(folder, ignore_errors=True)
            else:
                error.add_note(f"Its files are in {folder}")
            # Our own frames would only bury what the program said.
            raise error.with_traceback(None) from None
        if self.keep == "all":
            given.setdefault("folder", str(folder))
        else:
            shutil.rmtree(folder, ignore_errors=True)
        excesses = list(self._excesses(given))
        values = [given.pop(name) for name in self.objective_names]
        return Outcome(values if len(values) > 1 else values[0], excesses, given)

    def _run(self, x: dict[str, Any], folder: Path) -> None:
        values = x | {HERE: str(self.here)}
        arguments = [word for argument in self.arguments for word in _filled(argument, values)]
        (folder / "parameters.json").write_text(json.dumps(x) + "\n")
        with (
            open(folder / "parameters.json", "rb") as stdin,
            open(folder / "stdout.txt", "wb") as stdout,
            open(folder / "stderr.txt", "wb") as stderr,
        ):
            try:
                program = subprocess.Popen(
                    arguments, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder
                )
            except OSError as error:
                raise CommandError(f"cannot run {arguments[0]}: {error.strerror}") from None
        # A wait with a timeout would poll, and so add up to 50 ms to every call.
        waiter = threading.Thread(target=program.wait, daemon=True)
        waiter.start()
        waiter.join(self.timeout)
        if (code := program.returncode) is None:
            raise CommandTimeoutError(f"the command took more than {self.timeout:g} s")
        if code:
            complaint = _tail(folder / "stderr.txt", _QUOTED_BYTES).strip().rpartition("\n")[2]
            why = f": {complaint[:200]}" if complaint else ""
            raise CommandError(f"the command {describe_exit(code)}{why}")

    def _read(self, folder: Path) -> dict[str, Any]:
        """Return the program's outputs by name, the objectives and constrained ones as floats."""
        path = folder / (self.output or "stdout.txt")
        if not path.is_file():
            raise CommandError(f"the command did not write {self.output}")
        names = list(dict.fromkeys([*self.objective_names, *self.limits]))
        given = _parsed(_tail(path, _MOST_OUTPUT_BYTES), names)
        for name in names:
            if name not in given:
                raise CommandError(f"the command gave no {name!r}{suggest(name, given)}")
            if type(given[name]) not in (int, float):
                shown = reprlib.repr(given[name])
                raise CommandError(f"the command gave {shown} for {name!r}, and not a number")
        return given

    def _excesses(self, given: dict[str, Any]) -> Iterator[float]:
        for name, (least, most) in self.limits.items():
            if least is not None:
                yield least - given[name]
            if most is not None:
                yield given[name] - most


def _filled(argument: str, values: dict[str, Any]) -> list[str]:
    """Put values in for names. A list becomes several arguments or, inside one, has commas."""

    def words(name: str) -> list[str]:
        items = values[name] if isinstance(values[name], list) else [values[name]]
        return [item if isinstance(item, str) else json.dumps(item) for item in items]

    if (whole := PLACEHOLDER.fullmatch(argument)) and whole[2]:
        return words(whole[2])
    return [PLACEHOLDER.sub(lambda found: found[1] or ",".join(words(found[2])), argument)]


def _tail(path: Path, size: int) -> str:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - size))
        return file.read().decode("utf-8-sig", "replace")


def _parsed(output: str, names: list[str]) -> dict[str, Any]:
    """Read a JSON object that ends the output, or a last line with a number for each name."""
    output = output.strip()
    if output.endswith("}"):
        last_line = output.rfind("\n") + 1
        for start in last_line, output.rfind("\n{") + 1:
            try:
                return dict(json.loads(output[start:]))
            except (TypeError, ValueError):
                continue
    line = output.rpartition("\n")[2].strip()
    words = re.split(r"\s*[,;]\s*|\s+", line.removeprefix("[").removesuffix("]").strip())
    if len(words) == len(names) and all(map(_NUMBER.fullmatch, words)):
        # Fortran writes 1.5D+03.
        return dict(zip(names, (float(w.lower().replace("d", "e")) for w in words), strict=True))
    error = CommandError(
        f"the command's output must end with a JSON object, or a line of {len(names)} "
        f"number{'s' * (len(names) > 1)}: {', '.join(names)}"
    )
    error.add_note(f"Its last line is {line[:200]!r}" if line else "It gave no output")
    raise error
