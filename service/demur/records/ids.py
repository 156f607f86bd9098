"""A request's id is its time in microseconds and 72 random bits, in hex. A decision's id adds a dash and an index."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable

from demur.db.database import Transaction

AFTER_ALL = "~"  # Sorts after every id. Appended to a request's id, it sorts after that request's decisions.

_DECISION = re.compile(r"[0-9a-f]{32}-(0|[1-9][0-9]{0,5})")


def new_ids(time: float, count: int) -> list[str]:
    """The ids ascend, so they sort as the requests arrived."""
    first, random = int(first_id_at(time), 16), os.urandom(9 * count).hex(" ", 9).split()
    return [f"{first + i:014x}{part}" for i, part in enumerate(random)]


def first_id_at(time: float) -> str:
    """Sorts before every id from that time on, and after every earlier one."""
    return f"{max(int(time * 1e6), 0):014x}"


def time_of(request: str) -> float:
    return int(request[:14], 16) / 1e6


def decision_id(request: str, index: int) -> str:
    return f"{request}-{index}"


def is_decision_id(text: str) -> bool:
    return _DECISION.fullmatch(text) is not None


def split(decision: str) -> tuple[str, int]:
    request, _, index = decision.partition("-")
    return request, int(index)


def by_request(decisions: Iterable[str]) -> defaultdict[str, set[int]]:
    """The decisions' indices, under their requests."""
    indices: defaultdict[str, set[int]] = defaultdict(set)
    for request, index in map(split, decisions):
        indices[request].add(index)
    return indices


def decisions_of(request: str) -> tuple[str, str]:
    """Every id of this request's decisions lies between these two."""
    return f"{request}-", f"{request}."


class IdMask:
    """Hides the time in the ids that leave the service.

    Audits are claimed ahead of a backlog, so their times would give them away to a reviewer. The time is XORed with a
    keyed hash of the id's random part, which keeps the stored order and makes hiding and revealing the same step.
    """

    def __init__(self, secret: bytes) -> None:
        self._keyed = hashlib.blake2b(digest_size=7, key=secret)

    def request(self, request: str) -> str:
        pad, random = self._keyed.copy(), request[14:]
        pad.update(random.encode())
        return (int(request[:14], 16) ^ int.from_bytes(pad.digest())).to_bytes(7).hex() + random

    def __call__(self, decision: str) -> str:
        """Turns a stored id into a public one, or back. Text that is not an id is returned unchanged."""
        return self.request(decision[:32]) + decision[32:] if is_decision_id(decision) else decision


def load_mask(tx: Transaction) -> IdMask:
    """The secret is made on first use, and is shared by every replica."""
    tx.insert("secrets", "name, value", [("ids", os.urandom(32))], "ON CONFLICT DO NOTHING")
    return IdMask(tx.value("SELECT value FROM secrets WHERE name = 'ids'"))
