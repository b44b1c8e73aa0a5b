"""Putting values into a command's arguments and into input files. They always stay text."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from geospiza.core.checks import suggest
from geospiza.evaluation.errors import CommandError, SetupError

HERE = "here"

_FIELD = r"\w[\w .-]*(?:\[\d+\])*(?::[^{}\n]*)?"
_PLACEHOLDER = re.compile(rf"\{{(?P<escaped>\{{{_FIELD}\}})\}}|\{{(?P<field>{_FIELD})\}}")
_FORMAT = re.compile(r"[<>^]?\+?#?(?P<width>\d{0,3})(?:\.\d{1,2})?(?P<type>[deEfFgGs]?)")


class Template:
    """Text with placeholders such as ``{width}``, ``{width:8.3f}`` and ``{holes[0]}``.

    Doubled braces round a name stand for themselves. In a file, braces round anything else are
    left alone, as many input formats use them, unless it looks like a mistyped name.

    Attributes
    ----------
    parts
        Literal text, and between those the name, indices and format of each placeholder.
    """

    def __init__(self, text: str, names: Collection[str], is_file: bool = False) -> None:
        self.parts: list[Any] = [""]
        done = 0
        for found in _PLACEHOLDER.finditer(text):
            field = found["field"] or found["escaped"][1:-1]
            path, _, form = field.partition(":")
            name, *indices = path.replace("]", "").split("[")
            hint = "" if name in names else suggest(name, names) or _in_another_case(name, names)
            if name not in names and not (hint if is_file else name == field):
                continue
            self.parts[-1] += text[done : found.start()] + (found["escaped"] or "")
            done = found.end()
            if found["field"]:
                braces = f"; for braces write {{{{{field}}}}}"
                if name not in names:
                    raise ValueError(f"{found[0]} is not a parameter{braces}{hint}")
                if not _FORMAT.fullmatch(form):
                    raise ValueError(f"{found[0]} has no format such as .3f, 10.4e or d{braces}")
                self.parts += (name, list(map(int, indices)), form), ""
        self.parts[-1] += text[done:]

    @property
    def names(self) -> set[str]:
        """The names that it uses."""
        return {name for name, _, _ in self.parts[1::2]}

    def arguments(self, values: Mapping[str, Any]) -> list[str]:
        """Return it as arguments: several if it is just a list, and none for an inactive value."""
        filled = list(self._filled(values))
        if None in filled:
            return []
        if len(filled) == 3 and filled[0] == filled[2] == [""]:
            return filled[1] or []
        return ["".join(",".join(words or ()) for words in filled)]

    def text(self, values: Mapping[str, Any]) -> str:
        """Return it as a file, less the lines that name an inactive value."""
        text = "".join("\0" if one is None else " ".join(one) for one in self._filled(values))
        return re.sub(r"(?m)^.*\0.*\n?", "", text) if "\0" in text else text

    def _filled(self, values: Mapping[str, Any]) -> Iterator[list[str] | None]:
        for part in self.parts:
            yield [part] if isinstance(part, str) else _words(values, *part)


def _in_another_case(name: str, names: Collection[str]) -> str:
    return suggest(name.lower(), [one for one in names if one == name.lower()])


def look_up(values: Mapping[str, Any], name: str) -> Any:
    """Return the value with a name such as ``solver.momentum``, or None if it is inactive."""
    if name in values:
        return values[name]
    outer, _, inner = name.rpartition(".")
    group = look_up(values, outer) if outer else None
    return group.get(inner) if isinstance(group, Mapping) else None


def _words(values: Mapping[str, Any], name: str, indices: list[int], form: str) -> list[str] | None:
    if (value := look_up(values, name)) is None:
        return None
    try:
        for index in indices:
            value = value[index]
        return [_word(item, name, form) for item in _flat(value)]
    except CommandError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        place = name + "".join(f"[{index}]" for index in indices) + f":{form}" * bool(form)
        raise SetupError(f"{{{place}}} cannot be written for {value!r}: {error}") from None


def _flat(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in _flat(item)] if isinstance(value, list) else [value]


def _word(value: Any, name: str, form: str) -> str:
    if not form:
        if isinstance(value, float):
            # Many programs would take -5e-06 for an option.
            return np.format_float_positional(value, trim="0")
        return value if isinstance(value, str) else json.dumps(value)
    settings: Any = _FORMAT.fullmatch(form)
    is_whole = settings["type"] == "d" and isinstance(value, float) and value.is_integer()
    word = format(int(value) if is_whole else value, form)
    # A wider word would shift the fields after it, and the program would read other numbers.
    if settings["width"] and len(word) > int(settings["width"]):
        raise CommandError(f"{{{name}:{form}}} is too narrow for {word}")
    return word
