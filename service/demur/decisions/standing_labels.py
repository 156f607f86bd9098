"""The statuses of many decisions at once, with the labels that stand for them."""

from collections.abc import Collection, Sequence

from demur.auth.scopes import Scope
from demur.db.database import Transaction
from demur.decisions.reading import Located, locate_all, status_of
from demur.decisions.shapes import Status
from demur.records import standing
from demur.records.standing import Standing


def read(tx: Transaction, decisions: Sequence[str], scope: Scope) -> dict[str, tuple[Status, str | None]]:
    """Each decision's status and label. One outside the scope is left out, as if it did not exist."""
    located = {found.id: found for found in locate_all(tx, decisions, scope)}
    return {
        decision: (status, located[decision].bundle.class_name(own.label))
        for decision, (status, own) in of(tx, located.values()).items()
    }


def of(tx: Transaction, located: Collection[Located]) -> dict[str, tuple[Status, Standing]]:
    found = standing.of_all(tx, {each.id: each.result.label for each in located})
    awaited = pending(tx, [decision for decision, own in found.items() if own.label is None])
    return {decision: (status_of(own.label, decision in awaited), own) for decision, own in found.items()}


def pending(tx: Transaction, decisions: Sequence[str]) -> set[str]:
    rows = tx.run_in("SELECT decision, kind, settled_at FROM reviews WHERE decision IN (...)", decisions)
    return {decision for decision, kind, settled_at in rows if kind == "review" and settled_at is None}
