"""POST /v1/models/{name}/predict. The gate calls `handle`; the router below only documents it."""

import hashlib
import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, NoReturn

import orjson
from fastapi import APIRouter, Header, Path
from pydantic import Field, SkipValidation, ValidationError
from pydantic_core import from_json, to_json

from demur.api.bodies import LARGEST_OTHER_BODY
from demur.api.dependencies import allowing
from demur.api.problems import responses
from demur.api.shapes import MOST_INSTANCES, Answer, DecisionAnswer, Question
from demur.errors import InvalidInput, NotFound, first_problem, show
from demur.rejection.policy import Policy
from demur.serving.access import Principal
from demur.serving.options import Role
from demur.serving.predicting import Prediction
from demur.serving.service import Service
from demur.store.idempotency import Key

ROUTE = "/v1/models/{name}/predict"
VERSION_ROUTE = "/v1/models/{name}/versions/{version}/predict"

_PATH = re.compile(r"/v1/models/([^/]+)(?:/versions/([^/]+))?/predict")
_KEY = re.compile(rb"[ -~]{1,255}")
_LARGEST_CONTEXT = 64 << 10
_DEEPEST = 32
_SHORT_POLICY = 2048  # bytes: longer ones are not remembered

_Value = float | str | bool | None


class PredictQuestion(Question):
    # The bundle checks each instance, since only it knows the features.
    instances: list[SkipValidation[dict[str, _Value] | list[_Value]]] = Field(
        min_length=1,
        max_length=MOST_INSTANCES,
        description="Each by feature name, or as a list in the model's order. Null is a missing value.",
    )
    policy: Policy | None = Field(None, description="Default: the model's.")
    context: list[Any] | None = Field(
        None, description="One JSON value per instance, up to 64 KiB: what a reviewer reads."
    )
    priority: int = Field(0, gt=-(2**31), lt=2**31, description="Higher is claimed first.")
    probabilities: bool = Field(False, description="Answer with each class's probability.")


class PredictedDecision(DecisionAnswer):
    probabilities: list[float] | None = Field(None, description="If asked for: in the order of the model's classes.")


class PredictAnswer(Answer):
    model: str
    version: int
    policy: Policy
    decisions: list[PredictedDecision]


class Target(NamedTuple):
    route: str
    model: str
    version: str | None


def target_of(path: str) -> Target | None:
    match = _PATH.fullmatch(path)
    return match and Target(VERSION_ROUTE if match[2] else ROUTE, match[1], match[2])


async def handle(
    service: Service, who: Principal, target: Target, headers: Mapping[bytes, bytes], body: bytes
) -> bytes:
    who.require(Role.CALLER)
    if target.version and not re.fullmatch(r"[0-9]{1,9}", target.version):
        raise NotFound(f"no version {show(target.version)}; versions are numbers")
    key = _key(who, target, headers.get(b"idempotency-key"), body)
    turn = await service.catalog.turn(target.model, len(body))
    try:
        question, policy = _parse(body)
        prediction = Prediction(
            caller=who.name,
            model=target.model,
            version=int(target.version) if target.version else None,
            instances=question.instances,
            policy=policy,
            contexts=question.context,
            priority=question.priority,
            probabilities=question.probabilities,
            key=key,
        )
        return orjson.dumps(await service.predicting.predict(prediction, turn), option=orjson.OPT_SERIALIZE_NUMPY)
    finally:
        turn.end()


def _parse(body: bytes) -> tuple[PredictQuestion, Policy | None]:
    try:
        # NaN and Infinity are let through here, so that the check that refuses them can say where they are.
        given = from_json(body, allow_inf_nan=True)
        policy = _take_policy(given) if isinstance(given, dict) else None
        question = PredictQuestion.model_validate(given)
    except ValidationError as error:
        problem = first_problem(error.errors())
        raise InvalidInput(problem.cause, problem.field or "body") from None
    except ValueError as error:
        if "recursion" in str(error):
            raise InvalidInput(f"is nested more than {_DEEPEST} levels deep", "body") from None
        raise InvalidInput(f"is not JSON: {error}", "body") from None
    if question.context is not None:
        if len(question.context) != len(question.instances):
            cause = f"expected one per instance ({len(question.instances)}), got {len(question.context)}; null is none"
            raise InvalidInput(cause, "context")
        for i, context in enumerate(question.context):
            _check_context(context, f"context[{i}]")
    return question, policy


def _take_policy(given: dict[str, Any]) -> Policy | None:
    if not isinstance(given.get("policy"), dict):
        return None  # absent, or left for the check of the whole body to refuse
    text = to_json(given.pop("policy"))
    if len(text) > LARGEST_OTHER_BODY:
        raise InvalidInput(f"is {len(text)} bytes as JSON, and may be {LARGEST_OTHER_BODY}", "policy")
    return _known_policy(text) if len(text) < _SHORT_POLICY else _known_policy.__wrapped__(text)


@lru_cache(maxsize=256)
def _known_policy(text: bytes) -> Policy:
    """Callers repeat a few policies, and checking one takes longer than checking a row."""
    return Policy.parse(from_json(text, allow_inf_nan=True))


def _check_context(context: object, field: str) -> None:
    if context is None:
        return
    if (size := len(to_json(context))) > _LARGEST_CONTEXT:
        raise InvalidInput(f"is {size} bytes as JSON, and may be {_LARGEST_CONTEXT}", field)
    level = [context]
    for _ in range(_DEEPEST + 1):
        if any(isinstance(value, float) and not math.isfinite(value) for value in level):
            raise InvalidInput("holds NaN or Infinity, which JSON does not have", field)
        containers = [value for value in level if isinstance(value, list | dict)]
        if not containers:
            return
        level = [inner for value in containers for inner in (value.values() if isinstance(value, dict) else value)]
    raise InvalidInput(f"is nested more than {_DEEPEST} levels deep", field)


def _key(who: Principal, target: Target, header: bytes | None, body: bytes) -> Key | None:
    if header is None:
        return None
    name = header[1:-1] if len(header) > 1 and header.startswith(b'"') and header.endswith(b'"') else header
    if not _KEY.fullmatch(name):
        raise InvalidInput("expected 1 to 255 printable ASCII characters, such as a UUID", "Idempotency-Key")
    return Key(who.name, name.decode(), hashlib.sha256(to_json(target) + body).hexdigest())


router = APIRouter(tags=["predict"], dependencies=[allowing(Role.CALLER)], responses=responses(404))
_IdempotencyKey = Annotated[
    str | None, Header(description="Send the same request again with it, and get the same answer for 24 hours.")
]


@router.post(ROUTE, response_model=PredictAnswer)
async def predict(name: str, question: PredictQuestion, idempotency_key: _IdempotencyKey = None) -> NoReturn:
    """Decide instances with the served version. Every decision is stored before the answer is sent."""
    raise AssertionError("the gate answers this route")


@router.post(VERSION_ROUTE, response_model=PredictAnswer)
async def predict_with_version(
    name: str, version: Annotated[int, Path(ge=1)], question: PredictQuestion, idempotency_key: _IdempotencyKey = None
) -> NoReturn:
    """The same with any version in the model's folder, served or not."""
    raise AssertionError("the gate answers this route")
