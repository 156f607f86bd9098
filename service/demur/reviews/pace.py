"""The time that reviewers spend on a case, counted in bands from which a median can be read."""

import math

from demur.db.database import Transaction
from demur.records.counts import PACE

_BANDS_PER_DOUBLING = 8  # The middle of a band is within 5% of every time in it.
_SHORTEST = 0.001


def seconds_spent(tx: Transaction, reviewer: str, claimed_at: float | None, now: float) -> float | None:
    """The time since the claim, or since the reviewer's last verdict if that came later.

    The console claims a case while the one before it is open, and a program may claim a hundred at once.
    """
    if claimed_at is None:  # An older release gave the lease.
        return None
    query = """SELECT created_at FROM verdicts WHERE reviewer = ? AND seconds IS NOT NULL
               ORDER BY created_at DESC LIMIT 1"""
    return max(now - max(claimed_at, tx.value(query, reviewer) or 0.0), _SHORTEST)


def record(tx: Transaction, bundle: int, time: float, reviewer: str, seconds: float) -> None:
    band = round(math.log2(max(seconds, _SHORTEST)) * _BANDS_PER_DOUBLING)
    PACE.add(tx, bundle, time, [((reviewer, band), (1,))])


def seconds_of(band: int) -> float:
    return math.pow(2, band / _BANDS_PER_DOUBLING)
