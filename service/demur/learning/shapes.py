"""The body of /learning."""

from datetime import datetime

from pydantic import Field

from demur.learning.job import Learnt
from demur.learning.plan import State
from demur.shapes import ResponseBody


class Gate(ResponseBody):
    """A run's version beside the other one, on the labels that came after it."""

    labels: int
    risk: float | None = Field(description="From 0 to 1, and lower is better. Sending all cases to people has 0.25.")
    other_risk: float | None = Field(description="Of the served version, or after a promotion, of the one before.")
    lacking: str | None = Field(description="Why a shadow has not passed yet.")


class LearningRun(ResponseBody):
    number: int
    version: int | None = Field(description="Null until the training has succeeded.")
    labels: int = Field(description="How many labelled rows it was given. 0 while it is being trained.")
    state: State
    reason: str
    base: int = Field(description="The version that was served when it began.")
    learnt: Learnt | None
    gate: Gate | None = Field(description="While it is in shadow, ready, or watched after its promotion.")
    removed: bool = Field(description="Its files were cleaned up, so it can no longer be served.")
    started_at: datetime
    changed_at: datetime
    promoted_at: datetime | None


class LearningAnswer(ResponseBody):
    runs: list[LearningRun] = Field(description="The newest first; at most 200.")
    enabled: bool = Field(description="Whether the settings have a `learning` table.")
    status: str = Field(description="What happens next, as a sentence.")
    warnings: list[str] = Field(description="What an owner should do so that it learns well.")
    labels: int = Field(description="Every label and example that the model was given, erased ones too.")
    new_labels: int = Field(description="Those that came since the last training began.")
    every_labels: int | None
    learner_running: bool = Field(description="A learner has looked at the model in the last two minutes.")
    learner_seen_at: datetime | None = Field(description="A running learner renews this every 30 s.")
