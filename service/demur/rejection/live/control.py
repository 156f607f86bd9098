"""One promise, kept by one version. The service and `demur simulate` call the same methods in the same order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from demur.arrays import NO_LABEL, Floats, Ints
from demur.errors import InvalidInput
from demur.rejection.calibration import Calibration
from demur.rejection.live.account import Account
from demur.rejection.live.budget import BudgetTracker
from demur.rejection.live.cases import Cases
from demur.rejection.live.class_rates import ClassRatesTracker
from demur.rejection.live.error_rate import ErrorRateTracker
from demur.rejection.live.excess import Excess
from demur.rejection.live.tracker import Conditions, Memory, Tracker
from demur.rejection.policy import Policy
from demur.rejection.rules import Rule

STEP_ROWS = 100  # The thresholds move after this many decisions, or after a batch that is larger.
DEFAULT_CONFIDENCE = 0.95
_BUDGET_ALLOWANCE = 200.0  # cases
_ALLOWANCE_IN_AUDITS = 10.0
_LEAST_AUDIT_WEIGHT = 5.0  # Even if every decision is labelled, errors vary by chance.
_LEAST_CHANCE, _LEAST_TILT, _MOST_TILT = 0.8, 0.2, 0.4
_RECOVERING_FROM = 0.25  # of the first allowance

State = Literal["holding", "recovering", "blind"]


@dataclass
class Progress:
    """All that changes, and all that is stored."""

    account: Account
    memory: Memory


class Control:
    """`audit_rate` is the usual chance that an accepted decision is labelled: 1 if feedback is complete."""

    def __init__(self, policy: Policy, classes: Sequence[str], rows: Calibration, audit_rate: float) -> None:
        check_promise(policy, classes, audit_rate)
        self.excess, self.tracker = Excess(policy, classes), _tracker(policy, classes, rows)
        self.audit_rate, self.confidence = audit_rate, confidence_of(policy)
        self._last_rule: tuple[bytes, Rule] | None = None

    def start(self, account: Account | None = None) -> Progress:
        """A new version takes over the account of the one before."""
        account = account or Account.open(len(self.excess.bounds), self.audit_rate or 1)
        progress = Progress(account, self.tracker.start() | {"audit_factor": np.ones(1), "step_rows": np.zeros(2)})
        silence, account.silence = account.silence, 0  # Even while blind, a new version needs first thresholds.
        self.steer(progress)
        account.silence = silence
        return progress

    def add_decisions(self, progress: Progress, cases: Cases, own: bool = True, affordable_rate: float = 1) -> None:
        """`own` is false for the decisions of another version, whose scores mean something else.

        `affordable_rate` is the audit chance that `audits_per_day` can keep up.
        """
        progress.account.add_decisions(self.excess, cases, min(self.audit_rate, affordable_rate))
        if own:
            self.tracker.add_decisions(progress.memory, cases)
            progress.memory["step_rows"][1] += len(cases)

    def add_labels(self, progress: Progress, cases: Cases, labels: Ints, before: Ints, own: bool = True) -> None:
        progress.account.add_labels(self.excess, cases, labels, before)
        if own:
            self.tracker.add_labels(progress.memory, cases[before == NO_LABEL], labels[before == NO_LABEL])

    def steer(self, progress: Progress, affordable_rate: float = 1.0) -> None:
        """Ends a step."""
        account, memory = progress.account, progress.memory
        memory["step_rows"][:] = memory["step_rows"][1] or memory["step_rows"][0], 0  # the last step, and this one
        now = Conditions(_weight(min(self.audit_rate, affordable_rate)), int(memory["step_rows"][0]))
        account.close_step(self.excess, 1 - self.confidence, self.tracker.most_credit(now))
        self.tracker.steer(memory, account, now)
        # More audits cannot help while they go unanswered.
        memory["audit_factor"][0] = 1 if account.blind else self.tracker.audit_factor(memory, account, now)

    def rule(self, progress: Progress) -> Rule:
        """May search the calibration rows, if the tracker has a `slow_rule`."""
        setting, last = progress.memory["setting"], self._last_rule
        if last is None or last[0] != setting.tobytes():
            last = self._last_rule = setting.tobytes(), self.tracker.rule(setting.copy())
        return last[1]

    def audit_rate_now(self, progress: Progress) -> float:
        return min(self.audit_rate * float(progress.memory["audit_factor"][0]), 1.0)

    def audit_tilt(self, rate: float) -> float:
        """How far audits may follow doubt. Confident decisions keep the chance that the first allowance needs."""
        return float(np.clip(1 - _LEAST_CHANCE * self.audit_rate / rate, _LEAST_TILT, _MOST_TILT)) if rate else 0.0

    @property
    def first_allowance(self) -> float:
        return _ALLOWANCE_IN_AUDITS * _weight(self.audit_rate) if self.excess.uses_labels else _BUDGET_ALLOWANCE

    def allowance(self, account: Account) -> Floats:
        """The true excess is at most this. It falls again only as awaited labels arrive."""
        return np.ceil(np.maximum(np.maximum(account.highest, account.ceiling), self.first_allowance))

    def state(self, account: Account) -> State:
        if account.blind:
            return "blind"
        return "recovering" if account.debt.max() > _RECOVERING_FROM * self.first_allowance else "holding"


def confidence_of(policy: Policy) -> float:
    return policy.guarantee or DEFAULT_CONFIDENCE


def check_promise(policy: Policy, classes: Sequence[str], audit_rate: float) -> None:
    """Raises `InvalidInput` if no version could keep this policy live."""
    if policy.cost is not None:
        cause = "live control keeps a bound, and this policy is a cost"
        raise InvalidInput(f"{cause}; give a bound such as max_error_rate, or turn live control off", "live")
    if Excess(policy, classes).uses_labels and not audit_rate:
        raise InvalidInput(f'{policy.kind} needs labels: set audit_rate above 0, or feedback = "complete"', "live")


def _tracker(policy: Policy, classes: Sequence[str], rows: Calibration) -> Tracker:
    if not len(rows):
        raise InvalidInput("live control starts from calibration rows, and this model has none", "live")
    if policy.max_reject_rate is not None:
        return BudgetTracker(policy.max_reject_rate, policy.cost_matrix(classes), rows)
    if policy.max_error_rate is not None:
        return ErrorRateTracker(policy.max_error_rate, len(classes), rows)
    return ClassRatesTracker(policy, classes, rows)


def _weight(audit_rate: float) -> float:
    return max(1 / audit_rate if audit_rate else 0, _LEAST_AUDIT_WEIGHT)
