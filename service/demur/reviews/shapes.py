"""The bodies of the review routes."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from demur.reviews.lifecycle import Kind, State
from demur.shapes import LONGEST_WAIT_SECONDS, ClassName, LeaseSeconds, Note, RequestBody, ResponseBody

ReviewerName = Annotated[str, Field(max_length=100, pattern=r"^[^\x00-\x1f\x7f]+$")]
ClaimId = Annotated[str, Field(min_length=1, max_length=255)]


class ClaimQuestion(RequestBody):
    model_config = ConfigDict(json_schema_extra={"examples": [{"reviewer": "me"}]})

    reviewer: ReviewerName | None = Field(None, description="Your name. With a key, the key's name is used.")
    model: str | None = Field(None, description="Default: any.")
    queue: str | None = Field(None, description="Default: any that the key has.")
    limit: int = Field(1, ge=1, le=1000)
    lease_seconds: LeaseSeconds | None = None
    wait_seconds: float = Field(0, ge=0, le=LONGEST_WAIT_SECONDS, description="How long to wait if there is none.")
    resume: bool = Field(False, description="First return the live leases that you hold. They count towards `limit`.")
    claim_id: ClaimId | None = Field(
        None, description="Any text that marks this claim's leases. With it, `resume` returns only those so marked."
    )
    images: bool = Field(True, description="If false, `instance` gives only the size of each image.")


class LeaseQuestion(RequestBody):
    lease: str = Field(description="From the claim.")


class ResolveQuestion(LeaseQuestion):
    label: ClassName
    note: Note | None = None


class RenewQuestion(LeaseQuestion):
    lease_seconds: LeaseSeconds | None = None


class GiveUpQuestion(LeaseQuestion):
    note: Note | None = None


class ReleaseQuestion(GiveUpQuestion):
    keep_place: bool = Field(False, description="You are leaving it, not skipping it: it may come to you next.")


class Case(ResponseBody):
    id: str = Field(description="The decision's.")
    model: str
    version: int
    queue: str | None = Field(None, exclude_if=lambda value: value is None, description="Absent for the default queue.")
    classes: list[str] = Field(description="Of the version that decided, and any that were added since.")
    instance: dict[str, Any] | None
    context: Any


class ClaimedReview(Case):
    """All that a reviewer sees. No field tells an audit from a review, unless suggestions are shown.

    It has no deadline, since an audit that came ahead of a backlog would have a later one than the cases around it.
    """

    lease: str
    lease_expires_at: datetime
    suggestion: str | None = Field(
        None, exclude_if=lambda value: value is None, description="Only with `show_suggestion`."
    )
    guidelines_revision: int | None = Field(
        None, exclude_if=lambda value: value is None, description="The guidelines to judge by, if the model has any."
    )


class ClaimAnswer(ResponseBody):
    reviews: list[ClaimedReview]


class ListedReview(Case):
    kind: Kind
    status: State
    priority: int
    created_at: datetime
    due_at: datetime | None
    overdue: bool = Field(description="It is open after `due_at`. Nobody waits for an audit, so it is never overdue.")
    reviewer: str | None = Field(description="Who holds its lease now.")
    lease_expires_at: datetime | None
    suggestion: str | None
    confidence: float | None
    label: str | None


class ReviewsAnswer(ResponseBody):
    reviews: list[ListedReview]
    next_cursor: str | None = Field(description="Null on the last page.")


class StatusAnswer(ResponseBody):
    id: str
    status: State


class ResolveAnswer(StatusAnswer):
    label: str = Field(description="This verdict's. The status stays `pending` while another verdict is needed.")


class RenewAnswer(ResponseBody):
    id: str
    lease: str
    lease_expires_at: datetime


class Waiting(ResponseBody):
    pending: int = Field(description="Reviews and audits alike, those under a lease included.")
    escalated: int
    available: int = Field(description="Of `pending`, those that you have not judged and that nobody else holds.")
    overdue: int = Field(
        0, exclude_if=lambda value: not value, description="Open after their deadline. Absent if 0, and for reviewers."
    )


class NamedQueue(Waiting):
    queue: str


class Queue(Waiting):
    """A model's counts, over all the queues that the key has."""

    model: str
    queues: list[NamedQueue] = Field(
        [], exclude_if=lambda value: not value, description="Absent while there is only the default queue."
    )


class QueuesAnswer(ResponseBody):
    queues: list[Queue]
