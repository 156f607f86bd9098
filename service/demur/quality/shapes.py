"""The quality report. What is unknown is null, never 0."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from demur.live.shapes import Live
from demur.registry.shapes import RevisionAnswer


class Estimate(BaseModel):
    """With its 95% interval."""

    estimate: float
    lower: float
    upper: float


class AuditedErrorRate(Estimate):
    audits: int = Field(description="The answered audits that it rests on, and the labels of complete feedback.")
    errors: int


class ReportedErrorRate(BaseModel):
    """From feedback on accepted decisions. That is no random sample, so it has no interval."""

    estimate: float = Field(description="errors / labels")
    at_least: float = Field(description="errors / all accepted decisions")
    labels: int
    errors: int


class FeedbackFigures(BaseModel):
    """How much of the complete feedback on the accepted decisions has come."""

    received: int
    awaited: int


class Answered(BaseModel):
    """What has become of the reviews of the window's decisions. Those without a label can bias the estimates."""

    answered: int
    open: int
    unanswered: int = Field(description="Expired, cancelled, or never queued because the queue was full.")


class Rates(BaseModel):
    decisions: int
    accepted: int
    rejected: int
    reject_rate: float | None
    novel_rate: float | None
    reasons: dict[str, int]
    audited_error_rate: AuditedErrorRate | None
    expected_error_rate: float | None = Field(description="From the probabilities: it trusts their calibration.")
    reported_error_rate: ReportedErrorRate | None
    feedback: FeedbackFigures | None = Field(description="Null unless the setting `feedback` is `complete`.")
    unmeasured: int = Field(description="Accepted decisions that had no chance of an audit or of complete feedback.")
    audits: Answered
    reviews: Answered
    machine_answers: int = Field(description="Rejected decisions that a machine answered. They are not in `reviews`.")
    risk: Estimate | None = Field(description="The mean 0-1-c cost of the decisions whose policy had a cost.")
    class_reject_rates: dict[str, Estimate | None] = Field(description="Of each true class, for any reason.")
    class_error_rates: dict[str, Estimate | None] = Field(description="Of each true class: wrongly accepted.")


class TargetsInForce(BaseModel):
    max_error_rate: float | None
    max_reject_rate: float | None
    max_class_reject_rates: dict[str, float]
    max_class_error_rates: dict[str, float]
    max_wait_seconds: float
    max_machine_error_rate: float


class Exceeded(BaseModel):
    target: str
    class_name: str | None = Field(None, serialization_alias="class")


class QueueFigures(BaseModel):
    """Audits are included. What describes the present is for all versions."""

    pending: int
    escalated: int
    overdue: int = Field(description="Open after their deadline, without audits.")
    oldest_seconds: float
    arrivals: int = Field(description="This and the next three are counted over the window.")
    verdicts: int
    resolved: int
    withdrawn: int = Field(description="Expired or cancelled.")
    seconds_to_clear: float | None = Field(description="At the last hour's pace, if nothing more arrives.")


class Agreement(Estimate):
    """Between the first two verdicts of a review."""

    pairs: int


class AuditNoise(BaseModel):
    """The part of the audited error rate that may be reviewers' own mistakes."""

    estimate: float | None = Field(description="If reviewers err independently. Null until their errors are measured.")
    at_most: float | None = Field(description="Even if they all make the same mistakes.")
    reviewer_error_rate: Estimate | None = Field(description="Of all people together, from the unbiased sources.")
    disputed: int = Field(description="With `confirm_audits`: audits whose first verdict differed from the model.")
    dismissed: int = Field(description="Of those, the ones that were settled in the model's favour.")
    unconfirmed: int = Field(description="Of those, the ones that have no label. They widen the rate's interval.")


class Checked(BaseModel):
    checked: int = Field(description="Verdicts that were compared with a better label.")
    errors: int
    unbiased: bool = Field(description="Whether they were chosen without regard to being right or wrong.")


class Confusion(BaseModel):
    true: str
    given: str
    verdicts: int


class ReviewerFigures(BaseModel):
    name: str
    machine: bool
    verdicts: int
    pairs: int
    agreement: float | None
    overturned: int = Field(description="Verdicts that stood as the label until an admin corrected it.")
    median_seconds: float | None = Field(description="The time for a case, within 5%.")
    error_rate: Estimate | None
    error_rate_unbiased: bool | None = Field(description="If false, the estimate is only a floor.")
    sources: dict[str, Checked] = Field(description="`known_answers`, `votes`, `audits`, `feedback`, `admins`.")
    confusions: list[Confusion] = Field(description="The five most frequent.")
    stands_out: list[Literal["errors", "slow"]] = Field(description="Clearly twice as bad as the other people.")


class Shifted(BaseModel):
    name: str
    moved: bool
    shift: float = Field(description="The difference between the two shares.")
    part: str = Field(description="The values whose share changed most.")
    expected: float
    observed: float
    aspect: Literal["topic", "distance", "length"] | None = Field(None, description="Of a text or an image.")
    advice: str | None = Field(None, description="For a text or an image that moved: what to do about it.")


class Drift(BaseModel):
    status: Literal["unknown", "stable", "drifting"]
    version: int
    since: datetime
    decisions: int
    confidence: Shifted | None = None
    classes: Shifted | None = Field(None, description="Of the most probable class, whatever the policy.")
    novel: Shifted | None = None
    moved: list[str] = Field([], description="Every feature that moved, furthest first.")
    features: list[Shifted] = Field([], description="Those that moved come first. At most 50.")


class VersionFigures(BaseModel):
    version: int
    decisions: int
    reject_rate: float | None


class GroupFigures(BaseModel):
    decisions: int
    reject_rate: float
    reject_rate_interval: Estimate
    audited_error_rate: AuditedErrorRate | None


class Point(BaseModel):
    start: datetime
    decisions: int
    reject_rate: float | None
    audited_error_rate: AuditedErrorRate | None
    arrivals: int
    verdicts: int


class Period(BaseModel):
    model: str
    version: int | None = Field(description="Null: every version, while it was the served one.")
    window: int
    since: datetime = Field(description="The start of the bucket of time in which the window begins.")
    until: datetime


class Quality(Rates, Period):
    review_everything: bool = Field(description="Whether that setting is on now.")
    live: Live | None = Field(None, description="Null unless the served version keeps a live promise.")
    targets: TargetsInForce
    exceeded: list[Exceeded] = Field(
        description="Targets that lie below the whole interval, where a test that may be repeated at any time agrees; "
        "and the wait's, if the oldest review is older. Only decisions made under the model's present policy count."
    )
    queue: QueueFigures
    audit_noise: AuditNoise | None = Field(description="Null without audits.")
    agreement: Agreement | None
    reviewers: list[ReviewerFigures] = Field(description="The busiest first. At most 100.")
    drift: Drift = Field(description="Of the served version, unless another was asked for.")
    recent_drift: Drift = Field(description="Over the last hour, where a new shift shows first.")
    groups: dict[str, dict[str, GroupFigures]] = Field(
        description="By each field of `group_by`, and then by its value, the commonest first."
    )
    versions: list[VersionFigures]
    revisions: list[RevisionAnswer] = Field(
        description="Changes of settings in the window: the newest 100, newest first."
    )
    step: int
    series: list[Point]
