"""The index of what the model decided. A job builds it after the fact, so that a prediction does not wait for it.

The requests are cut into segments, by id. A segment lists its requests under each term that they hold, and its
decisions' short names. What follows the last segment is short, and is searched directly. Requests that an older release
stored are indexed in the same way, oldest first.

A request may commit after its segment was built, and retention removes some. So a segment is counted again, at growing
intervals for an hour, and is built anew if the count differs.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from demur.db.database import Row, Transaction
from demur.decisions.finding import blocks
from demur.decisions.finding.blocks import Block
from demur.records import ids
from demur.records.buckets import HOUR
from demur.records.ids import IdMask

_LAG_SECONDS = 2.0  # Almost every request has committed by this long after its id was made.
_LEAST_REQUESTS = 200  # A new segment waits for this many requests, or for this many decisions.
_LEAST_DECISIONS = 4000
_NAME_SHARDS = 16  # A search for a name reads one of a segment's shards.
_SEGMENTS_AT_ONCE = 500


def end(tx: Transaction) -> str:
    """The last request that is indexed, or empty text."""
    return tx.value("SELECT last FROM segments ORDER BY start DESC LIMIT 1") or ""


def next_range(tx: Transaction) -> tuple[str, str] | None:
    """The arguments for `add`, if enough requests wait."""
    start = end(tx)
    requests, decisions = blocks.next_ids(tx, start, ids.first_id_at(tx.now() - _LAG_SECONDS), newest=False)
    return (start, requests[-1]) if len(requests) >= _LEAST_REQUESTS or decisions >= _LEAST_DECISIONS else None


def add(tx: Transaction, mask: IdMask, start: str, last: str) -> None:
    """Does nothing if another worker was first."""
    if tx.one("INSERT INTO segments (start, last) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING 1", start, last):
        _build(tx, mask, start, last)


def any_to_check(tx: Transaction) -> bool:
    return tx.one("SELECT 1 FROM segments WHERE check_at <= ? ORDER BY check_at LIMIT 1", tx.now()) is not None


def check(tx: Transaction, mask: IdMask, limit: int) -> int:
    """Count the segments that are due, and stop after building one anew. Returns how many it looked at."""
    query = "SELECT start, last, requests FROM segments WHERE check_at <= ? ORDER BY check_at LIMIT ?"
    due = tx.run(f"{query} FOR UPDATE SKIP LOCKED", tx.now(), limit)
    for seen, (start, last, indexed) in enumerate(due, 1):
        present = tx.value("SELECT count(*) FROM requests WHERE id > ? AND id <= ?", start, last)
        if present != indexed:
            tx.run("DELETE FROM segment_terms WHERE segment = ?", start)
            tx.run_in("DELETE FROM segment_names WHERE segment = ? AND shard IN (...)", range(_NAME_SHARDS), start)
            if present:
                _build(tx, mask, start, last)
            else:
                tx.run("DELETE FROM segments WHERE start = ?", start)
            return seen
        _plan_check(tx, start, last, indexed)
    return len(due)


def note_removed(tx: Transaction, first: str, last: str) -> None:
    """Retention has removed requests in this range. The short wait lets it finish a segment first."""
    tx.run(
        """UPDATE segments SET requests = NULL, check_at = ? WHERE start IN (
               SELECT start FROM segments WHERE start < ? AND requests IS NOT NULL
               AND start >= coalesce((SELECT max(start) FROM segments WHERE start < ?), '') ORDER BY start FOR UPDATE
           )""",
        *(tx.now() + _LAG_SECONDS, last, first),
    )


def with_name(tx: Transaction, name: int, before: str) -> Iterator[tuple[str, str | None]]:
    """Each segment's start, newest first, and its last request if a decision in it may have this short name."""
    query = "SELECT segment, names FROM segment_names WHERE shard = ? AND segment < ? ORDER BY segment DESC LIMIT ?"
    wanted = name.to_bytes(4)
    while rows := tx.run(query, name % _NAME_SHARDS, before, _SEGMENTS_AT_ONCE):
        for start in (start for start, names in rows if wanted in names):
            yield start, tx.value("SELECT last FROM segments WHERE start = ?", start)
        yield (before := rows[-1][0]), None


def _build(tx: Transaction, mask: IdMask, start: str, last: str) -> None:
    block = blocks.read(tx, start, last)
    tx.insert("segment_terms", "bundle, term, caller, segment, requests", _term_rows(block, start))
    names = block.names(mask)
    shards = (names % _NAME_SHARDS).astype(np.uint8)
    parts = np.split(names[np.argsort(shards, kind="stable")].astype(">u4"), np.bincount(shards).cumsum()[:-1])
    rows = [(shard, start, part.tobytes()) for shard, part in enumerate(parts) if len(part)]
    tx.insert("segment_names", "shard, segment, names", rows)
    _plan_check(tx, start, last, len(block.requests))


def _term_rows(block: Block, start: str) -> list[Row]:
    size = len(block.requests)
    pairs = np.sort(block.terms() * size + block.owners, axis=None)
    terms, owners = np.divmod(pairs[np.diff(pairs, prepend=pairs[:1] - 1) != 0], size)
    listed = defaultdict(list)
    for term, owner in zip(terms.tolist(), owners.tolist(), strict=True):
        request, bundle, caller, _ = block.requests[owner]
        listed[bundle, term, caller].append(request)
    return [(*key, start, bytes.fromhex("".join(requests))) for key, requests in listed.items()]


def _plan_check(tx: Transaction, start: str, last: str, requests: int) -> None:
    now = tx.now()
    age = max(now - ids.time_of(last), _LAG_SECONDS)
    due = now + 2 * age if age < HOUR else None
    tx.run("UPDATE segments SET requests = ?, check_at = ? WHERE start = ?", requests, due, start)
