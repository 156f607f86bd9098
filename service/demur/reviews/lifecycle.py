"""A review's row and its states.

A review is open while it is pending or escalated. It is settled exactly once: as resolved, expired or cancelled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from pydantic_core import from_json

from demur.auth.scopes import DEFAULT_QUEUE
from demur.db.database import Transaction
from demur.events import outbox
from demur.events.shapes import EventType
from demur.records import counts, history, ids, labels, machine_labels
from demur.records.labels import Given, NewLabel
from demur.registry.bundles import StoredBundle, get_bundle
from demur.reviews import totals

Kind = Literal["review", "audit"]
State = Literal["pending", "escalated", "resolved", "expired", "cancelled"]

KINDS: tuple[Kind, ...] = ("review", "audit")
# The history leaves out a review's later claims, since a lease can lapse or be given back any number of times.
CLAIMS_IN_HISTORY = 20


@dataclass(frozen=True)
class Review:
    decision: str
    model: str
    bundle: int
    caller: str
    kind: Kind | Literal["known"]  # A known-answer case has no decision; see known_cases.py.
    state: State
    priority: int
    verdicts_needed: int
    suggestion: int
    confidence: float | None
    created_at: float
    settled_at: float | None
    lease: str | None
    holder: str | None
    lease_expires_at: float | None
    released_at: float | None  # when the latest lease ended in a skip
    claims: int
    skips: int
    guidelines_revision: int | None  # as of the latest claim
    instance: bytes | None
    context: bytes | None
    queue: str
    due_at: float | None
    overdue: int  # 1 once it was seen open after `due_at`
    for_machine: int  # 1 while it is kept for machine reviewers
    claimed_at: float | None  # when the latest lease began
    disputed: int  # 1 for an audit that waits, or waited, for a second opinion; see confirming.py

    @property
    def is_open(self) -> bool:
        return self.settled_at is None

    @property
    def is_awaited(self) -> bool:
        """Whether its caller still waits for a label."""
        return self.is_open and self.kind == "review"

    @property
    def named_queue(self) -> str | None:
        return None if self.queue == DEFAULT_QUEUE else self.queue

    def read_context(self) -> Any:
        """None if the caller sent none, or it was erased."""
        return from_json(self.context or b"null")


SELECT = f"SELECT {', '.join(field.name for field in fields(Review))} FROM reviews"


def find(tx: Transaction, decision: str, lock: bool) -> Review | None:
    if not ids.is_decision_id(decision):
        return None
    row = tx.one(f"{SELECT} WHERE decision = ?{' FOR UPDATE' if lock else ''}", decision)
    return None if row is None else Review(*row)


def lock_free(tx: Transaction, decisions: Sequence[str]) -> dict[str, Review]:
    """Locks those of these reviews that nobody else has locked, and returns them."""
    query = f"{SELECT} WHERE decision IN (...) FOR UPDATE SKIP LOCKED"
    rows = tx.run_in(query, [each for each in decisions if ids.is_decision_id(each)])
    return {row[0]: Review(*row) for row in rows}


def resolve(
    tx: Transaction,
    review: Review,
    bundle: StoredBundle,
    known: Given,
    label: int,
    actor: str | None = None,
    note: str | None = None,
) -> NewLabel:
    """End a locked, open review with a label. An audit makes an event only if it overturns the model's.

    `known` has the decision's labels so far. If an admin corrected it while its audit waited, the audit takes the
    admin's label. Otherwise feedback outranks the label of verdicts, which have no `actor`.
    """
    assert review.kind != "known"
    if (corrected := known.get("correction") if review.kind == "audit" else None) is not None:
        label = corrected
    elif actor is None:
        label = known.get("feedback", label)
    history.add(tx, review.decision, actor, "resolved", label, note)
    settle(tx, review, "resolved")
    (change,) = labels.put(tx, review.kind, {review.decision: label}, {review.decision: known}, bundle)
    if review.disputed:
        labels.count_audit_apart(tx, labels.RECHECKED, review.decision, label)
    if review.kind == "review":
        outbox.add(tx, "review.resolved", bundle, review.caller, review.decision, label)
    elif corrected is None and label != review.suggestion:
        outbox.add(tx, "decision.corrected", bundle, review.caller, review.decision, label, review.suggestion)
    made = change.result  # The review's suggestion may be a machine's.
    return NewLabel(bundle.model, bundle.version, not made.reason, review.kind, label == made.suggestion)


def escalate(tx: Transaction, review: Review, actor: str | None, note: str | None) -> None:
    """Take a locked, pending review out of the queue, for an admin to decide."""
    tx.send("UPDATE reviews SET state = 'escalated', lease_expires_at = NULL WHERE decision = ?", review.decision)
    if review.kind != "known":
        totals.add(tx, review.model, {totals.ESCALATED: 1}, queue=review.queue)
    history.add(tx, review.decision, actor, "escalated", note=note)


def withdraw(tx: Transaction, review: Review, state: Literal["expired", "cancelled"], actor: str | None) -> None:
    """End a locked, open review without a label. An audit makes no event, since the model's label stands."""
    if review.kind == "known":
        end_known_case(tx, review.decision, state)
        return
    settle(tx, review, state)
    of_machine = review.kind == "audit" and machine_labels.of(tx, review.decision)
    counts.add_withdrawn(tx, review.decision, review.created_at, machine_labels.AUDITS if of_machine else review.kind)
    history.add(tx, review.decision, actor, state)
    if review.kind == "review":
        kind: EventType = "review.expired" if state == "expired" else "review.cancelled"
        outbox.add(tx, kind, get_bundle(tx, review.bundle), review.caller, review.decision)


def expire(tx: Transaction, model: str, ttl_seconds: float, limit: int) -> int:
    """End open reviews older than their time to live, except those that someone is working on.

    Escalated ones expire too: the time to live tells the caller how long it may have to wait, whoever is to answer.
    """
    now = tx.now()
    rows = tx.run(
        f"""{SELECT} WHERE model = ? AND settled_at IS NULL AND decision < ?
            AND (lease_expires_at IS NULL OR lease_expires_at <= ?) ORDER BY decision LIMIT ? FOR UPDATE SKIP LOCKED""",
        *(model, ids.first_id_at(now - ttl_seconds), now, limit),
    )
    for row in rows:
        withdraw(tx, Review(*row), "expired", None)
    return len(rows)


def settle(tx: Transaction, review: Review, state: State) -> None:
    """Close a locked review, and take it out of the totals. The caller sees to its label and its event."""
    tx.send(
        "UPDATE reviews SET state = ?, settled_at = ?, lease_expires_at = NULL, for_machine = 0 WHERE decision = ?",
        *(state, tx.now(), review.decision),
    )
    if review.skips:
        tx.send("DELETE FROM skips WHERE decision = ?", review.decision)
    if review.verdicts_needed > 1:
        tx.send("UPDATE verdicts SET waiting = 0 WHERE decision = ?", review.decision)
    changes = {
        review.kind: -1,
        totals.ESCALATED: -(review.state == "escalated"),
        totals.OVERDUE: -(review.kind == "review" and review.overdue),
        totals.FOR_MACHINE: -review.for_machine,
    }
    totals.add(tx, review.model, changes, queue=review.queue)
    counts.add_work(tx, review.bundle, [(counts.NOBODY, {"resolved" if state == "resolved" else "withdrawn": 1})])


def end_known_case(tx: Transaction, review: str, state: State) -> None:
    """A known-answer case has no decision, so its end makes no label, event or count."""
    tx.send(
        """UPDATE reviews SET state = ?, settled_at = ?, lease_expires_at = NULL, instance = NULL, context = NULL
           WHERE decision = ? AND settled_at IS NULL""",
        *(state, tx.now(), review),
    )
    tx.send("DELETE FROM skips WHERE decision = ?", review)
    tx.send("UPDATE verdicts SET waiting = 0 WHERE decision = ? AND waiting = 1", review)
