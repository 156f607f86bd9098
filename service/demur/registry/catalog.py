"""The models that this worker serves, kept in step with the settings in the database."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Generic, Protocol, TypeVar

from demur import logs
from demur.auth.scopes import EVERYTHING, Scope, UnknownModel
from demur.bundle.changes import changes_for_callers
from demur.bundle.folder import Model
from demur.bundle.settings import parse_settings
from demur.db.async_database import AsyncDatabase
from demur.errors import BundleError, Conflict, ModelUnavailable, NotFound, Unavailable, show
from demur.registry import revisions
from demur.registry.bundles import StoredBundle
from demur.registry.endpoints import Endpoint, endpoints_of
from demur.registry.loader import Loader
from demur.registry.model_tasks import ModelTasks
from demur.registry.patches import SWITCH, Values, difference
from demur.registry.patches import stored as stored_values
from demur.registry.problems import Problems

_MOST_OTHERS = 8  # Of one model's versions that are asked for by number, this many stay loaded.


class HasModel(Protocol):
    @property
    def model(self) -> Model: ...


Loaded = TypeVar("Loaded", bound=HasModel)  # What the service builds around a version: predict's `Snapshot`.


@dataclass
class _Entry(Generic[Loaded]):
    versions: dict[int, Hashable] = field(default_factory=dict)
    revision: int = 0  # The one in force; 0 until the model has first loaded on some replica.
    served: Loaded | None = None  # If the revision in force cannot be served here, the last one that could.
    logged: tuple[int, int] | None = None  # The revision and version that the log last called loaded.
    endpoints: tuple[Endpoint, ...] = ()
    others: dict[Hashable, "asyncio.Task[Loaded]"] = field(default_factory=dict)  # The least recently used first.


class Catalog(Generic[Loaded]):
    def __init__(
        self,
        loader: Loader,
        database: AsyncDatabase,
        problems: Problems,
        build: Callable[[Model, StoredBundle, bool], Awaitable[Loaded]],
    ) -> None:
        """The last argument of `build` says whether the version is to be the served one."""
        self._loader, self._database, self._problems, self._build = loader, database, problems, build
        self._entries: dict[str, _Entry[Loaded]] = {}
        self._knows_models = False
        self._tasks = ModelTasks(self._follow, self._report)

    @property
    def all_served(self) -> list[Loaded]:
        return [entry.served for _, entry in sorted(self._entries.items()) if entry.served]

    @property
    def complete(self) -> bool:
        return self.complete_in(EVERYTHING)

    def complete_in(self, scope: Scope) -> bool:
        """Whether every model is served. A new folder that waits for its first version does not count."""
        return all(entry.served for entry in scope.visible(self._entries).values() if entry.versions or entry.revision)

    @property
    def load_failed(self) -> dict[str, bool]:
        return {name: self._problems.failed(name) for name in sorted(self._entries)}

    @property
    def problems(self) -> dict[str, str]:
        return {name: cause for name in sorted(self._entries) if (cause := self._problems.describe(name))}

    @property
    def endpoints(self) -> list[Endpoint]:
        return [endpoint for entry in self._entries.values() for endpoint in entry.endpoints]

    def served_in(self, scope: Scope) -> list[Loaded]:
        return [served for served in self.all_served if scope.covers(served.model.name)]

    def served(self, name: str) -> Loaded | None:
        return entry.served if (entry := self._entries.get(name)) else None

    def versions(self, name: str) -> list[int]:
        """Those that can be asked for."""
        entry = self._entries.get(name) or _Entry()
        return sorted({*entry.versions, *([entry.served.model.version] if entry.served else [])})

    async def get(self, name: str, version: int | None = None) -> Loaded:
        """The served version, or the one with this number. Another version is loaded when it is asked for."""
        entry = self._entries.get(name)
        if entry is None and not self._knows_models:
            raise Unavailable("this replica has just started, and could not yet read its models from the database")
        if entry is None:
            raise UnknownModel(name)
        if entry.served is None:
            state = "could not be loaded; the service's log says why" if self._problems.failed(name) else "is loading"
            raise ModelUnavailable(f"the model {show(name)} {state}")
        if version is None or version == entry.served.model.version:
            return entry.served
        if version not in entry.versions:
            raise NotFound(f"the model {show(name)} has no version {show(version)}")
        key, others = (version, entry.versions[version]), entry.others
        task = others.pop(key) if key in others else asyncio.create_task(self._open(entry.served.model, version))
        others[key] = task
        if len(others) > _MOST_OTHERS:
            del others[next(iter(others))]
        try:
            return await asyncio.shield(task)
        except Unavailable:
            others.pop(key, None)  # The next request tries again. A damaged version is retried when it changes.
            raise
        except (BundleError, Conflict):
            raise ModelUnavailable(f"version {version} of {show(name)} could not be loaded; the log says why") from None

    async def refresh(self, wait: bool = False) -> None:
        """Start to load whatever has changed. A model is swapped in only once it is warm."""
        numbers = await self._database.read(revisions.numbers)
        await self._loader.sources.refresh()  # After the revisions, so that every version they name is known.
        present = self._loader.versions()
        self._tasks.keep_only(present)
        for name in self._entries.keys() - present.keys():
            del self._entries[name]
            self._loader.forget(name)
            self._problems.clear(name, "serving")
            logs.info("model removed", model=name)
        for name, versions in present.items():
            entry = self._entries.setdefault(name, _Entry())
            entry.versions, entry.revision = versions, numbers.get(name, 0)
            if entry.revision:
                self._tasks.update(name, (entry.revision, versions))
                if wait:
                    await self._tasks.wait(name)
        self._knows_models = True

    async def confirm(self, name: str) -> None:
        """Load the model again and log that, so that whoever saved its file sees that the file is in force."""
        if entry := self._entries.get(name):
            entry.logged = None
            self._tasks.forget_inputs(name)
        await self.refresh()

    async def catch_up(self, name: str, seconds: float) -> None:
        """Wait, for at most this long, until the model's revision in force is served here."""
        await self.refresh()
        await self._tasks.wait(name, seconds)

    def close(self) -> None:
        self._tasks.keep_only(())

    async def _follow(self, name: str) -> None:
        entry, revision = self._entries[name], await self._database.read(revisions.in_force, name)
        await self._obey_switch(entry, revision.values)
        model, stored = await self._loader.check(name, parse_settings(revision.values))
        if entry.served is None or entry.served.model != model:
            endpoints, loaded = endpoints_of(model), await self._build(model, stored, True)
            replaced = entry.served.model.bundle.manifest if entry.served else None
            for change in changes_for_callers(replaced, model.bundle.manifest):
                logs.warning(
                    "version changes what callers send or get", model=name, version=model.version, change=change
                )
            entry.served, entry.endpoints, entry.others = loaded, endpoints, {}
        if entry.logged != (revision.number, model.version):
            entry.logged = revision.number, model.version
            logs.info("model loaded", model=name, version=model.version, revision=revision.number)
        self._problems.clear(name, "serving")

    async def _obey_switch(self, entry: _Entry[Loaded], values: Values) -> None:
        """The emergency switch waits for no loading. It goes off early only if all else is served as it should be."""
        on = bool(values.get(SWITCH))
        if entry.served is None or entry.served.model.settings.review_everything == on:
            return
        if on or difference(stored_values(entry.served.model.settings), values).keys() == {SWITCH}:
            model = entry.served.model
            model = replace(model, settings=model.settings.model_copy(update={SWITCH: on}))
            entry.served, entry.others = await self._build(model, await self._loader.register(model), True), {}
            logs.warning(f"review_everything is {'on' if on else 'off'}", model=model.name)

    def _report(self, name: str, error: Exception) -> None:
        entry = self._entries[name]
        still = f"; it still serves version {entry.served.model.version} as before" if entry.served else ""
        self._problems.report(name, "serving", f"this replica cannot serve the settings in force: {error}{still}")

    async def _open(self, served: Model, version: int) -> Loaded:
        try:
            model = await self._loader.load(served.name, version, served.settings)
            loaded = await self._build(model, await self._loader.register(model), False)
            logs.info("version loaded on request", model=served.name, version=version)
            return loaded
        except (BundleError, Conflict) as error:
            logs.error("model cannot be loaded", model=served.name, version=version, cause=str(error))
            raise
