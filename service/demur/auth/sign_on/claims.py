"""What Demur takes from a provider's claims: who this is, their name and their groups."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from demur.errors import SignInFailed, show

_LONGEST_NAME = 90  # A reviewer's name has up to 100 characters, and a namesake's gets a number.
_LONGEST_SUBJECT = 255
_NAME_CLAIMS = ("name", "preferred_username", "email", "sub")
_JOINERS = "\u200c\u200d"  # They print nothing, but Persian and Indic names need them.


@dataclass(frozen=True)
class Account:
    subject: str  # The provider's id for the person. It alone says who this is.
    name: str
    email: str | None
    groups: frozenset[str]


def read_account(claims: Mapping[str, Any], groups_claim: str) -> Account:
    subject, groups = claims["sub"], find_claim(claims, groups_claim)
    if not (isinstance(subject, str) and _one_line(subject) and subject.isprintable()):
        raise SignInFailed(f"the provider's ID token names nobody: its sub is {show(subject)}")
    if len(subject) > _LONGEST_SUBJECT:
        raise SignInFailed(f"the sub of the provider's ID token has more than {_LONGEST_SUBJECT} characters")
    name = next(filter(None, (_one_line(claims.get(claim)) for claim in _NAME_CLAIMS)))
    listed = groups if isinstance(groups, list | dict) else [groups]
    return Account(
        subject,
        name[:_LONGEST_NAME].rstrip(),
        _one_line(claims.get("email"))[:_LONGEST_SUBJECT] or None,
        frozenset(group for group in listed if isinstance(group, str)),
    )


def find_claim(claims: Any, name: str) -> Any:
    """The claim of this name, or else the one at this path, such as `realm_access.roles`."""
    if not isinstance(claims, Mapping):
        return None
    first, _, rest = name.partition(".")
    return claims[name] if name in claims else find_claim(claims.get(first), rest)


def _one_line(value: object) -> str:
    """Without control and direction characters, which could make two names look alike, or break a log."""
    if not isinstance(value, str):
        return ""
    spaced = " ".join(unicodedata.normalize("NFC", value).split())
    return " ".join("".join(c for c in spaced if c.isprintable() or c in _JOINERS).split()).strip(_JOINERS + " ")
