"""What the holder of a lease can do: give a verdict, renew, release or escalate.

A lease that has lapsed still works until somebody else takes the review. Each of these may be sent twice.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from demur.auth.scopes import Scope
from demur.db.database import Transaction
from demur.errors import (
    Conflict,
    DemurError,
    InvalidInput,
    LeaseReleased,
    LeaseTaken,
    NotFound,
    ReviewCancelled,
    ReviewEscalated,
    ReviewExpired,
    ReviewResolved,
    VerdictGiven,
    show,
)
from demur.records import history
from demur.records.labels import NewLabel
from demur.registry.review_settings import settings_of
from demur.reviews import checks, confirming, known_cases, lifecycle, machines, verdicts
from demur.reviews.lifecycle import CLAIMS_IN_HISTORY, Review, State
from demur.reviews.verdicts import Background

_REFUSALS = (Conflict, InvalidInput, NotFound)
_MOST_VERDICTS = 3
_MOST_SKIPS = 5
_NOT_PENDING = {
    "resolved": ReviewResolved,
    "escalated": ReviewEscalated,
    "cancelled": ReviewCancelled,
    "expired": ReviewExpired,
}


@dataclass(frozen=True)
class Lease:
    decision: str
    token: str
    scope: Scope  # With keys, only the reviewer who holds the lease may use it.

    def matches(self, token: str | None, holder: str | None) -> bool:
        return token == self.token and self.scope.actor in (None, holder)


class Verdict(NamedTuple):
    lease: Lease
    name: str  # of a class
    note: str | None


Outcome = tuple[State, NewLabel | None]  # The review's state as the reviewer may know it, and its label if it is new.


def give_verdict(tx: Transaction, lease: Lease, name: str, note: str | None) -> Outcome:
    return _give(tx, _locked(tx, lease), lease, name, note)


def give_verdicts(tx: Transaction, given: Sequence[Verdict]) -> list[Outcome | DemurError | None]:
    """A verdict that is refused does not fail the others. None is for one that was left out, to be given alone: its
    review is locked or unknown, or an earlier one of these has it.
    """
    free = lifecycle.lock_free(tx, [verdict.lease.decision for verdict in given])
    found = {i: review for i, verdict in enumerate(given) if (review := free.pop(verdict.lease.decision, None))}
    outcomes: list[Outcome | DemurError | None] = [None] * len(given)
    # In this order, two batches do not deadlock over their reviewers' schedules of known answers.
    for i, review in sorted(found.items(), key=lambda each: (each[1].holder or "", each[1].model, each[1].queue)):
        try:
            outcomes[i] = _give(tx, _as_seen(tx, review, given[i].lease), *given[i])
        except _REFUSALS as error:
            outcomes[i] = error
    return outcomes


def _give(tx: Transaction, review: Review, lease: Lease, name: str, note: str | None) -> Outcome:
    """Raises `_REFUSALS` only before it has written anything."""
    background = verdicts.background_of(tx, review)
    bundle, stored = background.bundle, background.verdicts
    label = bundle.class_index(name, "label")
    for token, reviewer, given, _ in stored:
        if lease.matches(token, reviewer):
            if given != label:
                raise VerdictGiven(
                    f"this lease already gave the verdict {show(bundle.classes[given])}; an admin can correct it"
                )
            return review.state, None

    _check_held(review, lease)
    if review.for_machine and not background.settings.machine_seconds:
        raise LeaseReleased("this model's machine reviewers were stopped, so the review goes to a person")
    # A machine's verdict has no vote in its own audit.
    earlier = [(reviewer, given) for _, reviewer, given, source in stored if source != checks.Source.AUDITS]
    review = verdicts.store(tx, review, background, label, earlier)
    history.add(tx, review.decision, review.holder, "verdict", label, note, review.guidelines_revision)
    votes = Counter([label, *(given for _, given in earlier)])
    state, new_label = _after_verdict(tx, review, background, label, votes)
    return "resolved" if review.disputed else state, new_label


def _after_verdict(tx: Transaction, review: Review, background: Background, label: int, votes: Counter[int]) -> Outcome:
    if machines.settles(review, background.labels):
        machines.answer(tx, review, label)
        return "resolved", None
    if votes[label] >= review.verdicts_needed:
        if review.kind == "known":
            lifecycle.end_known_case(tx, review.decision, "resolved")
            return "resolved", None
        if review.kind == "audit" or review.verdicts_needed > 1:
            checks.judge(tx, checks.Source.VOTES, {review.decision: label})
        return "resolved", lifecycle.resolve(tx, review, background.bundle, background.labels, label)
    if votes.total() >= _MOST_VERDICTS:
        lifecycle.escalate(tx, review, None, "three reviewers gave three different verdicts")
        return "escalated", None
    if review.for_machine:
        machines.hand_over(tx, [review.decision])
    tx.send(
        "UPDATE reviews SET lease = NULL, holder = NULL, lease_expires_at = NULL WHERE decision = ?", review.decision
    )
    return "pending", None


def renew(tx: Transaction, lease: Lease, lease_seconds: float | None) -> float:
    """Returns when the lease now ends."""
    review = _locked(tx, lease)
    _check_held(review, lease)
    settings = settings_of(tx, review.model)
    expires_at = machines.lease_end(review, settings, tx.now() + (lease_seconds or settings.lease_seconds))
    tx.send("UPDATE reviews SET lease_expires_at = ? WHERE decision = ?", expires_at, review.decision)
    return expires_at


def release(tx: Transaction, lease: Lease, note: str | None, keep_place: bool = False) -> State:
    """Returns the review's state. With `keep_place` it is no skip: the same reviewer may get it again at once.

    Otherwise a machine passes it on to people, which is no skip either.
    """
    review = _locked(tx, lease)
    given_up = review.lease_expires_at is None and lease.matches(review.lease, review.holder)
    if given_up and (review.state == "pending" or (review.state == "escalated" and review.released_at)):
        return review.state
    _check_held(review, lease)
    if note or not keep_place or review.claims <= CLAIMS_IN_HISTORY:
        history.add(tx, review.decision, review.holder, "released", note=note)
    if keep_place:
        tx.send("UPDATE reviews SET lease_expires_at = NULL WHERE decision = ?", review.decision)
    elif review.for_machine:
        machines.hand_over(tx, [review.decision])
    else:
        return _skip(tx, review)
    return "pending"


def _skip(tx: Transaction, review: Review) -> State:
    now = tx.now()
    query = "UPDATE reviews SET lease_expires_at = NULL, released_at = ?, skips = skips + 1 WHERE decision = ?"
    tx.send(query, now, review.decision)
    again = "ON CONFLICT (decision, reviewer) DO UPDATE SET skipped_at = excluded.skipped_at"
    tx.insert("skips", "decision, reviewer, skipped_at", [(review.decision, review.holder, now)], again)
    if review.skips + 1 < _MOST_SKIPS:
        return "pending"
    known_cases.finish(tx, review, settings_of(tx, review.model))
    lifecycle.escalate(tx, review, None, f"it was skipped {_MOST_SKIPS} times")
    return "escalated"


def escalate(tx: Transaction, lease: Lease, note: str | None) -> None:
    """Take the review out of the queue, for an admin to decide."""
    review = _locked(tx, lease)
    if review.state == "escalated" and lease.matches(review.lease, review.holder):
        return
    _check_held(review, lease)
    known_cases.finish(tx, review, settings_of(tx, review.model))
    lifecycle.escalate(tx, review, review.holder, note)


def _locked(tx: Transaction, lease: Lease) -> Review:
    return _as_seen(tx, lifecycle.find(tx, lease.decision, lock=True), lease)


def _as_seen(tx: Transaction, review: Review | None, lease: Lease) -> Review:
    """The review as the holder of this lease may know it."""
    if review is None or not lease.scope.covers_queue(review.model, review.queue):
        raise NotFound("no review has this id")
    seen = machines.as_seen_under(tx, review, lease.token)
    return confirming.as_seen_under(tx, review, lease.token) if seen is review else seen


def _check_held(review: Review, lease: Lease) -> None:
    if not lease.matches(review.lease, review.holder):
        raise LeaseTaken(
            "this is not the review's current lease; if it was, it lapsed and someone else took the review"
        )
    if review.state != "pending":
        raise _NOT_PENDING[review.state](f"the review is no longer pending: it was {review.state}")
    if review.lease_expires_at is None:
        raise LeaseReleased("this lease was released, or it was a machine's and its time is up; claim again")
