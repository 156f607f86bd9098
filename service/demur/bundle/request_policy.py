"""What a model's `cost_range` does to a policy that a request brings."""

from demur.bundle.folder import Model
from demur.errors import InvalidInput
from demur.rejection.cost_range import RangedRule
from demur.rejection.policy import Policy
from demur.rejection.rules import ChowRule, NoModelRule, Rule

_BOUNDS_ON_REJECTIONS = ("max_reject_rate", "max_class_reject_rates")


def needs_limiting(model: Model, policy: Policy, rule: Rule) -> bool:
    """False where checking the policy's cost is enough, and for the owner's own policy. This is always fast."""
    return not (
        model.settings.cost_range == (0, 1)
        or isinstance(rule, ChowRule | NoModelRule)
        or model.bundle.manifest.trained_rule is not None  # It has no probabilities, and serves only one cost.
        or policy.text == model.policy.text
    )


def request_rule(model: Model, policy: Policy) -> Rule:
    """The rule that decides a request with this policy. Reads every calibration row, so keep it off an event loop.

    Raises `InvalidInput` if the settings do not allow the policy, or if the calibration rows show that the range would
    defeat it: by giving labels that the policy would not give, or by rejecting more under a bound on rejections.
    """
    model.settings.check_request_policy(policy, model.bundle.manifest.classes)
    rule, scores = model.bundle.rule(policy), model.bundle.calibration.scores
    if not needs_limiting(model, policy, rule):
        return rule
    low, high = model.settings.cost_range
    ranged = RangedRule(rule, low, high)
    asked, given = rule.apply(scores), ranged.apply(scores)
    if (~given.rejected & (asked.rejected | (asked.label != given.label))).any():
        limit = f"accepts every label with a probability above {1 - low:g}, and this policy does not"
    elif policy.kind in _BOUNDS_ON_REJECTIONS and (given.rejected & ~asked.rejected).any():
        limit = f"accepts no label with a probability of {1 - high:g} or less, and this policy does"
    else:
        return ranged
    raise InvalidInput(f"with its cost_range of {low:g} to {high:g}, this model {limit}", f"policy.{policy.kind}")


def request_warnings(model: Model, policy: Policy) -> list[str]:
    """How a request with this policy would be treated differently from the same policy in serving.toml."""
    if not model.settings.allow_request_policy and policy.text == model.policy.text:
        return []
    try:
        rule = request_rule(model, policy)
    except InvalidInput as error:
        return [f"A request that brings this policy is refused: {error.cause}."]
    if not isinstance(rule, RangedRule) or rule.high == 1:
        return []
    warning = f"In a request, cost_range also rejects every label with a probability of {1 - rule.high:g} or less"
    if not len(rows := model.bundle.calibration):
        return [f"{warning}."]
    more = (rule.apply(rows.scores).rejected & ~rule.rule.apply(rows.scores).rejected).sum()
    return [f"{warning}: {more:,} more of the {len(rows):,} calibration rows."] if more else []
