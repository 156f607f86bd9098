"""/v1/models/{name}/learning"""

from fastapi import APIRouter

from demur.auth.roles import Role
from demur.http.dependencies import TheService, allowing
from demur.http.problems import responses
from demur.learning.report import report
from demur.learning.shapes import LearningAnswer

router = APIRouter(tags=["learning"], dependencies=[allowing(Role.MONITOR)])

_FOLLOW_SECONDS = 2.0


@router.get("/v1/models/{name}/learning", responses=responses(404))
async def get_learning(name: str, service: TheService) -> LearningAnswer:
    """Each training, what it learnt from, and why its version was kept or dropped."""
    await service.catalog.get(name)
    await service.catalog.catch_up(name, _FOLLOW_SECONDS)  # The learner may have changed the settings a moment ago.
    return await service.database.report(report, (await service.catalog.get(name)).model)
