"""The checkpoint file.

Format 1 is an SQLite database with three tables. `about` holds JSON by name, `evaluations` a row
for each that was kept, and `snapshots` bytes by name. Every later release must read all of it but
the snapshot "state", which is good only for the code that wrote it.
"""

import contextlib
import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from geospiza.checkpoint.options import CheckpointError

FORMAT = 1
_APPLICATION = int.from_bytes(b"Gspz")
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
    "CREATE TABLE about (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE evaluations (number INTEGER PRIMARY KEY, generation INTEGER, tries INTEGER,"
    " x TEXT, fun, violation REAL, info TEXT, error TEXT, traceback TEXT, genes BLOB)",
    "CREATE TABLE snapshots (part INTEGER PRIMARY KEY, name TEXT NOT NULL, content BLOB NOT NULL)",
)
_SYNC = "PRAGMA wal_checkpoint(PASSIVE)"
_INTO_EVALUATIONS = "INTO evaluations VALUES (?,?,?,?,?,?,?,?,?,?)"
# SQLite refuses a value of a gigabyte.
_PART_BYTES = 2**28
# A commit survives the process at once. This much later, a thread makes it safe from a power cut.
_SYNC_SECONDS = 1.0


class Row(NamedTuple):
    """An evaluation. `x` and `info` are JSON, as is `fun` with several objectives.

    `fun` is None for NaN, and `genes` holds the raw blocks of the genome.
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


class Store:
    """An open checkpoint. Nothing is written before `commit`, and only one writer is let in."""

    def __init__(self, path: Path, writing: bool = False) -> None:
        self.path = path
        self.about: dict[str, Any] = {}
        self._mutex = threading.Lock()
        self._timer: threading.Timer | None = None
        self._has_written = False
        if path.is_dir() or not (path.parent.is_dir() if writing else path.exists()):
            missing = f"there is no folder {path.parent}" if writing else "there is no such file"
            why = "it is a folder" if path.is_dir() else missing
            raise CheckpointError(f"cannot use {path} as a checkpoint: {why}")
        with contextlib.ExitStack() as stack, self.explaining():
            if writing:
                stack.enter_context(_sole_writer(path))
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
        except (sqlite3.Error, ValueError, KeyError) as error:
            raise CheckpointError(self._explain(error)) from error

    def rows(self, after: int = 0, up_to: int = 2**62) -> list[Row]:
        """Return the evaluations with numbers in a range, in order."""
        query = "SELECT * FROM evaluations WHERE number > ? AND number <= ? ORDER BY number"
        with self.explaining():
            return list(map(Row._make, self._db.execute(query, (after, up_to))))

    def last_number(self) -> int:
        """Return the number of the last evaluation, or 0."""
        with self.explaining():
            return self._db.execute("SELECT max(number) FROM evaluations").fetchone()[0] or 0

    def count(self, up_to: int) -> int:
        """Return how many evaluations the rows up to a number stand for, retries included."""
        query = "SELECT total(tries) FROM evaluations WHERE number <= ?"
        with self.explaining():
            return int(self._db.execute(query, (up_to,)).fetchone()[0])

    def has_values(self) -> bool:
        """Return whether any stored evaluation did not fail."""
        with self.explaining():
            return any(self._db.execute("SELECT 1 FROM evaluations WHERE error IS NULL LIMIT 1"))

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
        db = self._db
        with self._mutex, self.explaining():
            if not self._has_written:
                self._set_journal("WAL")
                self._has_written = True
            with db:
                db.execute("BEGIN IMMEDIATE")
                for statement in () if self.about else _SCHEMA:
                    db.execute(statement)
                db.executemany(f"REPLACE {_INTO_EVALUATIONS}", rows)
                if about:
                    db.executemany(f"INSERT OR IGNORE {_INTO_EVALUATIONS}", samples)
                    self._write(about, snapshots or {})
            self.about.update(about or {})
            if self._timer is None:
                self._timer = threading.Timer(_SYNC_SECONDS, self._sync)
                self._timer.daemon = True
                self._timer.start()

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
            for start in range(0, len(snapshot), _PART_BYTES):
                part = memoryview(snapshot)[start : start + _PART_BYTES]
                db.execute("INSERT INTO snapshots VALUES (NULL, ?, ?)", (name, part))

    def _read_about(self, writing: bool) -> None:
        def ask(query: str) -> Any:
            return self._db.execute(query).fetchone()[0]

        if ask("PRAGMA application_id") != _APPLICATION:
            # SQLite takes a file of one byte for an empty one.
            empty = not ask("SELECT count(*) FROM sqlite_schema") and self.path.stat().st_size != 1
            if writing and empty:
                return
            raise CheckpointError(self._foreign())
        if (version := ask("PRAGMA user_version")) > FORMAT:
            raise CheckpointError(
                f"{self.path} was written by a newer Geospiza (format {version}; this one reads "
                f"up to {FORMAT}): upgrade Geospiza"
            )
        if (verdict := ask("PRAGMA quick_check(1)")) != "ok":
            raise ValueError(verdict.splitlines()[-1])
        pairs = self._db.execute("SELECT name, value FROM about")
        self.about = {name: json.loads(value) for name, value in pairs}

    def _foreign(self) -> str:
        return f"{self.path} is not a Geospiza checkpoint. It is unchanged; name another file."

    def _explain(self, error: Exception) -> str:
        code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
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


@contextlib.contextmanager
def _sole_writer(path: Path) -> Iterator[None]:
    """Hold a lock that ends with the process, on a second file so that readers are let in."""
    lock_path = Path(f"{path.resolve()}-lock")
    with contextlib.closing(sqlite3.connect(lock_path, 0, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise
            raise CheckpointError(
                f"the checkpoint {path} is in use by another run: wait for that one to end, or "
                "name another file"
            ) from None
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                lock_path.unlink()
