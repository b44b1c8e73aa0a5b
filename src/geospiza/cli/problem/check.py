"""``geospiza run --check``: one call, with all that went in and came out."""

import contextlib
import functools
from pathlib import Path
from typing import Any

from geospiza.cli.printing import show, show_json
from geospiza.cli.problem.job import Job
from geospiza.evaluation.commands.command import Command
from geospiza.evaluation.commands.programs import as_typed
from geospiza.evaluation.workers.messages import Payload, Reply, Status
from geospiza.evaluation.workers.processes import ProcessPool
from geospiza.files.json_values import jsonable

_MOST_FILES, _MOST_LINES = 30, 12


def check_once(job: Job, as_json: bool) -> None:
    """Make one call, at the start or a first solution, and leave the checkpoint alone."""
    command = job.command
    assert command is not None
    x = jsonable(job.search().ask(1)[0])
    folder = command.new_folder("check")
    status, content, seconds = _call_in_a_worker(command, x, folder)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    if not as_json:
        _show_call(command, x, folder, files)
    if status != Status.RETURNED:
        raise content
    values = content.value if len(job.directions) > 1 else [content.value]
    outputs = dict(zip(job.scoring.objectives, values, strict=True)) | dict(content.info)
    outputs.pop("folder", None)
    everything = job.scoring.values(x, outputs)
    limits = [(one, job.scoring.measure(one, everything, outputs)) for one in job.scoring.limits]
    if as_json:
        names = [path.relative_to(folder).as_posix() for path in files]
        verdicts = [{"name": one.name, "value": at, "met": one.is_met(at)} for one, at in limits]
        report = {"x": x, "commands": command.arguments(x), "folder": folder, "files": names}
        show_json(report | {"values": outputs, "constraints": verdicts})
        return
    show(f"Values, after {seconds:.2g} s")
    for name, value in outputs.items():
        source = command.outputs.get(name)
        show(f"  {name} = {value}" + (f"  (by {source} in {source.file})" if source else ""))
    if limits:
        show("Constraints")
    for limit, value in limits:
        verdict = "met" if limit.is_met(value) else "broken"
        show(f"  {limit.quantity} {limit.sign} {limit.bound:g}: {verdict}, at {value:.6g}")


def _call_in_a_worker(command: Command, x: Any, folder: Path) -> Reply:
    """Call it where a timeout, or Ctrl-C, ends all that it started."""
    payload = Payload(functools.partial(command.call, folder=folder, keep="all"))
    with contextlib.closing(ProcessPool(payload.packed, payload.pack, 1, timeout=None)) as pool:
        while not pool.has_room(1):
            pool.receive()
        pool.send([0], [x])
        while not (replies := pool.receive()):
            pass
    return replies[0][1]


def _show_call(command: Command, x: dict[str, Any], folder: Path, files: list[Path]) -> None:
    show("Parameters")
    for name, value in x.items():
        show(f"  {name} = {value}")
    show("Commands")
    for arguments in command.arguments(x):
        show(f"  {as_typed(arguments)}")
    show(f"Files in {folder}")
    for path in files[:_MOST_FILES]:
        name = path.relative_to(folder).as_posix()
        show(f"  {name} ({path.stat().st_size:,} bytes)")
        if name in command.inputs.templates:
            template = command.inputs.templates[name][0]
            unfilled = {line for text in template.parts[::2] for line in text.splitlines()}
            lines = path.read_text("utf-8", "surrogateescape").splitlines()
            for line in [line for line in lines if line not in unfilled][:_MOST_LINES]:
                show(f"    | {line}")
    if len(files) > _MOST_FILES:
        show(f"  and {len(files) - _MOST_FILES:,} more")
