"""Policy → rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from demur.errors import InvalidInput, show, show_all
from demur.rejection.arrays import Ints
from demur.rejection.ba2 import exact_band
from demur.rejection.budget import budget_rule
from demur.rejection.policy import Policy
from demur.rejection.rules import ChowRule, Rule
from demur.rejection.scores import Scores


@dataclass(frozen=True)
class Calibration:
    """Labelled rows that the model was not fitted on. `labels` index the model's classes."""

    scores: Scores
    labels: Ints


def solve(policy: Policy, classes: Sequence[str], calibration: Calibration) -> Rule:
    """The rule that a policy comes to. Raises `InvalidInput` when these rows cannot serve it."""
    if policy.cost is not None:
        return ChowRule.for_cost(policy.cost)
    scores, labels = calibration.scores, calibration.labels
    if not len(labels):
        raise InvalidInput(
            "a bound needs calibration rows, and this model has none (it was trained with --holdout 0); "
            "use a cost, or train with --holdout or --calibration",
            "policy",
        )
    if policy.max_reject_rate is not None:
        return budget_rule(scores.certainty, scores.top != labels, policy.max_reject_rate)

    assert policy.max_class_reject_rates is not None
    field = "policy.max_class_reject_rates"
    bounds = _per_class(policy.max_class_reject_rates, classes, field)
    if len(classes) != 2:
        raise InvalidInput(f"needs a model with two classes; this one has {len(classes)}", field)
    for name, rows in zip(classes, np.bincount(labels, minlength=len(classes)), strict=True):
        if not rows:
            raise InvalidInput(f"the calibration rows hold no {show(name)}, so its rate cannot be bounded", field)
    return exact_band(scores.margin, labels == 1, *bounds)


def _per_class(bounds: Mapping[str, float], classes: Sequence[str], field: str) -> list[float]:
    if unknown := [name for name in bounds if name != "*" and name not in classes]:
        raise InvalidInput(f"unknown class {show(unknown[0])}; the classes are {show_all(classes)}", field)
    if "*" not in bounds and (unnamed := [name for name in classes if name not in bounds]):
        raise InvalidInput(f'no bound for {show_all(unnamed)}; name every class, or use "*" for the rest', field)
    return [bounds[name if name in bounds else "*"] for name in classes]
