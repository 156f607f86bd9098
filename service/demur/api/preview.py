"""/v1/models/{name}/preview"""

from fastapi import APIRouter

from demur.api.dependencies import TheService, allowing
from demur.api.problems import responses
from demur.bundle.preview import Preview, preview
from demur.rejection.policy import Policy
from demur.serving.options import Role

ROUTE = "/v1/models/{name}/preview"

router = APIRouter(tags=["models"], dependencies=[allowing(Role.CALLER, Role.MONITOR)])


@router.post(ROUTE, responses=responses(404))
async def preview_policy(name: str, policy: Policy, service: TheService) -> Preview:
    """The rule that a policy comes to, and the rates to expect of it. Nothing is stored."""
    model = (await service.catalog.lane(name)).model
    return await service.predicting.solve(lambda: preview(model, policy))
