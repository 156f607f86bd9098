"""Decoding and encoding for POST /v2/models/{name}/infer."""

import re
from collections.abc import Sequence

from demur.bundle.manifest import Manifest
from demur.errors import InvalidInput
from demur.http.decoding import Headers, Reply, parse_json, validate
from demur.http.v2 import inputs, outputs, tensors
from demur.http.v2.shapes import InferQuestion
from demur.predict.answers import Decided
from demur.records.references import References

_JSON_LENGTH = "inference-header-content-length"


class InferRequest:
    def __init__(self, headers: Headers, body: bytes) -> None:
        length = _json_length(headers, body)
        question = validate(InferQuestion, parse_json(body[:length]))
        self._id, self._tensors, self._wanted = question.id, question.inputs, outputs.wanted_in(question)
        self._elements = tensors.read_all(question.inputs, body[length:])
        self.policy = inputs.policy_in(question.parameters or {})
        self.priority = inputs.priority_in(question.parameters or {})
        self.queue = inputs.queue_in(question.parameters or {})
        self.due_seconds = inputs.due_seconds_in(question.parameters or {})
        self.references: References | None = None
        self.wants_probabilities = any(output.name == "probabilities" for output in self._wanted)

    def take_instances(self, manifest: Manifest) -> tuple[Sequence[object], Sequence[bytes] | None]:
        taken, self._tensors, self._elements = (self._tensors, self._elements), [], []
        instances, contexts, self.references = inputs.instances_in(*taken, manifest)
        return instances, contexts

    def encode(self, decided: Decided) -> Reply:
        document, binary = outputs.encode(decided, self._id, self._wanted, self.references)
        if not binary:
            return b"application/json", document, {}
        return b"application/octet-stream", document + binary, {_JSON_LENGTH: str(len(document))}


def _json_length(headers: Headers, body: bytes) -> int:
    if headers.get(b"content-encoding", b"identity") != b"identity":
        raise InvalidInput("compressed bodies are not taken; send binary tensors instead", "Content-Encoding")
    given = headers.get(_JSON_LENGTH.encode(), b"%d" % len(body))
    if not re.fullmatch(rb"[0-9]{1,9}", given) or int(given) > len(body):
        raise InvalidInput(f"expected a length within the body's {len(body)} bytes", _JSON_LENGTH.title())
    return int(given)
