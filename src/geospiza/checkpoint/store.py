"""The checkpoint file.

It is an SQLite database. `about` holds JSON by name, `evaluations` a row for each that was kept,
`snapshots` bytes by name, and `arrays` the large arrays of infos by their digests. Every later
release must read all of it but the snapshot "state", which is good only for the code that wrote it.
A file of an older format is read as it is, and migrated when it is first written to.
"""

import contextlib
import hashlib
import io
import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from geospiza.checkpoint.locks import lasting_shared_locks, sole_writer
from geospiza.checkpoint.options import CheckpointError
from geospiza.core.arrays import Array

_APPLICATION = int.from_bytes(b"Gspz")
# The statements that bring a file from each format to the next, beginning with an empty file.
_MIGRATIONS = (
    (
        f"PRAGMA application_id = {_APPLICATION}",
        "CREATE TABLE about (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        "CREATE TABLE evaluations (number INTEGER PRIMARY KEY, generation INTEGER, tries INTEGER,"
        " x TEXT, fun, violation REAL, info TEXT, error TEXT, traceback TEXT, genes BLOB)",
        "CREATE TABLE snapshots (part INTEGER PRIMARY KEY, name TEXT NOT NULL,"
        " content BLOB NOT NULL)",
    ),
    (
        "ALTER TABLE evaluations ADD outputs TEXT",
        "ALTER TABLE evaluations ADD seconds REAL",
        "ALTER TABLE evaluations ADD ended REAL",
        "CREATE TABLE arrays (digest TEXT, part INTEGER, content BLOB, PRIMARY KEY (digest, part))",
    ),
)
FORMAT = len(_MIGRATIONS)
_SYNC = "PRAGMA wal_checkpoint(PASSIVE)"
_INTO_EVALUATIONS = "INTO evaluations VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)"
_UNBOUNDED = 2**62
# SQLite refuses a value of a gigabyte.
_PART_BYTES = 2**28
# A commit survives the process at once. This much later, a thread makes it safe from a power cut.
_SYNC_SECONDS = 1.0


class Row(NamedTuple):
    """An evaluation. `x` and `info` are JSON, as is `fun` with several objectives.

    `fun` is None for NaN, and `genes` holds the raw blocks of the genome. `outputs` is JSON of an
    outcome's constraints, equalities and features. The call took `seconds`, and `ended` at that
    time since 1970. A known result has a number below 1.
    """

    number: int
    generation: int
    tries: int
    x: str
    fun: float | str | None
    violation: float
    info: str | None
    error: str | None
    traceback: str | None
    genes: bytes
    outputs: str | None = None
    seconds: float | None = None
    ended: float | None = None


class Store:
    """An open checkpoint. Nothing is written before `commit`, and only one writer is let in."""

    def __init__(self, path: Path, writing: bool = False) -> None:
        self.path = path
        self.about: dict[str, Any] = {}
        self._mutex = threading.RLock()
        self._timer: threading.Timer | None = None
        self._has_written, self._format, self._hidden_from = False, 0, _UNBOUNDED
        self._arrays: dict[str, bytes] = {}
        self._connected = contextlib.ExitStack()
        if path.is_dir() or not (path.parent.is_dir() if writing else path.exists()):
            missing = f"there is no folder {path.parent}" if writing else "there is no such file"
            why = "it is a folder" if path.is_dir() else missing
            raise CheckpointError(f"cannot use {path} as a checkpoint: {why}")
        with contextlib.ExitStack() as stack, self.explaining():
            if writing:
                stack.enter_context(sole_writer(path))
            self._db = sqlite3.connect(path, 30, isolation_level=None, check_same_thread=False)
            stack.callback(self._db.close)
            self._db.execute("PRAGMA trusted_schema = OFF")
            if not writing:
                # One transaction, so that a run still going shows as it was at one moment.
                self._db.execute("BEGIN")
            self._read_about(writing)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if (timer := self._timer) is not None:
            timer.cancel()
            timer.join()
        with self._stack, self._mutex, contextlib.suppress(sqlite3.Error):
            self._connected.close()
            if self._has_written:
                # Unless a reader is at it, leave one file that a read-only folder can hold.
                self._db.execute("PRAGMA busy_timeout = 0")
                self._db.execute(_SYNC)
                self._set_journal("DELETE")

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn SQLite's errors, and those of reading what it holds, into a `CheckpointError`."""
        try:
            yield
        except CheckpointError:
            raise
        except (sqlite3.Error, OSError, ValueError, KeyError) as error:
            raise CheckpointError(self._explain(error)) from error

    def rows(self, after: int = -_UNBOUNDED, up_to: int = _UNBOUNDED) -> list[Row]:
        """Return the evaluations with numbers in a range, in order."""
        query = f"SELECT * FROM evaluations WHERE number > ? AND number <= ? AND {self._shown}"
        with self.explaining():
            return [
                Row(*row) for row in self._db.execute(f"{query} ORDER BY number", (after, up_to))
            ]

    def last_number(self) -> int:
        """Return the number of the last evaluation, or 0."""
        query = f"SELECT max(number) FROM evaluations WHERE {self._shown}"
        with self.explaining():
            return max(0, self._db.execute(query).fetchone()[0] or 0)

    def has_values(self) -> bool:
        """Return whether any call of this run did not fail."""
        query = "SELECT 1 FROM evaluations WHERE error IS NULL AND number > 0 LIMIT 1"
        with self.explaining():
            return any(self._db.execute(query))

    def settled_up_to(self) -> int:
        """Return the number up to which the last snapshot has taken in every evaluation."""
        numbered = self.about.get("numbered", self.about.get("nfev", 0))
        return int(min([numbered, *(first - 1 for first, _ in self.about.get("pending", []))]))

    def is_settled(self) -> Callable[[int], bool]:
        """Return a test of whether the last snapshot has taken in the evaluation with a number."""
        numbered = self.about.get("numbered", self.about.get("nfev", 0))
        pending = [range(first, first + size) for first, size in self.about.get("pending", [])]
        return lambda number: number <= numbered and not any(number in span for span in pending)

    def hide_failures(self, since: int) -> None:
        """Leave out the failures from this number on, and delete them at the next commit."""
        self._hidden_from = max(int(since), self.settled_up_to() + 1)

    @property
    def _shown(self) -> str:
        return f"(error IS NULL OR number < {self._hidden_from})"

    def put_array(self, array: Array) -> str:
        """Have the next commit store an array, unless it is there, and return its digest."""
        np.save(file := io.BytesIO(), array, allow_pickle=False)
        digest = hashlib.sha256(content := file.getvalue()).hexdigest()[:32]
        with self._mutex:
            self._arrays[digest] = content
        return digest

    def get_array(self, key: str) -> Array:
        """Return the array with this digest."""
        query = "SELECT content FROM arrays WHERE digest = ? ORDER BY part"
        content = self._arrays.get(key) or b"".join(
            one for (one,) in self._db.execute(query, (key,))
        )
        array: Array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        return array

    def snapshot(self, name: str) -> bytes:
        """Return a snapshot, which is empty if there is none."""
        query = "SELECT content FROM snapshots WHERE name = ? ORDER BY part"
        with self.explaining():
            return b"".join(content for (content,) in self._db.execute(query, (name,)))

    def commit(
        self,
        about: Mapping[str, Any] | None = None,
        rows: Iterable[Row] = (),
        snapshots: Mapping[str, bytes] | None = None,
        samples: Iterable[Row] = (),
    ) -> None:
        """Write all of these or none, `samples` only if they are new. Any thread may call it."""
        with self.transaction():
            self._db.executemany(f"REPLACE {_INTO_EVALUATIONS}", rows)
            if about:
                self._db.executemany(f"INSERT OR IGNORE {_INTO_EVALUATIONS}", samples)
                self._write(about, snapshots or {})
        self.about.update(about or {})

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the commits within the block one."""
        db = self._db
        with self._mutex, self.explaining():
            if db.in_transaction:
                yield
                return
            if not self._has_written:
                self._set_journal("WAL")
            with db:
                db.execute("BEGIN IMMEDIATE")
                if not self._has_written:
                    self._connected.enter_context(lasting_shared_locks(self.path))
                    self._has_written = True
                    self._bring_up_to_date()
                yield
                while self._arrays:
                    digest, content = self._arrays.popitem()
                    parts = ((digest, *part) for part in enumerate(_parts(content)))
                    db.executemany("INSERT OR IGNORE INTO arrays VALUES (?, ?, ?)", parts)
            if self._timer is None:
                self._timer = threading.Timer(_SYNC_SECONDS, self._sync)
                self._timer.daemon = True
                self._timer.start()

    def _bring_up_to_date(self) -> None:
        for statements in _MIGRATIONS[self._format :]:
            for statement in (*statements, f"PRAGMA user_version = {FORMAT}"):
                self._db.execute(statement)
        if self._hidden_from < _UNBOUNDED:
            self._db.execute(f"DELETE FROM evaluations WHERE NOT {self._shown}")
            self._hidden_from = _UNBOUNDED

    def _sync(self) -> None:
        # If the disk is full, the next commit says so.
        with self._mutex, contextlib.suppress(sqlite3.Error):
            self._timer = None
            self._db.execute(_SYNC)

    def _set_journal(self, mode: str) -> None:
        """Change the header without a sync: whichever mode a power cut leaves, all is read."""
        self._db.execute("PRAGMA synchronous = OFF")
        self._db.execute(f"PRAGMA journal_mode = {mode}")
        self._db.execute("PRAGMA synchronous = NORMAL")

    def _write(self, about: Mapping[str, Any], snapshots: Mapping[str, bytes]) -> None:
        db = self._db
        for name, value in about.items():
            db.execute("REPLACE INTO about VALUES (?, ?)", (name, json.dumps(value)))
        for name, snapshot in snapshots.items():
            db.execute("DELETE FROM snapshots WHERE name = ?", (name,))
            for part in _parts(snapshot):
                db.execute("INSERT INTO snapshots VALUES (NULL, ?, ?)", (name, part))

    def _read_about(self, writing: bool) -> None:
        def ask(query: str) -> Any:
            return self._db.execute(query).fetchone()[0]

        if ask("PRAGMA application_id") != _APPLICATION:
            # SQLite takes a file of one byte for an empty one.
            empty = not ask("SELECT count(*) FROM sqlite_master") and self.path.stat().st_size != 1
            if writing and empty:
                return
            raise CheckpointError(self._foreign())
        if (version := ask("PRAGMA user_version")) > FORMAT:
            raise CheckpointError(
                f"{self.path} was written by a newer Geospiza (format {version}; this one reads "
                f"up to {FORMAT}): upgrade Geospiza"
            )
        self._format = version
        if (verdict := ask("PRAGMA quick_check(1)")) != "ok":
            raise ValueError(verdict.splitlines()[-1])
        pairs = self._db.execute("SELECT name, value FROM about")
        self.about = {name: json.loads(value) for name, value in pairs}

    def _foreign(self) -> str:
        return f"{self.path} is not a Geospiza checkpoint. It is unchanged; name another file."

    def _explain(self, error: Exception) -> str:
        code = getattr(
            error, "sqlite_errorname", "" if isinstance(error, OSError) else "SQLITE_CORRUPT"
        )
        if code == "SQLITE_NOTADB":
            return self._foreign()
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_ERROR")):
            return (
                f"the checkpoint {self.path} is damaged ({error}). It is unchanged; restore it "
                "from a copy, or name another file."
            )
        return (
            f"cannot write the checkpoint {self.path}: {error}. What it held is safe. If the disk "
            "is full or read-only, put that right and make the same call again."
        )


def _parts(content: bytes) -> list[memoryview]:
    whole = memoryview(content)
    return [whole[start : start + _PART_BYTES] for start in range(0, len(whole), _PART_BYTES)]
