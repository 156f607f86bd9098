"""A transaction on PostgreSQL. Its statements wait here until an answer is needed, and then share a round trip.

BEGIN travels with the first of them, and COMMIT with the last. So a transaction that asks all its questions before it
looks at an answer takes two round trips.
"""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, count
from typing import NamedTuple

import psycopg

from demur.db.database import Later, Row, Transaction
from demur.db.postgres_pipeline import Pipeline, Statement

LOCK_SPACE = 0x64656D72  # "demr": keeps these advisory locks apart from other programs'

_SCHEMA_LOCK = -1
_ROWS_PER_INSERT = 64
_MOST_WAITING_BYTES = 4 << 20
_BYTES_PER_VALUE = 40  # on top of a blob's own
_CLOCK = b"SELECT date_part('epoch', clock_timestamp())"
_TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE PRECISION", "BLOB": "BYTEA", "TEXT": 'TEXT COLLATE "C"'}


class Begun(NamedTuple):
    connection: psycopg.Connection[Row]
    pipeline: Pipeline
    writer: int


class PostgresTransaction(Transaction):
    def __init__(self, begin: Callable[[list[Statement]], Begun]) -> None:
        """`begin` takes a connection, and sends it BEGIN and these statements. Their answers are still to be read."""
        super().__init__()
        self._begin = begin
        self._begun: Begun | None = None
        self._waiting: list[Statement] = []
        self._waiting_bytes = 0
        self._clock_ahead = 0.0  # of `time.monotonic`
        self._failed = False

    @property
    def writer(self) -> int:
        return (self._begun or self._exchange()).writer

    def now(self) -> float:
        """The clock is read at the end of each round trip. So this is never before anything that a read has seen."""
        if not self._begun:
            self._exchange()
        return time.monotonic() + self._clock_ahead

    def run(self, sql: str, *values: object) -> list[Row]:
        return self.send(sql, *values)()

    def send(self, sql: str, *values: object) -> Later[list[Row]]:
        self._add(statement := Statement(_numbered(sql), values, prepare=_is_lookup(sql)))
        return partial(self._rows_of, statement)

    def insert(self, table: str, columns: str, rows: Sequence[Row], conflict: str = "") -> None:
        for start in range(0, len(rows), _ROWS_PER_INSERT):
            part = rows[start : start + _ROWS_PER_INSERT]
            sql = _insert_statement(table, columns, len(part), conflict)
            self._add(Statement(sql, tuple(chain.from_iterable(part)), prepare=True))

    def stream(self, sql: str) -> Iterator[Row]:
        with self._exchange().connection.cursor("stream") as cursor:
            yield from cursor.execute(sql)

    def run_script(self, sql: str) -> None:
        sql = re.sub(rf"\b({'|'.join(_TYPES)})\b", lambda match: _TYPES[match[0]], sql)
        self._exchange().connection.execute(sql.replace(" WITHOUT ROWID", ""))

    def columns_of(self, table: str) -> list[str]:
        query = """SELECT attname FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped
                   AND attrelid = to_regclass(quote_ident(current_schema()) || '.' || ?)"""
        return [name for (name,) in self.run(query, table)]

    def lock_schema(self) -> None:
        self.send("SET LOCAL lock_timeout = 0")  # another replica's migration takes as long as it takes
        self.run(f"SELECT pg_advisory_xact_lock({LOCK_SPACE}, {_SCHEMA_LOCK})")

    def commit(self) -> None:
        """COMMIT is never part of the first round trip, which may be sent twice."""
        if not self._begun:
            self._exchange()
        self._round_trip(Statement(b"COMMIT"))

    def roll_back(self) -> None:
        if self._begun and not self._begun.connection.pgconn.pipeline_status:  # Otherwise the connection is given up.
            with suppress(psycopg.Error):
                self._begun.connection.rollback()

    def _add(self, statement: Statement) -> None:
        self._waiting.append(statement)
        blobs = [len(value) for value in statement.values if type(value) is bytes]
        self._waiting_bytes += sum(blobs) + _BYTES_PER_VALUE * len(statement.values)
        if self._waiting_bytes > _MOST_WAITING_BYTES:
            self._exchange()

    def _rows_of(self, statement: Statement) -> list[Row]:
        if statement.rows is None:
            self._exchange()
        assert statement.rows is not None
        return statement.rows

    def _exchange(self) -> Begun:
        begun = self._round_trip(clock := Statement(_CLOCK, prepare=True))
        self._clock_ahead = self._rows_of(clock)[0][0] - time.monotonic()
        return begun

    def _round_trip(self, last: Statement) -> Begun:
        if self._failed:  # Whoever caught the error must not go on to commit the rest without what was lost.
            raise psycopg.errors.InFailedSqlTransaction("an earlier statement of this transaction failed")
        statements, self._waiting, self._waiting_bytes, self._failed = [*self._waiting, last], [], 0, True
        if self._begun:
            self._begun.pipeline.send(statements)
        else:
            self._begun = self._begin(statements)
        self._begun.pipeline.finish(statements)
        self._failed = False
        return self._begun


@lru_cache(maxsize=512)
def _numbered(sql: str) -> bytes:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode()


@lru_cache(maxsize=512)
def _is_lookup(sql: str) -> bool:
    """Only these are prepared. For a range, a limit or a long list, the best plan depends on the values."""
    return not re.search(r"[<>]|\b(BETWEEN|LIMIT|min|max)\b|\?,\?|^SET\b", sql)


@lru_cache(maxsize=512)
def _insert_statement(table: str, columns: str, rows: int, conflict: str) -> bytes:
    marks = ",".join([f"({','.join('?' for _ in columns.split(','))})"] * rows)
    return _numbered.__wrapped__(f"INSERT INTO {table} ({columns}) VALUES {marks} {conflict}")
