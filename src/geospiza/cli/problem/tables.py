"""TOML's tables and values, with errors that say what to write."""

import inspect
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from geospiza.core.checks import one_of, suggest

_MOST_BYTES = 10_000_000
_BACKSLASHES = "Put a path or a pattern with backslashes in 'single quotes'."
# A path such as "C:\temp\run.exe", which happens to be valid TOML.
_ESCAPED_PATH = re.compile(r"""(?m)^[^#'\n]*?("(?:[A-Za-z]:|\.\.?)(\\[btnfr])[^"\n]*")""")
_HINTS = (
    ("[“”‘’]", "Use straight quotes."),
    ("[\xa0\u200b\0]", "It holds an invisible character, such as a no-break space."),
    (r"\\", _BACKSLASHES),
    (r"\b(True|False|TRUE|FALSE)\b", "Write true and false in lower case."),
    (r"= *-?(\d+,\d|\.\d|\d+\.(?!\d))", "Write numbers as 0.5, 5.0 or 10_000."),
    (r"^[^=]*[<>]", 'Give a constraint a name and quotes: slender = "height / thick <= 45".'),
    (r"= *[^\W\d]", 'Put text in "quotes".'),
)


def parse(path: Path) -> dict[str, Any]:
    """Return the content of a TOML file."""
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError("it is over 10 MB, which is too large for a problem file")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text; save it as UTF-8") from None
    if found := _ESCAPED_PATH.search(text):
        raise ValueError(
            f"in {found[1]}, TOML would take {found[2]} for a control character. {_BACKSLASHES}"
        )
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(found[1]) - 1].strip()[:200] if found else ""
        hint = next((f"\n{hint}" for pattern, hint in _HINTS if re.search(pattern, line)), "")
        raise ValueError(f"not TOML: {error}" + f"\n    {line}{hint}" * bool(line)) from None


def checked(
    table: dict[str, Any],
    keys: Collection[str],
    required: Collection[str] = (),
    homes: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Return a table that has only `keys`. `homes` says where a stray key belongs."""
    belongs = {key: f"; it belongs {home}" for key, home in (homes or {}).items()}
    for key in table:
        if key not in keys:
            advice = belongs.get(key) or suggest(key.lower(), keys)
            raise ValueError(f"unknown key {key!r}{advice or '; the keys are ' + ', '.join(keys)}")
    for key in required:
        if key not in table:
            raise ValueError(f"{key!r} is missing{belongs.get(key, '')}")
    return table


def as_table(name: str, value: Any, example: str) -> dict[str, Any]:
    """Return `value` if it is a table."""
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be a table, as in {example}, not {value!r}")
    return value


def as_text(name: str, value: Any, what: str = "the name of a file") -> str:
    """Return `value` if it is text that is not blank."""
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{name} must be {what}, not {value!r}")
    return value


def as_word(name: str, value: Any, words: Collection[str]) -> str:
    """Return the one of `words` that `value` spells, in any letter case."""
    spelled = {word.lower(): word for word in words}.get(str(value).strip().lower(), value)
    return str(one_of(name, spelled, words))


def as_list(value: Any) -> list[Any]:
    """Return a list, of which a lone item may stand for one."""
    return value if isinstance(value, list) else [value]


def made(maker: Any, settings: dict[str, Any], kind: str) -> Any:
    """Call a class with a table's keys but `kind`, which are checked against its signature."""
    keys = inspect.signature(maker).parameters
    checked(settings, [kind, *keys], [key for key, one in keys.items() if one.default is one.empty])
    return maker(**{key: value for key, value in settings.items() if key != kind})
