"""Labels that an older release stored. They lack the columns that they are found by, until a job has filled them in."""

from collections import defaultdict

from demur.auth.scopes import EVERYTHING
from demur.db.database import Transaction
from demur.decisions.reading import locate_all

UNFILLED = "bundle IS NULL AND source <> 'feedback'"
# Ordering by the null column too leaves PostgreSQL no other index to choose.
NEWEST = f"SELECT decision FROM labels WHERE {UNFILLED} AND decision < ? ORDER BY bundle DESC, decision DESC LIMIT ?"

_NO_DECISION = (0, "", 0)


def any_left(tx: Transaction) -> bool:
    return tx.one(NEWEST, "~", 1) is not None


def fill(tx: Transaction, limit: int) -> int:
    decisions = [decision for (decision,) in tx.run(f"{NEWEST} FOR UPDATE SKIP LOCKED", "~", limit)]
    copies = {d.id: (d.bundle.id, d.caller, int(d.result.reason > 0)) for d in locate_all(tx, decisions, EVERYTHING)}
    groups = defaultdict(list)
    for decision in decisions:
        groups[copies.get(decision, _NO_DECISION)].append(decision)
    for values, own in groups.items():
        tx.run_in("UPDATE labels SET bundle = ?, caller = ?, rejected = ? WHERE decision IN (...)", own, *values)
    return len(decisions)
