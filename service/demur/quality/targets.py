"""The limits that live figures are compared with: the settings' [targets], or else the policy's bounds."""

from collections.abc import Mapping, Sequence

import numpy as np

from demur.bundle.folder import Model
from demur.errors import InvalidInput
from demur.quality.shapes import Rates, TargetsInForce
from demur.rejection.calibration import Calibration
from demur.stats.intervals import Weighed, share

_MARGIN = 2  # A default target should be exceeded only when something is plainly wrong.
_NEARLY = 0.9  # Of a random guess's error rate. A target at that rate itself would never be shown to be exceeded.


def targets_of(model: Model, rows: Calibration) -> TargetsInForce:
    stated, policy, classes = model.settings.targets, model.policy, model.bundle.manifest.classes
    return TargetsInForce(
        max_error_rate=_first(stated.max_error_rate, policy.max_error_rate, _default_error_target(model, rows)),
        max_reject_rate=_first(stated.max_reject_rate, policy.max_reject_rate),
        max_class_reject_rates=_by_class(classes, stated.max_class_reject_rates, policy.max_class_reject_rates),
        max_class_error_rates=_by_class(classes, stated.max_class_error_rates, policy.max_class_error_rates),
        max_wait_seconds=stated.max_wait_seconds,
        max_machine_error_rate=stated.max_machine_error_rate,
    )


def least_reject_rate(rates: Rates) -> float | None:
    """The lower 95% limit of the reject rate, so that a handful of decisions cannot raise an alert."""
    found = share(Weighed.of(1, rates.rejected), Weighed.of(1, rates.accepted))
    return found.lower if found else None


def _first(*values: float | None) -> float | None:
    return next((value for value in values if value is not None), None)


def _by_class(classes: Sequence[str], *sources: Mapping[str, float] | None) -> dict[str, float]:
    found = {name: _first(*(s.get(key) for s in sources if s for key in (name, "*"))) for name in classes}
    return {name: bound for name, bound in found.items() if bound is not None}


def _default_error_target(model: Model, rows: Calibration) -> float | None:
    """Twice the upper limit on the calibration rows. Under a plain cost c it is at most c, by Chow's rule.

    A model that has lost all its skill must exceed the target. So it lies at most halfway from that upper limit to the
    error rate of guessing, whether at random or always the commonest class.
    """
    policy, limits = model.policy, []
    at_random = 1 - 1 / len(model.bundle.manifest.classes)
    if policy.cost is not None and policy.error_costs is None and policy.method is None:
        limits.append(policy.cost)
    try:
        rule = model.rule(policy)
    except InvalidInput:  # a version that is asked for by number need not serve the folder's policy
        return None
    if len(rows):
        rejected, label = rule.apply(rows.scores)
        weights, right = rows.label_weights[~rejected], (label == rows.labels)[~rejected]
        wrong_rows, right_rows = (Weighed(float(w.sum()), float(w @ w)) for w in (weights[~right], weights[right]))
        heaviest = float(max(rows.class_weights.max(), rows.label_weights.max()))
        if found := share(wrong_rows, right_rows, heaviest, heaviest):
            commonest = 1 - np.bincount(rows.labels, rows.weights).max() / rows.weights.sum()
            halfway = [(found.upper + guess) / 2 for guess in (at_random, commonest) if found.upper < guess]
            limits.append(float(f"{min(_MARGIN * found.upper, 1.0, *halfway):.2g}"))
    if limits and policy.error_costs is None:  # Error costs can make many cheap errors the right choice.
        limits.append(round(_NEARLY * at_random, 2))
    return min(limits, default=None)
