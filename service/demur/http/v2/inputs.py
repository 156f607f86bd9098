"""Reading instances, contexts, references and a policy from a request's tensors and parameters."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from pydantic_core import from_json, to_json

from demur.auth.scopes import checked_queue
from demur.bundle.images.files import as_base64
from demur.bundle.manifest import Feature, Manifest
from demur.bundle.settings import LONGEST_DUE_SECONDS
from demur.bundle.values import MISSING_MARKS
from demur.errors import InvalidInput, show, show_all
from demur.http.decoding import context_json, parse_policy
from demur.http.v2.shapes import InputTensor
from demur.rejection.policy import Policy
from demur.shapes import LONGEST_REFERENCE, MOST_INSTANCES

CONTEXT = "context"
REFERENCE = "reference"
_PARAMETERS = ("cost", "policy", "review_priority")


def policy_in(parameters: Mapping[str, Any]) -> Policy | None:
    """Parameters for other servers are ignored. One that looks like a misspelt or misplaced policy is refused."""
    for name in parameters.keys() - {*_PARAMETERS, "priority"}:
        if name in Policy.model_fields or get_close_matches(name[:100].lower(), _PARAMETERS, cutoff=0.75):
            raise InvalidInput(f"{show(name)} is not known; give cost, or policy as JSON text", "parameters")
    cost, text = parameters.get("cost"), parameters.get("policy")
    if cost is not None and text is not None:
        raise InvalidInput("give cost or policy, not both", "parameters")
    if text is None:
        return None if cost is None else parse_policy(to_json({"cost": cost}))
    if not isinstance(text, str):
        raise InvalidInput(f"expected JSON text, got {show(text)}", "parameters.policy")
    try:
        return parse_policy(text.encode())
    except ValueError as error:
        raise InvalidInput(f"is not JSON: {error}", "parameters.policy") from None


def priority_in(parameters: Mapping[str, Any]) -> int:
    """Triton's `priority` is not used: it is about scheduling, and a lower number goes first."""
    priority = parameters.get("review_priority", 0)
    if type(priority) is not int or abs(priority) >= 2**31:
        raise InvalidInput(f"expected a 32-bit integer, got {show(priority)}", "parameters.review_priority")
    return priority


def queue_in(parameters: Mapping[str, Any]) -> str | None:
    return None if (name := parameters.get("queue")) is None else checked_queue(name, "parameters.queue")


def due_seconds_in(parameters: Mapping[str, Any]) -> float | None:
    seconds: float | None = parameters.get("due_seconds")
    if seconds is not None and not (type(seconds) in (int, float) and 0 < seconds <= LONGEST_DUE_SECONDS):
        cause = f"expected a number above 0 and up to {LONGEST_DUE_SECONDS:,}, got {show(seconds)}"
        raise InvalidInput(cause, "parameters.due_seconds")
    return seconds


def instances_in(
    tensors: Sequence[InputTensor], elements: Sequence[list[Any]], manifest: Manifest
) -> tuple[list[Sequence[Any]], list[bytes] | None, list[str | None] | None]:
    """Returns the instances, and their contexts and references if there are extra tensors of those names."""
    names = [feature.name for feature in manifest.features]
    given = {tensor.name: (tensor, values) for tensor, values in zip(tensors, elements, strict=True)}
    if len(given) != len(tensors):
        raise InvalidInput("two tensors have the same name", "inputs")

    def extra(name: str) -> list[Any] | None:
        return _texts(given.pop(name)[1], name) if name in given and name not in names and len(given) > 1 else None

    # The plural is /v1's name, and serves a model that has a feature named `reference`.
    contexts, references = extra(CONTEXT), extra(f"{REFERENCE}s" if f"{REFERENCE}s" in given else REFERENCE)
    columns = _matrix_columns(*given.popitem()[1], names) if len(given) == 1 else _named_columns(given, names)
    if not 0 < len(columns[0][1]) <= MOST_INSTANCES:
        raise InvalidInput(f"expected 1 to {MOST_INSTANCES:,} rows, got {len(columns[0][1]):,}", "inputs")
    typed = (
        _from_strings(values, feature, tensor.name) if tensor.datatype == "BYTES" else values
        for (tensor, values), feature in zip(columns, manifest.features, strict=True)
    )
    rows: list[Sequence[Any]] = list(zip(*typed, strict=True))
    return (
        rows,
        None if contexts is None else _contexts(contexts, len(rows)),
        None if references is None else _references(references, len(rows)),
    )


_Column = tuple[InputTensor, list[Any]]


def _matrix_columns(tensor: InputTensor, values: list[Any], names: Sequence[str]) -> list[_Column]:
    """Splits a [rows, features] tensor. A flat tensor is one row, or one column if the model has one feature."""
    is_column = len(tensor.shape) == 1 and (len(names) == 1 or tensor.name in names)
    if (1 if is_column else tensor.shape[-1]) != len(names):
        cause = f"expected [rows, {len(names)}] for {show_all(names)}, or a tensor for each; got {tensor.shape}"
        raise InvalidInput(cause, "inputs[0].shape")
    return [(tensor, values[i :: len(names)]) for i in range(len(names))]


def _named_columns(given: Mapping[str, _Column], names: Sequence[str]) -> list[_Column]:
    if unknown := sorted(given.keys() - set(names)):
        raise InvalidInput(f"unknown feature {show_all(unknown)}; the features are {show_all(names)}", "inputs")
    if missing := [name for name in names if name not in given]:
        raise InvalidInput(f"no tensor for {show_all(missing)}", "inputs")
    rows = given[names[0]][0].shape[0]
    for name, (tensor, _) in given.items():
        if tensor.shape not in ([rows], [rows, 1]):
            raise InvalidInput(
                f"expected the shape [{rows}] or [{rows}, 1] for {show(name)}, got {tensor.shape}", "inputs"
            )
    return [given[name] for name in names]


def _from_strings(values: list[Any], feature: Feature, tensor: str) -> list[Any]:
    if feature.type == "image":  # A binary tensor may hold the files themselves.
        return [as_base64(value) if isinstance(value, bytes) else value for value in values]
    texts = _texts(values, tensor)
    return list(map(_number_in_text, texts)) if feature.type == "number" else texts


def _texts(values: list[Any], tensor: str) -> list[Any]:
    if bytes in set(map(type, values)):
        raise InvalidInput(f"expected UTF-8 strings in the tensor {show(tensor)}", "inputs")
    return values


def _number_in_text(value: object) -> object:
    """A tensor has one type, so a table with categories comes as text throughout."""
    if isinstance(value, str):
        if value.strip().lower() in MISSING_MARKS:
            return None
        with suppress(ValueError):
            if "_" not in value and math.isfinite(number := float(value)):
                return number
    return value


def _references(values: list[Any], rows: int) -> list[str | None]:
    """Tensors have no null, so empty text is none."""
    if len(values) != rows:
        raise InvalidInput(f"expected one per row ({rows}), got {len(values)}", REFERENCE)
    for i, value in enumerate(values):
        if value is not None and not (isinstance(value, str) and len(value) <= LONGEST_REFERENCE):
            cause = f"expected text of at most {LONGEST_REFERENCE} characters in a BYTES tensor, got {show(value)}"
            raise InvalidInput(cause, f"{REFERENCE}[{i}]")
    return [value or None for value in values]


def _contexts(values: list[Any], rows: int) -> list[bytes]:
    """Text that is a JSON object is shown field by field, and any other as it is."""
    if len(values) != rows:
        raise InvalidInput(f"expected one per row ({rows}), got {len(values)}", CONTEXT)
    contexts = []
    for i, value in enumerate(values):
        context = None if value == "" else value
        if isinstance(value, str) and value.startswith("{"):
            with suppress(ValueError):
                context = from_json(value)
        contexts.append(context_json(context, f"{CONTEXT}[{i}]"))
    return contexts
