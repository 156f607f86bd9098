"""Changing a decision's outcome: its caller cancels the review, or an admin corrects the label."""

from itertools import takewhile

from demur.auth.scopes import Scope
from demur.db.database import Transaction
from demur.decisions.reading import Located, changes_in, locate, sent
from demur.errors import Conflict, DecisionChanged, show
from demur.events import outbox
from demur.records import counts, history, labels, standing
from demur.records.history import HistoryEntry
from demur.records.labels import NewLabel, Source
from demur.reviews import checks, lifecycle, verdicts


def cancel(tx: Transaction, decision: str, scope: Scope, actor: str) -> None:
    """Withdraw a pending review. Doing so twice is no error."""
    found = locate(tx, decision, scope, lock=True)
    # An audit is not the caller's to see, or to cancel.
    review = lifecycle.find(tx, decision, lock=True) if found.result.reason else None
    if review and review.is_awaited:
        lifecycle.withdraw(tx, review, "cancelled", actor)
    elif not (review and review.state == "cancelled"):
        raise Conflict("this decision has no pending review to cancel")


def correct(
    tx: Transaction, decision: str, scope: Scope, actor: str, name: str, note: str | None, revision: int | None = None
) -> NewLabel | None:
    """Settles an open review, or replaces the current label. Doing so twice is no error, and is kept once.

    A pending audit keeps its place in the queue. Admins look at the decisions that someone complained of, so audits
    that they settled out of turn would not be a random sample. A disputed audit has had its turn, and is settled.
    """
    found = locate(tx, decision, scope, lock=True)
    label = found.bundle.class_index(name, "label")
    review = lifecycle.find(tx, decision, lock=True)
    given = labels.of(tx, decision)
    current = standing.of(tx, decision, found.result.label).label
    changes = changes_in(history.of(tx, decision, found.bundle))
    if not note or sent(tx, found, review)[0] is None:  # Notes go with the instance, when it is erased or removed.
        note = None
    is_open = review is not None and review.is_open
    audit_waits = review is not None and (review.kind, review.state) == ("audit", "pending") and not review.disputed
    settles = is_open and not audit_waits

    if not settles and _is_repeat(changes, actor, name, note):
        return None
    if revision not in (None, len(changes)):
        now = "it has no label" if current is None else f"its label is now {show(found.bundle.class_name(current))}"
        raise DecisionChanged(f"the decision has changed since you read it, and {now}; read it again")

    if "feedback" not in given:
        verdicts.recheck(tx, checks.Source.ADMINS, {decision: label})
    if review and settles:
        if "correction" in given:
            _replace_label(tx, found, given, label, current)
        return lifecycle.resolve(tx, review, found.bundle, labels.of(tx, decision), label, actor, note)
    # A label that only confirms the model's is stored while an audit waits, so that its verdict cannot overturn it.
    stores = label != current or (audit_waits and "correction" not in given)
    if stores or note:
        history.add(tx, decision, actor, "corrected", label, note)
    if stores:
        _replace_label(tx, found, given, label, current)
    return None


def _is_repeat(changes: list[HistoryEntry], actor: str, name: str, note: str | None) -> bool:
    """Whether this same correction was already made, and no other label was given since."""
    latest = takewhile(lambda entry: entry.label in (name, None), reversed(changes))
    return any((entry.actor or "", entry.label, entry.note) == (actor, name, note) for entry in latest)


def _replace_label(tx: Transaction, found: Located, given: dict[Source, int], label: int, current: int | None) -> None:
    sources: list[Source] = [source for source in given if source != "feedback"]
    for source in sources or ["correction"]:
        labels.put(tx, source, {found.id: label})
    if label != current:
        _count_overturned(tx, found, given.get("review", given.get("audit", None if sources else current)))
        outbox.add(tx, "decision.corrected", found.bundle, found.caller, found.id, label, current)


def _count_overturned(tx: Transaction, found: Located, before: int | None) -> None:
    agreeing = tx.run("SELECT reviewer FROM verdicts WHERE decision = ? AND label = ?", found.id, before)
    counts.add_work(tx, found.bundle.id, [(reviewer, {"overturned": 1}) for (reviewer,) in agreeing])
