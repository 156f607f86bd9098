"""Idempotency keys: a request that is sent again gets its first answer, and is stored once."""

from dataclasses import dataclass

from demur.db.database import Later, Transaction
from demur.errors import IdempotencyKeyReused
from demur.registry.bundles import StoredBundle, get_bundle

KEPT_SECONDS = 86_400


@dataclass(frozen=True)
class Key:
    caller: str
    name: str
    body_hash: str


@dataclass(frozen=True)
class FirstAnswer:
    """What is needed to answer a repeated request as it was answered the first time."""

    request: str
    bundle: StoredBundle
    policy: str  # JSON
    results: bytes
    probabilities: bytes | None


def take(tx: Transaction, key: Key, request: str, time: float, probabilities: bytes | None) -> Later[bool]:
    """False if an earlier request has the key. Waits for one that another replica is still storing."""
    rows = tx.send(
        """INSERT INTO idempotency_keys (caller, name, request, body_hash, created_at, probabilities)
           VALUES (?, ?, ?, ?, ?, ?)
           ON CONFLICT (caller, name) DO UPDATE SET request = excluded.request, body_hash = excluded.body_hash,
               created_at = excluded.created_at, probabilities = excluded.probabilities
           WHERE idempotency_keys.created_at < ? RETURNING 1""",
        *(key.caller, key.name, request, key.body_hash, time, probabilities, time - KEPT_SECONDS),
    )
    return lambda: bool(rows())


def release(tx: Transaction, caller: str, name: str, request: str) -> None:
    tx.send("DELETE FROM idempotency_keys WHERE caller = ? AND name = ? AND request = ?", caller, name, request)


def first_answer(tx: Transaction, key: Key, time: float) -> FirstAnswer | None:
    row = tx.one(
        """SELECT k.body_hash, r.id, r.bundle, rules.policy, r.results, k.probabilities
           FROM idempotency_keys k JOIN requests r ON r.id = k.request JOIN rules ON rules.id = r.rule
           WHERE k.caller = ? AND k.name = ? AND k.created_at >= ?""",
        *(key.caller, key.name, time - KEPT_SECONDS),
    )
    if row is None:
        return None
    body_hash, request, bundle, policy, packed, probabilities = row
    if body_hash != key.body_hash:
        raise IdempotencyKeyReused(
            "was used for another request in the last 24 hours; use a new key", "Idempotency-Key"
        )
    return FirstAnswer(request, get_bundle(tx, bundle), policy, packed, probabilities)


def remove_old(tx: Transaction, limit: int) -> int:
    return len(
        tx.run(
            """DELETE FROM idempotency_keys WHERE (caller, name) IN (
                   SELECT caller, name FROM idempotency_keys WHERE created_at < ? LIMIT ? FOR UPDATE SKIP LOCKED
               ) RETURNING 1""",
            *(tx.now() - KEPT_SECONDS, limit),
        )
    )
