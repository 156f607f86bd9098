"""A promise and its state in words, for the quality report and for `demur simulate`."""

from demur.rejection.live.control import Control, State
from demur.rejection.policy import Policy

_CLAIMS = {
    "max_reject_rate": "rejections are at most {bound} of all decisions",
    "max_error_rate": "wrong labels are at most {bound} of the accepted decisions",
    "max_class_reject_rates": "each class's rejections are at most its bound times its cases",
    "max_class_error_rates": "each class's wrong labels are at most its bound times its cases",
}


def promise(policy: Policy, control: Control, allowance: float) -> str:
    excess = control.excess
    claim = _CLAIMS[policy.kind].format(bound=f"{100 * excess.bounds[0]:g}%")
    sentence = f"Counted from the start, {claim}, plus an allowance of {allowance:,.0f}."
    if not excess.uses_labels:
        return f"{sentence} This is an exact count."
    chance = f"{100 * control.confidence:g}%{' for each class' if excess.by_class else ''}"
    return (
        f"{sentence} This holds at all times with a probability of {chance}, if the labels that people give are right."
    )


def action(control: Control, state: State) -> str:
    if state == "blind":
        return "Too few audits are being answered or drawn, so the thresholds will not loosen until labels arrive."
    if state == "holding":
        return "The bound is being kept, and the thresholds follow the traffic."
    if control.excess.of_errors:
        return "There have been more errors than the bound allows, so more cases go to people until that is made up."
    return "There have been more rejections than the bound allows, so fewer cases go to people until that is made up."
