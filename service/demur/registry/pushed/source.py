"""The pushed versions, as this worker knows them, and their files."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from demur.archives.contents import MANIFEST, verify
from demur.bundle.files import parse_manifest
from demur.bundle.manifest import Manifest
from demur.db.async_database import AsyncDatabase
from demur.db.database import Row
from demur.errors import BundleError, InvalidBundle
from demur.registry.pushed import numbering, uploads
from demur.registry.pushed.cache import Cache, append_to
from demur.registry.pushed.numbering import PushedVersion


class PushedVersions:
    def __init__(self, database: AsyncDatabase, cache: Cache) -> None:
        self._database, self.cache = database, cache
        self._known: dict[str, dict[int, PushedVersion]] = {}
        self._stamp: Row = ()
        self._reading = asyncio.Lock()
        self._fetching: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def of(self, model: str) -> Mapping[int, PushedVersion]:
        return self._known.get(model, {})

    @property
    def models(self) -> Collection[str]:
        return self._known.keys()

    async def refresh(self) -> None:
        if await self._database.read(numbering.stamp) != self._stamp:
            async with self._reading:  # A read that began earlier must not end later.
                self._stamp, self._known = await self._database.read(
                    lambda tx: (numbering.stamp(tx), numbering.every(tx))
                )

    async def fetch(self, model: str, version: int) -> Path:
        pushed = self._known[model][version]
        async with self._fetching[pushed.digest]:
            try:
                return await asyncio.to_thread(self.cache.find, pushed.digest) or await self._copy_to_cache(pushed)
            except InvalidBundle as error:
                raise BundleError(f"version {version} of {model} is damaged in the database: {error}") from None

    async def manifest(self, model: str, version: int) -> Manifest:
        """It is read without the rest of the bundle."""
        chunks = uploads.reading(self._database, self._known[model][version].upload, MANIFEST)
        return await asyncio.to_thread(parse_manifest, b"".join([content async for _, content in chunks]))

    async def sweep(self) -> None:
        await asyncio.to_thread(self.cache.sweep)
        await uploads.remove_abandoned(self._database)

    async def _copy_to_cache(self, pushed: PushedVersion) -> Path:
        async with self.cache.scratch() as scratch:
            (draft := scratch / "bundle").mkdir()
            async for name, content in uploads.reading(self._database, pushed.upload):
                await asyncio.to_thread(append_to, draft / Path(name).name, content)
            if not (draft / MANIFEST).exists() or await asyncio.to_thread(verify, draft) != pushed.digest:
                raise InvalidBundle(f"{MANIFEST} does not match the version's digest")
            return await asyncio.to_thread(self.cache.keep, draft, pushed.digest)
