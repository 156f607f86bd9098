"""/v1/decisions and /v1/feedback"""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BeforeValidator, Field

from demur.decisions.finding.filters import Filters
from demur.decisions.shapes import (
    CorrectQuestion,
    DecisionsAnswer,
    ErasedAnswer,
    FeedbackAnswer,
    FeedbackQuestion,
    Outcome,
    Status,
    StoredDecision,
)
from demur.http.dependencies import Admin, Caller, TheService, Wait
from demur.http.problems import responses
from demur.http.queries import refuse_ignored
from demur.records.counts import REASONS
from demur.shapes import Reference

router = APIRouter(tags=["decisions"])

_MOST_PER_PAGE = 10_000
_HALF_A_MICROSECOND = 5e-7  # A decision's time is shown rounded, and the time that is shown must find it.
_BLANK_IS_NONE = BeforeValidator(lambda given: given or None)

_Images = Annotated[bool, Query(description="If false, `instance` gives only the size of each image.")]
_Model = Annotated[str | None, _BLANK_IS_NONE, Query(description="Default: every model.")]
_CallerName = Annotated[
    Annotated[str, Field(pattern=r"^[^\x00]+$")] | None,
    _BLANK_IS_NONE,
    Query(description="For an admin: the name of the key that asked."),
]
_Time = Annotated[datetime | None, _BLANK_IS_NONE, Query(description="ISO 8601, in UTC unless it has an offset.")]
_Reason = Annotated[
    Annotated[str, Field(pattern=f"^({'|'.join(REASONS)})$")] | None,
    _BLANK_IS_NONE,
    Query(description="Why it was rejected."),
]
_ShortName = Annotated[
    Annotated[str, Field(pattern=r"^#?[0-9a-fA-F]{6}$")] | None,
    _BLANK_IS_NONE,
    Query(description="The six digits that the console shows."),
]


@router.get("/v1/decisions", responses=responses(404))
async def list_decisions(
    who: Caller,
    service: TheService,
    model: _Model = None,
    reference: Annotated[Reference | None, _BLANK_IS_NONE, Query()] = None,
    outcome: Annotated[Outcome | None, _BLANK_IS_NONE, Query()] = None,
    status: Annotated[Status | None, _BLANK_IS_NONE, Query()] = None,
    label: Annotated[str | None, _BLANK_IS_NONE, Query(description="The label that stands.")] = None,
    since: _Time = None,
    until: _Time = None,
    reason: _Reason = None,
    caller: _CallerName = None,
    short_name: _ShortName = None,
    limit: Annotated[int, Query(ge=1, le=_MOST_PER_PAGE)] = 100,
    cursor: Annotated[str | None, Query(description="The `next_cursor` of the page before.")] = None,
) -> DecisionsAnswer:
    """Your decisions that match every filter, newest first. `since` is included, and `until` is not."""
    name = int(short_name.removeprefix("#"), 16) if short_name else None
    outcome = outcome or ("rejected" if reason else None)
    filters = Filters(reference, name, outcome, status, label, _seconds(since) or 0.0, _seconds(until), reason)
    return await service.decisions.page(who, model, caller, filters, limit, cursor)


@router.delete("/v1/decisions", responses=responses(404), dependencies=[Depends(refuse_ignored)])
async def erase_by_reference(
    who: Caller,
    service: TheService,
    reference: Annotated[Reference, Query()],
    model: _Model = None,
    caller: _CallerName = None,
) -> ErasedAnswer:
    """Erase every decision of yours that has this reference, as if by its id.

    An unknown, blank or repeated parameter is refused, since ignoring it would erase more or less than was meant.
    """
    return ErasedAnswer(erased=await service.decisions.erase_by_reference(who, model, caller, reference))


@router.get("/v1/decisions/{id}", responses=responses(404))
async def get_decision(
    id: str, who: Caller, service: TheService, request: Request, wait: Wait = 0, images: _Images = True
) -> StoredDecision:
    """A decision with the label that now stands. With `wait`, a pending one is answered as soon as it is settled."""
    return await service.decisions.wait_for(who, id, wait, request.is_disconnected, images)


@router.post("/v1/decisions/{id}/cancel", responses=responses(404, 409))
async def cancel(id: str, who: Caller, service: TheService) -> StoredDecision:
    """Withdraw a pending review. The decision stays without a label."""
    return await service.decisions.cancel(who, id)


@router.delete("/v1/decisions/{id}", responses=responses(404))
async def erase(id: str, who: Caller, service: TheService) -> StoredDecision:
    """Erase the instance, context, reference and notes, and cancel a pending review. Labels and counts stay."""
    return await service.decisions.erase(who, id)


@router.post("/v1/decisions/{id}/correct", responses=responses(404, 409))
async def correct(
    id: str, question: CorrectQuestion, who: Admin, service: TheService, images: _Images = True
) -> StoredDecision:
    """An admin's last word: settle an escalated or pending review, or replace the label that stands.

    A pending audit keeps its place in the queue. Sending a correction twice counts once.
    """
    return await service.decisions.correct(who, id, question, images)


@router.post("/v1/feedback")
async def add_feedback(question: FeedbackQuestion, who: Caller, service: TheService) -> FeedbackAnswer:
    """Report true labels that you learned later, by id or by reference. Sending one twice counts once."""
    return await service.decisions.feedback.add(who, question.labels)


def _seconds(time: datetime | None) -> float | None:
    return None if time is None else time.replace(tzinfo=time.tzinfo or UTC).timestamp() - _HALF_A_MICROSECOND
