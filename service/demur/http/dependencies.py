"""FastAPI dependencies that give a route the service, and the principal who is asking."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request
from fastapi.security import HTTPBearer

from demur.auth.roles import Principal, Role
from demur.service import Service
from demur.shapes import LONGEST_WAIT_SECONDS

# The middleware has checked the key already; this puts it in the OpenAPI document.
_BEARER = HTTPBearer(
    scheme_name="key", description="From `demur keys create`. Not needed until one exists.", auto_error=False
)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def allowing(*roles: Role) -> Any:
    """A dependency that gives who is asking, if they are an admin or have one of these roles.

    In a route's path, `{name}` is always a model's.
    """

    async def who(request: Request, _: Annotated[object, Depends(_BEARER)]) -> Principal:
        principal: Principal = request.state.who
        principal = principal.acting_as(*roles, model=(model := request.path_params.get("name")))
        if model is not None:
            principal.scope.require(model)
        return principal

    return Depends(who)


TheService = Annotated[Service, Depends(_service)]
Caller = Annotated[Principal, allowing(Role.CALLER)]
Reviewer = Annotated[Principal, allowing(Role.REVIEWER)]
Owner = Annotated[Principal, allowing(Role.OWNER)]
Admin = Annotated[Principal, allowing()]
Wait = Annotated[float, Query(ge=0, le=LONGEST_WAIT_SECONDS, description="Seconds to wait for news.")]
