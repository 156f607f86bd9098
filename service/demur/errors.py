"""Every error that Demur reports to a user, and helpers for writing their messages.

An error's `code` is its class name in kebab case, such as `lease-taken`. It ends the `type` of the service's problem
document, and the client raises the class that has the same code. A released class is therefore never renamed.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

_LONGEST_VALUE = 60
_LONGEST_LIST = 12


class DemurError(Exception):
    """The message is written for the user: what was wrong, where, and what would do."""

    code: ClassVar[str] = "internal-error"

    def __init_subclass__(cls) -> None:
        cls.code = re.sub(r"\B([A-Z])", r"-\1", cls.__name__).lower()


class InvalidInput(DemurError):
    """A request, table, policy or option cannot be used as given."""

    def __init__(self, cause: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {cause}" if field else cause)
        self.cause = cause
        self.field = field


class TooLarge(InvalidInput):
    """The request's body is over a limit."""


class InvalidBundle(InvalidInput):
    """A bundle that was sent is damaged, is in no plain archive, or cannot be loaded within the limits."""


class IdempotencyKeyReused(InvalidInput):
    """The Idempotency-Key was already used for a different request."""


class TooManyQueues(InvalidInput):
    """The request names a new queue, and its model has `max_queues` already."""


class BundleError(DemurError):
    """A model's folder or a bundle cannot be loaded or written."""


class NotFound(DemurError):
    """There is no such model, decision, review or key."""


class Unauthenticated(DemurError):
    """The request has no key or session, or one that is not known."""


class SignInFailed(Unauthenticated):
    """The sign-on provider did not vouch for this person, or its ID token is not valid."""


class Forbidden(DemurError):
    """The key is known, but its role may not do this."""


class Conflict(DemurError):
    """The request was valid once, but something else happened first."""


class LeaseTaken(Conflict):
    """This is not the review's current lease. Usually it ran out, and another reviewer claimed the review."""


class LeaseReleased(Conflict):
    """The holder has given this lease up."""


class VerdictGiven(Conflict):
    """This lease has already given a different verdict."""


class ReviewResolved(Conflict):
    """The review already has its label."""


class ReviewEscalated(Conflict):
    """The review now waits for an admin."""


class ReviewCancelled(Conflict):
    """The caller withdrew or erased the decision."""


class ReviewExpired(Conflict):
    """The review waited longer than `review_ttl_seconds`."""


class DecisionChanged(Conflict):
    """The decision no longer has the revision that a correction names."""


class StaleRevision(Conflict):
    """The model's settings have changed since they were read."""


class ManagedByFile(Conflict):
    """The model has `managed_by = "file"`, so only its serving.toml changes its settings."""


class Unavailable(DemurError):
    """The same request may work later."""


class RequestTimeout(Unavailable):
    """The request's body arrived too slowly."""


class Overloaded(Unavailable):
    """More requests are waiting than the service can answer soon."""


class QueueFull(Unavailable):
    """The model has `max_pending` reviews waiting."""


class DatabaseUnavailable(Unavailable):
    """The database cannot be reached or used."""


class ProviderUnavailable(Unavailable):
    """The sign-on provider cannot be reached, or its answer cannot be used."""


class CacheUnavailable(Unavailable):
    """The folder for pushed versions is full, or cannot be written."""


class ModelUnavailable(Unavailable):
    """The model exists, but could not be loaded."""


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
