"""The bodies of /v1's predict route."""

from typing import Annotated, Any

from pydantic import Field, SkipValidation

from demur.bundle.settings import DueSeconds
from demur.decisions.shapes import DecisionAnswer
from demur.rejection.policy import Policy
from demur.shapes import MOST_INSTANCES, Reference, RequestBody, ResponseBody

_Value = float | str | bool | None


class PredictQuestion(RequestBody):
    # The bundle checks each instance, since only it knows the features.
    instances: list[SkipValidation[dict[str, _Value] | list[_Value] | str]] = Field(
        min_length=1,
        max_length=MOST_INSTANCES,
        description="Each by feature name, or as a list in the model's order. Null is a missing value. An image is "
        "base64. If the only feature is a text or an image, an instance may be its string.",
    )
    policy: Policy | None = Field(None, description="Default: the model's.")
    context: list[Any] | None = Field(
        None, description="One JSON value per instance, up to 64 KiB: what a reviewer reads."
    )
    references: Annotated[list[Reference | None], Field(fail_fast=True)] | None = Field(
        None, description="Your own id for each instance, to find its decision by. Null is none."
    )
    priority: int = Field(0, gt=-(2**31), lt=2**31, description="Higher is claimed first.")
    queue: str | None = Field(None, description="Whose work its reviews are, such as a language or a region.")
    due_seconds: DueSeconds | None = Field(None, description="When its reviews are due. Default: the model's setting.")
    probabilities: bool = Field(False, description="Answer with each class's probability.")


class PredictedDecision(DecisionAnswer):
    reference: str | None = Field(None, description="If the request had `references`.")
    probabilities: list[float] | None = Field(None, description="If asked for: in the order of the model's classes.")


class PredictAnswer(ResponseBody):
    model: str
    version: int
    policy: Policy
    decisions: list[PredictedDecision]
