"""The files that commands write. Each is checked before a long search, and not after it."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from geospiza.core.extras import needs_extra
from geospiza.files.atomic import check_writable, write_atomically
from geospiza.files.endings import check_ending


def check_outputs(inputs: list[Path | None], **outputs: Path | None) -> None:
    """Refuse a place to write, given by its option's name, that is missing or is already in use."""
    taken: dict[Path, str] = {}
    for name, path in outputs.items():
        if path is None:
            continue
        if path.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder")
        if not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
        if path.exists() and any(one and one.exists() and path.samefile(one) for one in inputs):
            raise ValueError(f"will not write over {path}, which is an input; choose another name")
        if (other := taken.setdefault(path.resolve(), name)) != name:
            raise ValueError(f"--{other} and --{name} must name different files")
        # A finished run's checkpoint is only read.
        if name != "checkpoint":
            check_writable(path)
    if plot := outputs.get("plot"):
        check_ending(plot, (".png", ".svg", ".pdf"))
        with needs_extra("plot"):
            import matplotlib  # noqa: F401


def save_map(draw: Callable[[Any], Any], path: Path) -> None:
    """Write the picture of routes that `draw` puts on the axes that it is given."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 9))
    draw(figure.add_subplot())
    save_picture(figure, path)


def save_picture(figure: Any, path: Path) -> None:
    """Write a Matplotlib figure in the format that the name ends in."""
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=150, bbox_inches="tight")
    write_atomically(path, picture.getvalue())
