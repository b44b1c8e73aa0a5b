"""What passes between a run and its workers."""

import enum
import functools
import io
import marshal
import pickle
import sys
import types
import uuid
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, NamedTuple, Protocol

import cloudpickle

from geospiza.evaluation.errors import ElsewhereError, error_text

POLL_SECONDS = 0.1
"""The longest that a run waits for its workers without a look at the clock and at Ctrl-C."""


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


class WorkerPool(Protocol):
    """Workers that take numbered calls in chunks, and reply to each call."""

    size: int
    chunk_seconds: float
    """How much work is worth a message of its own."""

    def has_room(self, waiting: int) -> bool:
        """Return whether `send` may be called now, with so many calls waiting."""

    def send(self, calls: list[int], arguments: Any) -> None:
        """Start a chunk."""

    def receive(self) -> list[tuple[int, Reply]]:
        """Return what has come back, after waiting `POLL_SECONDS` at most."""

    def withdraw(self, after: int) -> None:
        """Give up those calls with higher numbers that have not begun. They reply `UNTRIED`."""

    def close(self) -> None:
        """Abandon all calls, and release what this run started."""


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
        """The payload as bytes."""
        try:
            return _dumps(_CodePickler, (self.objective, self.options, self.sample))
        except Exception as error:
            raise UnsendableError(
                f"f cannot be sent to a worker process ({error}): open files, locks and "
                "connections inside f, or pass a ThreadPoolExecutor as workers"
            ) from error

    @classmethod
    def unpacked(cls, packed: bytes) -> "Payload":
        """Return the payload in a worker, ready to be called."""
        objective, options, sample = pickle.loads(packed)
        if sample is not None:
            objective.compile((sys.modules["numba"].typeof(sample),))
        return cls(objective, options)

    def pack(self, arguments: list[Any]) -> bytes:
        """Return a chunk's arguments as bytes."""
        return _dumps(_Pickler if self.options else cloudpickle.Pickler, arguments, self._numbers)

    def unpack(self, packed: bytes) -> Any:
        """Undo `pack`."""
        unpickler = _Unpickler(io.BytesIO(packed))
        unpickler.options = self.options
        return unpickler.load()

    def attempt(self, argument: Any) -> Reply:
        """Call the objective."""
        began = perf_counter()
        try:
            return Reply(Status.RETURNED, self.objective(argument), perf_counter() - began)
        except (Exception, KeyboardInterrupt) as error:
            return Reply(Status.RAISED, error, perf_counter() - began)


def _dumps(kind: Any, content: Any, numbers: dict[int, int] | None = None) -> bytes:
    file = io.BytesIO()
    pickler = kind(file)
    pickler.numbers = numbers
    pickler.dump(content)
    return file.getvalue()


class _CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps the names of source files, which cloudpickle drops and a traceback needs."""

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, types.CodeType):
            return marshal.loads, (marshal.dumps(item),)
        return super().reducer_override(item)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, item: Any) -> Any:
        return self.numbers.get(id(item))


class _Unpickler(pickle.Unpickler):
    options: Sequence[Any]

    def persistent_load(self, number: int) -> Any:
        return self.options[number]


def encode(reply: Reply) -> bytes:
    """Return a reply as bytes, whatever it holds."""
    status, content, seconds = int(reply.status), reply.content, reply.seconds
    if isinstance(content, float):
        return pickle.dumps((status, float(content), seconds))
    if status in (Status.RAISED, Status.BROKEN):
        try:
            packed = cloudpickle.dumps(content)
        except Exception:
            packed = b""
        return pickle.dumps((status, (packed, *error_text(content)), seconds))
    try:
        return bytes(cloudpickle.dumps((status, content, seconds)))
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
