"""An event as the feed and webhooks send it.

It holds no instance, context or note, and its reference is read from the decision. So it never needs erasing.
"""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from demur.records.ids import IdMask
from demur.shapes import ResponseBody

EventType = Literal["review.resolved", "review.expired", "review.cancelled", "decision.corrected", "review.overdue"]


class EventAnswer(ResponseBody):
    id: str = Field(description="Also a webhook's `webhook-id`.")
    type: EventType
    timestamp: datetime
    model: str
    version: int
    decision: str
    reference: str | None = Field(description="The decision's. Null if it has none, or no longer has it.")
    label: str | None = Field(description="The label that now stands.")
    previous_label: str | None
    decided_by: Literal["machine"] | None = Field(
        None, exclude_if=lambda value: value is None, description="Only if a machine reviewer gave the label."
    )
    queue: str | None = Field(None, exclude_if=lambda value: value is None, description="Absent for the default queue.")

    def masked(self, mask: IdMask) -> Self:
        return self.model_copy(update={"decision": mask(self.decision)})


class EventsAnswer(ResponseBody):
    events: list[EventAnswer]
    next_cursor: str = Field(description="Where to go on from, also after an empty page.")


class WebhookAnswer(ResponseBody):
    id: str
    origin: str = Field(description="The URL's scheme, host and port. The rest may be a secret.")
    state: Literal["active", "paused", "disabled"]
    paused_until: datetime | None
    pending: int = Field(description="Events that it has not yet taken.")
    last_failure: str | None
    last_failure_at: datetime | None


class WebhooksAnswer(ResponseBody):
    webhooks: list[WebhookAnswer]
