"""API keys. Only their hashes are stored."""

import hashlib
import re
import secrets
from dataclasses import dataclass

from demur.errors import Conflict, InvalidInput, NotFound, show
from demur.store.database import Transaction

ENVIRONMENT_KEY_NAME = "DEMUR_ADMIN_KEY"


@dataclass(frozen=True)
class StoredKey:
    hash: str
    name: str
    role: str
    created_at: float
    revoked_at: float | None


def hash_of(key: bytes) -> str:
    """A key is 256 random bits, so a slow password hash would add nothing but time."""
    return hashlib.sha256(key).hexdigest()


def create(tx: Transaction, name: str, role: str) -> str:
    """Returns the key, which cannot be read again. A revoked key's name may be used anew, and keeps its decisions."""
    if not re.fullmatch(r"\w[\w .@+-]{0,99}", name) or name == ENVIRONMENT_KEY_NAME:
        raise InvalidInput(f"expected up to 100 letters, digits, spaces or ._@+-, got {show(name)}", "NAME")
    key = f"demur_{secrets.token_hex(32)}"
    row = (hash_of(key.encode()), name, role, tx.now())
    if not tx.one("INSERT INTO api_keys VALUES (?, ?, ?, ?, NULL) ON CONFLICT DO NOTHING RETURNING 1", *row):
        raise Conflict(f"a key named {show(name)} exists; revoke it first, or choose another name")
    return key


def adopt(tx: Transaction, key: str) -> bool:
    """Store the admin key from the environment in place of an earlier one. False if it was revoked, which is final."""
    tx.lock_schema()  # replicas start together
    digest, now = hash_of(key.encode()), tx.now()
    if not tx.one("SELECT 1 FROM api_keys WHERE hash = ?", digest):
        tx.run("UPDATE api_keys SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL", now, ENVIRONMENT_KEY_NAME)
        tx.insert("api_keys", [(digest, ENVIRONMENT_KEY_NAME, "admin", now, None)])
    return tx.value("SELECT revoked_at FROM api_keys WHERE hash = ?", digest) is None


def revoke(tx: Transaction, name: str) -> None:
    tx.run("UPDATE api_keys SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL", tx.now(), name)
    if not tx.one("SELECT 1 FROM api_keys WHERE name = ?", name):
        raise NotFound(f"no key named {show(name)}")


def every(tx: Transaction) -> list[StoredKey]:
    """Revoked ones too: once a key has existed, the service is never open again."""
    rows = tx.run("SELECT hash, name, role, created_at, revoked_at FROM api_keys ORDER BY created_at")
    return [StoredKey(*row) for row in rows]
