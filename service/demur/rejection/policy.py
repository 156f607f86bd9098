"""What a caller may ask for: a cost or a bound."""

import json
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from demur.errors import InvalidInput, first_problem

Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]

_KINDS = ("cost", "max_class_reject_rates", "max_reject_rate")


class Policy(BaseModel):
    """When to hand a case to a person. Give one cost or one kind of bound."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")

    cost: Share | None = Field(
        None, description="What a review costs, if an error costs 1. Rejects when the top probability is ≤ 1 − cost."
    )
    max_class_reject_rates: dict[str, Share] | None = Field(
        None, description='The largest share of each true class to reject (BA2). Name every class, or "*" for the rest.'
    )
    max_reject_rate: Share | None = Field(None, description="The largest share of all instances to reject.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = [kind for kind in _KINDS if getattr(self, kind) is not None]
        if len(given) != 1:
            raise ValueError(f"give exactly one of {', '.join(_KINDS)}; got {' and '.join(given) or 'none'}")
        return self

    @classmethod
    def parse(cls, value: object) -> Self:
        """From a mapping or from JSON text."""
        try:
            return cls.model_validate_json(value) if isinstance(value, str) else cls.model_validate(value)
        except ValidationError as error:
            raise first_problem(error.errors(), "policy") from None

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    @cached_property
    def text(self) -> str:
        """As JSON. Equal policies have equal text."""
        return json.dumps(self.as_dict(), sort_keys=True, separators=(",", ":"))

    def check_cost_within(self, low: float, high: float) -> None:
        """Refuse a cost outside the range that a model's owner allows."""
        if self.cost is not None and not low <= self.cost <= high:
            raise InvalidInput(f"this model takes costs from {low:g} to {high:g}, got {self.cost:g}", "policy.cost")
