"""Loading versions from their sources, and checking that they can serve given settings."""

import asyncio
from collections.abc import Hashable
from weakref import WeakValueDictionary

from demur.bundle.bundle import Bundle
from demur.bundle.files import read_bundle
from demur.bundle.folder import Model
from demur.bundle.settings import Settings
from demur.db.async_database import AsyncDatabase
from demur.errors import BundleError, Conflict, InvalidInput
from demur.registry.bundles import StoredBundle, register_bundle
from demur.registry.class_notes import check_classes
from demur.registry.sources import Sources

_LOADS_AT_ONCE = 2


class Loader:
    def __init__(self, sources: Sources, database: AsyncDatabase) -> None:
        self.sources, self._database = sources, database
        self._in_use: WeakValueDictionary[Hashable, Bundle] = WeakValueDictionary()
        self._checked: dict[str, Bundle] = {}  # Keeps a version loaded between its check and its promotion.
        self._loading = asyncio.Semaphore(_LOADS_AT_ONCE)

    def versions(self) -> dict[str, dict[int, Hashable]]:
        return self.sources.versions()

    def forget(self, model: str) -> None:
        self._checked.pop(model, None)

    async def check(self, name: str, settings: Settings) -> tuple[Model, StoredBundle]:
        """The model as these settings would serve it. Raises `InvalidInput` if this replica could not serve it."""
        if settings.version and settings.version not in self.sources.versions_of(name):
            await self.sources.refresh()  # Another worker may have stored it a moment ago.
        present = sorted(self.sources.versions_of(name))
        if not present:
            raise InvalidInput(f"{name} has no version; `demur train` and `demur import` write one", "version")
        if (version := settings.version or self.sources.unnamed(name)) is None:
            raise InvalidInput(f"must name one of {present}, since the models folder has none to default to", "version")
        if version not in present:
            raise InvalidInput(f"{version} does not exist; there are {present}", "version")
        try:
            model = await self.load(name, version, settings)
            await asyncio.to_thread(model.check)
            stored = await self.register(model)
        except (BundleError, Conflict) as error:
            raise InvalidInput(f"{version} cannot be loaded: {error}", "version") from None
        if settings.class_notes:
            await self._database.read(check_classes, name, settings.class_notes)
        self._checked[name] = model.bundle
        return model, stored

    async def check_shadow(self, name: str, settings: Settings, before: int | None) -> None:
        """Checks a shadow that differs from `before`. One that has broken since must not hold up another change."""
        if settings.shadow not in (None, before, settings.version):
            try:
                await self.check(name, settings.model_copy(update={"version": settings.shadow}))
            except InvalidInput as error:
                cause = error.cause if error.field == "version" else f"{settings.shadow} cannot serve {error}"
                raise InvalidInput(cause, "shadow") from None

    async def load(self, name: str, version: int, settings: Settings) -> Model:
        """A bundle that is still in use is not read again."""
        if (stamp := self.sources.versions_of(name).get(version)) is None:
            raise BundleError(f"version {version} of {name} has been removed")
        key = name, version, stamp
        if (bundle := self._in_use.get(key)) is None:
            async with self._loading:
                bundle = await asyncio.to_thread(read_bundle, await self.sources.fetch(name, version))
        return Model(name, version, self._in_use.setdefault(key, bundle), settings)

    async def register(self, model: Model) -> StoredBundle:
        manifest = model.bundle.manifest
        features = [feature.model_dump(mode="json") for feature in manifest.features]
        row = (model.name, model.version, model.bundle.digest, manifest.classes, features, manifest.score_only)
        return await self._database.predictions.write(register_bundle, *row)
