"""What a caller may ask for: a cost or a bound."""

import json
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator, model_validator

from demur.arrays import Floats
from demur.errors import InvalidInput, first_problem, show, show_all

Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Cost = Annotated[float, Field(ge=0, le=10**15, allow_inf_nan=False)]

_BOUNDS = ("max_class_reject_rates", "max_reject_rate", "max_error_rate", "max_class_error_rates")
_KINDS = ("cost", *_BOUNDS)
_KIND_OF_METHOD = {"roc": "cost", "exact": "max_class_reject_rates", "hull_walk": "max_class_reject_rates"}


class Policy(BaseModel):
    """When to hand a case to a person. Give one cost or one kind of bound."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")

    # This comes before `cost`, because the validator of `cost` reads it.
    error_costs: dict[str, dict[str, Cost]] | None = Field(
        None, description="True class → predicted class → cost. Other errors cost 1, and right answers 0."
    )
    cost: Cost | None = Field(
        None, description="What a review costs, if an error costs 1. Rejects when the top probability is ≤ 1 − cost."
    )
    max_class_reject_rates: dict[str, Share] | None = Field(
        None, description='The largest share of each true class to reject (BA2). Name every class, or "*" for the rest.'
    )
    max_reject_rate: Share | None = Field(None, description="The largest share of all instances to reject.")
    max_error_rate: Share | None = Field(None, description="The largest share of accepted labels that may be wrong.")
    max_class_error_rates: dict[str, Share] | None = Field(
        None, description='The largest share of each true class to accept with a wrong label; "*" is for the rest.'
    )
    method: Literal["roc", "exact", "hull_walk"] | None = Field(
        None, description='Two classes only: "roc" with a cost; "exact" (the default) or "hull_walk" with BA2.'
    )
    guarantee: Annotated[float, Field(ge=0.5, le=0.999999, allow_inf_nan=False)] | None = Field(
        None, description="The probability with which a bound must hold on future data, such as 0.95."
    )

    @field_validator("cost")
    @classmethod
    def _at_most_an_error(cls, cost: float | None, info: ValidationInfo) -> float | None:
        if cost is not None and cost > 1 and info.data.get("error_costs") is None:
            raise ValueError(f"without error_costs it should be less than or equal to 1, got {show(cost)}")
        return cost

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        given = [kind for kind in _KINDS if getattr(self, kind) is not None]
        if len(given) != 1:
            raise ValueError(f"give exactly one of {', '.join(_KINDS)}; got {' and '.join(given) or 'none'}")
        if self.error_costs is not None and given[0] not in ("cost", "max_reject_rate"):
            raise ValueError(f"error_costs goes with cost or max_reject_rate, not with {given[0]}")
        if self.method is not None and given[0] != _KIND_OF_METHOD[self.method]:
            raise ValueError(f'method "{self.method}" goes with {_KIND_OF_METHOD[self.method]}, not with {given[0]}')
        if self.guarantee is not None and self.cost is not None:
            raise ValueError(f"guarantee goes with a bound ({', '.join(_BOUNDS)}), not with cost")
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

    @property
    def kind(self) -> str:
        """The name of the cost or bound that it gives."""
        return next(kind for kind in _KINDS if getattr(self, kind) is not None)

    @property
    def by_class(self) -> bool:
        """Whether it has a bound for each class."""
        return self.kind.startswith("max_class")

    def cost_matrix(self, classes: Sequence[str]) -> Floats:
        """What each answer costs: a row per true class, a column per predicted class."""
        costs = 1.0 - np.eye(len(classes))
        index = {name: i for i, name in enumerate(classes)}
        for true, row in (self.error_costs or {}).items():
            if unknown := [name for name in (true, *row) if name not in index]:
                raise unknown_class(unknown[0], classes, "policy.error_costs")
            costs[index[true], [index[name] for name in row]] = list(row.values())
        return costs

    def class_bounds(self, classes: Sequence[str]) -> list[float]:
        """For a bound on each class: the bounds in the order of `classes`."""
        bounds: dict[str, float] = getattr(self, self.kind)
        field, known = f"policy.{self.kind}", {*classes, "*"}
        if unknown := [name for name in bounds if name not in known]:
            raise unknown_class(unknown[0], classes, field)
        if "*" not in bounds and (unnamed := [name for name in classes if name not in bounds]):
            raise InvalidInput(f'no bound for {show_all(unnamed)}; name every class, or use "*" for the rest', field)
        return [bounds[name if name in bounds else "*"] for name in classes]

    def check_classes(self, classes: Sequence[str]) -> None:
        """Raises `InvalidInput` if no model with these classes could serve this policy."""
        if self.method is not None and len(classes) != 2:
            cause = f'"{self.method}" needs a model with two classes, and this one has {len(classes)}; leave method out'
            raise InvalidInput(cause, "policy.method")
        if self.error_costs is not None:
            self.cost_matrix(classes)
        if self.by_class:
            self.class_bounds(classes)

    def without(self, classes: Collection[str]) -> Self:
        """The same policy, less what it says of these classes."""
        if not classes:
            return self

        def kept(value: Any) -> Any:
            return {k: kept(v) for k, v in value.items() if k not in classes} if isinstance(value, dict) else value

        return self.model_validate({key: kept(value) for key, value in self.as_dict().items()})

    def check_cost_within(self, low: float, high: float, classes: Sequence[str] | None = None) -> None:
        """Refuse a cost outside the range that a model's owner allows, as a share of the largest error cost.

        Without the classes, some error is taken to be left at its default of 1.
        """
        if self.cost is None:
            return
        errors = [cost for true, row in (self.error_costs or {}).items() for name, cost in row.items() if name != true]
        all_named = classes is not None and len(errors) >= len(classes) * (len(classes) - 1)
        largest = max(errors if all_named else [1.0, *errors]) or 1.0
        if not low <= round(self.cost / largest, 15) <= high and not low <= self.cost / largest <= high:
            scale = "" if largest == 1 else f" when the largest error cost is {largest:g}"
            cause = f"this model takes costs from {low * largest:g} to {high * largest:g}{scale}, got {self.cost:g}"
            raise InvalidInput(cause, "policy.cost")


def unknown_class(name: object, classes: Sequence[object], field: str) -> InvalidInput:
    return InvalidInput(f"unknown class {show(name)}; the classes are {show_all(classes)}", field)
