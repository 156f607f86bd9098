"""Machine reviewers: programs that may answer a rejected case before people do.

For `machine_seconds`, a review is kept for machines. Then it is handed over to people, for good. If a machine's verdict
is drawn for an audit, the same row goes back into the queue as one, with the machine's label as its suggestion.
"""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from demur.auth.scopes import Scope
from demur.db.database import Transaction
from demur.events import outbox
from demur.records import chances, history, ids, labels, machine_labels, results
from demur.records.machine_labels import MachineLabel
from demur.registry.bundles import get_bundle
from demur.registry.review_settings import ReviewSettings, settings_of
from demur.reviews import lifecycle, totals, verdicts
from demur.reviews.checks import Source
from demur.reviews.lifecycle import Review
from demur.stats.sampling import Chances

_AT_ONCE_IN_A_CLAIM = 100
_KEPT = "for_machine = 1 AND settled_at IS NULL"  # the condition of the partial index


def prepare_claim(tx: Transaction, scope: Scope, settings: Mapping[str, ReviewSettings], machine: bool) -> Scope:
    """Hands over what is due, so that nobody waits for the job. Returns the scope without models that stop machines."""
    running = {model: own.machine_seconds for model, own in scope.visible(settings).items() if own.machine_seconds}
    for model, seconds in running.items():
        hand_over_due(tx, model, seconds, _AT_ONCE_IN_A_CLAIM)
    return replace(scope, models=tuple(running)) if machine else scope


def lease_end(review: Review, settings: ReviewSettings, asked_for: float) -> float:
    return min(asked_for, review.created_at + settings.machine_seconds) if review.for_machine else asked_for


def models_with_kept_reviews(tx: Transaction) -> list[str]:
    query = "SELECT model FROM totals WHERE name = ? GROUP BY model HAVING sum(value) > 0"
    return [model for (model,) in tx.run(query, totals.FOR_MACHINE)]


def hand_over_due(tx: Transaction, model: str, machine_seconds: float, limit: int) -> int:
    """The time counts from the decision, and the setting is the one in force now. So 0 hands everything over."""
    end = ids.first_id_at(tx.now() - machine_seconds) if machine_seconds else ids.AFTER_ALL
    query = f"""SELECT decision FROM reviews WHERE model = ? AND {_KEPT} AND decision < ?
                ORDER BY decision LIMIT ? FOR UPDATE SKIP LOCKED"""
    due = [decision for (decision,) in tx.run(query, model, end, limit)]
    hand_over(tx, due)
    return len(due)


def hand_over(tx: Transaction, decisions: Sequence[str]) -> None:
    """Gives these locked, kept reviews to people, and ends any lease that a machine has on them."""
    query = "UPDATE reviews SET for_machine = 0, lease_expires_at = NULL WHERE decision IN (...) RETURNING model, queue"
    for (model, queue), count in Counter(tx.run_in(query, decisions)).items():
        totals.add(tx, model, {totals.FOR_MACHINE: -count}, queue=queue)


def settles(review: Review, known: labels.Given) -> bool:
    """Whether the verdict on this review gives it a machine's label. Feedback that came first outranks that."""
    return bool(review.for_machine) and review.verdicts_needed == 1 and not known


def answer(tx: Transaction, review: Review, label: int) -> None:
    """Settles a locked review with the verdict that its holder has just given, as far as its caller can see."""
    assert review.holder is not None
    chance, audited = _draw_audit(tx, review.decision, settings_of(tx, review.model).machine_audit_rate)
    given = MachineLabel(review.holder, label, chance, int(audited))
    machine_labels.add(tx, review.decision, review.bundle, review.caller, review.created_at, given)
    history.add(tx, review.decision, review.holder, "resolved_by_machine", label)
    if audited:
        verdicts.mark_for_audit(tx, review.decision)
        _reopen_as_audit(tx, review, label)
    else:
        lifecycle.settle(tx, review, "resolved")
    bundle = get_bundle(tx, review.bundle)
    outbox.add(tx, "review.resolved", bundle, review.caller, review.decision, label, by_machine=True)


def as_seen_under(tx: Transaction, review: Review, token: str) -> Review:
    """To the machine that answered it, a review is resolved, also while it is being audited."""
    query = "SELECT reviewer FROM verdicts WHERE decision = ? AND lease = ? AND source = ?"
    other_lease = review.kind == "audit" and token != review.lease
    if other_lease and (machine := tx.value(query, review.decision, token, Source.AUDITS.value)):
        return replace(review, state="resolved", lease=token, holder=machine, lease_expires_at=None)
    return review


def _draw_audit(tx: Transaction, decision: str, rate: float) -> tuple[float, bool]:
    """Returns the chance of an audit, and whether there is one.

    A decision in the even sample of all traffic always gets one, since that sample needs a person's label for each.
    The others are drawn with the chance that brings the total up to `rate`.
    """
    request, index = ids.split(decision)
    query = f"SELECT {results.PART}, {chances.COLUMNS} FROM requests WHERE id = ?"
    ((packed, *stored),) = tx.run(query, *results.span(index, index), request)
    result = results.result_at(packed, 0)
    sampled = chances.of_decision(Chances(*stored), result)
    return max(rate, sampled), result.drawn or random.random() * (1 - sampled) < rate - sampled


def _reopen_as_audit(tx: Transaction, review: Review, label: int) -> None:
    """It gets as long as its request allowed, counted from now."""
    due_at = review.due_at and tx.now() + review.due_at - review.created_at
    tx.run(
        """UPDATE reviews SET kind = 'audit', for_machine = 0, priority = 0, suggestion = ?, confidence = NULL,
           due_at = ?, lease = NULL, holder = NULL, lease_expires_at = NULL WHERE decision = ?""",
        *(label, due_at, review.decision),
    )
    totals.add(tx, review.model, {"review": -1, totals.FOR_MACHINE: -1, "audit": 1}, queue=review.queue)
