"""Sessions. They are rows in the database, so every replica knows at once that one began or ended."""

import json
import secrets
from collections.abc import Collection

from demur.auth.keys import hash_of
from demur.db.database import Transaction


def begin(tx: Transaction, person: str, groups: Collection[str], seconds: float) -> str:
    """Returns the session's token. Only its hash is stored."""
    token = secrets.token_urlsafe(32)
    row = (hash_of(token.encode()), person, json.dumps(sorted(groups)), tx.now() + seconds)
    tx.insert("sessions", "hash, person, group_names, expires_at", [row])
    return token


def find(tx: Transaction, token_hash: str, issuer: str) -> tuple[str, list[str]] | None:
    """The person's name and groups. A session from another provider does not count: its groups mean something else."""
    row = tx.one(
        """SELECT person, group_names FROM sessions JOIN people ON people.name = person
           WHERE hash = ? AND expires_at > ? AND issuer = ?""",
        *(token_hash, tx.now(), issuer),
    )
    return None if row is None else (row[0], json.loads(row[1]))


def end(tx: Transaction, token_hash: str) -> None:
    tx.run("DELETE FROM sessions WHERE hash = ?", token_hash)


def remove_expired(tx: Transaction, limit: int) -> int:
    expired = "SELECT hash FROM sessions WHERE expires_at <= ? LIMIT ? FOR UPDATE SKIP LOCKED"
    return len(tx.run(f"DELETE FROM sessions WHERE hash IN ({expired}) RETURNING 1", tx.now(), limit))
