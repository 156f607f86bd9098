"""Several statements in one round trip to PostgreSQL, through libpq's pipeline mode.

psycopg's own pipeline writes each statement to the socket as it comes, and takes a cursor for each. This one writes
them together, so that the server wakes once.

A replica may freeze between two writes. The server then frees its locks only if the last whole message was a Sync,
which starts `idle_in_transaction_session_timeout`. So a long round trip has a Sync before each further write.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import errors, generators
from psycopg.abc import PQGen
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus

from demur.db.database import Row

_ONE_WRITE = 8000  # bytes; libpq writes as soon as it has 8,192
_PER_COMMAND, _PER_VALUE = 64, 12  # bytes of framing, at most
_MOST_PREPARED = 100
_PLAN_SECONDS = 2.0  # A plan that was made while a table was small would scan it once it is large.


@dataclass(slots=True)
class Statement:
    sql: bytes  # with the placeholders $1, $2 and so on
    values: Sequence[Any] = ()
    prepare: bool = False
    answer_at_once: bool = False  # Otherwise its answer may wait for those of the later statements.
    rows: list[Row] | None = None  # None until it is answered.
    commands: int = 0  # Its own is the last. Those before it prepare it, or are a Sync.


class Pipeline:
    """One round trip is `send`, any number of `receive`, and `finish`."""

    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self._connection, self._pgconn, self._adapt = connection, connection.pgconn, Transformer(connection)
        self._prepared: dict[tuple[bytes, object], bytes] = {}
        self._forget_at, self._since_sync = 0.0, 0
        self._error: psycopg.Error | None = None
        self.may_prepare = False

    def send(self, statements: Sequence[Statement]) -> None:
        pgconn, adapt = self._pgconn, self._adapt
        # A value that cannot be sent raises here, before the server has seen any statement.
        dumped = [
            (adapt.dump_sequence(each.values, [PyFormat.AUTO] * len(each.values)), adapt.types, adapt.formats)
            for each in statements
        ]
        if time.monotonic() > self._forget_at:
            self._prepared.clear()
        pgconn.enter_pipeline_mode()
        self._since_sync = 0
        for statement, (values, types, formats) in zip(statements, dumped, strict=True):
            statement.commands, size = 0, _PER_VALUE * len(values) + sum(map(len, filter(None, values)))
            if statement.prepare and self.may_prepare:
                name = self._name_of(statement, types)
                self._start_command(statement, size)
                pgconn.send_query_prepared(name, values, formats)
            else:
                self._start_command(statement, len(statement.sql) + size)
                pgconn.send_query_params(statement.sql, values, types, formats)
            if statement.answer_at_once:
                pgconn.send_flush_request()
        pgconn.pipeline_sync()

    def receive(self, statements: Sequence[Statement]) -> None:
        """Waits for these, which are the next to be answered. If one fails, it has no rows, and `finish` raises."""
        self._connection.wait(self._receive(statements))

    def finish(self, rest: Sequence[Statement]) -> None:
        """Raises the first error. The statements after it have then done nothing."""
        self._connection.wait(self._finish(rest))
        if error := self._error:
            self._error = None
            self._prepared.clear()  # Some may have been skipped.
            raise error

    def _name_of(self, statement: Statement, types: Sequence[int] | None) -> bytes:
        if name := self._prepared.get((statement.sql, types)):
            return name
        if len(self._prepared) in (0, _MOST_PREPARED):
            self._prepared.clear()
            self._forget_at = time.monotonic() + _PLAN_SECONDS
            self._start_command(statement, 0)
            self._pgconn.send_query_params(b"DEALLOCATE ALL", None)
        name = self._prepared[statement.sql, types] = b"demur_%d" % len(self._prepared)
        self._start_command(statement, len(statement.sql) + _PER_VALUE * len(statement.values))
        self._pgconn.send_prepare(name, statement.sql, types)
        return name

    def _start_command(self, statement: Statement, size: int) -> None:
        if self._since_sync and self._since_sync + _PER_COMMAND + size > _ONE_WRITE:
            self._pgconn.pipeline_sync()
            statement.commands, self._since_sync = statement.commands + 1, 0
        statement.commands += 1
        self._since_sync += _PER_COMMAND + size

    def _receive(self, statements: Sequence[Statement]) -> PQGen[None]:
        yield from generators.send(self._pgconn)
        for statement in statements:
            for _ in range(statement.commands):
                results = yield from generators.fetch_many(self._pgconn)
                if results and results[0].status == ExecStatus.FATAL_ERROR:
                    self._error = self._error or errors.error_from_result(results[0])
                if self._connection.closed or not results:
                    raise self._error or psycopg.OperationalError("the connection is lost")
            if not self._error:
                statement.rows = self._rows(results[0])

    def _finish(self, rest: Sequence[Statement]) -> PQGen[None]:
        try:
            yield from self._receive(rest)
            yield from generators.fetch_many(self._pgconn)  # the end of the pipeline
            self._pgconn.exit_pipeline_mode()
        except psycopg.OperationalError as lost:
            raise self._error or lost from None  # A server says why before it hangs up.

    def _rows(self, result: psycopg.pq.abc.PGresult) -> list[Row]:
        if not result.ntuples:
            return []
        self._adapt.set_pgresult(result)
        try:
            return self._adapt.load_rows(0, result.ntuples, tuple)
        finally:
            self._adapt.set_pgresult(None)  # An idle connection must not keep a large result.
