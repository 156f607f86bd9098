"""Erasing what a caller sent for one decision, its reference included. Outcomes, labels and counts stay."""

import math
import struct
from collections.abc import Sequence

from demur.auth.scopes import Scope
from demur.db.database import Transaction
from demur.decisions.reading import Located, locate, locate_all
from demur.records import attachments, history, labels, payloads, references
from demur.reviews import known_removal, lifecycle


def erase(tx: Transaction, decision: str, scope: Scope, actor: str) -> None:
    """An open review is cancelled: there is nothing left to judge."""
    _erase_probabilities(tx, locate(tx, decision, scope, lock=False))
    found = locate(tx, decision, scope, lock=True)
    review = lifecycle.find(tx, decision, lock=True)
    payloads.erase(tx, found.request, found.index)
    attachments.erase(tx, decision)
    references.erase(tx, found.bundle.model, decision)
    known_removal.erase_made_from(tx, [decision])
    labels.leave_groups(tx, decision)
    tx.run("UPDATE reviews SET instance = NULL, context = NULL WHERE decision = ?", decision)
    tx.run("UPDATE history SET note = NULL WHERE decision = ? AND note IS NOT NULL", decision)
    if not tx.one("SELECT 1 FROM history WHERE decision = ? AND action = 'erased'", decision):
        history.add(tx, decision, actor, "erased")
    if review and review.is_open:
        lifecycle.withdraw(tx, review, "cancelled", actor)


def erase_all(tx: Transaction, decisions: Sequence[str], scope: Scope, actor: str) -> int:
    """Returns how many there still were, since retention may have removed some."""
    present = sorted(found.id for found in locate_all(tx, decisions, scope))
    for decision in present:
        erase(tx, decision, scope, actor)
    return len(present)


def _erase_probabilities(tx: Transaction, found: Located) -> None:
    """These are kept with an idempotency key. For a score-only bundle they reveal the instance."""
    where, key = "WHERE caller = ? AND name = ? AND request = ?", (found.caller, found.idempotency_key, found.request)
    if found.idempotency_key and (
        kept := tx.value(f"SELECT probabilities FROM idempotency_keys {where} FOR UPDATE", *key)
    ):
        blank = struct.pack("<d", math.nan) * len(found.bundle.own_classes)
        start = found.index * len(blank)
        tx.run(
            f"UPDATE idempotency_keys SET probabilities = ? {where}",
            kept[:start] + blank + kept[start + len(blank) :],
            *key,
        )
