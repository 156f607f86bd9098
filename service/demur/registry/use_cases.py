"""Reading and changing a model's settings through the API."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from demur import logs
from demur.bundle.settings import SETTINGS_FILE, parse_settings
from demur.db.async_database import AsyncDatabase
from demur.errors import InvalidInput, ManagedByFile, Unavailable
from demur.registry import history, last_file, patches, revisions
from demur.registry.loader import Loader
from demur.registry.patches import SWITCH, Values
from demur.registry.revisions import Revision
from demur.registry.shapes import RevisionAnswer, SettingsAnswer

_FOLLOW_SECONDS = 2.0


class Registry:
    def __init__(
        self, loader: Loader, database: AsyncDatabase, catch_up: Callable[[str, float], Awaitable[None]]
    ) -> None:
        self._loader, self._database, self._catch_up = loader, database, catch_up

    async def settings(self, model: str) -> SettingsAnswer:
        return settings_answer(await self._database.read(revisions.in_force, model))

    async def history(self, model: str, limit: int, before: int | None) -> list[RevisionAnswer]:
        await self._database.read(revisions.in_force, model)
        return await self._database.read(history.read, model, limit, before)

    async def change(self, author: str, model: str, revision: int, patch: Values, note: str | None) -> SettingsAnswer:
        """A patch that changes nothing makes no revision."""
        current = await self._current(model, revision)
        if "webhooks" in patch:
            raise InvalidInput(f"are set only in the model's {SETTINGS_FILE}", "settings.webhooks")
        values = _validated(current, patch)
        served = values.get("version") or self._loader.sources.unnamed(model) or 0
        if patch.get("shadow") == served and values.get("version") == current.values.get("version"):
            raise InvalidInput(f"{served} is the served version; name another", "settings.shadow")
        if values == current.values:
            return settings_answer(current)
        return await self._put_in_force(author, model, current, values, note)

    async def restore(
        self, author: str, model: str, number: int, revision: int | None, note: str | None
    ) -> SettingsAnswer:
        """Webhooks stay as they are, since only the file sets them. So does the shadow of a model that learns."""
        current = await self._current(model, revision)
        earlier = await self._database.read(revisions.numbered, model, number)
        patch = patches.difference(current.values, earlier.values)
        patch.pop("webhooks", None)
        if "learning" in earlier.values:  # It was the learner's, and no run would end it now.
            patch.pop("shadow", None)
        values = _validated(current, patch)
        return await self._put_in_force(author, model, current, values, note or f"Restored revision {number}")

    async def _current(self, model: str, expected: int | None) -> Revision:
        current = await self._database.read(revisions.in_force, model)
        if expected not in (None, current.number):
            raise revisions.stale(expected or 0, current)
        return current

    async def _put_in_force(
        self, author: str, model: str, current: Revision, values: Values, note: str | None
    ) -> SettingsAnswer:
        if changed := patches.difference(current.values, values).keys() - {SWITCH}:  # The switch needs no check.
            if current.values.get("managed_by") == "file" and not await self._undoes_own_lock(model, changed):
                raise ManagedByFile(f"{model} is managed by its {SETTINGS_FILE}; only {SWITCH} can be changed here")
            try:
                settings = parse_settings(values)
                await self._loader.check_shadow(model, settings, current.values.get("shadow"))
                await self._loader.check(model, settings)
            except InvalidInput as error:
                raise _in_settings(error) from None
        added = await self._database.write(revisions.add, model, current.number, values, author, note)
        logs.info("settings changed", model=model, revision=added.number, by=author)
        with suppress(Unavailable):  # The change is stored, and a job will serve it.
            await self._catch_up(model, _FOLLOW_SECONDS)
        return settings_answer(added)

    async def _undoes_own_lock(self, model: str, changed: set[str]) -> bool:
        """If the API set `managed_by`, it may unset it. The model may have no file that could."""
        return (
            changed == {"managed_by"}
            and (await self._database.read(last_file.read, model)).applied.get("managed_by") != "file"
        )


def _validated(current: Revision, patch: Values) -> Values:
    if patch.keys() == {SWITCH} and isinstance(patch[SWITCH], bool):
        # The rest is not read, since it may hold keys of a later release.
        return patches.patched(current.values, {SWITCH: patch[SWITCH] or None})
    try:
        return patches.stored(parse_settings(patches.patched(current.values, patch)))
    except InvalidInput as error:
        raise _in_settings(error) from None


def _in_settings(error: InvalidInput) -> InvalidInput:
    return InvalidInput(error.cause, f"settings.{error.field}" if error.field else "settings")


def settings_answer(revision: Revision) -> SettingsAnswer:
    settings = patches.with_defaults(revision.values)
    del settings["webhooks"]
    return SettingsAnswer(revision=revision.number, settings=settings)
