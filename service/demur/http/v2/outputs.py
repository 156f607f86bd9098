"""Encoding decisions as output tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

from demur.errors import InvalidInput, show, show_all
from demur.http.v2.shapes import Datatype, InferQuestion
from demur.http.v2.tensors import to_binary
from demur.predict.answers import Decided
from demur.records.references import References

DATATYPES: dict[str, Datatype] = {
    "id": "BYTES",
    "outcome": "BYTES",
    "label": "BYTES",
    "confidence": "FP64",
    "probabilities": "FP64",
    "suggestion": "BYTES",
    "reason": "BYTES",
    "queued": "BOOL",
    "reference": "BYTES",
}
_DEFAULT_OUTPUTS = ("id", "outcome", "label", "confidence", "probabilities")


class Wanted(NamedTuple):
    name: str
    binary: bool
    always: bool = True  # Otherwise only if the request has references.


def wanted_in(question: InferQuestion) -> list[Wanted]:
    binary = (question.parameters or {}).get("binary_data_output") is True
    wanted: list[Wanted] = []
    for i, output in enumerate(question.outputs or ()):
        field, parameters = f"outputs[{i}]", output.parameters or {}
        if output.name not in DATATYPES or output.name in (each.name for each in wanted):
            raise InvalidInput(f"expected each of {show_all(DATATYPES)} at most once, got {show(output.name)}", field)
        if parameters.get("classification") or parameters.get("shared_memory_region"):
            raise InvalidInput("the classification and shared memory extensions are not served", field)
        wanted.append(Wanted(output.name, parameters.get("binary_data", binary) is True))
    return wanted or [*(Wanted(name, binary) for name in _DEFAULT_OUTPUTS), Wanted("reference", binary, always=False)]


def encode(
    decided: Decided, request_id: str | None, wanted: Sequence[Wanted], references: References | None
) -> tuple[bytes, bytes]:
    """Returns the JSON and the binary tensors. Tensors have no null, so it becomes empty text or NaN."""
    tensors, binary, decisions = [], [], decided.decisions()
    for name, is_binary, always in wanted:
        if not (always or references):
            continue
        datatype = DATATYPES[name]
        tensor: dict[str, Any] = {"name": name, "datatype": datatype, "shape": [len(decisions)]}
        data: Any
        if name == "probabilities":
            assert decided.probabilities is not None
            data, tensor["shape"] = decided.probabilities.ravel(), decided.probabilities.shape
        elif name == "reference":
            data = [reference or "" for reference in references or [None] * len(decisions)]
        elif datatype == "BYTES":
            data = [decision[name] or "" for decision in decisions]
        else:
            data = [decision[name] for decision in decisions]
        if is_binary:
            binary.append(to_binary(datatype, data))
        tensors.append(
            tensor | ({"parameters": {"binary_data_size": len(binary[-1])}} if is_binary else {"data": data})
        )
    document = {"model_name": decided.bundle.model, "model_version": str(decided.bundle.version), "outputs": tensors}
    if request_id is not None:
        document["id"] = request_id
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY), b"".join(binary)
