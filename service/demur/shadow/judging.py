"""From a comparison's tallies to its rates and its verdict."""

from dataclasses import asdict

import numpy as np

from demur.arrays import Floats
from demur.quality.shapes import Answered, Estimate
from demur.rejection.policy import Policy
from demur.shadow import skill
from demur.shadow.shapes import ComparedVersion, Evidence, Saving, Verdict
from demur.shadow.tally import BANDS, LAYOUT, Accepted, Tally, numbers
from demur.stats.betting import least_total
from demur.stats.intervals import SampledStratum, Weighed, heaviest_weight, stratified_share

_RISK = 0.025  # Of each of the two wrong verdicts, over all readings.
_LEAST_COVERED = 0.75  # Of the settled reviews and audits, so that a verdict does not rest on a distant past.
_BOUND_TOLERANCE = 1.1  # Each version has calibration rows of its own, so neither meets a bound exactly.


def judge(periods: Tally, served_version: int, shadow_version: int, policy: Policy) -> Evidence:
    """`periods` has a tally for each period, in order. `policy` is the model's own."""
    so_far = _running(periods)
    total = so_far[-1]
    decisions, answered, unanswered = int(total["decisions"].sum()), int(total["answered"]), int(total["unanswered"])
    served, shadow = _rates(total, 0, served_version), _rates(total, 1, shadow_version)
    saving, exceeds_bound = _saving(so_far) if decisions else None, _exceeds_bound(served, shadow, policy)
    verdict: Verdict = "undecided"
    if saving and saving.upper < 0:
        verdict = "worse"
    elif saving and saving.lower > 0 and not exceeds_bound:
        verdict = "better"
    return Evidence(
        served=served,
        shadow=shadow,
        decisions=decisions,
        agreement=total["agreed"] / decisions if decisions else None,
        verdict=verdict,
        saving=saving,
        review_cost=total["review_costs"] / decisions if decisions else None,
        exceeds_bound=exceeds_bound,
        labels=Answered(answered=answered, open=int(total["asked"]) - answered - unanswered, unanswered=unanswered),
        unmeasured=int(total["unmeasured"]),
        refused=int(total["refused"]),
    )


def judge_skill(periods: Tally) -> skill.Skill:
    so_far = _running(periods)["skill"]
    return skill.judge(so_far[_readable(so_far["asked"], so_far["settled"])])


def _running(periods: Tally) -> Tally:
    return np.cumsum(numbers(periods if len(periods) else np.zeros(1, LAYOUT)), axis=0).view(LAYOUT)[:, 0]


def _readable(asked: Floats, settled: Floats) -> slice:
    """The periods after which the sums may be read. Open reviews weaken them, so the newest ones may be left out.

    The limits hold after every period at once, so any such choice is valid.
    """
    complete = np.flatnonzero(settled == asked).max(initial=0)
    return slice(max(complete, np.searchsorted(settled, _LEAST_COVERED * settled[-1])), None)


def _saving(so_far: Tally) -> Saving:
    so_far = so_far[_readable(so_far["asked"], so_far["answered"] + so_far["unanswered"])]
    decisions = so_far["decisions"].sum(axis=(1, 2))
    lower, negated_upper = np.maximum(least_total(so_far["log_wealth"], _RISK).T / decisions, -1)
    best = np.argmax(lower + negated_upper)
    return Saving(lower=lower[best], upper=-negated_upper[best], decisions=int(decisions[best]))


def _rates(total: Tally, side: int, version: int) -> ComparedVersion:
    strata = []
    for which in ((Accepted.SERVED, Accepted.SHADOW)[side], Accepted.DIFFERENTLY, Accepted.ALIKE):
        by_band, (right, wrong) = total["decisions"][which].tolist(), total["labels"][side, which].tolist()
        heaviest = heaviest_weight((2.0 ** (band + 1), by_band[band]) for band in range(BANDS - 1) if by_band[band])
        strata.append(SampledStratum(sum(by_band), Weighed(*wrong), Weighed(*right), heaviest))
    decisions, accepted = total["decisions"].sum(), sum(stratum.decisions for stratum in strata)
    errors = stratified_share(strata)
    return ComparedVersion(
        version=version,
        reject_rate=(decisions - accepted) / decisions if decisions else None,
        error_rate=Estimate(**asdict(errors)) if errors else None,
    )


def _exceeds_bound(served: ComparedVersion, shadow: ComparedVersion, policy: Policy) -> bool:
    """Whether the shadow's rate is clearly above both the bound and the served version's."""
    if (bound := policy.max_reject_rate) is not None:
        theirs, own = served.reject_rate, shadow.reject_rate
    elif (bound := policy.max_error_rate) is not None:
        theirs, own = (side.error_rate.estimate if side.error_rate else None for side in (served, shadow))
    else:
        return False
    return (own or 0) > _BOUND_TOLERANCE * max(bound, theirs or 0)
