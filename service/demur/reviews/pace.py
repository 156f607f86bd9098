"""The time that reviewers spend on a case, counted in bands from which a median can be read."""

import math

from demur.db.database import Later, Transaction
from demur.records.counts import PACE

_BANDS_PER_DOUBLING = 8  # The middle of a band is within 5% of every time in it.
_SHORTEST = 0.001


def ask_last_verdict(tx: Transaction, reviewer: str | None) -> Later[float]:
    """When the reviewer gave it, or 0."""
    query = """SELECT created_at FROM verdicts WHERE reviewer = ? AND seconds IS NOT NULL
               ORDER BY created_at DESC LIMIT 1"""
    rows = tx.send(query, reviewer)
    return lambda: next((at for (at,) in rows()), 0.0)


def seconds_spent(claimed_at: float | None, last_verdict_at: float, now: float) -> float | None:
    """The time since the claim, or since the reviewer's last verdict if that came later.

    The console claims a case while the one before it is open, and a program may claim a hundred at once.
    """
    if claimed_at is None:  # An older release gave the lease.
        return None
    return max(now - max(claimed_at, last_verdict_at), _SHORTEST)


def record(tx: Transaction, bundle: int, time: float, reviewer: str, seconds: float) -> None:
    band = round(math.log2(max(seconds, _SHORTEST)) * _BANDS_PER_DOUBLING)
    PACE.add(tx, bundle, time, [((reviewer, band), (1,))])


def seconds_of(band: int) -> float:
    return math.pow(2, band / _BANDS_PER_DOUBLING)
