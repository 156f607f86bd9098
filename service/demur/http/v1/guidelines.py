"""/v1/models/{name}/guidelines"""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query

from demur.auth.roles import Role
from demur.guidelines import markdown, reading
from demur.guidelines.shapes import DraftAnswer, DraftQuestion, GuidelinesAnswer
from demur.http.dependencies import TheService, allowing
from demur.http.problems import responses
from demur.registry import revisions
from demur.shapes import NUMBERS_BELOW

router = APIRouter(tags=["guidelines"], responses=responses(404))


@router.get(
    "/v1/models/{name}/guidelines",
    dependencies=[allowing(Role.REVIEWER, Role.MONITOR)],
    response_model_exclude_none=True,
)
async def get_guidelines(
    name: str,
    service: TheService,
    revision: Annotated[int | None, Query(ge=1, lt=NUMBERS_BELOW, description="Default: the one in force.")] = None,
) -> GuidelinesAnswer:
    """What reviewers are told. An owner changes it through the settings `guidelines` and `class_notes`."""
    return await service.database.read(reading.read, name, revision)


@router.post(
    "/v1/models/{name}/guidelines/preview", dependencies=[allowing(Role.OWNER)], response_model_exclude_none=True
)
async def preview_guidelines(name: str, draft: DraftQuestion, service: TheService) -> DraftAnswer:
    """Parse a draft, as it would be shown. Nothing is stored."""
    await service.database.read(revisions.in_force, name)
    return DraftAnswer(blocks=await asyncio.to_thread(markdown.parse, draft.guidelines))
