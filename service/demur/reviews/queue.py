"""How much waits, for each model and each of its queues."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from demur.auth.scopes import DEFAULT_QUEUE, Scope
from demur.db.database import Transaction
from demur.registry.review_settings import all_settings
from demur.reviews import confirming, known_cases, totals
from demur.reviews.shapes import NamedQueue, Queue


@dataclass(frozen=True)
class Depth:
    open: int  # every review that waits for a person, audits and escalated ones included
    audits: int
    escalated: int
    oldest_seconds: float
    overdue: int = 0
    queues: Mapping[str, Counter[str]] = field(default_factory=dict)  # The totals of each, if any has a name.


def lengths(
    tx: Transaction,
    scope: Scope,
    reviewer: str,
    shows_overdue: bool = False,
    blind: bool = False,
    machine: bool = False,
) -> list[Queue]:
    """Reads the totals, the live leases and this reviewer's waiting verdicts, and never the queue itself.

    Audits do not count as overdue. So that count is not for reviewers, who could tell an audit by how it moves.
    `blind` counts are for a reviewer too: they give away neither a known-answer case nor a disputed audit.
    """
    now = tx.now()
    barred, by_model, found = _barred(tx, reviewer, now, machine), totals.by_queue(tx, now), []
    settings, disputed = all_settings(tx), confirming.judged_by(tx, reviewer) if blind else Counter()
    for model in sorted(filter(scope.covers, {*settings, *by_model})):
        own = scope.queues_of(model)
        queues = by_model[model] if own is None else {name: by_model[model].get(name, Counter()) for name in own}
        counts = {name: _counts(total, barred[model, name], shows_overdue, machine) for name, total in queues.items()}
        if blind and model in settings and (rate := settings[model].known_answer_rate):
            available = {name: each["available"] for name, each in counts.items()}
            for name, added in known_cases.added_to_counts(tx, model, reviewer, rate, available).items():
                counts[name] = {key: value + added[key] for key, value in counts[name].items()}
        for name, each in counts.items():
            counts[name] = {key: value - disputed[model, name, key] for key, value in each.items()}
        whole: dict[str, Any] = {
            key: sum(each[key] for each in counts.values()) for key in _counts(Counter(), 0, False)
        }
        named = [NamedQueue(queue=name, **each) for name, each in counts.items()]
        found.append(Queue(model=model, **whole, queues=[] if counts.keys() == {DEFAULT_QUEUE} else named))
    return found


def _counts(total: Counter[str], barred: int, shows_overdue: bool, machine: bool = False) -> dict[str, int]:
    escalated, overdue = total[totals.ESCALATED], total[totals.OVERDUE] if shows_overdue else 0
    pending = total["review"] + total["audit"] - escalated
    theirs = total[totals.FOR_MACHINE] if machine else pending - total[totals.FOR_MACHINE]
    return {"pending": pending, "escalated": escalated, "available": theirs - barred, "overdue": overdue}


def _barred(tx: Transaction, reviewer: str, now: float, machine: bool) -> Counter[tuple[str, str]]:
    """By model and queue: the pending reviews that someone else holds, or that this reviewer has judged."""
    query = """SELECT model, queue FROM reviews WHERE lease_expires_at > ?
               AND (holder <> ? AND kind <> 'known' AND for_machine = ?) IS TRUE"""
    leased = tx.run(query, now, reviewer, int(machine))
    if machine:  # What is kept for machines has no verdict.
        return Counter(leased)
    # The subquery is scalar, so that no planner turns it into a join that reads a whole table. No queue has a slash.
    judged = tx.run(
        """SELECT (SELECT CASE WHEN state = 'pending' AND coalesce(lease_expires_at, 0) <= ? AND kind <> 'known'
                   THEN model || '/' || queue END FROM reviews WHERE decision = verdicts.decision), count(*)
           FROM verdicts WHERE reviewer = ? AND waiting = 1 GROUP BY 1""",
        *(now, reviewer),
    )
    return Counter(leased) + Counter({tuple(where.rsplit("/", 1)): count for where, count in judged if where})


def depths(tx: Transaction) -> dict[str, Depth]:
    now = tx.now()
    found = dict.fromkeys(all_settings(tx), Depth(0, 0, 0, 0.0))
    for model, queues in totals.by_queue(tx, now).items():
        total = sum(queues.values(), Counter[str]())
        query = """SELECT created_at FROM reviews WHERE model = ? AND settled_at IS NULL AND kind <> 'known'
                   ORDER BY decision LIMIT 1"""
        age = max(now - (tx.value(query, model) or now), 0.0)
        counts = (total["review"] + total["audit"], total["audit"], total[totals.ESCALATED])
        found[model] = Depth(*counts, age, total[totals.OVERDUE], queues if len(queues) > 1 else {})
    return found
