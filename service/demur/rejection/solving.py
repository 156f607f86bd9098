"""Chooses the search for a policy. A new kind of policy is a field of `Policy` and a branch of `solve`."""

from collections.abc import Sequence

from demur.errors import InvalidInput, show_all
from demur.rejection.bounds.class_rates import error_rates_rule, reject_rates_rule
from demur.rejection.bounds.error_rate import error_rate_rule
from demur.rejection.bounds.reject_rate import budget_rule
from demur.rejection.calibration import Calibration
from demur.rejection.costs.chow import cheapest_action
from demur.rejection.costs.roc_band import roc_band
from demur.rejection.policy import Policy
from demur.rejection.rules import ChowRule, Rule
from demur.rejection.thresholds.roc import Roc


def solve(policy: Policy, classes: Sequence[str], rows: Calibration) -> Rule:
    """Find the rule for a policy. Raises `InvalidInput` if these calibration rows cannot serve it."""
    if policy.cost is not None and policy.method is None:
        if policy.error_costs is None:
            return ChowRule.for_cost(policy.cost)
        return cheapest_action(policy.cost_matrix(classes), policy.cost)

    _check_rows(policy, classes, rows)
    risk = None if policy.guarantee is None else 1 - policy.guarantee
    if policy.cost is not None:
        roc = Roc(rows.scores.margin, rows.labels == 1)
        return roc_band(roc, policy.cost_matrix(classes), policy.cost, rows.class_weights)
    if policy.max_reject_rate is not None:
        return budget_rule(rows, policy.cost_matrix(classes), policy.max_reject_rate, risk)
    if policy.max_error_rate is not None:
        return error_rate_rule(rows, policy.max_error_rate, risk)
    if policy.max_class_error_rates is not None:
        return error_rates_rule(rows, classes, policy.class_bounds(classes), risk)
    return reject_rates_rule(rows, policy.class_bounds(classes), risk, walk=policy.method == "hull_walk")


def _check_rows(policy: Policy, classes: Sequence[str], rows: Calibration) -> None:
    policy.check_classes(classes)
    if not len(rows):
        raise InvalidInput(
            "this policy needs calibration rows, and this model has none (it was trained with --holdout 0); "
            "use a plain cost, or train with --holdout or --calibration",
            "policy",
        )
    if policy.guarantee is not None and rows.repeated is not None:
        raise InvalidInput(
            "this version was calibrated on weighted labels or examples, which cannot certify a bound; "
            "keep the bound with live = true, or leave guarantee out",
            "policy.guarantee",
        )
    needs_every_class = policy.kind not in ("max_reject_rate", "max_error_rate") or rows.shares is not None
    if needs_every_class and (absent := [name for name, n in zip(classes, rows.counts, strict=True) if not n]):
        cause = f"the calibration rows hold no {show_all(absent)}, and this policy needs rows of every class"
        raise InvalidInput(cause, f"policy.{policy.kind}")
