"""Rates from a window's counts. Accepted decisions are estimated from audits, and rejected ones from verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from demur.quality import late_truth
from demur.quality.disputes import with_unconfirmed
from demur.quality.doubts import assisted_rate
from demur.quality.shapes import Answered, AuditedErrorRate, Estimate, Rates, ReportedErrorRate
from demur.quality.window import Labels, Traffic, Window
from demur.records import machine_labels
from demur.records.counts import REASONS, Outcome
from demur.stats.intervals import Interval, Weighed, heaviest_weight, share

RateName = tuple[str, str | None]  # The name of a rate's target, and its class if it has one.


class RateSample(NamedTuple):
    """What a rate, part / (part + rest), is estimated from, and each side's heaviest possible weight."""

    part: Weighed
    rest: Weighed
    heaviest_part: float = 1.0
    heaviest_rest: float = 1.0

    def interval(self) -> Interval | None:
        return share(*self)


def total(rows: Iterable[Traffic | Labels], *names: str) -> float:
    return sum(row.sums[name] for row in rows for name in names)


def count(rows: Iterable[Traffic | Labels], *names: str) -> int:
    return round(total(rows, *names))


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def decisions_in(traffic: Sequence[Traffic]) -> int:
    return count(traffic, "accepted", *REASONS)


def reject_rate(traffic: Sequence[Traffic]) -> float | None:
    return ratio(count(traffic, *REASONS), decisions_in(traffic))


def reject_sample(traffic: Sequence[Traffic]) -> RateSample:
    return RateSample(Weighed.of(1, count(traffic, *REASONS)), Weighed.of(1, count(traffic, "accepted")))


def error_sample(traffic: Sequence[Traffic], labels: Sequence[Labels]) -> RateSample:
    evidence, heaviest = late_truth.as_audits(labels), _heaviest(traffic, labels)
    wrong, right = (_weighed(_of(evidence, "audit", outcome)) for outcome in (Outcome.WRONG, Outcome.RIGHT))
    return RateSample(wrong, right, heaviest, heaviest)


def audited_error_rate(traffic: Sequence[Traffic], labels: Sequence[Labels]) -> AuditedErrorRate | None:
    sample, evidence = error_sample(traffic, labels), late_truth.as_audits(labels)
    wrong, right = (_of(evidence, "audit", outcome) for outcome in (Outcome.WRONG, Outcome.RIGHT))
    found = assisted_rate(traffic, evidence, sample.part, sample.rest, sample.heaviest_part) or sample.interval()
    if found is None:
        return None
    found = with_unconfirmed(found, evidence)
    return AuditedErrorRate(**vars(found), audits=count(wrong + right, "labels"), errors=count(wrong, "labels"))


def rates_of(window: Window, classes: Sequence[str]) -> Rates:
    traffic, labels = window.traffic, window.labels
    accepted, rejected = count(traffic, "accepted"), count(traffic, *REASONS)
    by_machine = count(_of(labels, machine_labels.ANSWERS, Outcome.REJECTED), "labels")
    queued = count(traffic, "reviews")
    class_reject_rates, class_error_rates = _class_rates(window, list(dict.fromkeys([*classes, *window.classes])))
    return Rates(
        decisions=accepted + rejected,
        accepted=accepted,
        rejected=rejected,
        reject_rate=reject_rate(traffic),
        novel_rate=ratio(count(traffic, "novel"), accepted + rejected),
        reasons={reason: count(traffic, reason) for reason in REASONS},
        audited_error_rate=audited_error_rate(traffic, labels),
        expected_error_rate=ratio(total(traffic, "expected_errors"), total(traffic, "expecting")),
        reported_error_rate=_reported(labels, accepted),
        feedback=late_truth.figures(traffic, labels),
        unmeasured=count((row for row in traffic if not (row.auditable or row.cohort.complete_feedback)), "accepted"),
        audits=_answered(labels, "audit", count(traffic, "audits"), 0),
        reviews=_answered(labels, "review", queued - by_machine, rejected - queued),
        machine_answers=by_machine,
        risk=_risk(traffic, labels),
        class_reject_rates=class_reject_rates,
        class_error_rates=class_error_rates,
    )


def _of(labels: Iterable[Labels], source: str, *outcomes: Outcome) -> list[Labels]:
    return [row for row in labels if row.source == source and row.outcome in outcomes]


def _weighed(labels: Sequence[Labels], weights: str = "weights", squares: str = "squares") -> Weighed:
    return Weighed(total(labels, weights), total(labels, squares))


def _heaviest(traffic: Sequence[Traffic], labels: Sequence[Labels]) -> float:
    """The largest weight that an audit could have had, whether or not one with that weight was drawn."""
    groups = ((row.sums["weights"], row.sums["accepted"]) for row in traffic if row.auditable)
    of_audits = heaviest_weight((weights / accepted, accepted) for weights, accepted in groups if accepted)
    return late_truth.heaviest(traffic, labels, of_audits)


def _estimate(interval: Interval | None) -> Estimate | None:
    return Estimate(**vars(interval)) if interval else None


def _reported(labels: Sequence[Labels], accepted: int) -> ReportedErrorRate | None:
    errors, right = (count(_of(labels, "feedback", outcome), "labels") for outcome in (Outcome.WRONG, Outcome.RIGHT))
    if not (errors + right and accepted):
        return None
    return ReportedErrorRate(
        estimate=errors / (errors + right), at_least=errors / accepted, labels=errors + right, errors=errors
    )


def _answered(labels: Sequence[Labels], kind: str, queued: int, not_queued: int) -> Answered:
    answered = count(_of(labels, kind, Outcome.RIGHT, Outcome.WRONG, Outcome.REJECTED), "labels")
    withdrawn = count(_of(labels, kind, Outcome.WITHDRAWN), "labels")
    return Answered(answered=answered, open=queued - answered - withdrawn, unanswered=withdrawn + not_queued)


def _risk(traffic: Sequence[Traffic], labels: Sequence[Labels]) -> Estimate | None:
    """The cost of rejections is known. That of accepted answers is estimated as a share of the highest error cost."""
    priced, accepted = total(traffic, "priced"), total(traffic, "priced_accepted")
    if not priced:
        return None
    known = total(traffic, "review_costs") / priced
    if not accepted:
        return Estimate(estimate=known, lower=known, upper=known)
    audits = _of(late_truth.as_audits(labels), "audit", Outcome.RIGHT, Outcome.WRONG)
    if (weights := total(audits, "priced")) < 0.5:  # each weighs 1 or more
        return None
    highest = total(audits, "lost", "spared") / weights
    heaviest = _heaviest(traffic, labels) * highest
    found = share(
        _weighed(audits, "lost", "lost_squares"), _weighed(audits, "spared", "spared_squares"), heaviest, heaviest
    )
    assert found is not None
    return Estimate(**{key: known + value * highest * accepted / priced for key, value in vars(found).items()})


def _class_rates(window: Window, classes: Sequence[str]) -> tuple[dict[str, Estimate | None], ...]:
    found = {name: _estimate(sample.interval()) for name, sample in class_samples(window, classes).items()}
    return tuple({c: found.get((f"max_class_{kind}_rates", c)) for c in classes} for kind in ("reject", "error"))


def class_samples(window: Window, classes: Sequence[str]) -> dict[RateName, RateSample]:
    """Each kind of label is scaled up to the decisions that it was drawn from. Empty until each has some.

    A machine chooses which rejected decisions it answers, so only people's audits of it can stand for those.
    """
    traffic, labels = window.traffic, window.labels
    verdicts = _of(labels, "review", Outcome.REJECTED) + _of(labels, "correction", Outcome.REJECTED)
    audits = _of(late_truth.as_audits(labels), "audit", Outcome.RIGHT, Outcome.WRONG)
    answers, checks = (_of(labels, name, Outcome.REJECTED) for name in (machine_labels.ANSWERS, machine_labels.AUDITS))
    by_machine = count(answers, "labels")
    accepted, rejected = total(traffic, "accepted"), count(traffic, *REASONS) - by_machine
    if (accepted and not audits) or (rejected and not verdicts) or (by_machine and not checks):
        return {}

    per_verdict = ratio(rejected, total(verdicts, "weights")) or 1.0
    per_audit = ratio(accepted, total(audits, "weights")) or 1.0
    per_check = ratio(by_machine, total(checks, "weights")) or 1.0
    heaviest = _heaviest(traffic, labels) * per_audit
    heaviest_verdict = max(per_verdict, per_check * (ratio(total(answers, "weights"), by_machine) or 0))
    cells: dict[tuple[str | None, Outcome], Weighed] = defaultdict(Weighed)
    for rows, scale in ((verdicts, per_verdict), (audits, per_audit), (checks, per_check)):
        for row in rows:
            cells[row.true_class, row.outcome] += Weighed(row.sums["weights"], row.sums["squares"]).times(scale)

    samples: dict[RateName, RateSample] = {}
    for name in classes:
        judged, right, wrong = (cells[name, outcome] for outcome in (Outcome.REJECTED, Outcome.RIGHT, Outcome.WRONG))
        samples["max_class_reject_rates", name] = RateSample(judged, right + wrong, heaviest_verdict, heaviest)
        samples["max_class_error_rates", name] = RateSample(
            wrong, right + judged, heaviest, max(heaviest, heaviest_verdict)
        )
    return samples
