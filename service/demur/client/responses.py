"""The service's responses. They accept keys and values that a later release adds."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict


class _Response(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")


class Model(_Response):
    name: str
    version: int
    classes: list[str]
    features: list[dict[str, Any]]
    example: dict[str, Any]
    no_model: bool = False
    unlearnt_classes: tuple[str, ...] = ()


class VersionDetails(_Response):
    name: str  # the model's
    version: int
    classes: list[str]
    later_classes: tuple[str, ...] = ()
    features: list[dict[str, Any]]
    score_only: bool


class Identity(_Response):
    name: str | None
    role: str
    models: list[str] | None  # These two: None means all.
    queues: list[str] | None
    machine: bool
    open: bool


class Decision(_Response):
    id: str
    model: str
    version: int
    outcome: str  # "accepted" or "rejected"
    label: str | None
    suggestion: str | None
    confidence: float | None
    reason: str | None
    queued: bool
    probabilities: list[float] | None = None
    reference: str | None = None

    @property
    def accepted(self) -> bool:
        return self.outcome == "accepted"


class ListedDecision(Decision):
    created_at: datetime
    caller: str | None
    status: str  # "pending", "decided" or "unanswered"
    decided_by: str | None
    feedback: str | None


class StoredDecision(Decision):
    status: str  # "pending", "decided" or "unanswered"
    decided_by: str | None
    feedback: str | None
    instance: dict[str, Any] | None
    context: Any
    history: list[dict[str, Any]]
    revision: int | None = None  # An older service gives none.
    queue: str | None = None  # None is the default queue, here and below.
    due_at: datetime | None = None
    overdue: bool = False


class Guidelines(_Response):
    revision: int  # 0 if the model has none
    guidelines: str  # Markdown
    blocks: list[dict[str, Any]]  # the same, parsed
    class_notes: dict[str, str]


class Review(_Response):
    id: str
    model: str
    version: int
    classes: list[str]
    instance: dict[str, Any] | None
    context: Any
    lease: str
    lease_expires_at: datetime  # as it was when claimed
    guidelines_revision: int | None = None
    suggestion: str | None = None
    queue: str | None = None


class ListedReview(_Response):
    id: str
    model: str
    version: int
    kind: str  # "review" or "audit"
    status: str
    priority: int
    created_at: datetime
    instance: dict[str, Any] | None
    context: Any
    suggestion: str | None
    label: str | None
    queue: str | None = None
    due_at: datetime | None = None
    overdue: bool = False


class Waiting(_Response):
    """A model's counts, or those of one of its queues."""

    model: str | None = None
    queue: str | None = None
    pending: int
    escalated: int
    available: int | None = None  # An older service gives none.
    overdue: int = 0  # A reviewer's key is not told.
    queues: list["Waiting"] = []


class Event(_Response):
    id: str
    type: str
    timestamp: datetime
    model: str
    version: int
    decision: str
    label: str | None
    previous_label: str | None
    reference: str | None = None
    queue: str | None = None
    decided_by: str | None = None  # "machine" if a machine reviewer gave the label.


class Webhook(_Response):
    id: str
    origin: str
    state: str  # "active", "paused" or "disabled"
    paused_until: datetime | None
    pending: int
    last_failure: str | None
    last_failure_at: datetime | None


class ModelSettings(_Response):
    revision: int
    settings: dict[str, Any]


class AddedClass(ModelSettings):
    version: int
    classes: list[str]
    warnings: list[str]


class Revision(_Response):
    revision: int
    at: datetime
    by: str | None
    note: str | None
    changes: dict[str, Any]
    previous: dict[str, Any]


class Version(_Response):
    version: int
    source: str  # "folder" or "pushed"
    digest: str | None
    served: bool
    by: str | None
    at: datetime | None
    note: str | None
    warnings: list[str]


class Pushed(_Response):
    version: int
    digest: str
    served: bool
    warnings: list[str]


class Example(_Response):
    id: str
    version: int
    instance: dict[str, Any]
    context: Any
    label: str
    copies: int
    known_answer: bool
    decision: str | None
    by: str | None
    at: datetime
    verdicts: int
    missed: int


class AddedExamples(_Response):
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    replaced: int = 0
    warnings: list[str] = []


class ExampleCounts(_Response):
    examples: int
    rows: int
    known_answers: int
    classes: dict[str, int]
