"""/v1/models/{name}/versions: listing, pushing and pulling."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from fastapi.responses import StreamingResponse

from demur.auth.roles import Role
from demur.http.dependencies import Owner, TheService, allowing
from demur.http.problems import responses
from demur.registry.pushed.shapes import PushAnswer, PushCheckAnswer, PushCheckQuestion, VersionsAnswer
from demur.shapes import NUMBERS_BELOW

_TAR = "application/x-tar"
_FILE = {"schema": {"type": "string", "format": "binary"}}

router = APIRouter(tags=["versions"], dependencies=[allowing(*Role)])


@router.get("/v1/models/{name}/versions", responses=responses(404))
async def list_versions(name: str, service: TheService) -> VersionsAnswer:
    """The versions that were pushed, and those in this replica's models folder."""
    return VersionsAnswer(versions=await service.versions.listed(name))


@router.post(
    "/v1/models/{name}/versions",
    responses=responses(404, 409),
    openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}},
)
async def push_version(
    name: str,
    who: Owner,
    request: Request,
    service: TheService,
    promote: Annotated[bool, Query(description="Serve it at once. A new model's first version always is.")] = False,
    note: Annotated[str | None, Query(max_length=2000, description="What is new, for the list of versions.")] = None,
) -> PushAnswer:
    """Store a bundle, sent as a tar, tar.gz or zip archive. The same bundle again gets the same number."""
    return await service.pushes.push(who.name, name, request.state.stream(), request.state.size, promote, note)


@router.post("/v1/models/{name}/versions/check", responses=responses(404, 409))
async def check_push(name: str, check: PushCheckQuestion, _: Owner, service: TheService) -> PushCheckAnswer:
    """Ask first whether a push would be refused unread. A client that is still sending may miss that answer."""
    await service.pushes.check(name, check.size, check.promote)
    return PushCheckAnswer(max_size=service.pushes.max_size)


@router.get(
    "/v1/models/{name}/versions/{version}/bundle",
    response_class=StreamingResponse,
    responses={200: {"content": {_TAR: _FILE}}, **responses(404)},
)
async def pull_version(
    name: str, version: Annotated[int, Path(ge=1, lt=NUMBERS_BELOW)], _: Owner, service: TheService
) -> StreamingResponse:
    """A version's files, as a tar archive."""
    archive = await service.versions.archive(name, version)
    headers = {"content-length": str(archive.size), "content-disposition": f'attachment; filename="{version}.tar"'}
    return StreamingResponse(archive, media_type=_TAR, headers=headers)
