"""Decoding and encoding for POST /v1/models/{name}/predict."""

import math
from collections.abc import Sequence

import orjson
from pydantic_core import to_json

from demur.auth.scopes import checked_queue
from demur.bundle.manifest import Manifest
from demur.errors import InvalidInput
from demur.http.decoding import Headers, Reply, context_json, parse_json, parse_policy, validate
from demur.predict.answers import Decided
from demur.predict.shapes import PredictQuestion
from demur.records.references import References


class PredictRequest:
    def __init__(self, _: Headers, body: bytes) -> None:
        given, self.policy = parse_json(body), None
        if isinstance(given, dict) and isinstance(given.get("policy"), dict):  # `validate` refuses any other policy.
            self.policy = parse_policy(to_json(given.pop("policy")))
        question = validate(PredictQuestion, given)
        self.priority, self.wants_probabilities = question.priority, question.probabilities
        self.queue = None if question.queue is None else checked_queue(question.queue)
        self.due_seconds = question.due_seconds
        self._instances, self._contexts = question.instances, None
        self.references: References | None = question.references
        if self.references is not None:
            self._check_one_each(self.references, "references")
        if question.context is not None:
            self._check_one_each(question.context, "context")
            self._contexts = [context_json(context, f"context[{i}]") for i, context in enumerate(question.context)]

    def _check_one_each(self, values: Sequence[object], field: str) -> None:
        if len(values) != len(self._instances):
            cause = f"expected one per instance ({len(self._instances)}), got {len(values)}; null is none"
            raise InvalidInput(cause, field)

    def take_instances(self, _: Manifest) -> tuple[Sequence[object], Sequence[bytes] | None]:
        instances, self._instances = self._instances, []
        return instances, self._contexts

    def encode(self, decided: Decided) -> Reply:
        decisions, bundle = decided.decisions(), decided.bundle
        if self.references:
            for decision, reference in zip(decisions, self.references, strict=True):
                decision["reference"] = reference
        if (rows := decided.probabilities) is not None:
            for i, first in enumerate(rows[:, 0].tolist()):
                decisions[i]["probabilities"] = None if math.isnan(first) else rows[i]
        policy = orjson.Fragment(decided.policy)
        answer = {"model": bundle.model, "version": bundle.version, "policy": policy, "decisions": decisions}
        return b"application/json", orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY), {}
