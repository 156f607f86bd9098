"""Creating a model, and adding a class. Each stores a version and the revision that serves it in one transaction."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from demur import logs
from demur.auth.roles import Principal
from demur.authoring.classes import warnings_after, with_class
from demur.authoring.shapes import AddedClass, ClassQuestion, CreateQuestion
from demur.bundle.creating import tried
from demur.bundle.new_model import check_no_folders
from demur.bundle.settings import SETTINGS_FILE, parse_settings
from demur.db.async_database import AsyncDatabase
from demur.db.database import Transaction
from demur.errors import (
    BundleError,
    Conflict,
    Forbidden,
    InvalidInput,
    ManagedByFile,
    ModelUnavailable,
    Unavailable,
    show,
    show_all,
)
from demur.live.storage import copy_thresholds
from demur.registry import bundles, patches, revisions
from demur.registry.loader import Loader
from demur.registry.pushed.storing import store
from demur.registry.pushed.use_cases import Pushes
from demur.registry.shapes import ModelAnswer
from demur.registry.use_cases import settings_answer

_FOLLOW_SECONDS = 10.0


class Authoring:
    def __init__(
        self, loader: Loader, pushes: Pushes, database: AsyncDatabase, catch_up: Callable[[str, float], Awaitable[None]]
    ) -> None:
        self._loader, self._pushes, self._database, self._catch_up = loader, pushes, database, catch_up
        self._sources, self._cache = loader.sources, loader.sources.pushed.cache
        self._adding = asyncio.Lock()  # Each class that is added holds a second copy of its model for a moment.

    async def create(self, who: Principal, new: CreateQuestion) -> ModelAnswer:
        name, note = new.name, _with_note("Created with no model", new.note)
        if not who.scope.covers(name):
            raise Forbidden(f"you may create only a model that you own: {show_all(who.scope.values)}")
        check_no_folders(new.origin)
        taken = Conflict(f"there is or was a model {show(name)}; choose another name")
        if (first := await self._pushes.check(name, 0, promote=False)) is None:
            raise taken
        settings = parse_settings({**first, **new.settings})

        def serve(tx: Transaction, number: int) -> None:
            if revisions.find(tx, name):
                raise taken
            revisions.add(tx, name, 0, patches.stored(settings.model_copy(update={"version": number})), who.name, note)

        async with self._cache.scratch() as scratch:
            try:
                model = await asyncio.to_thread(lambda: tried(name, scratch / "bundle", new.files(), settings))
            except BundleError as error:  # This service lacks an extra.
                raise InvalidInput(str(error), "features") from None
            number = await store(self._database, self._sources, model.name, scratch / "bundle", who.name, note, serve)
        logs.info("model created", model=name, by=who.name)
        await self._follow(name)
        return ModelAnswer.of(replace(model, version=number))

    async def add_class(self, author: str, name: str, asked: ClassQuestion) -> AddedClass:
        async with self._adding:
            added = await self._add_class(author, name, asked)
        logs.info("class added", model=name, version=added.version, revision=added.revision, by=author)
        await self._follow(name)
        return added

    async def _add_class(self, author: str, name: str, asked: ClassQuestion) -> AddedClass:
        current = await self._database.read(revisions.in_force, name)
        if asked.revision not in (None, current.number):
            raise revisions.stale(asked.revision or 0, current)
        settings, note = parse_settings(current.values), _with_note(f'Added the class "{asked.name}"', asked.note)
        if settings.managed_by == "file":
            raise ManagedByFile(f"{name} is managed by its {SETTINGS_FILE}; train a version that has the class")
        served, stored = await self._loader.check(name, settings)

        def serve(tx: Transaction, number: int) -> None:
            values = patches.stored(settings.model_copy(update={"version": number}))
            revisions.add(tx, name, current.number, values, author, note)
            bundles.append_class(tx, name, asked.name)
            copy_thresholds(tx, stored, number)

        async with self._cache.scratch() as scratch:
            try:
                source, folder = await self._sources.fetch(name, served.version), scratch / "bundle"
                model = await asyncio.to_thread(with_class, served, asked.name, source, folder)
            except BundleError as error:
                raise ModelUnavailable(f"version {served.version} of {show(name)} cannot be read: {error}") from None
            number = await store(self._database, self._sources, model.name, folder, author, note, serve)
        revision = await self._database.read(revisions.numbered, name, current.number + 1)
        classes, warnings = list(model.bundle.manifest.classes), warnings_after(model)
        return AddedClass(**dict(settings_answer(revision)), version=number, classes=classes, warnings=warnings)

    async def _follow(self, name: str) -> None:
        with suppress(Unavailable):  # The change is stored, and a job will serve it.
            await self._catch_up(name, _FOLLOW_SECONDS)


def _with_note(what: str, note: str | None) -> str:
    return f"{what}: {note}" if note else what
