"""Reading back the chance that a stored decision had of being drawn."""

from demur.db.database import hashed_id
from demur.records.results import Result
from demur.stats.sampling import Chances

# Of `requests`, in the order of `Chances`.
COLUMNS = "requests.audit_chance, coalesce(chance_floor, requests.audit_chance), coalesce(chance_slope, 0)"

_HASH_RANGE = 1 << 32


def of_decision(chances: Chances, result: Result) -> float:
    """A rejected decision is drawn at the floor, for the even sample only."""
    return chances.floor if result.reason else chances.of_one(1 - result.confidence)


def in_even_sample(decision: str, chances: Chances, result: Result) -> bool:
    """Whether it is in the sample of all traffic in which each of a batch's decisions has the floor as its chance.

    That sample can be used without weights. An audit with a higher chance is thinned out by a hash of its id.
    """
    if not (result.drawn and chances.slope):
        return result.drawn
    return hashed_id(decision) % _HASH_RANGE < _HASH_RANGE * chances.floor / of_decision(chances, result)
