"""What passes between a run and its workers."""

import contextlib
import enum
import functools
import io
import pickle
import sys
import uuid
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import cloudpickle

from geospiza.evaluation.awaiting import awaited
from geospiza.evaluation.errors import ElsewhereError, SetupError, error_text, wait_if_terminated
from geospiza.evaluation.workers.modules import Modules
from geospiza.evaluation.workers.pickling import CodePickler

POLL_SECONDS = 0.1
"""The longest that a run waits for its workers without a look at the clock and at Ctrl-C."""

_PROCESS_STARTERS = {"Pool", "Process", "ProcessPoolExecutor"}


class Status(enum.IntEnum):
    """How a call went. `BROKEN` is a fault in the set-up, which `on_error` does not excuse."""

    RETURNED = 0
    RAISED = 1
    UNTRIED = 2
    BROKEN = 3


class Reply(NamedTuple):
    """A call's status, with its value or exception."""

    status: int
    content: Any = None
    seconds: float = 0.0


class UnsendableError(TypeError):
    """Something cannot pass between processes."""


class Payload:
    """What a worker needs once: the objective, and the user's objects that solutions hold.

    Packed together, an option is the very object that the objective knows, and is sent only once.
    `sample` is an argument for which a ``numba.njit`` objective is compiled before the clock runs.
    """

    def __init__(
        self, objective: Callable[[Any], Any], options: Sequence[Any] = (), sample: Any = None
    ) -> None:
        self.objective, self.options, self.sample = objective, options, sample
        self.token = uuid.uuid4().hex
        self._numbers = {id(option): number for number, option in enumerate(options)}

    @functools.cached_property
    def packed(self) -> bytes:
        """The payload as bytes, after the user's modules that it needs."""
        pickler = CodePickler(names := set[str]())
        try:
            pickler.dump((self.objective, self.options, self.sample))
            content = pickler.pickled(dict(pickler.scripted))
        except Exception as error:
            raise UnsendableError(
                f"f cannot be sent to a worker process ({error}): open files, locks and "
                "connections inside f, or pass a ThreadPoolExecutor as workers"
            ) from error
        modules, script = Modules(names), vars(sys.modules["__main__"]).get("__file__")
        return pickle.dumps((modules, script, bool(names & _PROCESS_STARTERS))) + content

    @classmethod
    def load(cls, packed: bytes) -> "Payload":
        """Return the payload in a process of the run's own, which takes the caller's modules."""
        modules, script, _ = pickle.load(file := io.BytesIO(packed))
        sys.meta_path.insert(0, modules)
        payload, scripted = cls._read(file)
        # If f starts processes, they look the script's functions up by name.
        vars(sys.modules["__main__"]).update(scripted, __file__=script, __spec__=None)
        return payload

    @classmethod
    def load_shared(cls, packed: bytes) -> "Payload | None":
        """Return the payload in a process that others use, or None if it needs one of its own."""
        modules, _, starts_processes = pickle.load(file := io.BytesIO(packed))
        # A process of its own has the modules' sources, and reports any error that remains.
        with contextlib.suppress(Exception):
            if not starts_processes and modules.are_here():
                return cls._read(file)[0]
        return None

    @classmethod
    def _read(cls, file: io.BytesIO) -> tuple["Payload", dict[str, Any]]:
        if "numba" in sys.modules:
            from geospiza.core.numba.objectives import forget_unpickled

            forget_unpickled()
        unpickler = pickle.Unpickler(file)
        (objective, options, sample), scripted = unpickler.load(), unpickler.load()
        if sample is not None and "numba" in sys.modules:
            from geospiza.core.numba.objectives import warm_up

            warm_up(objective, sample)
        return cls(objective, options), scripted

    def pack(self, arguments: list[Any]) -> bytes:
        """Return a chunk's arguments as bytes."""
        if not self.options:
            return bytes(cloudpickle.dumps(arguments))
        pickler = _OptionPickler(file := io.BytesIO())
        pickler.numbers = self._numbers
        pickler.dump(arguments)
        return file.getvalue()

    def unpack(self, packed: bytes) -> Any:
        """Undo `pack`."""
        unpickler = _OptionUnpickler(io.BytesIO(packed))
        unpickler.options = self.options
        return unpickler.load()

    def attempt(self, argument: Any) -> Reply:
        """Call the objective."""
        began = perf_counter()
        try:
            return Reply(Status.RETURNED, awaited(self.objective(argument)), perf_counter() - began)
        except SetupError as error:
            return Reply(Status.BROKEN, error)
        except (Exception, KeyboardInterrupt) as error:
            seconds = perf_counter() - began
            wait_if_terminated(error)
            return Reply(Status.RAISED, error, seconds)


class _OptionPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, item: Any) -> Any:
        return self.numbers.get(id(item))


class _OptionUnpickler(pickle.Unpickler):
    options: Sequence[Any]

    def persistent_load(self, number: int) -> Any:
        return self.options[number]


def _dumps(content: Any) -> bytes:
    # Loading a class that cloudpickle sent by value would overwrite the methods of the caller's.
    try:
        return pickle.dumps(content)
    except Exception:
        return bytes(cloudpickle.dumps(content))


def encode(reply: Reply) -> bytes:
    """Return a reply as bytes, whatever it holds."""
    status, content, seconds = int(reply.status), reply.content, reply.seconds
    if isinstance(content, float):
        return pickle.dumps((status, float(content), seconds))
    if status in (Status.RAISED, Status.BROKEN):
        try:
            packed = _dumps(content)
        except Exception:
            packed = b""
        return pickle.dumps((status, (packed, *error_text(content)), seconds))
    try:
        return _dumps((status, content, seconds))
    except Exception as error:
        problem = UnsendableError(f"what f returned cannot be sent from its worker: {error}")
        return encode(Reply(Status.BROKEN, problem))


def decode(encoded: bytes) -> Reply:
    """Undo `encode`. An exception that cannot be made again comes as its text."""
    status, content, seconds = pickle.loads(encoded)
    if status in (Status.RAISED, Status.BROKEN):
        packed, line, trace = content
        try:
            content = pickle.loads(packed)
            content.__cause__ = ElsewhereError(line, trace)
        except Exception:
            content = ElsewhereError(line, trace)
    return Reply(status, content, seconds)
