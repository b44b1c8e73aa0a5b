"""Numbers as C, Fortran and MSVC print them."""

import math
import re

from geospiza.evaluation.errors import CommandError

NUMBER = re.compile(
    r"""(?P<sign>[+\-−]?)(?:
        (?P<infinite> inf(?:inity)?(?![a-z]) | 1\.\#(?:inf|j)\d*(?:e[+-]0+)? )
      | (?P<nan> nan[qs]?(?:\(\w*\))?(?![a-z]) | 1\.\#(?:ind|[qs]nan)\d*(?:e[+-]0+)? )
      | (?P<hexadecimal> 0x[\da-f]+\.?[\da-f]*p[+-]?\d+ )
      # Fortran leaves out the E to make room for an exponent of three digits.
      | (?P<fraction> \d?\.\d+ ) (?P<power> [+-][1-3]\d\d ) (?![\d.])
      | (?P<digits> \d+\.?\d* | \.\d+ ) (?: [edq] (?P<exponent> [+-]?\d+ ) )?
    )""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_DECIMAL_COMMA = re.compile(r"[+\-−]?\d+,\d+(?:[edq][+-]?\d+)?", re.IGNORECASE)


def to_float(text: str) -> float | None:
    """Return the number that all of `text` spells, or None."""
    if (found := NUMBER.fullmatch(text)) is None:
        return None
    if found["infinite"] or found["nan"]:
        size = math.inf if found["infinite"] else math.nan
    elif found["hexadecimal"]:
        size = float.fromhex(found["hexadecimal"])
    else:
        exponent = found["exponent"] or found["power"] or 0
        size = float(f"{found['digits'] or found['fraction']}e{exponent}")
    return size if found["sign"] in "+" else -size


def with_points(text: str, decimal: str | None) -> str:
    """Return `text` with a point for each decimal comma, if `decimal` says that it has those."""
    return re.sub(r"(?<=\d),(?=\d)", ".", text) if decimal == "," else text


def refuse_comma(word: str, decimal: str | None) -> None:
    """Refuse a word such as "12,5", unless the problem file says what its comma means."""
    if decimal is None and _DECIMAL_COMMA.fullmatch(word):
        raise CommandError(
            f"the command gave {word!r}, whose comma may be a decimal mark: at the top of the "
            'problem file, write decimal = "," if it is, or decimal = "." if it separates values'
        )
