"""The people who have signed in, and the name that each has in Demur.

Leases, verdicts and histories know a reviewer by name. So a person's name is given once, at their first sign-in, and is
never that of another person or of a key.
"""

from dataclasses import dataclass
from itertools import count

from demur.auth.keys import ENVIRONMENT_KEYS
from demur.auth.sign_on.claims import Account
from demur.db.database import Transaction
from demur.errors import NotFound, show

_RESERVED = {*ENVIRONMENT_KEYS, "serving.toml"}  # These also appear as the authors of changes.


@dataclass(frozen=True)
class StoredPerson:
    name: str
    subject: str
    email: str | None
    signed_in_at: float
    sessions: int


def register(tx: Transaction, issuer: str, account: Account) -> str:
    """Notes the sign-in, and returns the person's name."""
    tx.lock_schema()  # So that no key and no other person takes the name meanwhile.
    now = tx.now()
    query = "UPDATE people SET email = ?, signed_in_at = ? WHERE issuer = ? AND subject = ? RETURNING name"
    if known := tx.value(query, account.email, now, issuer, account.subject):
        return str(known)
    names = (account.name if number == 1 else f"{account.name} ({number})" for number in count(1))
    name = next(name for name in names if not _is_taken(tx, name))
    row = (name, issuer, account.subject, account.email, now)
    tx.insert("people", "name, issuer, subject, email, signed_in_at", [row])
    return name


def _is_taken(tx: Transaction, name: str) -> bool:
    query = "SELECT 1 FROM people WHERE name = ? UNION ALL SELECT 1 FROM api_keys WHERE name = ?"
    return name in _RESERVED or bool(tx.run(query, name, name))


def every(tx: Transaction) -> list[StoredPerson]:
    rows = tx.run(
        """SELECT name, subject, email, signed_in_at,
           (SELECT count(*) FROM sessions WHERE person = people.name AND expires_at > ?)
           FROM people WHERE subject IS NOT NULL ORDER BY name""",
        tx.now(),
    )
    return [StoredPerson(*row) for row in rows]


def sign_out(tx: Transaction, name: str) -> int:
    """Ends every session of this person. Returns how many had not yet expired."""
    if not tx.one("SELECT 1 FROM people WHERE name = ? AND subject IS NOT NULL", name):
        raise NotFound(f"no person named {show(name)}; `demur people list` shows the names")
    now = tx.now()
    return sum(at > now for (at,) in tx.run("DELETE FROM sessions WHERE person = ? RETURNING expires_at", name))


def forget(tx: Transaction, name: str) -> None:
    """Erases what links the name to an account. The name stays taken, so that nobody inherits its verdicts."""
    sign_out(tx, name)
    tx.run("UPDATE people SET issuer = NULL, subject = NULL, email = NULL WHERE name = ?", name)
