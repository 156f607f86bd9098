"""The bodies of the decision and feedback routes."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from demur.records.counts import REASONS
from demur.records.history import HistoryEntry
from demur.records.standing import DecidedBy
from demur.shapes import LONGEST_WAIT_SECONDS, MOST_INSTANCES, ClassName, Note, Reference, RequestBody, ResponseBody

Outcome = Literal["accepted", "rejected"]
Status = Literal["pending", "decided", "unanswered"]

_MOST_IDS = 5_000  # These fit in a body of 256 KiB.


class DecisionAnswer(ResponseBody):
    id: str
    outcome: Outcome
    label: str | None = Field(description="The label that stands. Null until a rejected decision has a verdict.")
    suggestion: str | None = Field(description="The model's label if accepted, else its most probable class.")
    confidence: float | None = Field(description="The suggestion's probability.")
    reason: Annotated[str, Field(json_schema_extra={"enum": list(REASONS)})] | None
    queued: bool = Field(description="Whether it was rejected and put in the review queue.")


class ListedDecision(DecisionAnswer):
    model: str
    version: int
    created_at: datetime
    caller: str | None = Field(description="The name of the key that asked. Null while the service was open.")
    reference: str | None = Field(description="The caller's own id. Null if it gave none, or once erased.")
    status: Status = Field(description="`unanswered`: its review expired or was cancelled, or it was not queued.")
    decided_by: DecidedBy | None
    feedback: str | None = Field(description="The true label that the caller reported. It outranks verdicts.")


class DecisionsAnswer(ResponseBody):
    decisions: list[ListedDecision] = Field(description="The newest first.")
    next_cursor: str | None = Field(description="Null on the last page. Only that says that there are no more.")


class ErasedAnswer(ResponseBody):
    erased: int = Field(description="How many decisions had the reference.")


class StoredDecision(ListedDecision):
    policy: dict[str, Any]
    queue: str | None = Field(description="Null for the default queue.")
    due_at: datetime | None = Field(description="Its review's deadline, while it is pending.")
    overdue: bool
    instance: dict[str, Any] | None = Field(description="Null once erased, or removed by retention.")
    context: Any
    history: list[HistoryEntry]
    revision: int = Field(description="Grows when it is settled, corrected, withdrawn or erased.")


class LabelsQuestion(RequestBody):
    ids: list[Annotated[str, Field(max_length=200)]] = Field(max_length=_MOST_IDS, fail_fast=True)
    wait_seconds: float = Field(0, ge=0, le=LONGEST_WAIT_SECONDS, description="How long to wait until none is pending.")


class StandingLabel(ResponseBody):
    id: str
    status: Status
    label: str | None


class LabelsAnswer(ResponseBody):
    labels: list[StandingLabel] = Field(description="In the order of `ids`.")
    unknown: list[str] = Field(description="Ids that are not this caller's decisions.")


class CorrectQuestion(RequestBody):
    label: ClassName
    note: Note | None = None
    revision: int | None = Field(
        None, ge=0, description="The decision's `revision` as you read it. If it has another now, the answer is 409."
    )


class TrueLabel(RequestBody):
    """Give the decision's `id`, or else its `model` and `reference`."""

    id: str | None = Field(None, max_length=200)
    model: str | None = Field(None, max_length=200)
    reference: Reference | None = None
    label: ClassName

    @model_validator(mode="after")
    def _names_one_way(self) -> Self:
        if (self.id is None) == (self.reference is None) or (self.model is None) != (self.reference is None):
            raise ValueError("give an id, or else a model and a reference")
        return self


class FeedbackQuestion(RequestBody):
    labels: list[TrueLabel] = Field(max_length=MOST_INSTANCES, fail_fast=True)


class FeedbackAnswer(ResponseBody):
    unknown: list[str] = Field(description="Ids and references that name none of this caller's decisions.")
    decisions: int | None = Field(
        None, exclude_if=lambda value: value is None, description="With references: how many decisions have a label."
    )
