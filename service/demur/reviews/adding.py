"""Making reviews: of rejected and audited decisions, and of known-answer cases."""

from collections import Counter
from collections.abc import Sequence
from math import isnan
from typing import NamedTuple

from demur.bundle.settings import Settings
from demur.db.database import Transaction
from demur.registry.bundles import StoredBundle
from demur.reviews import totals

_NO_LIMIT = 1 << 63
_COLUMNS = """decision, model, queue, bundle, caller, kind, state, priority, verdicts_needed, suggestion, confidence,
    created_at, audit_chance, instance, context, due_at, for_machine, holder"""


class Origin(NamedTuple):
    """What a review takes from its decision's request."""

    caller: str
    queue: str
    priority: int
    due_seconds: float | None  # None takes the model's setting.


# A decision's id, request, suggestion, confidence (NaN is none), audit chance (None if rejected), instance and context.
# It is a plain tuple, since a large request makes hundreds.
Decision = tuple[str, Origin, int, float, float | None, bytes, bytes | None]


def add(tx: Transaction, bundle: StoredBundle, settings: Settings, time: float, decisions: Sequence[Decision]) -> None:
    """Queues these decisions, and adds them to the totals."""
    highest = _NO_LIMIT if settings.max_priority is None else settings.max_priority
    machines_first = int(settings.machine_seconds > 0 and not settings.review_everything)
    model, needed, rows = bundle.model, settings.verdicts_needed, []
    added: Counter[tuple[str, str]] = Counter()
    for decision, origin, suggestion, confidence, chance, instance, context in decisions:
        caller, queue, priority, due_seconds = origin
        if chance is None:
            kind, priority, for_machine = "review", min(priority, highest), machines_first
        else:  # A priority could bias which audits are answered.
            kind, priority, for_machine = "audit", 0, 0
        added[queue, kind] += 1
        due_seconds = due_seconds or settings.due_seconds
        rows.append((
            decision, model, queue, bundle.id, caller, kind, "pending", priority, needed, suggestion,
            None if isnan(confidence) else confidence, time, chance, instance, context,
            due_seconds and time + due_seconds, for_machine, None,
        ))  # fmt: skip
    tx.insert("reviews", _COLUMNS, rows)
    for queue in {queue for queue, _ in added}:
        reviews, audits = added[queue, "review"], added[queue, "audit"]
        changes = {"review": reviews, "audit": audits, totals.AUDITS_TODAY: audits}
        totals.add(tx, model, changes | {totals.FOR_MACHINE: reviews * machines_first}, time, queue)


def add_known_case(
    tx: Transaction,
    case: str,
    bundle: StoredBundle,
    queue: str,
    reviewer: str,
    verdicts_needed: int,
    suggestion: int,
    time: float,
    instance: bytes,
    context: bytes | None,
) -> None:
    """It is kept for one reviewer, and is in no total."""
    judging = ("known", "pending", 0, verdicts_needed, suggestion, None, time, None)
    row = (case, bundle.model, queue, bundle.id, "", *judging, instance, context, None, 0, reviewer)
    tx.insert("reviews", _COLUMNS, [row])
