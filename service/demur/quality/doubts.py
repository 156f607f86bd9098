"""Where a model's errors lie along its own doubt. That sharpens the error rate, and steers the audits' chances."""

import math
from collections.abc import Sequence

import numpy as np

from demur.bundle.folder import Model
from demur.db.database import Transaction
from demur.errors import InvalidInput
from demur.quality.window import BY_DOUBT, Labels, Traffic
from demur.records import cohorts
from demur.records.buckets import DAY, TIERS
from demur.records.counts import DOUBTS, Outcome
from demur.stats.assisted import NO_EVIDENCE, Audited, Evidence, assisted_share
from demur.stats.intervals import Interval, Weighed

CALIBRATION_WORTH = 200  # Traffic may differ from the calibration rows, so they count as this many audits at most.


def assisted_rate(
    traffic: Sequence[Traffic], labels: Sequence[Labels], wrong: Weighed, right: Weighed, heaviest: float
) -> Interval | None:
    """None unless the doubts are known of just the audits that `wrong` and `right` sum up.

    They are not known for scores that are no probabilities, nor for audits that an earlier release counted.
    """
    own = [row for row in labels if row.source == BY_DOUBT]
    sides = [
        sum((Audited(**row.sums) for row in own if row.outcome == outcome), Audited())
        for outcome in (Outcome.WRONG, Outcome.RIGHT)
    ]
    if not all(math.isclose(a.weights, b.total, abs_tol=1e-6) for a, b in zip(sides, (wrong, right), strict=True)):
        return None
    errors, decisions = (
        sum(row.sums[name] for row in traffic if row.auditable) for name in ("expected_errors", "expecting")
    )
    return assisted_share(sides[0], sides[1], errors / decisions, heaviest) if own and decisions else None


def of_calibration(model: Model) -> Evidence:
    """From the calibration rows that the model's policy accepts."""
    rows = model.bundle.calibration
    if not (len(rows) and rows.scores.link.has_probabilities):
        return NO_EVIDENCE
    try:
        rejected, label = model.rule().apply(rows.scores)
    except InvalidInput:  # A version that is asked for by number need not serve the folder's policy.
        return NO_EVIDENCE
    doubts, accepted = 1 - rows.scores.probabilities[np.arange(len(rows)), label], ~rejected
    worth = min(int(np.count_nonzero(rows.label_weights[accepted])), CALIBRATION_WORTH)
    return Evidence.of(doubts[accepted], (label != rows.labels)[accepted], rows.weights[accepted], worth)


def of_audits(tx: Transaction, model: Model) -> Evidence:
    """From this version's audits in the targets' window, or in the last day if that is longer."""
    since = TIERS.start_of(max(model.settings.targets.window_seconds, DAY), tx.now())
    found = DOUBTS.read(tx, cohorts.of_model(tx, model.name, model.version), since, ["band", "result"])
    cells = [
        (s["doubts"], result == Outcome.WRONG, s["weights"], s["labels"]) for (_, result), s in found if s["labels"]
    ]
    if not cells:
        return NO_EVIDENCE
    doubts, wrong, weights, labels = map(np.array, zip(*cells, strict=True))
    return Evidence.of(doubts / weights, wrong, weights, labels.sum())
