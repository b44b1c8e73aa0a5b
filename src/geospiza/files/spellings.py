"""Matching a table's categories to those of training, which it may spell another way."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from decimal import Decimal

import numpy as np
import pandas as pd

from geospiza.files.cells import unescaped
from geospiza.files.columns import categories_of, place_of, text_of

# An exponent needs its sign, since 2E1 is more often a code than twenty.
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]\d{1,3})?")
_PADDED_FRACTION = re.compile(r"[.,]\d*[1-9]0+\s*$")
_DECIMAL_COMMA = re.compile(r",(?!\d{3}$)")


def lookalikes_in(column: pd.Series, named: Collection[str]) -> tuple[str, ...]:
    """Return a training column's other categories that could be taken for one of the `named`."""
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    texts = map(text_of, column.cat.categories) if is_declared else categories_of(column).texts
    gists = set(map(_gist, named))
    return tuple(sorted(text for text in set(texts).difference(named) if _gist(text) in gists))


def respelled(column: pd.Series, known: Iterable[str]) -> pd.Series:
    """Return a column in which each other spelling of a `known` category has become that one."""
    spellings = defaultdict(list)
    for text in sorted(known):
        spellings[_gist(text)].append(text)
    codes, texts = categories_of(column)
    # A column of numbers has lost its spelling, so its 7 is no closer to "7" than to "07".
    is_spelled = getattr(column.dtype, "categories", column).dtype.kind not in "iuf"
    for code, text in enumerate(texts):
        alike = spellings.get(_gist(text), [])
        if _PADDED_FRACTION.search(text):
            # A spreadsheet drops such zeros but seldom adds them: version 3.10 is not 3.1.
            alike = [one for one in alike if one.strip() == text.strip()]
        if len(alike) == 1:
            texts[code] = alike[0]
        elif alike and not (is_spelled and text in alike):
            raise ValueError(
                f"{place_of(column, int(np.argmax(codes == code)))}: "
                f"{repr(text) if is_spelled else f'the number {text}'} could be "
                f"{' or '.join(map(repr, alike))}, "
                "which were different categories in training; write it as text, exactly as one"
            )
    merged, distinct = pd.factorize(np.array(texts, object))
    matched = pd.Categorical.from_codes(np.append(merged, -1)[codes], distinct)
    return pd.Series(matched, column.index, name=column.name)


def _gist(text: str) -> str | Decimal:
    """Return what is left without outer spaces, Unicode form, letter case and number format."""
    plain = unicodedata.normalize("NFKC", text).casefold().strip()
    plain = unescaped(plain)
    number = _DECIMAL_COMMA.sub(".", plain)
    return Decimal(number) if _NUMBER.fullmatch(number) else plain
