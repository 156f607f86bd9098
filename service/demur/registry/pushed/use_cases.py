"""Pushing a version: receive its archive, try it, store it, and perhaps serve it."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import nullcontext, suppress
from pathlib import Path

from demur import logs
from demur.archives.contents import size_of
from demur.archives.unpacking import kind_of, too_large
from demur.bundle.files import read_manifest
from demur.bundle.folder import checked_name
from demur.bundle.new_model import check_no_folders
from demur.bundle.settings import SETTINGS_FILE, parse_settings
from demur.db.async_database import AsyncDatabase
from demur.errors import BundleError, Conflict, InvalidInput, ManagedByFile, Overloaded, StaleRevision, Unavailable
from demur.options import Options
from demur.registry import patches, revisions
from demur.registry.patches import Values
from demur.registry.pushed import numbering, trial, uploads
from demur.registry.pushed.cache import append_to
from demur.registry.pushed.numbering import NewVersion
from demur.registry.pushed.shapes import PushAnswer
from demur.registry.sources import Sources
from demur.registry.use_cases import Registry
from demur.registry.versions import Versions

_PUSHES_AT_ONCE = 4  # Each needs room on disk for its archive and its files. Only one of them is in its trial.


class Pushes:
    def __init__(
        self,
        options: Options,
        sources: Sources,
        versions: Versions,
        registry: Registry,
        database: AsyncDatabase,
        catch_up: Callable[[str, float], Awaitable[None]],
    ) -> None:
        self.max_size = options.max_bundle_size << 20
        self._options, self._sources, self._versions, self._registry = options, sources, versions, registry
        self._database, self._catch_up, self._cache = database, catch_up, sources.pushed.cache
        self._pushing, self._trying = asyncio.Semaphore(_PUSHES_AT_ONCE), asyncio.Lock()

    async def check(self, model: str, size: int, promote: bool) -> Values | None:
        """Refuses what it can without the archive. Returns the settings that it would serve at once, if any."""
        try:
            checked_name(model)
        except BundleError as error:
            raise InvalidInput(str(error), "name") from None
        if size > self.max_size:
            raise too_large(self.max_size)
        current = await self._database.read(revisions.find, model)
        await self._sources.refresh()
        if current is None:
            return self._first_settings(model) if promote or not self._sources.versions_of(model) else None
        if promote and current.values.get("managed_by") == "file":
            raise ManagedByFile(f"{model} is managed by its {SETTINGS_FILE}; push without promoting, and edit that")
        return current.values if promote else None

    async def push(
        self, author: str, model: str, archive: AsyncIterable[bytes], size: int, promote: bool, note: str | None
    ) -> PushAnswer:
        """`size` is what the sender declared, or 0."""
        settings = await self.check(model, size, promote)
        if self._pushing.locked():
            raise Overloaded(f"this worker is receiving {_PUSHES_AT_ONCE} other bundles")
        async with self._pushing, self._cache.scratch() as scratch:
            digest = await self._receive_and_try(archive, scratch, folder := scratch / "bundle", settings)
            manifest = await asyncio.to_thread(read_manifest, folder)
            if manifest.no_model:
                check_no_folders(manifest.origin)
            candidate = NewVersion(model, digest, manifest, await asyncio.to_thread(size_of, folder), author, note)
            replaced = await self._versions.in_force(model)
            if not promote:
                await self._require_served(candidate, replaced)
            number = await self._store(candidate, folder, settings)
            with suppress(OSError):  # It is stored, so it can be fetched again.
                await asyncio.to_thread(self._cache.keep, folder, digest)
        logs.info("version pushed", model=model, version=number, digest=digest, by=author)
        await self._sources.refresh()
        warnings = await self._versions.changes(model, replaced, number)
        if promote:
            await self._promote(author, model, number, note)
        with suppress(Unavailable):  # A job will serve it.
            await self._catch_up(model, self._options.trial_seconds)
        served = await self._versions.in_force(model) == number
        return PushAnswer(version=number, digest=digest, served=served, warnings=warnings)

    def _first_settings(self, model: str) -> Values:
        """A folder with only a serving.toml gives a pushed model its webhooks. It holds from the first decision on."""
        subfolder = self._sources.folder.subfolders.get(model)
        try:
            given = subfolder.file.changes_since({}) if subfolder and subfolder.file else {}
        except BundleError as error:
            raise Conflict(f"a model's first settings must be valid: {error}") from None
        return patches.stored(parse_settings(given))

    async def _receive_and_try(
        self, archive: AsyncIterable[bytes], scratch: Path, folder: Path, settings: Values | None
    ) -> str:
        (path := scratch / "archive").touch()
        size, options = 0, self._options
        async for part in archive:
            if (size := size + len(part)) > self.max_size:
                raise too_large(self.max_size)
            await asyncio.to_thread(append_to, path, part)
        await asyncio.to_thread(kind_of, path)  # What is no archive at all needs no process.
        limits = options.max_bundle_size, options.trial_memory, options.trial_seconds
        async with self._trying:
            return await trial.run(trial.BundleTrial(str(path), str(folder), settings, *limits))

    async def _require_served(self, new: NewVersion, in_force: int | None) -> None:
        """A model whose folder is gone would come back with nothing to serve, and no new replica would be ready."""
        if self._sources.versions_of(new.model) or await self._database.read(revisions.find, new.model) is None:
            return
        if (await self._database.read(numbering.known_digests, new.model)).get(in_force or 0) != new.digest:
            raise Conflict(
                f"{new.model} was served from a models folder that this replica does not have; "
                "push the version that its settings name first, or promote this one as you push it"
            )

    async def _store(self, new: NewVersion, folder: Path, first: Values | None) -> int:
        known = await self._database.read(numbering.is_pushed, new.model, new.digest)
        async with nullcontext(0) if known else uploads.writing(self._database, folder) as upload:
            in_folder = await self._sources.folder_digests(new.model)
            return await self._database.write(numbering.add, new, upload, in_folder, first)

    async def _promote(self, author: str, model: str, number: int, note: str | None) -> None:
        """The pusher read no revision, so a change that someone makes meanwhile is no reason to refuse."""
        while True:
            revision = (await self._registry.settings(model)).revision
            try:
                await self._registry.change(author, model, revision, {"version": number}, note)
            except StaleRevision:
                continue
            except (InvalidInput, Conflict) as error:
                raise Conflict(f"it was stored as version {number}, but cannot be promoted: {error}") from None
            return
