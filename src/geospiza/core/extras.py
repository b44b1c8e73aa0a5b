"""Optional dependencies."""

import contextlib
from collections.abc import Iterator


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into one line that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {error.name}, from Geospiza's {extra!r} extra: "
            f'run pip install ".[{extra}]" in the Geospiza folder'
        ) from None
