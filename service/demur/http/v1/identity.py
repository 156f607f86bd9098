"""/v1/me"""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from demur.auth.roles import ANYONE, Principal, Role
from demur.auth.sign_on.grants import Grant, Person
from demur.http.dependencies import allowing
from demur.shapes import ResponseBody

router = APIRouter(tags=["operations"])


class Identity(ResponseBody):
    name: str | None = Field(description="The key's or the person's. Null while the service is open.")
    role: Role
    models: list[str] | None = Field(description="The only models that the key may see. Null means every model.")
    queues: list[str] | None = Field(description="The only queues that the key may use. Null means every queue.")
    machine: bool = Field(description="Whether it is a machine reviewer's key.")
    open: bool = Field(description="Whether no key has ever existed, so that everyone is an admin.")
    grants: list[Grant] | None = Field(
        exclude_if=lambda value: value is None,
        description="Only with single sign-on: what each of the person's groups allows. The other fields sum these up.",
    )


@router.get("/v1/me")
async def get_me(who: Annotated[Principal, allowing(*Role)]) -> Identity:
    """Whose key or session this is, and what it may do."""
    models, queues = (None if names is None else list(names) for names in (who.models, who.queues))
    return Identity(
        name=who.name or None,
        role=who.role,
        models=models,
        queues=queues,
        machine=who.machine,
        open=who is ANYONE,
        grants=list(who.grants) if isinstance(who, Person) else None,
    )
