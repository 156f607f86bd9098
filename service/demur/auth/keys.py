"""API keys. Only their hashes are stored.

During a rolling upgrade, replicas of the first release still read `api_keys`. They know no scope, and fail on a role
that they do not know. So a key with a scope or a newer role keeps those in `key_grants`. Its row in `api_keys` has an
old role, and a prefix on its hash that no request can match. An old replica then refuses the key, but still counts it,
and so does not stay open.
"""

import hashlib
import json
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass

from demur.db.database import Transaction
from demur.errors import Conflict, InvalidInput, NotFound, show

ENVIRONMENT_KEY_NAME = "DEMUR_ADMIN_KEY"
ENVIRONMENT_KEYS = {ENVIRONMENT_KEY_NAME: "admin", "DEMUR_MONITOR_KEY": "monitor"}  # The role of each.
_COLUMNS = "hash, name, role, created_at"
_FIRST_ROLES = ("caller", "reviewer", "monitor", "admin")
_GRANTED = "granted:"
_CLOSED = "closed"  # No key has this hash.


@dataclass(frozen=True)
class StoredKey:
    hash: str
    name: str
    role: str
    created_at: float
    revoked_at: float | None
    models: tuple[str, ...] | None  # None means every model.
    queues: tuple[str, ...] | None  # None means every queue.
    machine: bool


def hash_of(key: bytes) -> str:
    """A key is 256 random bits, so a slow password hash would add nothing but time."""
    return hashlib.sha256(key).hexdigest()


def create(
    tx: Transaction,
    name: str,
    role: str,
    models: Collection[str] = (),
    queues: Collection[str] = (),
    machine: bool = False,
) -> str:
    """Returns the key, which cannot be read again. Without `models` it has them all, and so with `queues`.

    A revoked key's name may be used anew, and keeps its decisions.
    """
    if not re.fullmatch(r"\w[\w .@+-]{0,99}", name) or name in ENVIRONMENT_KEYS:
        raise InvalidInput(f"expected up to 100 letters, digits, spaces or ._@+-, got {show(name)}", "NAME")
    if machine and role != "reviewer":
        raise InvalidInput(f"is for the role reviewer, not {role}", "--machine")
    tx.lock_schema()  # So that no person takes the name meanwhile.
    if tx.one("SELECT 1 FROM people WHERE name = ?", name):
        raise Conflict(f"a person named {show(name)} has signed in; choose another name")
    key = f"demur_{secrets.token_hex(32)}"
    digest = hash_of(key.encode())
    if models or queues or machine or role not in _FIRST_ROLES:
        digest = _GRANTED + digest
        grant = (digest, role, _as_json(models), _as_json(queues), int(machine))
        tx.insert("key_grants", "hash, role, models, queues, machine", [grant])
    row = (digest, name, role if role in _FIRST_ROLES else "monitor", tx.now())
    if not tx.one(f"INSERT INTO api_keys ({_COLUMNS}) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1", *row):
        raise Conflict(f"a key named {show(name)} exists; revoke it first, or choose another name")
    return key


def adopt(tx: Transaction, key: str, name: str = ENVIRONMENT_KEY_NAME) -> bool:
    """Store a key from the environment in place of an earlier one. False if it was revoked, which is final."""
    tx.lock_schema()  # Several replicas may start at the same time.
    digest, now = hash_of(key.encode()), tx.now()
    this_key, hashes = "FROM api_keys WHERE hash IN (?, ?)", (digest, _GRANTED + digest)
    holder = tx.value(f"SELECT name {this_key}", *hashes)
    if holder is None:
        tx.run("UPDATE api_keys SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL", now, name)
        tx.insert("api_keys", _COLUMNS, [(digest, name, ENVIRONMENT_KEYS[name], now)])
    elif holder != name and holder in ENVIRONMENT_KEYS:
        raise InvalidInput(f"has the value of {holder}; give each a value of its own", name)
    return tx.value(f"SELECT revoked_at {this_key}", *hashes) is None


def close_service(tx: Transaction) -> None:
    """Stores a revoked key without a name. No replica of any release is open after that."""
    now = tx.now()
    tx.insert("api_keys", f"{_COLUMNS}, revoked_at", [(_CLOSED, "", "monitor", now, now)], "ON CONFLICT DO NOTHING")


def revoke(tx: Transaction, name: str) -> None:
    tx.run("UPDATE api_keys SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL", tx.now(), name)
    if not tx.one("SELECT 1 FROM api_keys WHERE name = ?", name):
        raise NotFound(f"no key named {show(name)}")


def every(tx: Transaction) -> list[StoredKey]:
    """Includes revoked keys: once a key has existed, the service is never open again."""
    rows = tx.run(
        f"""SELECT coalesce(substr(g.hash, {len(_GRANTED) + 1}), k.hash), name, coalesce(g.role, k.role), created_at,
           revoked_at, models, queues, machine
           FROM api_keys k LEFT JOIN key_grants g ON g.hash = k.hash ORDER BY created_at"""
    )
    return [
        StoredKey(digest, name, role, created_at, revoked_at, _from_json(models), _from_json(queues), bool(machine))
        for digest, name, role, created_at, revoked_at, models, queues, machine in rows
    ]


def machine_names(tx: Transaction) -> set[str]:
    """The names whose latest key is a machine reviewer's."""
    return {name for name, machine in {key.name: key.machine for key in every(tx)}.items() if machine}


def _as_json(names: Collection[str]) -> str | None:
    return json.dumps(sorted(set(names))) if names else None


def _from_json(names: str | None) -> tuple[str, ...] | None:
    return None if names is None else tuple(json.loads(names))
