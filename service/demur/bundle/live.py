"""A model's live control, and its decisions as live control counts them."""

from demur.arrays import Floats
from demur.bundle.bundle import Bundle
from demur.bundle.decisions import Decisions, Reason
from demur.bundle.settings import Settings
from demur.errors import InvalidInput, show_all
from demur.rejection.live.cases import Cases, new_cases
from demur.rejection.live.control import Control, check_promise
from demur.rejection.policy import Policy


def control_of(bundle: Bundle, policy: Policy, settings: Settings) -> Control:
    """Raises `InvalidInput` if this policy cannot be kept live under these settings."""
    if policy.by_class and (added := bundle.manifest.unlearnt_classes):
        cause = (
            f"a live bound on each class needs calibration rows of {show_all(added)}, which the model has not learnt; "
            "until it has, set live = false, or use max_error_rate or max_reject_rate"
        )
        raise InvalidInput(cause, "live")
    return Control(*bundle.on_scored_classes(policy), bundle.calibration, _labelled_share(settings))


def check_live(bundle: Bundle, policy: Policy, settings: Settings) -> None:
    """Raises as `control_of` does. With no model, it checks what the first learnt version will need."""
    if bundle.manifest.no_model:
        check_promise(policy, bundle.manifest.classes, _labelled_share(settings))
    else:
        control_of(bundle, policy, settings)


def _labelled_share(settings: Settings) -> float:
    return 1.0 if settings.feedback == "complete" else settings.audit_rate


def audit_plan(control: Control, wanted_rate: float, settings: Settings) -> tuple[float, float]:
    """The mean audit chance, and how far it follows doubt. Complete feedback leaves nothing for more audits to find."""
    rate = settings.audit_rate if settings.feedback == "complete" else wanted_rate
    return rate, control.audit_tilt(rate) if settings.audit_by_doubt else 0.0


def cases_of(score: Floats, made: Decisions) -> Cases:
    return new_cases(score, made.suggestion, made.confidence, ~made.rejected, made.reason > Reason.POLICY)
