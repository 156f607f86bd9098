"""Which plots a model's report has, and what their captions say."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from demur.arrays import Floats
from demur.errors import InvalidInput
from demur.rejection.correction import log_odds
from demur.rejection.policy import Policy
from demur.rejection.rules import BandRule, ChowRule
from demur.rejection.thresholds.cut_points import CutPoints
from demur.rejection.thresholds.roc import Roc
from demur.rounding import percent, rounded
from demur_training.evaluation import plots
from demur_training.evaluation.curves import Reliability
from demur_training.evaluation.offline import Evaluation

_EXAMPLE_BA2 = Policy(max_class_reject_rates={"*": 0.1})
_MOST_ROC_CURVES = 30


@dataclass(frozen=True)
class Figure:
    title: str
    svg: str
    caption: str


def figures(evaluation: Evaluation) -> Iterator[Figure]:
    (scores, truth), curve, rates = evaluation.usable, evaluation.risk_coverage, evaluation.rates
    if curve is None:
        return
    chosen = None if rates.error_rate is None else (1 - (rates.reject_rate or 0), rates.error_rate)
    caption = (
        f"AURC {rounded(curve.aurc, 4)}, AUGRC {rounded(curve.augrc, 4)}; lower is better. Accept the most certain "
        "items first: the curve shows how many of them are wrong. A policy that treats the classes differently can lie "
        "off the curve."
    )
    yield Figure("Risk and coverage", plots.risk_coverage(curve, chosen), caption)
    if scores.link.has_probabilities:
        yield _risk_against_cost(evaluation)
        bins = Reliability.of(scores.probabilities.max(axis=1), scores.top == truth)
        caption = (
            f"Expected calibration error {percent(bins.expected_calibration_error)}. Below the diagonal the model "
            "is overconfident, and a cost rejects too little; a calibrator corrects that. Bounds do not depend on it."
        )
        yield Figure("Reliability", plots.reliability(bins), caption)
    if len(_scored_classes_in(evaluation)) > 1:
        yield _two_class_roc(evaluation) if len(evaluation.classes) == 2 else _many_class_roc(evaluation)


def _scored_classes_in(evaluation: Evaluation) -> list[int]:
    """The table's true classes, but for any that was added and has no score."""
    return [k for k in np.unique(evaluation.usable[1]).tolist() if k < evaluation.model.bundle.manifest.scored_classes]


def _risk_against_cost(evaluation: Evaluation) -> Figure:
    (scores, truth), policy = evaluation.usable, evaluation.policy
    plain = policy.cost if policy.error_costs is None else None
    costs = np.linspace(0, max(0.5, plain or 0), 101)
    cuts = CutPoints(scores.probabilities.max(axis=1))
    errors = cuts.count(scores.top != truth)
    at = np.array([cuts.at(ChowRule.for_cost(cost).threshold) for cost in costs.tolist()])
    risks = (errors[-1] - errors[at] + costs * cuts.rows[at]) / len(truth)
    chosen = None if plain is None else (plain, evaluation.rates.risk or 0.0)
    caption = "An error costs 1 and a review c. Rejecting pays where the curve lies below both grey lines."
    return Figure("Risk against c", plots.risk_against_cost(costs, risks, errors[-1] / len(truth), chosen), caption)


def _two_class_roc(evaluation: Evaluation) -> Figure:
    (scores, truth), (negative, positive) = evaluation.usable, (f"“{name}”" for name in evaluation.classes)
    roc = Roc(scores.margin, truth == 1)
    fpr, tpr = roc.points()
    caption, points = f"AUC {rounded(_auc((fpr, tpr)), 4)}, with {positive} as the positive class.", []
    rule, whose = evaluation.rule, "this policy"
    if not isinstance(rule, BandRule):
        try:
            rule, whose = evaluation.model.bundle.rule(_EXAMPLE_BA2), "BA2 with both bounds at 10%, for comparison"
        except InvalidInput:
            caption += " BA2's points need calibration rows of both classes, which this version lacks."
    if isinstance(rule, BandRule):
        points = [(float(fpr[cut]), float(tpr[cut])) for cut in map(roc.cuts.at, (rule.lower, rule.upper))]
        width, height = np.subtract(points[0], points[1])
        caption += (
            f" The two points are the thresholds of {whose}. The box between them is rejected: its width is "
            f"{percent(width)} of {negative}, and its height {percent(height)} of {positive}."
        )
    return Figure("ROC curve", plots.roc_with_band((fpr, tpr), points), caption)


def _many_class_roc(evaluation: Evaluation) -> Figure:
    scores, truth = evaluation.usable
    odds = log_odds(scores.logits)
    aucs = {k: _auc(Roc(odds[:, k], truth == k).points()) for k in _scored_classes_in(evaluation)}
    weakest = sorted(aucs, key=aucs.__getitem__)[:_MOST_ROC_CURVES]
    caption = (
        f"Each class against the rest. The weakest is “{evaluation.classes[weakest[0]]}”, with AUC "
        f"{rounded(aucs[weakest[0]], 4)}. BA2's two points exist for two classes only; here each class gets a "
        "threshold."
    )
    curves = [Roc(odds[:, k], truth == k).points() for k in weakest]
    return Figure("ROC curves", plots.roc_of_each_class(curves), caption)


def _auc(curve: tuple[Floats, Floats]) -> float:
    return abs(float(np.trapezoid(curve[1], curve[0])))
