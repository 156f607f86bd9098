"""How far reviewers have come through a model's rejected decisions.

Audits are answered first, and admins pick the cases that someone complained of. So the labels of later decisions are no
fair sample.
"""

from demur.db.database import Transaction
from demur.records import ids

_PASSED_BY = 100  # Once people have answered so many later reviews, one that still waits is neglected.
_NEWEST = 2000  # settled reviews, among which those are looked for

_WAITING = """SELECT decision FROM reviews WHERE model = ? AND settled_at IS NULL AND state = 'pending'
              AND kind = 'review' ORDER BY decision LIMIT 1 OFFSET ?"""
# The subqueries are scalar, so that no planner turns them into a join that reads a whole table.
_ANSWERED = f"""SELECT decision FROM (
        SELECT decision, kind FROM reviews
        WHERE model = ? AND settled_at IS NOT NULL AND state = 'resolved' AND decision > ?
        ORDER BY decision DESC LIMIT {_NEWEST}
    ) own WHERE kind = 'review' AND (SELECT count(*) FROM verdicts WHERE decision = own.decision) > 0
    AND (SELECT count(*) FROM machine_labels WHERE decision = own.decision) = 0
    ORDER BY decision DESC LIMIT 1 OFFSET {_PASSED_BY}"""


def reached(tx: Transaction, model: str, stragglers: int = 0) -> str:
    """An id. Before it, at most `stragglers` reviews wait, apart from neglected ones, which may wait for ever."""
    if (waiting := tx.value(_WAITING, model, stragglers)) is None:
        return ids.AFTER_ALL
    return str(tx.value(_ANSWERED, model, waiting) or waiting)
