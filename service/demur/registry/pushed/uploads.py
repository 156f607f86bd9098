"""Bundles' files in the database, in chunks. Each transaction is short, so that predictions can commit between two.

An upload is `open` while it is written, and `complete` once a version refers to it. One that fails is `abandoned`.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from demur.archives.contents import files_of
from demur.archives.packing import read_part
from demur.db.async_database import AsyncDatabase
from demur.db.database import Row, Transaction
from demur.errors import Unavailable

IDLE_SECONDS = 600  # An open upload that gains no chunk for this long has lost its worker.
_CHUNK_BYTES = 256 << 10  # A backup reads 100 rows at a time from PostgreSQL.
_CHUNKS_AT_ONCE = 4
_PAUSE = 0.005  # Lets other processes take SQLite's write lock.


@asynccontextmanager
async def writing(database: AsyncDatabase, folder: Path) -> AsyncIterator[int]:
    """Store a bundle's files, and give the upload's id. It is abandoned unless the block calls `complete`."""
    upload = await database.write(begin)
    try:
        position, step = 0, _CHUNK_BYTES * _CHUNKS_AT_ONCE
        for path in await asyncio.to_thread(files_of, folder):
            size = path.stat().st_size
            for start in range(0, size or 1, step):
                content = await asyncio.to_thread(read_part, path, start, min(step, size - start))
                position = await database.write(append, upload, position, path.name, content)
                await asyncio.sleep(_PAUSE)
        yield upload
    finally:
        with suppress(Unavailable):  # It will be found idle.
            await database.write(_end, upload, "abandoned")


async def reading(database: AsyncDatabase, upload: int, file: str | None = None) -> AsyncIterator[tuple[str, bytes]]:
    """Each chunk in order, with its file's name. With `file`, only that file's."""
    after = -1
    while rows := await database.read(_chunks_after, upload, after, file):
        after = rows[-1][0]
        for _, name, content in rows:
            yield name, content


async def remove_abandoned(database: AsyncDatabase) -> None:
    for upload in await database.read(_left_behind):
        while await database.write(_remove_some, upload):  # noqa: ASYNC110 - a pause, not a wait for an event
            await asyncio.sleep(_PAUSE)


def begin(tx: Transaction) -> int:
    upload = secrets.randbits(63)
    tx.insert("uploads", "id, state, touched_at", [(upload, "open", tx.now())])
    return upload


def append(tx: Transaction, upload: int, position: int, file: str, content: bytes) -> int:
    """Returns the next position."""
    if not tx.run("UPDATE uploads SET touched_at = ? WHERE id = ? AND state = 'open' RETURNING id", tx.now(), upload):
        raise _given_up()
    chunks = [content[start : start + _CHUNK_BYTES] for start in range(0, len(content) or 1, _CHUNK_BYTES)]
    rows = [(upload, number, file, chunk) for number, chunk in enumerate(chunks, position)]
    tx.insert("upload_chunks", "upload, position, file, content", rows)
    return position + len(rows)


def complete(tx: Transaction, upload: int) -> None:
    if not _end(tx, upload, "complete"):
        raise _given_up()


def abandon(tx: Transaction, uploads: Sequence[int]) -> None:
    tx.run_in("UPDATE uploads SET state = 'abandoned' WHERE id IN (...)", uploads)


def _end(tx: Transaction, upload: int, state: str) -> bool:
    return bool(tx.run("UPDATE uploads SET state = ? WHERE id = ? AND state = 'open' RETURNING id", state, upload))


def _given_up() -> Unavailable:
    return Unavailable("storing the bundle stalled, and was given up; push it again")


def _chunks_after(tx: Transaction, upload: int, after: int, file: str | None) -> list[Row]:
    query = """SELECT position, file, content FROM upload_chunks
               WHERE upload = ? AND position > ? AND file = coalesce(?, file) ORDER BY position LIMIT ?"""
    return tx.run(query, upload, after, file, _CHUNKS_AT_ONCE)


def _left_behind(tx: Transaction) -> list[int]:
    query = "SELECT id FROM uploads WHERE state = 'abandoned' OR (state = 'open' AND touched_at < ?)"
    return [upload for (upload,) in tx.run(query, tx.now() - IDLE_SECONDS)]


def _remove_some(tx: Transaction, upload: int) -> bool:
    """Whether there is more to remove. An upload that was completed meanwhile is left alone."""
    query = "SELECT 1 FROM uploads WHERE id = ? AND state <> 'complete' FOR UPDATE SKIP LOCKED"
    if not tx.one(query, upload):
        return False
    _end(tx, upload, "abandoned")
    query = """DELETE FROM upload_chunks WHERE upload = ? AND position IN (
                   SELECT position FROM upload_chunks WHERE upload = ? ORDER BY position LIMIT ?) RETURNING position"""
    if tx.run(query, upload, upload, _CHUNKS_AT_ONCE):
        return True
    tx.run("DELETE FROM uploads WHERE id = ?", upload)
    return False
