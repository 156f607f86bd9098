"""What goes when a known answer is removed, when its decision is erased, or when retention reaches either."""

import secrets
from collections.abc import Sequence

from demur.db.database import Row, Transaction
from demur.records import ids
from demur.reviews import lifecycle


def withdraw(tx: Transaction, removed: Sequence[Row]) -> None:
    """Cancel the open cases of removed examples, and erase their copies and notes. Reviewers' error counts stay.

    Each row is a model, an example's id and its digest.
    """
    query = """SELECT review FROM known_cases WHERE model = ? AND digest = ? AND example = ? AND review IS NOT NULL
               ORDER BY review"""
    for model, example, digest in removed:
        for (review,) in tx.run(query, model, digest, example):
            lifecycle.end_known_case(tx, review, "cancelled")
            tx.send("DELETE FROM history WHERE decision = ?", review)


def erase_made_from(tx: Transaction, decisions: Sequence[str]) -> None:
    """Also erases the digests that known answers left behind when they were removed earlier."""
    withdraw(tx, tx.run_in("DELETE FROM examples WHERE decision IN (...) RETURNING model, id, digest", decisions))
    for decision in decisions:  # The rows are kept under a random digest, so that retention still finds their reviews.
        query = "UPDATE known_cases SET digest = ?, made_from = NULL WHERE made_from = ?"
        tx.send(query, secrets.token_hex(16), decision)


def remove_old(tx: Transaction, model: str, age_seconds: float, limit: int) -> int:
    """Retention: remove the known answers made from old decisions, and old known-answer cases."""
    cutoff = ids.first_id_at(tx.now() - age_seconds)
    query = "SELECT decision FROM examples WHERE decision < ? AND (model = ?) IS TRUE LIMIT ? FOR UPDATE SKIP LOCKED"
    decisions = [decision for (decision,) in tx.run(query, cutoff, model, limit)]
    query = """SELECT DISTINCT made_from FROM known_cases WHERE made_from < ? AND (model = ?) IS TRUE
               AND (SELECT count(*) FROM examples WHERE decision = made_from) = 0 ORDER BY made_from LIMIT ?"""
    decisions += [decision for (decision,) in tx.run(query, cutoff, model, limit - len(decisions))]
    erase_made_from(tx, decisions)

    query = """SELECT decision FROM reviews WHERE coalesce(lease_expires_at, 0) <= ? AND decision IN (
                   SELECT review FROM known_cases WHERE model = ? AND review < ? ORDER BY review LIMIT ?
               ) FOR UPDATE SKIP LOCKED"""
    cases = [case for (case,) in tx.run(query, tx.now(), model, cutoff, limit - len(decisions))]
    for table in ("reviews", "verdicts", "skips", "history"):
        tx.run_in(f"DELETE FROM {table} WHERE decision IN (...)", cases)
    tx.run_in("UPDATE known_cases SET review = NULL, label = NULL WHERE model = ? AND review IN (...)", cases, model)
    return len(decisions) + len(cases)
