"""The PostgreSQL dialect, for several replicas.

Every setting and lock lasts for one transaction, so a pooler may give each transaction another server connection.
"""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, lru_cache, partial
from typing import Any

import psycopg
from psycopg import errors
from psycopg_pool import ConnectionPool, PoolTimeout

from demur.db import postgres_url
from demur.db.database import Database, Row, Threads, Transaction
from demur.db.postgres_pipeline import Pipeline, Statement
from demur.db.postgres_transaction import LOCK_SPACE, Begun, PostgresTransaction
from demur.db.watchdog import Watchdog
from demur.errors import DatabaseUnavailable, InvalidInput
from demur.options import Options

_WAIT_SECONDS = 2  # for a connection, and for the answer to BEGIN
_SHORT_WAIT_SECONDS = 0.05
_LOCK_SECONDS = 4
_FROZEN_SECONDS = 3  # A replica that is silent for this long loses its locks, before those who wait for them give up.
_FROZEN_COMMAND_SECONDS = 15
# The URL's own values win. Without the TCP settings, a command whose server's host vanished hangs for hours.
_DEFAULTS = {
    "application_name": "demur",
    "connect_timeout": _WAIT_SECONDS,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}
_ABOUT_SERVER = """SELECT current_schema() IS NOT NULL,
    EXISTS (SELECT FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals))"""
_IS_READ_ONLY = "pg_is_in_recovery() OR current_setting('default_transaction_read_only')::bool"
_LOWEST_FREE_WRITER = f"""(SELECT n FROM (SELECT generate_series(0, 4095) n) made_as_needed
    WHERE pg_try_advisory_xact_lock({LOCK_SPACE}, n) LIMIT 1)"""
_COMMIT_DURABLY = """CASE current_setting('synchronous_commit')
    WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"""
_FAULTS = (
    psycopg.OperationalError,
    errors.IdleInTransactionSessionTimeout,
    errors.InsufficientPrivilege,
    errors.ReadOnlySqlTransaction,
)

logging.getLogger("psycopg.pool").setLevel(logging.ERROR)  # it warns of each failed attempt; callers report the outage


class _Connection(psycopg.Connection[Row]):
    @cached_property
    def socket(self) -> socket.socket:
        """A duplicate for the watchdog. libpq may close its own at any time, and that number is then used again."""
        return socket.socket(fileno=os.dup(self.fileno()))

    @cached_property
    def statements(self) -> Pipeline:
        return Pipeline(self)

    def close(self) -> None:
        super().close()
        if duplicate := vars(self).get("socket"):
            duplicate.close()


class Postgres(Database):
    def __init__(self, url: str, connections: int | None = None) -> None:
        """A service gives `connections`, and uses only a server that takes writes. A command may read a standby."""
        self._given = postgres_url.parse(url)
        self._serving, self._reachable = connections is not None, True
        size = connections or Options.database_connections
        quarter = (size + 1) // 4
        self.threads = Threads(predictions=quarter, keys=1, reads=quarter, writes=size - 2 * quarter - 1)
        settings: dict[str, Any] = {**_DEFAULTS, **self._given, "client_encoding": "utf8"}
        settings |= {"autocommit": True, "prepare_threshold": None}  # The pipeline prepares its own statements.
        if self._serving or ("," in settings.get("host", "") and "target_session_attrs" not in settings):
            settings["target_session_attrs"] = "read-write"
        with ExitStack() as on_failure:
            self._watchdog = on_failure.enter_context(closing(Watchdog()))
            self._has_lz4 = self._check_server(settings)
            on_failure.pop_all()
        self._pool = ConnectionPool(
            connection_class=_Connection,
            kwargs=settings,
            min_size=1,
            max_size=size,  # One for each thread, so no kind of work waits for another's connection.
            reconnect_timeout=_WAIT_SECONDS,  # give up before the pauses grow long; the next request tries afresh
            open=True,
        )

    @contextmanager
    def transaction(self, write: bool, seconds: float | None = None) -> Iterator[Transaction]:
        with self._faults(), ExitStack() as held:
            tx = PostgresTransaction(partial(self._begin, held, write, seconds))
            try:
                yield tx
                tx.commit()
            except BaseException:
                tx.roll_back()
                raise

    def close(self) -> None:
        self._pool.close(timeout=1)
        self._watchdog.close()

    def _check_server(self, settings: dict[str, Any]) -> bool:
        """Connects once without the pool, which would hide why it cannot. Returns whether the server has lz4."""
        with self._faults():
            try:
                connection = _Connection.connect(**settings)
            except (psycopg.ProgrammingError, UnicodeError):
                raise postgres_url.malformed() from None
            with closing(connection), self._watchdog.limit(connection.socket, 5 * _WAIT_SECONDS):
                ((has_schema, has_lz4),) = connection.execute(_ABOUT_SERVER).fetchall()
        if not has_schema:
            raise InvalidInput(
                "the search_path names no schema that exists and that this user may use; run CREATE SCHEMA first",
                "--database",
            )
        return bool(has_lz4)

    def _take(self) -> _Connection:
        """Fail fast while the server is known to be down. The pool keeps reconnecting in the background."""
        try:
            connection = self._pool.getconn(_WAIT_SECONDS if self._reachable else _SHORT_WAIT_SECONDS)
        except PoolTimeout:
            self._reachable = False
            raise DatabaseUnavailable("the database cannot be reached, or takes no writes") from None
        self._reachable = True
        return connection

    def _give_back(self, connection: _Connection) -> None:
        """Whatever spoiled one connection has probably spoiled the others, so the pool replaces them all."""
        pgconn = connection.pgconn
        if pgconn.transaction_status != psycopg.pq.TransactionStatus.IDLE or pgconn.pipeline_status:
            connection.close()
            self._pool.drain()
        self._pool.putconn(connection)

    def _begin(
        self, held: ExitStack, write: bool, seconds: float | None, statements: list[Statement], first: bool = True
    ) -> Begun:
        """If the connection is dead, silent or read-only, this tries once more on a new one. No COMMIT was sent yet."""
        connection, (begin, query) = self._take(), _first_statements(write, seconds, self._has_lz4)
        opening = Statement(begin), Statement(query, prepare=True, answer_at_once=True)
        try:
            with self._watchdog.limit(connection.socket, _WAIT_SECONDS if first else seconds):
                (pipeline := connection.statements).send([*opening, *statements])
                pipeline.receive(opening)
                if (rows := opening[1].rows) is None:
                    pipeline.finish(statements)  # It raises the error.
            ((read_only, backend, writer, *_),) = rows or []
            if read_only and (write or self._serving):
                raise errors.ReadOnlySqlTransaction("the server is read-only")
        except _FAULTS:
            connection.close()
            self._give_back(connection)
            if first:
                return self._begin(held, write, seconds, statements, first=False)
            raise
        except BaseException:
            self._give_back(connection)
            raise
        held.callback(self._give_back, connection)
        held.enter_context(self._watchdog.limit(connection.socket, seconds))
        # A pooler announces a process id of its own. Behind one, a prepared statement would be lost at the commit.
        pipeline.may_prepare = backend == connection.pgconn.backend_pid
        return Begun(connection, pipeline, writer)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except _FAULTS as error:
            cause = str(error).partition("\n")[0]  # A later line may quote a row.
            if error.sqlstate is None:  # It is about the connection, not about a statement.
                cause = postgres_url.without_url(cause, self._given)
            raise DatabaseUnavailable(f"the database cannot be used: {cause}") from None


@lru_cache
def _first_statements(write: bool, seconds: float | None, has_lz4: bool) -> tuple[bytes, bytes]:
    """BEGIN, and a query whose row begins with whether the server is read-only, its process id, and the writer."""
    settings = {}
    if seconds:  # The server does not notice a broken connection while it works, so it gets the limit too.
        settings["statement_timeout"] = settings["idle_in_transaction_session_timeout"] = f"{seconds}s"
    if write:
        settings["idle_in_transaction_session_timeout"] = f"{_FROZEN_SECONDS if seconds else _FROZEN_COMMAND_SECONDS}s"
        settings["lock_timeout"] = f"{_LOCK_SECONDS}s"
        if has_lz4:  # The default, pglz, doubles the time of a large request.
            settings["default_toast_compression"] = "lz4"
    columns = [_IS_READ_ONLY, "pg_backend_pid()", *([_LOWEST_FREE_WRITER, _COMMIT_DURABLY] if write else ["0"])]
    columns += [f"set_config('{name}', '{value}', true)" for name, value in settings.items()]
    isolation = "READ COMMITTED" if write else "REPEATABLE READ READ ONLY"
    return f"BEGIN ISOLATION LEVEL {isolation}".encode(), f"SELECT {', '.join(columns)}".encode()
