"""`confirm_audits`: an audit whose verdict differs from the model's label is disputed, and needs a second verdict.

From then on it is a review with `verdicts_needed` = 2, so two equal verdicts settle it. To each reviewer who has
judged it, it looks resolved. Otherwise they would learn that it was an audit, and what the model had said.
"""

from collections import Counter
from dataclasses import replace

from demur.db.database import Transaction
from demur.records import labels
from demur.records.buckets import DAY
from demur.reviews import lifecycle
from demur.reviews.lifecycle import Review

ESCALATE_AFTER_SECONDS = DAY  # long enough for a colleague on another shift


def dispute(tx: Transaction, review: Review, label: int) -> Review:
    """Make a locked audit wait for another verdict. Returns it as it is now."""
    tx.send("UPDATE reviews SET verdicts_needed = 2, disputed = 1 WHERE decision = ?", review.decision)
    labels.count_audit_apart(tx, labels.DISPUTED, review.decision, label)
    return replace(review, verdicts_needed=2, disputed=1)


def as_seen_under(tx: Transaction, review: Review, token: str) -> Review:
    """The review as the holder of this lease may know it."""
    if not review.disputed:
        return review
    query = "SELECT lease, reviewer FROM verdicts WHERE decision = ?"
    reviewers: dict[str, str] = dict(tx.run(query, review.decision))
    if reviewer := reviewers.get(token):
        return replace(review, state="resolved", lease=token, holder=reviewer, lease_expires_at=None)
    return review


def judged_by(tx: Transaction, reviewer: str) -> Counter[tuple[str, str, str]]:
    """The open, disputed audits that have this reviewer's verdict, by model, queue and state."""
    rows = tx.run(
        """SELECT model, queue, state, count(*) FROM reviews WHERE disputed = 1 AND settled_at IS NULL
           AND (SELECT count(*) FROM verdicts WHERE decision = reviews.decision AND reviewer = ?) > 0
           GROUP BY model, queue, state""",
        reviewer,
    )
    return Counter({row[:3]: row[3] for row in rows})


def waiting_verdicts(tx: Transaction, model: str, since: float) -> Counter[str]:
    """By reviewer: the verdicts on disputed audits that nothing has checked yet."""
    rows = tx.run(
        """SELECT reviewer FROM verdicts WHERE truth IS NULL AND created_at >= ? AND decision IN (
               SELECT decision FROM reviews WHERE disputed = 1 AND settled_at IS NULL AND model = ?)""",
        *(since, model),
    )
    return Counter(reviewer for (reviewer,) in rows)


def escalate_unconfirmed(tx: Transaction, wait_seconds: float, limit: int) -> int:
    """Hand an admin the disputed audits that nobody else has judged. A team of one has no second opinion to give."""
    now = tx.now()
    rows = tx.run(
        f"""{lifecycle.SELECT} WHERE disputed = 1 AND settled_at IS NULL AND (
                state = 'pending' AND coalesce(lease_expires_at, 0) <= ?
                AND (SELECT max(created_at) FROM verdicts WHERE decision = reviews.decision) <= ?
            ) IS TRUE LIMIT ? FOR UPDATE SKIP LOCKED""",
        *(now, now - wait_seconds, limit),
    )
    for row in rows:
        note = "a reviewer disagreed with the model, and no other reviewer has confirmed it"
        lifecycle.escalate(tx, Review(*row), None, note)
    return len(rows)
