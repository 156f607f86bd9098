"""The parts of decoding a prediction request that /v1 and /v2 share."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from demur.errors import InvalidInput, NotFound, first_problem, show
from demur.http.json_limits import check_containers, is_deeper_than
from demur.rejection.policy import Policy

Shape = TypeVar("Shape", bound=BaseModel)
Headers = Mapping[bytes, bytes]
Reply = tuple[bytes, bytes, Mapping[str, str]]  # A media type, a body and further headers.

LARGEST_BODY = 16 << 20
LARGEST_IMAGE_BODY = 40 << 20  # For a model with an image feature. It holds the largest image file as base64.
LARGEST_OTHER_BODY = 256 << 10  # For routes that take no list of instances or labels.
_LARGEST_CONTEXT = 64 << 10
_DEEPEST = 32
_SHORT_POLICY = 2048  # Policies with more bytes than this are not cached.


def version_number(given: str | None) -> int | None:
    if given and not re.fullmatch(r"[0-9]{1,9}", given):
        raise NotFound(f"no version {show(given)}; versions are numbers")
    return int(given) if given else None


def parse_json(body: bytes) -> Any:
    """NaN and Infinity are let through, so that the check that refuses them can say where they are."""
    check_containers(body)
    try:
        return from_json(body, allow_inf_nan=True)
    except ValueError as error:
        if "recursion" in str(error):
            raise InvalidInput(f"is nested more than {_DEEPEST} levels deep", "body") from None
        raise InvalidInput(f"is not JSON: {error}", "body") from None


def validate(shape: type[Shape], given: object) -> Shape:
    try:
        return cast(Shape, shape.__pydantic_validator__.validate_python(given))
    except ValidationError as error:
        problem = first_problem(error.errors())
        raise InvalidInput(problem.cause, problem.field or "body") from None


def parse_policy(text: bytes) -> Policy:
    """Cached, since callers repeat a few policies, and checking one takes longer than checking an instance."""
    if len(text) > LARGEST_OTHER_BODY:
        raise InvalidInput(f"is {len(text)} bytes as JSON, and may be {LARGEST_OTHER_BODY}", "policy")
    return _policy(text) if len(text) < _SHORT_POLICY else _policy.__wrapped__(text)


@lru_cache(maxsize=256)
def _policy(text: bytes) -> Policy:
    return Policy.parse(from_json(text, allow_inf_nan=True))


def context_json(context: object, field: str) -> bytes:
    """Serialises one context, and checks its size, its depth and its numbers."""
    if len(text := to_json(context)) > _LARGEST_CONTEXT:
        raise InvalidInput(f"is {len(text)} bytes as JSON, and may be {_LARGEST_CONTEXT}", field)
    if is_deeper_than(_DEEPEST, text):
        raise InvalidInput(f"is nested more than {_DEEPEST} levels deep", field)
    if b"NaN" in text or b"Infinity" in text:
        try:
            from_json(text, allow_inf_nan=False)
        except ValueError:
            raise InvalidInput("holds NaN or Infinity, which JSON does not have", field) from None
    return text
