"""/v1/models/{name}/quality and /comparison"""

from typing import Annotated

from fastapi import APIRouter, Query

from demur.auth.roles import Role
from demur.bundle.settings import LONGEST_WINDOW_SECONDS
from demur.http.dependencies import TheService, allowing
from demur.http.problems import responses
from demur.quality.shapes import Quality
from demur.shadow import report as shadow
from demur.shadow.shapes import Comparison

# Not for reviewers: watching the counts would tell them which of their cases were audits.
router = APIRouter(tags=["quality"], dependencies=[allowing(Role.MONITOR)])


@router.get("/v1/models/{name}/quality", responses=responses(404))
async def get_quality(
    name: str,
    service: TheService,
    window: Annotated[int, Query(ge=1, le=LONGEST_WINDOW_SECONDS, description="In seconds.")] = 86_400,
    version: Annotated[int | None, Query(ge=1, description="Default: whichever was served.")] = None,
) -> Quality:
    """How the model is doing: its reject and error rates, its queue and reviewers, and whether traffic has drifted."""
    return await service.quality.of(name, version, window)


@router.get("/v1/models/{name}/comparison", responses=responses(404))
async def get_comparison(name: str, service: TheService) -> Comparison:
    """The shadow beside the served version, on the same decisions and labels. It is 404 while there is no shadow."""
    return await service.database.report(shadow.report, (await service.catalog.get(name)).model)
