"""Finding one stored decision, and reading all that is known about it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from demur.auth.scopes import DEFAULT_QUEUE, Scope
from demur.bundle.decisions import describe
from demur.db.database import Transaction
from demur.decisions.shapes import Status, StoredDecision
from demur.errors import NotFound
from demur.records import attachments, history, ids, payloads, references, results, standing
from demur.registry.bundles import StoredBundle, get_bundle
from demur.reviews import lifecycle

_CHANGES = ("resolved", "resolved_by_machine", "corrected", "expired", "cancelled", "erased")
_REQUESTS_AT_ONCE = 100  # One request's results may be 160 KB.


@dataclass(frozen=True)
class Located:
    """Where a decision is stored."""

    id: str
    request: str
    index: int
    created_at: float
    caller: str
    bundle: StoredBundle
    rule: int
    idempotency_key: str | None
    result: results.Result
    queue: str


def locate(tx: Transaction, decision: str, scope: Scope, lock: bool) -> Located:
    """A decision outside the scope gives the same error as one that does not exist."""
    for found in locate_all(tx, [decision], scope, lock):
        return found
    raise NotFound("no decision has this id")


def locate_all(tx: Transaction, decisions: Iterable[str], scope: Scope, lock: bool = False) -> Iterator[Located]:
    """Those that exist and are in the scope. Their requests are locked in the order of their ids."""
    indices = ids.by_request(filter(ids.is_decision_id, decisions))
    query = f"""SELECT id, created_at, caller, bundle, rule, idempotency_key, results, queue FROM requests
                WHERE id IN (...) ORDER BY id{" FOR UPDATE" if lock else ""}"""
    requests, bundle_of = sorted(indices), cache(partial(get_bundle, tx))
    for start in range(0, len(requests), _REQUESTS_AT_ONCE):
        rows = tx.run_in(query, requests[start : start + _REQUESTS_AT_ONCE])
        for request, created_at, caller, bundle_id, rule, key, packed, queue in rows:
            bundle = bundle_of(bundle_id)
            visible = scope.covers_decision(bundle.model, caller) and scope.covers_queue(bundle.model, queue)
            for index in indices[request]:
                if visible and index < results.count(packed):
                    decision, result = ids.decision_id(request, index), results.result_at(packed, index)
                    yield Located(decision, request, index, created_at, caller, bundle, rule, key, result, queue)


def is_pending(tx: Transaction, decision: str) -> bool:
    review = lifecycle.find(tx, decision, lock=False)
    return review is not None and review.is_awaited


def status_of(label: int | None, awaited: bool) -> Status:
    """From the label that stands, and whether the decision's review is open."""
    if label is not None:
        return "decided"
    return "pending" if awaited else "unanswered"


def changes_in(entries: list[history.HistoryEntry]) -> list[history.HistoryEntry]:
    """The entries that make a new revision. An open audit adds none, so a revision does not reveal it."""
    return [entry for entry in entries if entry.action in _CHANGES]


def sent(tx: Transaction, found: Located, review: lifecycle.Review | None, images: bool = True) -> tuple[Any, Any]:
    """The instance and the context. The instance is None only once it was erased, or retention removed it."""
    instance, context = (
        (review.instance, review.read_context()) if review else payloads.read(tx, found.request, found.index)
    )
    return attachments.whole(tx, found.id, instance, () if images else found.bundle.images), context


def _without_audit(entries: list[history.HistoryEntry]) -> list[history.HistoryEntry]:
    """The audit of a machine's verdict follows the entries of the review that it settled."""
    start = next((i + 1 for i, entry in enumerate(entries) if entry.action == "resolved_by_machine"), 0)
    return entries[:start] + [entry for entry in entries[start:] if entry.action in ("feedback", *_CHANGES)]


def read(tx: Transaction, decision: str, scope: Scope, sees_audits: bool, images: bool = True) -> StoredDecision:
    found = locate(tx, decision, scope, lock=False)
    bundle, result = found.bundle, found.result
    review = lifecycle.find(tx, decision, lock=False)
    label, decided_by, feedback = standing.of(tx, decision, result.label)

    policy, rule = map(json.loads, tx.run("SELECT policy, thresholds FROM rules WHERE id = ?", found.rule)[0])
    first = history.HistoryEntry(
        at=found.created_at,
        actor=found.caller or None,
        action="decided",
        label=bundle.class_name(result.label),
        note=None,
        version=bundle.version,
        policy=policy,
        rule=rule,
    )
    later = history.of(tx, decision, bundle)
    if review and review.kind == "audit" and review.is_open and not sees_audits:
        later = _without_audit(later)

    instance, context = sent(tx, found, review, images)
    return StoredDecision(
        **describe([result], bundle.classes, queued=result.queued)[0]
        | {"id": decision, "label": bundle.class_name(label)},
        created_at=found.created_at,
        model=bundle.model,
        version=bundle.version,
        policy=policy,
        caller=found.caller or None,
        reference=references.of(tx, [decision]).get(decision),
        queue=None if found.queue == DEFAULT_QUEUE else found.queue,
        due_at=review.due_at if review and review.is_awaited else None,
        overdue=bool(review and review.is_awaited and review.overdue),
        status=status_of(label, review is not None and review.is_awaited),
        decided_by=decided_by,
        feedback=bundle.class_name(feedback),
        instance=bundle.by_name(instance),
        context=context,
        history=[first, *later],
        revision=len(changes_in(later)),
    )
