"""Complete feedback as evidence of errors.

A decision that has feedback stands for itself. The audits stand for the decisions that have none yet, so no decision
counts twice, and a slow reporter does not hide what the audits of newer decisions show. Without such audits, the
decisions that have feedback stand for all.
"""

from collections.abc import Sequence
from dataclasses import replace

from demur.quality.shapes import FeedbackFigures
from demur.quality.window import BY_DOUBT, Labels, Traffic
from demur.records.counts import Outcome
from demur.records.labels import AUDIT_WITH_FEEDBACK

_ACCEPTED = (Outcome.RIGHT, Outcome.WRONG)


def as_audits(labels: Sequence[Labels]) -> list[Labels]:
    """The same rows, but those of the source `audit` now hold all the evidence. Complaints change nothing."""
    if not (reported := _complete(labels)):
        return list(labels)
    # The sums by doubt are of the audits alone, so they do not describe this evidence.
    audits = [row for row in _without_overlap(labels) if row.source != BY_DOUBT]
    return audits + [replace(row, source="audit") for row in reported]


def heaviest(traffic: Sequence[Traffic], labels: Sequence[Labels], of_audits: float) -> float:
    """The largest weight that a label could have had. No audit can stand for more decisions than lack feedback."""
    if not (received := _count(_complete(labels))):
        return of_audits
    if not any(row.source == "audit" and row.outcome in _ACCEPTED for row in _without_overlap(labels)):
        return 1.0
    return max(min(of_audits, _accepted(traffic) - received), 1.0)


def figures(traffic: Sequence[Traffic], labels: Sequence[Labels]) -> FeedbackFigures | None:
    """None unless the feedback is complete."""
    if not any(row.cohort.complete_feedback for row in traffic):
        return None
    received = _count(_complete(labels))
    return FeedbackFigures(received=received, awaited=max(_accepted(traffic) - received, 0))


def _complete(labels: Sequence[Labels]) -> list[Labels]:
    return [r for r in labels if r.cohort.complete_feedback and r.source == "feedback" and r.outcome in _ACCEPTED]


def _without_overlap(labels: Sequence[Labels]) -> list[Labels]:
    """Takes the audits of decisions that have feedback out of the audits' sums."""
    kept = list(labels)
    for both in (row for row in labels if row.source == AUDIT_WITH_FEEDBACK and row.cohort.complete_feedback):
        for i, row in enumerate(kept):
            if replace(row, sums=both.sums) == replace(both, source="audit"):
                kept[i] = replace(
                    row, sums={name: max(amount - both.sums[name], 0) for name, amount in row.sums.items()}
                )
                break
    return [row for row in kept if row.sums["labels"] > 0]


def _accepted(traffic: Sequence[Traffic]) -> int:
    return round(sum(row.sums["accepted"] for row in traffic))


def _count(labels: Sequence[Labels]) -> int:
    return round(sum(row.sums["labels"] for row in labels))
