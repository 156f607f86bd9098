"""Every error that Demur reports to a user.

DemurError
├── InvalidInput       a request, table, policy or option that cannot be used as given
├── BundleError        a model folder or bundle that cannot be loaded or written
├── NotFound           no such model, decision, review or key
├── Conflict           the request was valid once, but something else happened first
├── Unauthenticated    no key, or a key that is not known
├── Forbidden          a known key whose role may not do this
└── Unavailable        overload or an unreachable database; the same request may work later
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_LONGEST_VALUE = 60
_LONGEST_LIST = 12


class DemurError(Exception):
    """The message is written for the user: what was wrong, where, and what would do."""


class InvalidInput(DemurError):
    def __init__(self, cause: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {cause}" if field else cause)
        self.cause = cause
        self.field = field


class BundleError(DemurError):
    pass


class NotFound(DemurError):
    pass


class Conflict(DemurError):
    pass


class Unauthenticated(DemurError):
    pass


class Forbidden(DemurError):
    pass


class Unavailable(DemurError):
    pass


def show(value: object) -> str:
    """A user's value, short and with control characters escaped, for a message."""
    if isinstance(value, Mapping):
        return "an object"
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}"
    if isinstance(value, int) and value.bit_length() > 128:
        return "a number of more than 38 digits"
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def show_all(values: Iterable[object]) -> str:
    """Several values for a message; a long list is cut."""
    values = list(values)
    more = f" and {len(values) - _LONGEST_LIST} more" if len(values) > _LONGEST_LIST else ""
    return ", ".join(map(show, values[:_LONGEST_LIST])) + more


def field_path(parts: Iterable[str | int]) -> str:
    """`("instances", 3, "age")` as `instances[3].age`."""
    steps = (f"[{part}]" if isinstance(part, int) else f".{part[:_LONGEST_VALUE]}" for part in parts)
    return "".join(steps).removeprefix(".")


def first_problem(problems: Sequence[Mapping[str, Any]], *root: str) -> InvalidInput:
    """The first of pydantic's `ValidationError.errors()`, in Demur's words.

    An unknown key goes first: when it is a misspelling, it explains the missing one.
    """
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    message = problem["msg"]
    match problem["type"]:
        case "missing":
            cause = "is required"
        case "extra_forbidden":
            cause = "is not a known key"
        case "value_error":
            cause = message.removeprefix("Value error, ")
        case "model_type" | "dict_type" | "model_attributes_type":
            cause = f"expected an object, got {show(problem['input'])}"
        case "too_long" | "too_short":
            cause = message[0].lower() + message[1:].replace(" after validation", "")
        case _:
            cause = f"{message[0].lower()}{message[1:]}, got {show(problem['input'])}".removeprefix("input ")
    return InvalidInput(cause, field_path([*root, *problem["loc"]]) or None)
