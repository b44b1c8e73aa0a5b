"""Users' names and text in standard SQL, where they stay names and text."""


def sql_name(name: str) -> str:
    """Return a column's name as a delimited identifier."""
    return _quoted(name, '"')


def sql_text(text: str) -> str:
    """Return text as a string literal."""
    return _quoted(text, "'")


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the null character in {text!r}")
    return mark + text.replace(mark, 2 * mark) + mark
