"""/v1/labels"""

from fastapi import APIRouter, Request

from demur.decisions.shapes import LabelsAnswer, LabelsQuestion
from demur.http.dependencies import Caller, TheService

router = APIRouter(tags=["decisions"])


@router.post("/v1/labels")
async def read_labels(question: LabelsQuestion, who: Caller, service: TheService, request: Request) -> LabelsAnswer:
    """The labels that now stand for many decisions. It changes nothing; it is a POST because the list is long."""
    return await service.decisions.wait_for_labels(who, question, request.is_disconnected)
