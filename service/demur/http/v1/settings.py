"""/v1/models/{name}/settings and /revisions"""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from demur.auth.roles import Role
from demur.http.dependencies import Owner, TheService, allowing
from demur.http.problems import responses
from demur.registry.shapes import RestoreQuestion, RevisionsAnswer, SettingsAnswer, SettingsQuestion
from demur.shapes import NUMBERS_BELOW

router = APIRouter(tags=["settings"], dependencies=[allowing(Role.MONITOR)])


@router.get("/v1/models/{name}/settings", responses=responses(404))
async def get_settings(name: str, service: TheService) -> SettingsAnswer:
    """The settings in force on every replica, and the number of their revision."""
    return await service.registry.settings(name)


@router.patch("/v1/models/{name}/settings", responses=responses(404, 409))
async def change_settings(name: str, change: SettingsQuestion, who: Owner, service: TheService) -> SettingsAnswer:
    """Change some keys. It is stored only if the version loads and the policy can be solved."""
    return await service.registry.change(who.name, name, change.revision, change.settings, change.note)


@router.get("/v1/models/{name}/revisions", responses=responses(404))
async def list_revisions(
    name: str,
    service: TheService,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[
        int | None, Query(ge=1, lt=NUMBERS_BELOW, description="Only revisions with a lower number.")
    ] = None,
) -> RevisionsAnswer:
    """Who changed which settings, when and why."""
    return RevisionsAnswer(revisions=await service.registry.history(name, limit, before))


@router.post("/v1/models/{name}/revisions/{revision}/restore", responses=responses(404, 409))
async def restore_revision(
    name: str,
    revision: Annotated[int, Path(ge=1, lt=NUMBERS_BELOW)],
    who: Owner,
    service: TheService,
    request: RestoreQuestion | None = None,
) -> SettingsAnswer:
    """Make a new revision that equals an earlier one. Webhooks stay as they are."""
    request = request or RestoreQuestion()
    return await service.registry.restore(who.name, name, revision, request.revision, request.note)
