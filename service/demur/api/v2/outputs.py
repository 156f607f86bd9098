"""Decisions → output tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from demur.api.v2.shapes import Datatype, InferQuestion
from demur.api.v2.tensors import to_binary
from demur.errors import InvalidInput, show, show_all
from demur.serving.answers import Answer

DATATYPES: dict[str, Datatype] = {
    "id": "BYTES",
    "outcome": "BYTES",
    "label": "BYTES",
    "confidence": "FP64",
    "probabilities": "FP64",
    "suggestion": "BYTES",
    "reason": "BYTES",
    "queued": "BOOL",
}
_UNLESS_ASKED = ("id", "outcome", "label", "confidence", "probabilities")


class Wanted(NamedTuple):
    name: str
    binary: bool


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
    return wanted or [Wanted(name, binary) for name in _UNLESS_ASKED]


def written(answer: Answer, request_id: str | None, wanted: Sequence[Wanted], classes: int) -> tuple[bytes, bytes]:
    """The JSON, and the binary tensors that follow it. A tensor has no null: text is then empty, and a number NaN."""
    tensors, binary = [], []
    for name, is_binary in wanted:
        datatype, values = DATATYPES[name], [decision[name] for decision in answer["decisions"]]
        tensor: dict[str, Any] = {"name": name, "datatype": datatype, "shape": [len(values)]}
        data: Any = [value or "" for value in values] if datatype == "BYTES" else values
        if name == "probabilities":
            width = next((len(row) for row in values if row is not None), classes)
            data = np.concatenate([np.full(width, np.nan) if row is None else row for row in values])
            tensor["shape"].append(width)
        if is_binary:
            binary.append(to_binary(datatype, data))
        tensors.append(
            tensor | ({"parameters": {"binary_data_size": len(binary[-1])}} if is_binary else {"data": data})
        )
    document = {"model_name": answer["model"], "model_version": str(answer["version"]), "outputs": tensors}
    if request_id is not None:
        document["id"] = request_id
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY), b"".join(binary)
