"""References: the ids that callers give their instances. A request's row holds all of its own, as one JSON list."""

from collections.abc import Iterable, Sequence

import orjson

from demur.db.database import Transaction
from demur.records import ids, reference_index

References = Sequence[str | None]  # One for each instance of a request.

_REQUESTS_AT_ONCE = 20  # One request's references may be megabytes.


def serialise(references: References | None) -> bytes | None:
    return orjson.dumps(references) if references and any(references) else None


def of(tx: Transaction, decisions: Iterable[str]) -> dict[str, str]:
    """By decision. One that has no reference, or no longer has it, is left out."""
    indices = ids.by_request(decisions)
    query = "SELECT id, caller_references FROM requests WHERE caller_references IS NOT NULL AND id IN (...)"
    found: dict[str, str] = {}
    requests = list(indices)
    for start in range(0, len(requests), _REQUESTS_AT_ONCE):
        for request, packed in tx.run_in(query, requests[start : start + _REQUESTS_AT_ONCE]):
            own = orjson.loads(packed)
            found |= {ids.decision_id(request, i): own[i] for i in indices[request] if i < len(own) and own[i]}
    return found


def erase(tx: Transaction, model: str, decision: str) -> None:
    """The request must be locked: other decisions share its row."""
    request, index = ids.split(decision)
    if (own := _read(tx, request)) and (reference := own[index]):
        own[index] = None
        _store(tx, request, own)
        reference_index.remove(tx, model, reference, decision)


def keep_only(tx: Transaction, request: str, decisions: Iterable[str]) -> None:
    """For retention, which later removes whole runs from the index."""
    kept, before = ids.by_request(decisions)[request], _read(tx, request)
    if (after := [each if i in kept else None for i, each in enumerate(before)]) != before:
        _store(tx, request, after)


def _read(tx: Transaction, request: str) -> list[str | None]:
    return list(orjson.loads(tx.value("SELECT caller_references FROM requests WHERE id = ?", request) or b"[]"))


def _store(tx: Transaction, request: str, references: References) -> None:
    tx.run("UPDATE requests SET caller_references = ? WHERE id = ?", serialise(references), request)
