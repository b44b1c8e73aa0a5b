"""The ``geospiza`` command."""

import atexit
import functools
import gc
import importlib
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

import geospiza
from geospiza.cli.printing import INTERRUPTED, note, show
from geospiza.core.extras import MissingExtraError

# Each is a module beside this one, with a function called `command`.
_COMMANDS = ("run", "suggest", "report", "tsp", "vrp", "formula", "rules", "compile")
_BAD_INPUT = 2
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def build_app(names: Iterable[str] = _COMMANDS) -> typer.Typer:
    """Return the application, with these subcommands."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in names:
        module = importlib.import_module(f"geospiza.cli.{name}")
        app.command(name)(_reporting_errors(module.command))
    return app


def main() -> None:
    """Run the command line."""
    # Imports make many lasting objects, which each collection, and the one at exit, would search.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    named = [word for word in sys.argv[1:2] if word in _COMMANDS]
    build_app(named or _COMMANDS)(prog_name="geospiza")


def _show_version(wanted: bool) -> None:
    if wanted:
        show(f"geospiza {geospiza.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Evolutionary computation: plan routes, find formulas and rules, and tune programs."""


def _reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Turn bad input into one message and status 2, and a warning into one line."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: note(f"Note: {message}")
                command(**arguments)
        except KeyboardInterrupt:
            note("Interrupted.")
            raise typer.Exit(INTERRUPTED) from None
        except BrokenPipeError:
            raise
        except (MissingExtraError, OSError, TypeError, ValueError) as error:
            if os.environ.get("GEOSPIZA_TRACEBACK"):
                raise
            note(f"Error: {_describe(error)}")
            raise typer.Exit(_BAD_INPUT) from None

    return run


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return "\n".join([str(error), *getattr(error, "__notes__", ())])
