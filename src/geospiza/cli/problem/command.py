"""The commands, files and outputs of a problem file."""

import dataclasses
import os
import re
import shlex
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from geospiza.cli.problem.tables import as_list, as_table, as_text, as_word, checked
from geospiza.core.checks import one_of, whole
from geospiza.evaluation.commands.command import PARAMETERS, Command, Inputs
from geospiza.evaluation.commands.files import WRITTEN, digest, named_in, stamp
from geospiza.evaluation.commands.outputs import STDERR, STDOUT, SUMMARIES, Output
from geospiza.evaluation.commands.programs import executable, program_in
from geospiza.evaluation.commands.scoring import Scoring, within
from geospiza.evaluation.commands.templates import HERE, Template

_SHELL_WORDS = ("|", ">", ">>", "<", "&&", "||", "2>&1")
_WAYS = ("label", "pattern", "column")
_MOST_TEMPLATE_BYTES = 2**27


def read_command(
    content: dict[str, Any],
    path: Path,
    checkpoint: Path,
    scoring: Scoring,
    keep: str,
    timeout: float | None,
) -> Command:
    """Return the objective that the problem file at `path` describes."""
    here, names = path.resolve().parent, [*scoring.early, HERE]
    calls = checkpoint.resolve().with_suffix(".calls")
    lines = [split(line) for line in content.get("commands") or [content.get("command")]]
    with within("command"):
        programs = [[_argument(word, names, scoring) for word in words] for words in lines]
    files = checked(content["files"], ("templates", "copy", "link"))
    sources = {kind: dict(_sources(kind, files[kind], here)) for kind in files}
    inputs = Inputs(
        {name: _template(one, names) for name, one in sources.get("templates", {}).items()},
        {name: (one, stamp(one)) for name, one in sources.get("copy", {}).items()},
        sources.get("link", {}),
    )
    ending = _inside("output", content["output"]) if "output" in content else None
    outputs = {name: _output(name, content["outputs"].get(name, {})) for name in scoring.outputs}
    _check_inputs(inputs, [ending, *(one.file for one in outputs.values() if one)])
    _mention_unused(inputs, programs, scoring)
    decimal = one_of("decimal", content["decimal"], ".,") if "decimal" in content else None
    beside = _located(lines, here, set(inputs))

    # A checkpoint of format 1 has these two, in this form.
    tables = {name: one for name, one in content["constraints"].items() if isinstance(one, dict)}
    limits = {name: (one.get("min"), one.get("max")) for name, one in tables.items()}
    identity: dict[str, Any] = {"the command": [lines if len(lines) > 1 else lines[0], ending]}
    identity["the outputs"] = [scoring.objectives, limits]
    identity["[files]"], identity["[outputs]"] = content["files"], [content["outputs"], decimal]
    identity["[derived]"], identity["[constraints]"] = content["derived"], content["constraints"]

    written = os.fsdecode((calls / WRITTEN).read_bytes()) if (calls / WRITTEN).exists() else ""
    ours = [str(calls), str(checkpoint.resolve()), str(path.resolve())]
    named = {one for words in programs for word in words for one in named_in(word, here)}
    watched = sorted(one for one in named | {*inputs.links.values()} if str(one) not in ours)
    watched = [one for one in watched if str(one) not in written.split("\n")]
    staged = [one for kind in ("templates", "copy") for one in sources.get(kind, {}).values()]
    scripts = [file for word in beside if (file := program_in(here, word))]
    for one in filter(Path.exists, {*scripts, *staged, *watched}):
        name = one.relative_to(here) if one.is_relative_to(here) else one
        identity[f"the file {name.as_posix()}"] = digest(one, ours)
    return Command(
        programs=programs,
        beside=beside,
        here=here,
        calls=calls,
        inputs=inputs,
        outputs=outputs,
        ending=ending or STDOUT,
        decimal=decimal,
        scoring=scoring,
        keep=keep,
        timeout=timeout,
        identity=identity,
        watched=watched,
    )


def split(command: Any, has_escapes: bool = os.name == "posix") -> list[str]:
    """Return a command's words. On Windows, a backslash is part of a path and escapes nothing."""
    words = command
    if isinstance(command, str):
        words = shlex.split(command if has_escapes else _doubled_backslashes(command))
    if not (isinstance(words, list) and words and all(type(w) in (str, int, float) for w in words)):
        raise ValueError(f'command must be a list such as ["./run", "{{rate}}"], not {command!r}')
    return list(map(str, words))


def _doubled_backslashes(command: str) -> str:
    # An apostrophe is an ordinary character there too, unless double quotes protect it anyway.
    parts = command.replace("\\", "\\\\").split('"')
    return '"'.join(one if at % 2 else one.replace("'", "\\'") for at, one in enumerate(parts))


def _argument(word: str, names: Collection[str], scoring: Scoring) -> Template:
    if word in _SHELL_WORDS:
        raise ValueError(f"it holds {word!r}, but no shell runs it; use commands, or a script")
    for name in scoring.formulas.keys() - scoring.early:
        if f"{{{name}}}" in word:
            raise ValueError(f"{{{name}}} is derived from outputs, so it is known only afterwards")
    return Template(word, names)


def _inside(key: str, value: Any) -> str:
    path = Path(as_text(key, value))
    if path.anchor or ".." in path.parts or not path.parts:
        raise ValueError(f"{key} must be a file in the call's own folder, not {value!r}")
    return str(value)


def _sources(kind: str, listed: Any, here: Path) -> Iterator[tuple[str, Path]]:
    """Yield each file's name in a call's folder, and its path. A table gives it another name."""
    with within(f"files.{kind}"):
        pairs = listed.items() if isinstance(listed, dict) else ((None, o) for o in as_list(listed))
        for name, source in pairs:
            path = Path(as_text("each item", source))
            if not (here / path).exists():
                raise ValueError(f"there is no {here / path}")
            is_outside = path.anchor or ".." in path.parts
            name = _inside("a name", name or (path.name if is_outside else source))
            yield Path(name).as_posix(), here / path


def _template(path: Path, names: Collection[str]) -> tuple[Template, int]:
    with within(path.name):
        if path.stat().st_size > _MOST_TEMPLATE_BYTES:
            raise ValueError("it is over 128 MB, which is too large for a template")
        # Whatever the encoding and the line endings, the bytes round the placeholders stay.
        text = path.read_bytes().decode(errors="surrogateescape")
        if "\0" in text:
            raise ValueError("a template must be text, and not UTF-16; save it as UTF-8")
        if not (template := Template(text, names, is_file=True)).names:
            raise ValueError("it has no {placeholder} of a parameter; to copy it, list it in copy")
        return template, path.stat().st_mode


def _output(name: str, settings: Any) -> Output | None:
    settings = as_table(place := f"outputs.{name}", settings, '{ label = "Peak stress" }')
    if not settings:
        return None
    with within(place):
        checked(settings, [one.name for one in dataclasses.fields(Output)])
        if len(ways := [way for way in _WAYS if way in settings]) != 1:
            raise ValueError("it needs one of label, pattern and column")
        if type(settings.get("column")) is int:
            whole("column", settings["column"], least=1)
        else:
            as_text(ways[0], settings[ways[0]], "text")
        try:
            if "pattern" in settings and re.compile(settings["pattern"]).groups != 1:
                raise ValueError(r"pattern needs one group round the number, as in 'load (\S+)'")
        except re.error as error:
            raise ValueError(f"pattern is not a regular expression: {error}") from None
        take = as_word("take", settings.get("take", "last"), ("first", "last", *SUMMARIES))
        file = _inside("file", settings.get("file", STDOUT))
        return Output(**settings | {"take": take, "file": file})


def _check_inputs(inputs: Inputs, results: list[str | None]) -> None:
    taken = [PARAMETERS, STDOUT, STDERR]
    for name in inputs:
        if name in taken:
            raise ValueError(f"[files]: each call's folder already has a {name}")
        taken.append(name)
    for name in {*inputs.copies, *inputs.links}:
        for result in filter(None, results):
            source = inputs.links.get(name) or inputs.copies[name][0]
            if Path(result).is_relative_to(name) and (
                name in inputs.links or (source / Path(result).relative_to(name)).exists()
            ):
                raise ValueError(
                    f"[files]: {name} would bring an old {result} into each call, where it could "
                    "pass for that call's output"
                )


def _mention_unused(inputs: Inputs, programs: list[list[Template]], scoring: Scoring) -> None:
    texts: list[Any] = [one for one, _ in inputs.templates.values()]
    texts += (word for words in programs for word in words)
    used = {
        name.partition(".")[0] for one in (*texts, *scoring.formulas.values()) for name in one.names
    }
    parameters = [name for name in scoring.parameters if "." not in name]
    if inputs.templates and (unused := [name for name in parameters if name not in used]):
        warnings.warn(f"no template or command uses {', '.join(unused)}", stacklevel=1)


def _located(lines: list[list[str]], here: Path, staged: set[str]) -> dict[str, str]:
    """Return the whole paths of each command's first two words, as calls run in other folders."""
    beside = {}
    for number, words in enumerate(lines):
        for at, word in enumerate(words):
            if Path(word).as_posix() in staged or "{" in word:
                continue
            file = (at == 0 and program_in(here, word)) or here / word
            if (is_file := os.path.isfile(file)) and at < 2:
                beside[word] = str(file)
            elif is_file and not Path(word).is_absolute() and len(lines) == 1:
                advice = f"to use the {word} here, write {{here}}/{word}"
                warnings.warn(f"each call has a new folder; {advice}", stacklevel=1)
            if at == 0 and (program := executable(beside.get(word, word))):
                beside[word] = program
            # An earlier command may build the program.
            elif at == 0 and (is_file or number == 0 or Path(word).name == word):
                advice = "for a script, put its interpreter before it"
                why = f"is not executable; {advice}" if is_file else "was not found"
                raise ValueError(f"the command's program {word!r} {why}")
    return beside
