"""What the bodies of several routes have in common."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from demur.bundle.settings import LONGEST_LEASE_SECONDS

MOST_INSTANCES = 10_000
LONGEST_WAIT_SECONDS = 120

Note = Annotated[str, Field(max_length=10_000, description="Free text for the decision's history.")]
ClassName = Annotated[str, Field(max_length=10_000, description="One of the model's classes.")]
LeaseSeconds = Annotated[float, Field(gt=0, le=LONGEST_LEASE_SECONDS, description="Default: the model's setting.")]


class Question(BaseModel):
    """A request's body. Nothing in it is coerced or ignored."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class DecisionAnswer(Answer):
    id: str
    outcome: Literal["accepted", "rejected"]
    label: str | None = Field(description="The label that stands. Null until a rejected decision has a verdict.")
    suggestion: str | None = Field(description="The model's label if accepted, else its most probable class.")
    confidence: float | None = Field(description="The suggestion's probability.")
    reason: Literal["policy", "novel_input", "model_error", "review_everything"] | None
    queued: bool = Field(description="Whether it was rejected and put in the review queue.")
