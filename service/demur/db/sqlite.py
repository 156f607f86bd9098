"""The SQLite dialect: one file, in WAL mode, synced at every commit."""

import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import apsw

from demur.db.database import Database, Later, Row, Threads, Transaction
from demur.errors import DatabaseUnavailable

_BUSY_SECONDS = 3.0
_BUSY_PAUSE = 0.001
_ROWS_PER_INSERT = 32
_STATEMENTS = 256  # Prepared statements to cache. An insert needs one for each number of rows.
_FAULTS = (
    apsw.BusyError,
    apsw.CantOpenError,
    apsw.CorruptError,
    apsw.FullError,
    apsw.IOError,
    apsw.LockedError,
    apsw.NotADBError,
    apsw.ProtocolError,
    apsw.ReadOnlyError,
)


class Sqlite(Database):
    threads = Threads(predictions=1, keys=1, reads=3, writes=1)

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        with suppress(OSError):  # Either it exists, or SQLite will report the problem.
            path.touch(0o600, exist_ok=False)  # It will hold users' data.
        self._idle: dict[tuple[bool, bool], list[apsw.Connection]] = defaultdict(list)
        self._next_to_write, self._writing = threading.Lock(), threading.Lock()

    @contextmanager
    def transaction(self, write: bool, seconds: float | None = None) -> Iterator[Transaction]:
        try:
            with self._turn_to_write() if write else nullcontext():
                connection = self._take(write, short := seconds is not None)
                try:
                    # Take the write lock at once. Upgrading a read lock later would fail without waiting.
                    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    yield _Transaction(connection)
                    connection.execute("COMMIT")
                finally:
                    if connection.in_transaction:
                        connection.execute("ROLLBACK")
                    self._idle[write, short].append(connection)
        except _FAULTS as error:
            raise DatabaseUnavailable(f"the database cannot be used: {error}") from error

    def close(self) -> None:
        for idle in list(self._idle.values()):
            while idle:
                idle.pop().close()

    def seal(self) -> None:
        """Close the file and take it out of WAL mode, so that it can be opened on a read-only disk."""
        self.close()
        with closing(apsw.Connection(str(self._path))) as connection:
            connection.pragma("journal_mode", "DELETE")

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """Threads take turns: one that has just written cannot go again ahead of one that waits."""
        with self._next_to_write:
            if not self._writing.acquire(timeout=_BUSY_SECONDS):
                raise apsw.BusyError("database is locked")
        try:
            yield
        finally:
            self._writing.release()

    def _take(self, write: bool, short: bool) -> apsw.Connection:
        try:
            return self._idle[write, short].pop()
        except IndexError:
            return self._connect(write, short)

    def _connect(self, write: bool, short: bool) -> apsw.Connection:
        connection = apsw.Connection(str(self._path), statementcachesize=_STATEMENTS)
        connection.set_busy_handler(_pause)
        if write:  # A reader must not change the journal mode, since the file may belong to another program.
            connection.pragma("page_size", 8192)  # Large requests need fewer writes. It applies to new files only.
            _use_wal(connection)
            connection.pragma("synchronous", "FULL")  # NORMAL can lose the last commits when the power fails
            connection.pragma("secure_delete", "ON")  # erased text is overwritten, not left in free pages
            connection.pragma("journal_size_limit", 64 << 20)
        if write and short:  # Not for a migration, which may sort a whole table.
            # An insert of several reviews keeps a statement journal. In a temporary file, that doubles its time.
            connection.pragma("temp_store", "MEMORY")
        return connection


def _use_wal(connection: apsw.Connection) -> None:
    attempts = 0
    while True:
        try:
            connection.pragma("journal_mode", "WAL")
        except apsw.BusyError:  # two processes that both switch a new file bypass the busy handler
            if not _pause(attempts := attempts + 1):
                raise
        else:
            return


def _pause(attempts: int) -> bool:
    """The busy handler. SQLite's own backs off to 100 ms, which lets a busy worker starve the others."""
    time.sleep(_BUSY_PAUSE)
    return attempts * _BUSY_PAUSE < _BUSY_SECONDS


@lru_cache(maxsize=512)
def _without_row_locks(sql: str) -> str:
    return re.sub(r"\sFOR UPDATE( SKIP LOCKED)?", "", sql)


@lru_cache(maxsize=_STATEMENTS)
def _insert_statement(table: str, columns: str, rows: int, conflict: str) -> str:
    """OR FAIL avoids most statement journals. None is needed, since an error rolls back the whole transaction."""
    marks = ",".join([f"({','.join('?' for _ in columns.split(','))})"] * rows)
    return f"INSERT OR FAIL INTO {table} ({columns}) VALUES {marks} {conflict}"


class _Transaction(Transaction):
    writer = 0

    def __init__(self, connection: apsw.Connection) -> None:
        super().__init__()
        self._connection = connection

    def now(self) -> float:
        return time.time()

    def run(self, sql: str, *values: Any) -> list[Row]:
        return self._connection.execute(_without_row_locks(sql), values).fetchall()

    def send(self, sql: str, *values: Any) -> Later[list[Row]]:
        return self.run(sql, *values).copy

    def insert(self, table: str, columns: str, rows: Sequence[Row], conflict: str = "") -> None:
        # Use few statements: each one releases the GIL, and then waits for the event loop to return it.
        for start in range(0, len(rows), _ROWS_PER_INSERT):
            part = rows[start : start + _ROWS_PER_INSERT]
            statement = _insert_statement(table, columns, len(part), conflict)
            self._connection.execute(statement, tuple(chain.from_iterable(part)))

    def stream(self, sql: str) -> Iterator[Row]:
        return iter(self._connection.execute(sql))

    def run_script(self, sql: str) -> None:
        self._connection.execute(sql).fetchall()

    def columns_of(self, table: str) -> list[str]:
        return [name for (name,) in self.run("SELECT name FROM pragma_table_info(?)", table)]

    def lock_schema(self) -> None:
        """SQLite allows only one write transaction at a time."""
