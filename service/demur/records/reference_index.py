"""The index from references to decisions.

A row for each reference would cost more than the rest of a large prediction, since each would change another page of
the index. So entries are written many at a time, as runs, into a buffer tree (Arge, 1995) of the references' hashes.

A prediction adds one run to its model's root bucket. A job settles each bucket that has grown: it merges the runs, and
if they are too long, moves the entries to 16 buckets below, by the next digit of their hash. An entry is therefore
always in one of the nine buckets on its hash's path, and a lookup reads only those.
"""

import os
import struct
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, repeat, starmap
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from demur.db.database import Row, Transaction
from demur.errors import Unavailable
from demur.records import ids

ROOT = 1  # The buckets below number n are 16n to 16n + 15.

_ENTRY = struct.Struct(">I16sH")  # A reference's hash, its request's id, and its index there.
_FIELDS = np.dtype([("hash", ">u4"), ("time", ">u8"), ("rest", ">u8"), ("index", ">u2")])  # The id is in two halves.
_DEPTH = 8  # A hash has this many hex digits.
_MOST_ENTRIES = 4096  # in a settled bucket
_MOST_RUNS = 12
_SETTLED_AT_ONCE = 100_000  # entries
_RUNS_AT_ONCE = 2000
_SETTLING_SECONDS = 0.01
_OVERFULL = f"count(*) > {_MOST_RUNS} OR sum(length(entries)) > {_MOST_ENTRIES * _ENTRY.size}"
_COLUMNS = "model, bucket, run, hashes, entries"


def hash_of(reference: str) -> int:
    return crc32(reference.encode())


def add(tx: Transaction, model: str, requests: Sequence[tuple[str, Sequence[str | None]]]) -> None:
    """Takes ascending request ids, each with its references."""
    packed = starmap(_entries, requests)
    tx.insert("reference_runs", _COLUMNS, [_run(model, ROOT, requests[-1][0], b"".join(packed))])


def candidates(tx: Transaction, model: str, references: Iterable[str]) -> dict[str, Iterator[tuple[str, int]]]:
    """For each reference, the requests and indices that may have it, newest first. Two references can share a hash."""
    hashes = {reference: hash_of(reference) for reference in references}
    on_path = defaultdict(list)
    for hashed in hashes.values():
        for bucket in _path(hashed):
            on_path[bucket].append(hashed)
    query = "SELECT bucket, run, hashes FROM reference_runs WHERE model = ? AND bucket IN (...)"
    hits = [
        (bucket, run)
        for bucket, run, packed in tx.run_in(query, list(on_path), model)
        if any(hashed.to_bytes(4) in packed for hashed in on_path[bucket])
    ]
    query = "SELECT entries FROM reference_runs WHERE model = ? AND bucket = ? AND run = ?"
    entries = np.frombuffer(b"".join([tx.value(query, model, *hit) for hit in hits]), _FIELDS)
    entries = entries[np.isin(entries["hash"], list(hashes.values()))]

    def matches(hashed: int) -> Iterator[tuple[str, int]]:
        found = entries[entries["hash"] == hashed]
        for entry in found[np.lexsort([found["index"], found["rest"], found["time"]])[::-1]]:
            yield _request_of(entry), int(entry["index"])

    return {reference: matches(hashed) for reference, hashed in hashes.items()}


def remove(tx: Transaction, model: str, reference: str, decision: str) -> None:
    """Takes one entry out. If the job moves it meanwhile, this looks for it again."""
    request, index = ids.split(decision)
    entry, path = _entries(request, [reference], index), _path(hash_of(reference))
    query = "SELECT bucket, run, entries FROM reference_runs WHERE model = ? AND run > ? AND bucket IN (...)"
    for _ in range(2 * _DEPTH):
        if not (rows := [row for row in tx.run_in(query, path, model, request[:16]) if entry in row[2]]):
            return
        bucket, run, packed = rows[0]
        if tx.run(
            "DELETE FROM reference_runs WHERE model = ? AND bucket = ? AND run = ? RETURNING 1", model, bucket, run
        ):
            if kept := packed.replace(entry, b""):
                tx.insert("reference_runs", _COLUMNS, [_run(model, bucket, run[:32], kept)])
            return
    raise Unavailable("the index of references is busy; try again")


def has_any(tx: Transaction, model: str) -> bool:
    return tx.one("SELECT 1 FROM reference_runs WHERE model = ? LIMIT 1", model) is not None


def models_to_settle(tx: Transaction) -> list[str]:
    query = f"""SELECT name FROM models WHERE (
                    SELECT {_OVERFULL} FROM reference_runs WHERE model = name AND bucket = {ROOT})"""
    return [model for (model,) in tx.run(query)]


def settle(tx: Transaction, model: str, due: Sequence[int]) -> list[int]:
    """Settles these buckets, and those below that then overflow, for a short time. Returns those that are left."""
    query = f"SELECT bucket FROM reference_runs WHERE model = ? AND bucket IN (...) GROUP BY bucket HAVING {_OVERFULL}"
    left, stop_at = list(due), time.monotonic() + _SETTLING_SECONDS
    while left and time.monotonic() < stop_at:
        changed = _settle_bucket(tx, model, left.pop())
        left += sorted(bucket for (bucket,) in tx.run_in(query, changed, model) if _depth(bucket) < _DEPTH)
    return left


def remove_old(tx: Transaction, model: str, age_seconds: float, limit: int) -> int:
    """Remove runs that are older than every request that retention has left."""
    cutoff = ids.first_id_at(tx.now() - age_seconds)
    return len(
        tx.run(
            """DELETE FROM reference_runs WHERE (model, bucket, run) IN (
                   SELECT model, bucket, run FROM reference_runs WHERE model = ? AND run < ?
                   LIMIT ? FOR UPDATE SKIP LOCKED
               ) RETURNING 1""",
            *(model, min(cutoff, _oldest_request(tx, model) or cutoff), limit),
        )
    )


def _settle_bucket(tx: Transaction, model: str, bucket: int) -> list[int]:
    """Returns the buckets that may now be overfull. It drops the entries of requests that retention has removed."""
    own = "model = ? AND bucket = ?"
    query = f"SELECT run, length(entries) FROM reference_runs WHERE {own} ORDER BY run LIMIT ? FOR UPDATE SKIP LOCKED"
    runs, size = [], 0
    for run, length in tx.run(query, model, bucket, _RUNS_AT_ONCE):
        if size < _SETTLED_AT_ONCE * _ENTRY.size:
            runs.append(run)
            size += length
    if not runs:
        return []
    taken = tx.run_in(f"DELETE FROM reference_runs WHERE {own} AND run IN (...) RETURNING entries", runs, model, bucket)
    entries = np.frombuffer(b"".join([packed for (packed,) in taken]), _FIELDS)
    alive = entries["time"] >= int((_oldest_request(tx, model) or "f" * 16)[:16], 16)
    entries = entries if alive.all() else entries[alive]
    if len(entries) <= _MOST_ENTRIES:
        parts = {bucket: entries}
    else:
        digits = (entries["hash"] >> 4 * (_DEPTH - 1 - _depth(bucket)) & 15).astype(np.uint8)
        in_order = entries.take(np.argsort(digits, kind="stable"))
        parts = dict(enumerate(np.split(in_order, np.bincount(digits).cumsum()[:-1]), 16 * bucket))
    rows = [_run(model, below, _newest_in(part), part.tobytes()) for below, part in parts.items() if len(part)]
    tx.insert("reference_runs", _COLUMNS, rows)
    all_taken = len(runs) < _RUNS_AT_ONCE and size < _SETTLED_AT_ONCE * _ENTRY.size
    return [below for below in parts if below != bucket] + ([] if all_taken else [bucket])


def _entries(request: str, references: Sequence[str | None], first_index: int = 0) -> bytes:
    """Packed. The hashes are those of `hash_of`, without a call of it for each."""
    hashes, indices = map(crc32, map(str.encode, filter(None, references))), compress(count(first_index), references)
    return b"".join(map(_ENTRY.pack, hashes, repeat(bytes.fromhex(request)), indices))


def _path(hashed: int) -> list[int]:
    return [(ROOT << 4 * _DEPTH | hashed) >> 4 * up for up in range(_DEPTH + 1)]


def _depth(bucket: int) -> int:
    return bucket.bit_length() // 4


def _request_of(entry: np.void) -> str:
    return f"{entry['time']:016x}{entry['rest']:016x}"


def _newest_in(entries: NDArray[np.void]) -> str:
    return _request_of(entries[entries["time"].argmax()])


def _run(model: str, bucket: int, newest_request: str, entries: bytes) -> Row:
    hashes = np.frombuffer(entries, _FIELDS)["hash"].tobytes()
    return model, bucket, newest_request + os.urandom(6).hex(), hashes, entries


def _oldest_request(tx: Transaction, model: str) -> str | None:
    # The comparison of rows leaves PostgreSQL no other index to choose. It may run on into the next bundle.
    query = """SELECT min((SELECT CASE WHEN bundle = bundles.id THEN id END FROM requests
                           WHERE (bundle, id) > (bundles.id, '') ORDER BY bundle, id LIMIT 1))
               FROM bundles WHERE model = ?"""
    oldest: str | None = tx.value(query, model)
    return oldest
