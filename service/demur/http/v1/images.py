"""/v1/decisions/{id}/image and /v1/reviews/{id}/image"""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from demur.decisions.images import in_decision, in_review
from demur.http.dependencies import Caller, Reviewer, TheService
from demur.http.problems import responses

_SIZE = 1280
_ANSWERS: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}, "image/png": {}}}}

_Feature = Annotated[str | None, Query(description="Default: the model's first image feature.")]
_Size = Annotated[int, Query(ge=16, le=4096, description="The most pixels on its longer side.")]

router = APIRouter(responses=_ANSWERS | responses(404), default_response_class=Response)


@router.get("/v1/decisions/{id}/image", tags=["decisions"])
async def get_decision_image(
    id: str, who: Caller, service: TheService, feature: _Feature = None, size: _Size = _SIZE
) -> Response:
    """A copy of a decision's image, decoded as for the model: upright, on white, and its first frame."""
    return _response(*await service.decisions.images.copy(in_decision, who, id, feature, size))


@router.get("/v1/reviews/{id}/image", tags=["reviews"])
async def get_review_image(
    id: str, who: Reviewer, service: TheService, feature: _Feature = None, size: _Size = _SIZE
) -> Response:
    """A copy of the image of a review that you hold, decoded as for the model."""
    return _response(*await service.decisions.images.copy(in_review, who, id, feature, size))


def _response(media_type: str, file: bytes) -> Response:
    return Response(file, media_type=media_type, headers={"cache-control": "no-store"})  # It may be erased.
