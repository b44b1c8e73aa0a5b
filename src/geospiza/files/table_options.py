"""How to read a table's file, and the errors and notes where that is in doubt."""

import codecs
import contextlib
import dataclasses
import unicodedata
import warnings
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from geospiza.core.checks import one_of, store, suggest, whole

MAX_BYTES = 10**9

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class TableError(ValueError):
    """A table cannot be read without a guess."""


class TableWarning(UserWarning):
    """A table was read in one of two reasonable ways."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The keywords of :func:`geospiza.files.tables.read_table`."""

    sheet: str | None = None
    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    header_line: int | None = None
    skip_lines: Collection[int] = ()
    pad_rows: bool = False
    missing: Collection[str] = ()
    text: Collection[str] = ()
    numbers: Collection[str] = ()
    needed: Callable[[str], bool] | None = None

    def __post_init__(self) -> None:
        for name in ("separator", "thousands"):
            mark = _SEPARATOR_NAMES.get(getattr(self, name), getattr(self, name))
            if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
                raise ValueError(f"{name} must be one character, 'tab' or 'space', not {mark!r}")
            store(self, **{name: mark})
        for name in ("missing", "text", "numbers"):
            if isinstance(getattr(self, name), str):
                store(self, **{name: [getattr(self, name)]})
        one_of("decimal", self.decimal, (None, ".", ","))
        if self.thousands is not None and self.thousands == self.decimal:
            raise ValueError(f"decimal and thousands cannot both be {self.decimal!r}")
        if self.header_line is not None:
            whole("header_line", self.header_line, least=0)
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise ValueError(f"there is no encoding named {self.encoding!r}") from None


def warn(message: str) -> None:
    """Tell the user how a doubtful part of a table was read."""
    warnings.warn(message, TableWarning, stacklevel=2)


@contextlib.contextmanager
def explaining_options(advice: str) -> Iterator[None]:
    """Add to an error that names a command's option, for a table that does not get that option."""
    try:
        yield
    except TableError as error:
        if " --" in str(error):
            error.add_note(advice)
        raise


def check_size(path: Path, size: int) -> None:
    """Refuse a table past the limit."""
    if size > MAX_BYTES:
        raise TableError(f"{path} holds {size / 1e9:.1f} GB; the limit is {MAX_BYTES / 1e9:g} GB")


def tidy(text: str) -> str:
    """Return text in the one form of those that look alike."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def find_name(names: list[str], wanted: str, source: str) -> str:
    """Return the one of a table's `names` that the user means, in any letter case."""
    plain = tidy(" ".join(wanted.split()))
    if plain in names:
        return plain
    alike = [
        name for name in names if str(name).lstrip("# ").casefold() == plain.lstrip("# ").casefold()
    ]
    if len(alike) > 1:
        raise TableError(f"{source}: {wanted!r} could be any of {alike}; match its letter case")
    if not alike:
        listed = ", ".join(map(repr, names[:20])) + ", ..." * (len(names) > 20)
        hint = (
            suggest(plain, names) or suggest(plain.lower(), names) or suggest(plain.upper(), names)
        )
        raise TableError(f"{source} has no column {wanted!r}, only {listed}{hint}")
    return alike[0]
