"""/v1/reviews and /v1/queues"""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request

from demur.auth.roles import Principal, Role
from demur.http.dependencies import Admin, Reviewer, TheService, allowing
from demur.http.problems import responses
from demur.reviews.lifecycle import State
from demur.reviews.shapes import (
    ClaimAnswer,
    ClaimQuestion,
    GiveUpQuestion,
    QueuesAnswer,
    ReleaseQuestion,
    RenewAnswer,
    RenewQuestion,
    ResolveAnswer,
    ResolveQuestion,
    ReviewerName,
    ReviewsAnswer,
    StatusAnswer,
)

router = APIRouter(tags=["reviews"], responses=responses(404))


@router.post("/v1/reviews/claim")
async def claim(
    question: ClaimQuestion,
    who: Reviewer,
    service: TheService,
    request: Request,
    idempotency_key: Annotated[str | None, Header(description="Stands for this `claim_id` with `resume`.")] = None,
) -> ClaimAnswer:
    """Take the next reviews under a lease. The list is empty if there are none."""
    if idempotency_key and not (question.claim_id or question.resume):
        question = question.model_copy(update={"claim_id": idempotency_key, "resume": True})
    return ClaimAnswer(reviews=await service.reviews.claim(who, question, request.is_disconnected))


@router.post("/v1/reviews/{id}/resolve", responses=responses(409))
async def resolve(id: str, question: ResolveQuestion, who: Reviewer, service: TheService) -> ResolveAnswer:
    """Give a verdict. A lapsed lease works unless someone else took the review. Safe to send twice."""
    status = await service.reviews.resolve(who, id, question.lease, question.label, question.note)
    return ResolveAnswer(id=id, status=status, label=question.label)


@router.post("/v1/reviews/{id}/renew", responses=responses(409))
async def renew(id: str, question: RenewQuestion, who: Reviewer, service: TheService) -> RenewAnswer:
    """Keep a review for longer."""
    expires_at = await service.reviews.renew(who, id, question.lease, question.lease_seconds)
    return RenewAnswer(id=id, lease=question.lease, lease_expires_at=expires_at)


@router.post("/v1/reviews/{id}/release", responses=responses(409))
async def release(id: str, question: ReleaseQuestion, who: Reviewer, service: TheService) -> StatusAnswer:
    """Put a review back. Without `keep_place` it is a skip: other reviews come first, and the fifth skip escalates."""
    status = await service.reviews.release(who, id, question.lease, question.note, question.keep_place)
    return StatusAnswer(id=id, status=status)


@router.post("/v1/reviews/{id}/escalate", responses=responses(409))
async def escalate(id: str, question: GiveUpQuestion, who: Reviewer, service: TheService) -> StatusAnswer:
    """Leave a review to an admin, who settles it with `/v1/decisions/{id}/correct`. A machine passes it to people."""
    return StatusAnswer(id=id, status=await service.reviews.escalate(who, id, question.lease, question.note))


@router.get("/v1/reviews")
async def list_reviews(
    who: Admin,
    service: TheService,
    model: str | None = None,
    status: State = "pending",
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: str | None = None,
    queue: str | None = None,
    overdue: Annotated[bool, Query(description="Only overdue ones. `pending` then includes escalated ones.")] = False,
) -> ReviewsAnswer:
    """The reviews in one state, oldest first."""
    return await service.reviews.page(who, model or None, status, limit, cursor, queue or None, overdue)


@router.get("/v1/queues")
async def list_queues(
    who: Annotated[Principal, allowing(Role.REVIEWER, Role.MONITOR)],
    service: TheService,
    reviewer: Annotated[ReviewerName | None, Query(description="Your name. With a key, the key's is used.")] = None,
) -> QueuesAnswer:
    """How much waits for each model and each of its queues, also for a model that is no longer served."""
    return QueuesAnswer(queues=await service.reviews.queues(who, reviewer))
