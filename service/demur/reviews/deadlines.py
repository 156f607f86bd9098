"""What happens to a review that is still open at its deadline. It never gets a label for being late.

An audit has the deadline of its request, and is escalated by it like any other case. Otherwise a reviewer would know
that whatever is left after the deadline is an audit. Nobody waits for its label, so it makes no event and no count.
"""

from demur.db.database import Transaction
from demur.events import outbox
from demur.records import history
from demur.registry.bundles import get_bundle
from demur.reviews import lifecycle, machines, totals
from demur.reviews.lifecycle import Review

# These repeat the conditions of the partial indexes.
_NEWLY_OVERDUE = "settled_at IS NULL AND overdue = 0 AND due_at IS NOT NULL AND due_at <= ?"
_TO_ESCALATE = """model = ? AND state = 'pending' AND settled_at IS NULL AND overdue = 1 AND kind IN ('review', 'audit')
    AND (lease_expires_at IS NULL OR lease_expires_at <= ?)"""


def any_newly_overdue(tx: Transaction) -> bool:
    return tx.one(f"SELECT 1 FROM reviews WHERE {_NEWLY_OVERDUE} ORDER BY due_at LIMIT 1", tx.now()) is not None


def mark_overdue(tx: Transaction, limit: int) -> int:
    """Each review is marked once, whether it is pending, under a lease or escalated."""
    query = f"{lifecycle.SELECT} WHERE {_NEWLY_OVERDUE} ORDER BY due_at LIMIT ? FOR UPDATE SKIP LOCKED"
    found = [Review(*row) for row in tx.run(query, tx.now(), limit)]
    tx.run_in("UPDATE reviews SET overdue = 1 WHERE decision IN (...)", [review.decision for review in found])
    machines.hand_over(tx, [review.decision for review in found if review.for_machine])
    awaited = [review for review in found if review.kind == "review"]
    if awaited:
        history.add_all(tx, [(review.decision, None) for review in awaited], None, "overdue")
    for review in awaited:
        totals.add(tx, review.model, {totals.OVERDUE: 1}, queue=review.queue)
        outbox.add(tx, "review.overdue", get_bundle(tx, review.bundle), review.caller, review.decision)
    return len(found)


def escalate_overdue(tx: Transaction, model: str, limit: int) -> int:
    """A review that someone is working on stays with them until their lease ends."""
    query = f"{lifecycle.SELECT} WHERE {_TO_ESCALATE} ORDER BY decision LIMIT ? FOR UPDATE SKIP LOCKED"
    rows = tx.run(query, model, tx.now(), limit)
    for row in rows:
        lifecycle.escalate(tx, Review(*row), None, "it passed its deadline")
    return len(rows)
