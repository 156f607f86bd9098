"""Removing decisions that are older than `retain_days`. Each call does little, so that other writers do not wait."""

import time

from demur.db.database import Transaction
from demur.decisions.finding import segments
from demur.records import idempotency, ids, payloads, references
from demur.records.buckets import DAY, HOUR

_LONGEST_PART_SECONDS = 0.05  # Counting rows is not enough, since one request may have 16 MiB to overwrite.


def remove_requests(tx: Transaction, bundle: int, age_seconds: float, after: str, limit: int) -> str:
    """Remove old requests whose ids follow `after`. Returns the id to go on from, which is `after` at the end.

    A review keeps its decision while it is open, and for `age_seconds` after it is settled, so that the caller can
    still read the answer. The request's other decisions then lose their instances, contexts, references and notes.
    """
    cutoff = tx.now() - age_seconds
    rows = tx.run(
        "SELECT id, caller, idempotency_key FROM requests WHERE bundle = ? AND id > ? AND id < ? ORDER BY id LIMIT ?",
        *(bundle, after, ids.first_id_at(cutoff), limit),
    )
    for request, caller, key in sorted((row for row in rows if row[2]), key=lambda row: row[1:]):
        idempotency.release(tx, caller, key, request)
    stop_at = time.monotonic() + _LONGEST_PART_SECONDS
    for request, *_ in rows:
        if tx.one("SELECT 1 FROM requests WHERE id = ? FOR UPDATE SKIP LOCKED", request):
            _remove(tx, request, cutoff)
        after = request
        if time.monotonic() > stop_at:
            break
    if rows:
        segments.note_removed(tx, rows[0][0], after)
    return after


def _remove(tx: Transaction, request: str, cutoff: float) -> None:
    own, bounds = "decision > ? AND decision < ?", ids.decisions_of(request)
    kept = f"SELECT decision FROM reviews WHERE {own} AND (settled_at IS NULL OR settled_at >= ?)"
    if still_needed := tx.run(kept, *bounds, cutoff):
        payloads.remove(tx, request)
        references.keep_only(tx, request, [decision for (decision,) in still_needed])
        tx.run(
            f"""UPDATE reviews SET instance = NULL, context = NULL
                WHERE {own} AND settled_at < ? AND instance IS NOT NULL""",
            *(*bounds, cutoff),
        )
        tx.run(
            f"UPDATE history SET note = NULL WHERE {own} AND note IS NOT NULL AND decision NOT IN ({kept})",
            *(*bounds, *bounds, cutoff),
        )
        tx.run(f"DELETE FROM attachments WHERE {own} AND decision NOT IN ({kept})", *bounds, *bounds, cutoff)
        return
    for table in ("attachments", "reviews", "verdicts", "skips", "history", "labels", "machine_labels"):
        tx.run(f"DELETE FROM {table} WHERE {own}", *bounds)
    tx.run("DELETE FROM payloads WHERE request = ?", request)
    tx.run("DELETE FROM decision_groups WHERE request = ?", request)
    tx.run("DELETE FROM requests WHERE id = ?", request)


def remove_rules(tx: Transaction, bundle: int, age_seconds: float, limit: int) -> int:
    """Remove the rules of days that are past retention, unless a remaining request still refers to them."""
    day = int((tx.now() - max(age_seconds, HOUR)) // DAY)
    return len(
        tx.run(
            """DELETE FROM rules WHERE id IN (
                   SELECT id FROM rules WHERE bundle = ? AND day < ?
                   AND id NOT IN (SELECT rule FROM requests WHERE bundle = ? AND requests.id < ?)
                   LIMIT ? FOR UPDATE SKIP LOCKED
               ) RETURNING 1""",
            # An id's time may be a little after its request's.
            *(bundle, day, bundle, ids.first_id_at(day * DAY + 1), limit),
        )
    )
