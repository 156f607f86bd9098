"""Whether one worker stands out from the others, with few false accusations however often someone looks.

Each test needs both evidence and a large difference. A chance run of errors can give the evidence at some look, but
the more cases there are, the less it can give the difference. benchmarks/reviewers.py measures both kinds of mistake.
"""

from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, betaln

from demur.arrays import Floats, Ints

LEAST_CASES = 10
TIMES_WORSE = 2
_LEAST_ERRORS = 5
_RISK = 0.03
_CASES_AT_FULL_RISK = 40


class Errors(NamedTuple):
    errors: int = 0
    cases: int = 0


def errs_more(own: Errors, others: Errors) -> bool:
    """At least twice the others' rate, and significantly more by Fisher's exact test, one-sided."""
    if own.cases < LEAST_CASES or own.errors < _LEAST_ERRORS or not others.cases:
        return False
    if own.errors * others.cases < TIMES_WORSE * others.errors * own.cases:
        return False
    return fisher_p_value(own, others) < _risk(own.cases)


def _risk(cases: int) -> float:
    """The level of a test. It falls as the cases grow, so that all the later looks together add little."""
    return _RISK * min(_CASES_AT_FULL_RISK / cases, 1) ** 2


def fisher_p_value(own: Errors, others: Errors) -> float:
    """The hypergeometric tail. scipy.stats has it too, but would add half a second to every worker's start."""
    errors = own.errors + others.errors
    tail = np.arange(own.errors, min(errors, own.cases) + 1)
    ways = _log_choose(own.cases, tail) + _log_choose(others.cases, errors - tail)
    return float(np.exp(ways - _log_choose(own.cases + others.cases, np.array([errors]))).sum())


def _log_choose(n: int, k: Ints) -> Floats:
    found: Floats = -np.log1p(n) - betaln(n - k + 1, k + 1)
    return found


def is_slower(own: Mapping[float, int], usual_seconds: float) -> bool:
    """`own` counts cases by their seconds. Its median is above twice the usual time, by a sign test."""
    cases = sum(own.values())
    slow = sum(count for seconds, count in own.items() if seconds > TIMES_WORSE * usual_seconds)
    return cases >= LEAST_CASES and slow > 0 and bool(bdtrc(slow - 1, cases, 0.5) < _risk(cases))


def median(counts: Mapping[float, int]) -> float | None:
    values, total = sorted(counts), sum(counts.values())
    passed = zip(values, accumulate(counts[value] for value in values), strict=True)
    return next((value for value, so_far in passed if 2 * so_far >= total), None)
