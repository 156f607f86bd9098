"""Connections, the SQLite and PostgreSQL dialects, migrations and backups. Each feature keeps its own SQL.

A function whose first parameter is a `Transaction` is one whole transaction when it is passed to `Database.write` or
`Database.read`. To avoid deadlocks, every writer locks rows in this order: idempotency keys, requests, reviews, and
last the event counter. A batch of verdicts locks all its reviews first.
"""

from pathlib import Path

from demur.db.database import Database
from demur.db.schema import migrate
from demur.db.sqlite import Sqlite
from demur.errors import InvalidInput


def connect(url: str, create: bool = True, connections: int | None = None) -> Database:
    """Connects without migrating. `create=False` refuses an SQLite file that does not exist.

    A service gives `connections`, the most that it may hold to PostgreSQL.
    """
    if url.startswith(("postgresql://", "postgres://")):
        from demur.db.postgres import Postgres

        return Postgres(url, connections)
    path = url.removeprefix("sqlite:///")
    if path in (url, "", ":memory:") or "://" in path:
        # The URL is not repeated: it may hold a password.
        raise InvalidInput("expected sqlite:///FILE, sqlite:////ABSOLUTE/FILE or postgresql://…", "--database")
    if not create and not Path(path).exists():
        raise InvalidInput(f"{path} does not exist", "--database")
    return Sqlite(Path(path))


def open_database(url: str, create: bool = True, connections: int | None = None) -> Database:
    """Connect, and bring the schema up to date."""
    database = connect(url, create, connections)
    try:
        migrate(database)
    except BaseException:
        database.close()
        raise
    return database
