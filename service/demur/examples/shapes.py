"""The bodies of the example routes."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, SkipValidation

from demur.shapes import ClassName, RequestBody, ResponseBody

MOST_EXAMPLES = 1_000  # in one request, which is one transaction


class ExamplesQuestion(RequestBody):
    instances: list[SkipValidation[Any]] = Field(
        min_length=1, max_length=MOST_EXAMPLES, description="As in a prediction, for the served version."
    )
    labels: list[ClassName] = Field(max_length=MOST_EXAMPLES, fail_fast=True, description="One per instance.")
    context: list[Any] | None = Field(None, description="One JSON value per instance: what a reviewer reads.")
    copies: list[Annotated[int, Field(ge=1, le=10**9)]] | None = Field(
        None, max_length=MOST_EXAMPLES, fail_fast=True, description="How many equal rows each stands for. Default: 1."
    )
    known_answers: bool = Field(False, description="Also give them to reviewers, to measure their error rates.")


class AddedExamples(ResponseBody):
    added: int
    updated: int = Field(description="Stored already, and now a known answer, or with a new context or more copies.")
    unchanged: int
    replaced: int = Field(description="Known answers that had the same instance with another label. They are removed.")
    warnings: list[str]


class Example(ResponseBody):
    id: str
    version: int = Field(description="The version whose features and classes it has.")
    instance: dict[str, Any]
    context: Any
    label: str
    copies: int
    known_answer: bool
    decision: str | None = Field(description="The decision that it was made from.")
    by: str | None
    at: datetime
    verdicts: int = Field(description="Given on it as a known answer.")
    missed: int = Field(description="Of those, the ones that differ from its label. If most do, check the label.")


class ExamplesAnswer(ResponseBody):
    examples: list[Example]
    next_cursor: str | None = Field(description="Null on the last page.")


class ExampleCounts(ResponseBody):
    examples: int = Field(description="The known answers included.")
    rows: int = Field(description="What they stand for: the sum of their copies.")
    known_answers: int
    classes: dict[str, int] = Field(description="The examples of each class.")


class RemovedExamples(ResponseBody):
    removed: int
