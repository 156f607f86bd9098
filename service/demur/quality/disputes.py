"""What reviewers' own mistakes do to the audited error rate. docs/explanation/reviewers.md gives the reasoning."""

from collections.abc import Sequence

from demur.quality.shapes import AuditedErrorRate, AuditNoise, Estimate
from demur.quality.window import Labels
from demur.records.counts import Outcome
from demur.records.labels import DISPUTED, RECHECKED
from demur.stats.intervals import Interval


def with_unconfirmed(found: Interval, labels: Sequence[Labels]) -> Interval:
    """Correct an estimate from the settled audits for the disputed ones that have no label yet.

    Those are the likely errors, and they wait the longest, so leaving them out would make the rate too low. The
    estimate takes them to be upheld as often as the disputes that were settled. The limits take none, and all.
    """
    if _sum(labels, DISPUTED, "labels") - _sum(labels, RECHECKED, "labels") < 0.5:
        return found
    settled, rechecked = _sum(labels, "audit"), _sum(labels, RECHECKED)
    waiting = _sum(labels, DISPUTED) - rechecked
    upheld = _sum(labels, RECHECKED, outcome=Outcome.WRONG) / rechecked if rechecked else 0.0
    parts = (found.estimate, upheld), (found.lower, 0.0), (found.upper, 1.0)
    return Interval(*((rate * settled + wrong * waiting) / (settled + waiting) for rate, wrong in parts))


def audit_noise(
    rate: AuditedErrorRate | None, labels: Sequence[Labels], slips: Estimate | None, verdicts_needed: int
) -> AuditNoise | None:
    """`slips` is how often one verdict is wrong. The estimate is what a model with no errors would be measured at."""
    disputed, rechecked = (round(_sum(labels, source, "labels")) for source in (DISPUTED, RECHECKED))
    if rate is None and not disputed:
        return None
    estimate = None
    if rate and slips and (settled := _sum(labels, "audit")):
        e, confirmed = slips.estimate, _sum(labels, RECHECKED, outcome=Outcome.WRONG) / settled
        others = max(_sum(labels, "audit", outcome=Outcome.WRONG) / settled - confirmed, 0.0)
        # A wrong label needs the first verdict and one of the next two, or else any two of three.
        unconfirmed_slips = e if verdicts_needed == 1 else e * e * (3 - 2 * e)
        estimate = min(min(confirmed, e * e * (2 - e)) + min(others, unconfirmed_slips), rate.estimate, e)
    return AuditNoise(
        estimate=estimate,
        at_most=min(rate.estimate, slips.upper if slips else 1.0) if rate else None,
        reviewer_error_rate=slips,
        disputed=disputed,
        dismissed=round(_sum(labels, RECHECKED, "labels", Outcome.RIGHT)),
        unconfirmed=disputed - rechecked,
    )


def _sum(labels: Sequence[Labels], source: str, name: str = "weights", outcome: Outcome | None = None) -> float:
    outcomes = (outcome,) if outcome else (Outcome.RIGHT, Outcome.WRONG)
    return sum(row.sums[name] for row in labels if row.source == source and row.outcome in outcomes)
