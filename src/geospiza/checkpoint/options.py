"""What users and engines say about a checkpoint. Importing this loads no database."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from geospiza.core.checks import one_of, store

if TYPE_CHECKING:
    from geospiza.checkpoint.saver import Saver


class CheckpointError(ValueError):
    """A checkpoint cannot be used or written. What it held is unchanged."""


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint file with options. Without them, its path alone will do.

    Parameters
    ----------
    path
        The file.
    accept_changes
        Resume although the code or data of the objective, the constraints or your own operators,
        or the starting solutions, differ from those recorded. The stored values are trusted.
        Another algorithm is accepted too, and starts from the best of them.
    """

    path: str | os.PathLike[str]
    accept_changes: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike):
            raise TypeError(f"checkpoint must be the path of a file, not {self.path!r}")
        one_of("accept_changes", self.accept_changes, (True, False))
        store(self, path=Path(self.path).expanduser())

    @classmethod
    def of(cls, given: "Checkpoint | str | os.PathLike[str]") -> "Checkpoint":
        """Return a path as a checkpoint with no options."""
        return given if isinstance(given, Checkpoint) else cls(given)


CheckpointLike: TypeAlias = Checkpoint | str | os.PathLike[str] | None


def saver_for(
    checkpoint: CheckpointLike,
    kind: str,
    problem: Mapping[str, Any],
    limits: Mapping[str, Any] | None = None,
) -> "Saver | None":
    """Return what `drive` takes as its checkpoint, or None for None.

    Parameters
    ----------
    kind
        What the user called, such as "tsp.solve".
    problem
        The data and the settings, by name. A resume with others is refused, but a "seed" of None
        matches any.
    limits
        The stopping rules other than time. A finished run is not stepped again unless they change.
    """
    if checkpoint is None:
        return None
    from geospiza.checkpoint.saver import Saver

    return Saver(checkpoint, kind, problem, limits or {})
