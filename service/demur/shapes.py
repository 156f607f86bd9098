"""The base classes and field types of request and response bodies. Each feature has its own shapes.py."""

from collections.abc import Callable
from itertools import islice
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, model_validator

from demur.bundle.settings import LONGEST_LEASE_SECONDS
from demur.errors import InvalidInput, show

MOST_INSTANCES = 10_000
LONGEST_WAIT_SECONDS = 120
LONGEST_REFERENCE = 255
NUMBERS_BELOW = 10**9  # of versions and revisions, since routes and folders take nine digits
_MOST_KEYS = 32  # No valid body has this many, so a body that is cut to this size is still refused.

Note = Annotated[str, Field(max_length=10_000, description="Free text for the decision's history.")]
ClassName = Annotated[str, Field(max_length=10_000, description="One of the model's classes.")]
Reference = Annotated[str, Field(min_length=1, max_length=LONGEST_REFERENCE, description="The caller's own id.")]
LeaseSeconds = Annotated[float, Field(gt=0, le=LONGEST_LEASE_SECONDS, description="Default: the model's setting.")]


class RequestBody(BaseModel):
    """A request's body. Values are not coerced, and unknown keys are refused."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _limit_keys(cls, given: object) -> object:
        """pydantic makes an error for each unknown key, and a million of them take seconds."""
        if isinstance(given, dict) and len(given) > _MOST_KEYS:
            return dict(islice(given.items(), _MOST_KEYS))
        return given


class ResponseBody(BaseModel):
    model_config = ConfigDict(from_attributes=True)


def check_cursor(cursor: str | None, is_id: Callable[[str], bool]) -> None:
    if cursor and not is_id(cursor):
        raise InvalidInput(f"expected the next_cursor of an earlier page, got {show(cursor)}", "cursor")
