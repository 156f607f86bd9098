"""Labels that an older release stored. They lack the columns that they are found by, until a job has filled them in."""

from collections import defaultdict

from demur.auth.scopes import EVERYTHING
from demur.db.database import Transaction
from demur.decisions.reading import locate_all
from demur.records import ids

# Ordering by the null column too leaves PostgreSQL no other index to choose.
NEWEST = """SELECT decision, source FROM labels WHERE bundle IS NULL AND decision < ?
            ORDER BY bundle DESC, decision DESC LIMIT ?"""

_NO_DECISION = (0, "", 0)


def any_left(tx: Transaction) -> bool:
    return tx.one(NEWEST, ids.AFTER_ALL, 1) is not None


def fill(tx: Transaction, limit: int) -> int:
    """It changes only the rows that it has locked, so it cannot deadlock with a request that gives many labels."""
    rows = tx.run(f"{NEWEST} FOR UPDATE SKIP LOCKED", ids.AFTER_ALL, limit)
    located = locate_all(tx, [decision for decision, _ in rows], EVERYTHING)
    copies = {found.id: (found.bundle.id, found.caller, int(found.result.reason > 0)) for found in located}
    groups = defaultdict(list)
    for decision, source in rows:
        groups[*copies.get(decision, _NO_DECISION), source].append(decision)
    query = "UPDATE labels SET bundle = ?, caller = ?, rejected = ? WHERE source = ? AND decision IN (...)"
    for values, own in groups.items():
        tx.run_in(query, own, *values)
    return len(rows)
