"""What a policy would do, from a bundle's calibration rows."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from demur.bundle.decisions import Scored, decide
from demur.bundle.folder import Model
from demur.bundle.request_policy import request_warnings
from demur.errors import show_all
from demur.rejection.evaluation.rates import measure
from demur.rejection.evaluation.warnings import warnings_for
from demur.rejection.policy import Policy
from demur.rejection.rules import Ruling


class Expected(BaseModel):
    """Rates on the calibration rows, weighted to the class shares if the bundle has them. Null where unknown."""

    rows: int = Field(description="How many calibration rows these figures rest on.")
    reject_rate: float | None = Field(description="The share rejected, for any reason.")
    error_rate: float | None = Field(description="The share of accepted labels that are wrong.")
    risk: float | None = Field(description="The mean cost per instance; null without a cost.")
    class_reject_rates: dict[str, float | None] = Field(description="The share of each true class that is rejected.")
    class_error_rates: dict[str, float | None] = Field(description="The share of each true class wrongly accepted.")
    class_precisions: dict[str, float | None] = Field(description="The share of each accepted label that is right.")
    review_rate: float | None = Field(
        description="The share that reaches a person: rejections, and audits within their daily budget."
    )


class Preview(BaseModel):
    model: str
    version: int
    policy: dict[str, Any]
    rule: dict[str, Any] = Field(description="The thresholds that the policy comes to.")
    warnings: list[str]
    expected: Expected


def preview(model: Model, policy: Policy, per_day: float = 0) -> Preview:
    """Reads every calibration row, so keep it off an event loop. Raises `InvalidInput` as `Bundle.rule` does.

    `per_day` is the number of decisions in a day, or 0 if it is not known.
    """
    bundle, settings = model.bundle, model.settings
    rule, rows, classes = model.rule(policy), bundle.calibration, bundle.manifest.classes
    none = np.zeros(len(rows), dtype=bool)
    decisions = decide(Scored(rows.scores, none, none if rows.novel is None else rows.novel), rule, settings)
    rates = measure(Ruling(decisions.rejected, decisions.suggestion), rows.labels, classes, policy, rows.weights)
    if bundle.manifest.no_model:
        rates = replace(rates, reject_rate=1.0)
    rejected = 1.0 if settings.review_everything else rates.reject_rate
    budget = settings.audits_per_day / max(per_day, 1)
    review_rate = None if rejected is None else rejected + min((1 - rejected) * settings.audit_rate, budget)
    return Preview(
        model=model.name,
        version=model.version,
        policy=policy.as_dict(),
        rule=rule.describe(),
        # A policy that requests may not bring is still shown, since its owner may want it for serving.toml.
        warnings=warnings_of(model, policy) + request_warnings(model, policy),
        expected=Expected(**asdict(rates), review_rate=review_rate),
    )


def warnings_of(model: Model, policy: Policy) -> list[str]:
    bundle, rule = model.bundle, model.rule(policy)
    if bundle.manifest.no_model:
        return ["This version has no model, so every instance is rejected. The policy applies once one is learnt."]
    on_scored, classes = bundle.on_scored_classes(policy)
    warnings = warnings_for(on_scored, rule, classes, bundle.calibration, model.settings.live)
    if model.settings.live and policy.cost is None and policy.guarantee is None and policy != model.policy:
        warnings.append(
            "Live control keeps this bound once it is the model's own policy. A request that brings it gets fixed "
            'thresholds, which need "guarantee": 0.95 to hold on new data.'
        )
    if len(bundle.calibration.distinct) < len(bundle.calibration) and policy.cost is None and not model.settings.live:
        warnings.append(
            f"The {len(bundle.calibration):,} calibration rows stand for traffic, but they are only "
            f"{len(bundle.calibration.distinct):,} labels with weights. Set live = true to hold the bound."
        )
    if added := bundle.manifest.unlearnt_classes:
        warnings.append(
            f"This version has not learnt {show_all(added)}. It never gives such a label, and neither its thresholds "
            "nor the expected rates allow for such instances."
        )
    if model.settings.review_everything:
        warnings.insert(0, "review_everything is on, so every instance is rejected whatever the policy.")
    if not len(bundle.calibration):
        warnings.append("This version has no calibration rows, so nothing is known of the rates to expect.")
    return warnings
