"""Calls about models: their reports, settings and versions."""

import asyncio
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from demur.client import bundles
from demur.client.calls.base import Calls, given
from demur.client.responses import (
    AddedClass,
    Guidelines,
    Model,
    ModelSettings,
    Pushed,
    Revision,
    Version,
    VersionDetails,
    Webhook,
)
from demur.client.transport import path
from demur.errors import NotFound

_BUNDLE_SECONDS = 900.0  # for the service to try, store and load a large bundle


class ModelCalls(Calls):
    async def models(self) -> list[Model]:
        return [Model(**model) for model in (await self._call("GET", path("models")))["models"]]

    async def model(self, name: str) -> Model:
        return Model(**await self._call("GET", path("models", name)))

    async def create_model(
        self,
        name: str,
        classes: Iterable[str],
        features: Mapping[str, str],
        *,
        policy: Mapping[str, Any] | None = None,
        learning: Mapping[str, Any] | None = None,
        loss: str | None = None,
        encoder: str | None = None,
        image_encoder: str | None = None,
        note: str | None = None,
    ) -> Model:
        """Start a model with no labels. `features` gives each name its type, such as `{"body": "text"}`."""
        described = [{"name": feature, "type": kind} for feature, kind in features.items()]
        body = given(policy=policy and dict(policy), learning=learning and dict(learning), note=note)
        body |= given(loss=loss, encoder=encoder, image_encoder=image_encoder)
        body |= {"name": name, "classes": list(classes), "features": described}
        return Model(**await self._call("POST", path("models"), body))

    async def add_class(
        self, model: str, name: str, *, revision: int | None = None, note: str | None = None
    ) -> AddedClass:
        """Serve a version with one more class. Show the answer's `warnings` to a person."""
        body = {"name": name, "revision": revision, "note": note}
        return AddedClass(**await self._call("POST", path("models", model, "classes"), body, wait=_BUNDLE_SECONDS))

    async def preview(self, model: str, policy: Mapping[str, Any]) -> dict[str, Any]:
        return dict(await self._call("POST", path("models", model, "preview"), dict(policy)))

    async def quality(self, model: str, window: int = 86_400) -> dict[str, Any]:
        return dict(await self._call("GET", path("models", model, "quality"), query={"window": window}))

    async def comparison(self, model: str) -> dict[str, Any]:
        """The model's shadow beside its served version. Its `verdict` stays valid however often it is read."""
        return dict(await self._call("GET", path("models", model, "comparison")))

    async def learning(self, model: str) -> dict[str, Any]:
        """The model's `runs`, the newest first: what each learnt from, and why it was kept or dropped."""
        return dict(await self._call("GET", path("models", model, "learning")))

    async def webhooks(self, model: str) -> list[Webhook]:
        return [Webhook(**each) for each in (await self._call("GET", path("models", model, "webhooks")))["webhooks"]]

    async def resume_webhook(self, model: str, webhook: Webhook | str) -> Webhook:
        """Send to a disabled or paused webhook again, starting with all that has waited. Needs an admin's key."""
        name = webhook if isinstance(webhook, str) else webhook.id
        return Webhook(**await self._call("POST", path("models", model, "webhooks", name, "resume")))

    async def settings(self, model: str) -> ModelSettings:
        return ModelSettings(**await self._call("GET", path("models", model, "settings")))

    async def change_settings(
        self, model: str, settings: Mapping[str, Any], *, revision: int | None = None, note: str | None = None
    ) -> ModelSettings:
        """Change these keys; None puts one back to its default. Raises `StaleRevision` unless `revision` is in force.

        Without a `revision`, the one in force now is used.
        """
        revision = (await self.settings(model)).revision if revision is None else revision
        body = {"revision": revision, "settings": dict(settings), "note": note}
        return ModelSettings(**await self._call("PATCH", path("models", model, "settings"), body))

    async def revisions(self, model: str, *, limit: int = 100, before: int | None = None) -> list[Revision]:
        """The newest first."""
        page = await self._call("GET", path("models", model, "revisions"), query={"limit": limit, "before": before})
        return [Revision(**revision) for revision in page["revisions"]]

    async def restore(
        self, model: str, number: int, *, revision: int | None = None, note: str | None = None
    ) -> ModelSettings:
        """Make a new revision that equals revision `number`. `revision` is as in `change_settings`."""
        revision = (await self.settings(model)).revision if revision is None else revision
        route = path("models", model, "revisions", number, "restore")
        return ModelSettings(**await self._call("POST", route, {"revision": revision, "note": note}))

    async def guidelines(self, model: str, revision: int | None = None) -> Guidelines:
        """Those in force, or those of a review's `guidelines_revision`. `change_settings` changes them."""
        return Guidelines(**await self._call("GET", path("models", model, "guidelines"), query={"revision": revision}))

    async def preview_guidelines(self, model: str, text: str) -> list[dict[str, Any]]:
        """The blocks that this Markdown would be shown as."""
        answer = await self._call("POST", path("models", model, "guidelines", "preview"), {"guidelines": text})
        return list(answer["blocks"])

    async def versions(self, model: str) -> list[Version]:
        """The newest first."""
        return [Version(**each) for each in (await self._call("GET", path("models", model, "versions")))["versions"]]

    async def version(self, model: str, number: int) -> VersionDetails:
        """The classes and features of any version that was ever served, such as the one that a review names."""
        return VersionDetails(**await self._call("GET", path("models", model, "versions", number)))

    async def push(self, model: str, bundle: str | Path, *, promote: bool = False, note: str | None = None) -> Pushed:
        """Send a version's folder, or an archive of one. Show the answer's `warnings` to a person."""
        archive, route = await asyncio.to_thread(bundles.open_archive, Path(bundle)), path("models", model, "versions")
        await self._call("POST", f"{route}/check", {"size": archive.size, "promote": promote})
        headers = {"content-type": "application/octet-stream", "content-length": str(archive.size)}
        query = {"promote": promote, "note": note}
        return Pushed(**await self._call("POST", route, archive, query, headers, wait=_BUNDLE_SECONDS))

    async def pull(self, model: str, out: str | Path, *, version: int | None = None) -> Path:
        """Fetch the served version, or this one, into the model's folder `out`. Returns the version's folder."""
        listed = await self.versions(model)
        found = next((each for each in listed if each.version == version or (version is None and each.served)), None)
        if found is None:
            wanted = "served version" if version is None else f"version {version}"
            raise NotFound(f"{model} has no {wanted}; there are {sorted(each.version for each in listed)}")
        folder, route = Path(out, str(found.version)), path("models", model, "versions", found.version, "bundle")
        if not await asyncio.to_thread(bundles.is_there, folder, found.digest):
            with bundles.draft_beside(folder) as archive:
                await self._call("GET", route, wait=_BUNDLE_SECONDS, save_as=archive)
                await asyncio.to_thread(bundles.install, archive, folder, found.digest)
        return folder
