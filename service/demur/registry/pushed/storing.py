"""Storing a version that the service made itself, together with the revision that serves it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from demur.archives.contents import digest_of, size_of
from demur.bundle.files import read_manifest
from demur.db.async_database import AsyncDatabase
from demur.db.database import Transaction
from demur.registry.pushed import numbering, uploads
from demur.registry.sources import Sources


async def store(
    database: AsyncDatabase,
    sources: Sources,
    model: str,
    folder: Path,
    author: str,
    note: str,
    serve: Callable[[Transaction, int], object],
) -> int:
    """Returns the version's number. `serve` gets it in the same transaction, and if that raises, nothing is stored."""
    digest, manifest, size = await asyncio.to_thread(
        lambda: (digest_of(folder), read_manifest(folder), size_of(folder))
    )
    candidate, in_folder = (
        numbering.NewVersion(model, digest, manifest, size, author, note),
        await sources.folder_digests(model),
    )

    def add(tx: Transaction, upload: int) -> int:
        serve(tx, number := numbering.add(tx, candidate, upload, in_folder, None))
        return number

    async with uploads.writing(database, folder) as upload:
        number = await database.write(add, upload)
    with suppress(OSError):  # It is stored, so it can be fetched again.
        await asyncio.to_thread(sources.pushed.cache.keep, folder, digest)
    return number
