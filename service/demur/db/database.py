"""The interface that both dialects implement."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import count
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

Row = tuple[Any, ...]
P = ParamSpec("P")
T = TypeVar("T")
Later = Callable[[], T]  # An answer that may not have arrived yet. Calling it waits for it.

_VALUES_AT_ONCE = 500


class Transaction(ABC):
    """SQL takes `?` placeholders. SQLite, which has one writer at a time, drops FOR UPDATE and SKIP LOCKED.

    Statements run in order. Those of `send` and `insert` may wait until an answer is needed, or until the commit, so
    that they share a round trip to a server. Their locks are taken, and their errors raised, only then.
    """

    def __init__(self) -> None:
        self.steps = count()

    @property
    @abstractmethod
    def writer(self) -> int:
        """Unique among open transactions, so that each can add to counter rows of its own."""

    @abstractmethod
    def now(self) -> float:
        """The database's clock, which all replicas share."""

    @abstractmethod
    def run(self, sql: str, *values: object) -> list[Row]:
        """Run one statement, and return its rows if it has any."""

    @abstractmethod
    def send(self, sql: str, *values: object) -> Later[list[Row]]:
        """As `run`, for a statement whose rows are needed later or never."""

    @abstractmethod
    def insert(self, table: str, columns: str, rows: Sequence[Row], conflict: str = "") -> None:
        """Insert many rows. `conflict` is an ON CONFLICT clause; with DO UPDATE, no two rows may share a key."""

    @abstractmethod
    def stream(self, sql: str) -> Iterator[Row]:
        """Iterate over a result that is too large to hold in memory."""

    @abstractmethod
    def run_script(self, sql: str) -> None:
        """Run a migration, which is written for SQLite."""

    @abstractmethod
    def columns_of(self, table: str) -> list[str]:
        """Empty if there is no such table."""

    @abstractmethod
    def lock_schema(self) -> None:
        """Take a lock that only one transaction can hold, until it commits."""

    def one(self, sql: str, *values: object) -> Row | None:
        rows = self.run(sql, *values)
        return rows[0] if rows else None

    def value(self, sql: str, *values: object) -> Any:
        row = self.one(sql, *values)
        return None if row is None else row[0]

    def run_in(self, sql: str, members: Sequence[object], *before: object) -> list[Row]:
        """Run a statement whose last placeholder is `IN (...)`. A long list of members is split into chunks."""
        rows = []
        for start in range(0, len(members), _VALUES_AT_ONCE):
            part = members[start : start + _VALUES_AT_ONCE]
            rows += self.run(sql.replace("(...)", f"({','.join('?' * len(part))})"), *before, *part)
        return rows


class Threads(NamedTuple):
    """How many transactions of each kind a worker runs at once."""

    predictions: int
    keys: int
    reads: int
    writes: int


class Database(ABC):
    """Safe to use from several threads. A failure of the database itself is raised as `DatabaseUnavailable`."""

    threads: Threads

    @abstractmethod
    def transaction(self, write: bool, seconds: float | None = None) -> AbstractContextManager[Transaction]:
        """Commits durably unless the block raises. A read-only one sees one consistent snapshot.

        After `seconds`, a database server is given up on, and the transaction fails.
        """

    @abstractmethod
    def close(self) -> None: ...

    def write(self, work: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self.transaction(write=True) as tx:
            return work(tx, *args, **kwargs)

    def read(self, work: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self.transaction(write=False) as tx:
            return work(tx, *args, **kwargs)


def hashed_id(*parts: object) -> int:
    """A 63-bit row id that every replica computes alike, without asking the database."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8]) >> 1
