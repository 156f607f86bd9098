"""A model's live control, and its decisions as live control counts them."""

from demur.arrays import Floats
from demur.bundle.bundle import Bundle
from demur.bundle.decisions import Decisions, Reason
from demur.bundle.settings import Settings
from demur.rejection.live.cases import Cases, new_cases
from demur.rejection.live.control import Control
from demur.rejection.policy import Policy


def control_of(bundle: Bundle, policy: Policy, settings: Settings) -> Control:
    """Raises `InvalidInput` if this policy cannot be kept live under these settings."""
    labelled = 1.0 if settings.feedback == "complete" else settings.audit_rate
    return Control(policy, bundle.manifest.classes, bundle.calibration, labelled)


def audit_plan(control: Control, wanted_rate: float, settings: Settings) -> tuple[float, float]:
    """The mean audit chance, and how far it follows doubt. Complete feedback leaves nothing for more audits to find."""
    rate = settings.audit_rate if settings.feedback == "complete" else wanted_rate
    return rate, control.audit_tilt(rate) if settings.audit_by_doubt else 0.0


def cases_of(score: Floats, made: Decisions) -> Cases:
    return new_cases(score, made.suggestion, made.confidence, ~made.rejected, made.reason > Reason.POLICY)
