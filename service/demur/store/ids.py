"""Ids. A request's is its time in microseconds and 72 random bits, in hex, so that ids sort by time."""

import hashlib
import os
import re

_DECISION = re.compile(r"[0-9a-f]{32}-(0|[1-9][0-9]{0,5})")


def new_id(time: float) -> str:
    return first_id_at(time) + os.urandom(9).hex()


def first_id_at(time: float) -> str:
    """Sorts before every id from that time on, and after every earlier one."""
    return f"{max(int(time * 1e6), 0):014x}"


def decision_id(request: str, index: int) -> str:
    return f"{request}-{index}"


def is_decision_id(text: str) -> bool:
    return _DECISION.fullmatch(text) is not None


def split(decision: str) -> tuple[str, int]:
    request, _, index = decision.partition("-")
    return request, int(index)


def decisions_of(request: str) -> tuple[str, str]:
    """Every id of this request's decisions lies between these two."""
    return f"{request}-", f"{request}."


def hashed_id(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8]) >> 1
