"""Backup and restore. A backup is always an SQLite file, and can be restored into either kind of database."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from demur.db import schema
from demur.db.database import Database, Row
from demur.db.sqlite import Sqlite
from demur.errors import Conflict, InvalidInput

_CHUNK_BYTES = 1 << 22
_LEFT_EMPTY = {"sessions"}  # A restore must not revive a session that has ended since the backup.


def back_up(database: Database, path: Path) -> None:
    """Copy a snapshot of a running database. The file appears atomically, and only its owner can read it."""
    if path.exists():
        raise InvalidInput("exists, and a backup never overwrites a file", str(path))
    try:
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=path.parent) as scratch:
            draft = Path(scratch, "draft.db")
            with closing(Sqlite(draft)) as copy:
                _copy(database, copy)
                copy.seal()
            draft.rename(path)
    except OSError as error:
        raise InvalidInput(f"cannot be written: {error.strerror}", str(path)) from None


def restore(path: Path, database: Database) -> None:
    """The database must be unused. A backup from an older release is migrated."""
    if not path.is_file():
        raise InvalidInput("does not exist", str(path))
    with closing(Sqlite(path)) as backup:
        if path.stat().st_size % backup.read(lambda tx: tx.value("PRAGMA page_size")):
            # SQLite notices a missing page, but reads a missing part of the last page as zeros.
            raise InvalidInput("is not a whole backup: its end is missing", str(path))
        _copy(backup, database)
    schema.migrate(database)


def _copy(source: Database, target: Database) -> None:
    """The copy keeps the source's schema version, so that the old release can restore a pre-upgrade backup."""
    with source.transaction(write=False) as reading:
        version = schema.version(reading)
        if not version:
            raise InvalidInput("there is nothing to copy: that is not a database of Demur's")
        with target.transaction(write=True) as writing:
            schema.upgrade(writing, version)
            tables = {table: ", ".join(names) for table in schema.TABLES if (names := reading.columns_of(table))}
            if schema.version(writing) != version or any(writing.one(f"SELECT 1 FROM {t} LIMIT 1") for t in tables):
                raise Conflict("the database is in use already; restore into a new one")
            for table, columns in tables.items():
                if table in _LEFT_EMPTY:
                    continue
                for chunk in _chunks(reading.stream(f"SELECT {columns} FROM {table}")):
                    writing.insert(table, columns, chunk)


def _chunks(rows: Iterator[Row]) -> Iterator[list[Row]]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += 200 + sum(len(value) for value in row if isinstance(value, bytes))
        if size > _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    yield chunk
