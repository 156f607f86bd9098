"""The `live` part of the quality report."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field


class Balance(BaseModel):
    counted: float = Field(
        description="What the bound limits: wrong labels, or rejections. It is an estimate where it rests on audits."
    )
    allowed: float = Field(description="The bound, times the decisions that it is a share of.")
    allowance: float = Field(description="The promise: the true count is at most `allowed` plus this.")


class LivePoint(Balance):
    """Sums are since the promise began, as they were known at that time."""

    at: datetime
    decisions: int
    version: int
    thresholds: dict[str, Any]
    audit_chance: float
    reject_rate: float = Field(description="Since the point before.")
    review_rate: float = Field(description="Since the point before: the share sent to people, audits included.")


class Live(Balance):
    """With a bound for each class, the sums are those of `closest_class`, and `allowance` is the largest of any."""

    state: Literal["holding", "recovering", "blind"]
    promise: str = Field(description="What is promised, in words.")
    action: str = Field(description="What live control is doing now, in one sentence.")
    policy: dict[str, Any]
    since: datetime
    confidence: float = Field(description="The probability that the promise holds at all times. 1 for a budget.")
    first_allowance: float = Field(description="What the allowance starts at, and never falls below.")
    unchecked: int = Field(description="How many decisions the awaited labels stand for.")
    decisions: int
    rejected: int
    audits: int
    thresholds: dict[str, Any] = Field(description="The rule for the next request.")
    audit_chance: float = Field(description="The mean chance that live control asks for, within `audits_per_day`.")
    closest_class: str | None = Field(description="The class with the largest debt, under a bound for each class.")
    classes: dict[str, Balance] | None
    series: list[LivePoint] = Field(description="Over the promise's whole life, whatever the window.")
