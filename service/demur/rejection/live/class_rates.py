"""Bounds on each class, live: each class's debt is fed back into the bound that the usual search is given."""

from collections.abc import Sequence

import numpy as np

from demur.arrays import Floats, Ints
from demur.rejection.calibration import Calibration
from demur.rejection.live.account import Account
from demur.rejection.live.cases import Cases
from demur.rejection.live.tracker import Conditions, Memory, Tracker
from demur.rejection.policy import Policy
from demur.rejection.rules import BandRule, PerClassRule, Rule
from demur.rejection.solving import solve

_HORIZON = 300  # decisions, of all classes together
_SETTLING = 4.0  # horizons; a lasting debt is taken over this slowly by a lasting change, so that it is repaid
_LEAST_UNIT = 2.0  # cases
_MOST_CREDIT = 3.0  # units
_HEAVY_DEBT = 2.0  # units; from here to twice as much, the rule moves beyond what the calibration rows can tell
_LABELS_PER_MOVE = 10
_GRID = 16  # The debt is rounded to this many steps a unit, so that most moves need no new search.


class ClassRatesTracker(Tracker):
    """The setting is each class's debt in units. One unit divides the class's bound by e."""

    slow_rule = True

    def __init__(self, policy: Policy, classes: Sequence[str], rows: Calibration) -> None:
        self._policy, self._classes, self._rows = policy, classes, rows
        self._bounds, self._of_errors = np.array(policy.class_bounds(classes)), "error" in policy.kind

    def start(self) -> Memory:
        each = {name: np.zeros(len(self._classes)) for name in ("setting", "lasting")}
        return each | {"new_labels": np.full(1, float(_LABELS_PER_MOVE)), "new_decisions": np.zeros(1)}

    def add_decisions(self, memory: Memory, cases: Cases) -> None:
        memory["new_decisions"] += len(cases)

    def add_labels(self, memory: Memory, cases: Cases, labels: Ints) -> None:
        memory["new_labels"] += len(labels)

    def steer(self, memory: Memory, account: Account, now: Conditions) -> None:
        shares = np.maximum(account.base, 1) / np.maximum(account.base, 1).sum()
        horizon = _HORIZON + 1.25 * (account.unchecked + now.step_rows)
        # An audited error moves an error debt by its whole weight, and a reject debt by the bound times that.
        unit = np.maximum(self._bounds * shares * horizon, 2 * now.audit_weight if self._of_errors else _LEAST_UNIT)
        account.debt = np.maximum(account.debt, -_MOST_CREDIT * unit)
        if memory["new_labels"][0] >= _LABELS_PER_MOVE and not account.blind:
            passed = min(memory["new_decisions"][0] / horizon, 1) / _SETTLING
            memory["lasting"] = np.clip(memory["lasting"] + passed * account.debt / unit, 0, 2 * _HEAVY_DEBT)
            units = np.round((account.debt / unit + memory["lasting"]) * _GRID) / _GRID
            memory["setting"] = np.minimum(units, 2 * _HEAVY_DEBT)
            memory["new_labels"][0] = memory["new_decisions"][0] = 0

    def rule(self, setting: Floats) -> Rule:
        beyond = np.clip(setting / _HEAVY_DEBT - 1, 0, 1) * (self._bounds < 1)
        bounds = np.where(self._bounds < 1, np.minimum(self._bounds * np.exp(-setting), 1), 1)
        if not self._of_errors:  # A class may now be mistaken for any other, so every class must reject less.
            bounds = bounds * (1 - beyond.max())
        asked = {self._policy.kind: dict(zip(self._classes, bounds.tolist(), strict=True)), "guarantee": None}
        rule = solve(Policy.parse(self._policy.as_dict() | asked), self._classes, self._rows)
        if not beyond.any():
            return rule
        return self._stricter(rule, beyond) if self._of_errors else self._looser(rule, beyond.max())

    def most_credit(self, now: Conditions) -> float:
        return np.inf  # `steer` limits it by class.

    def _stricter(self, rule: Rule, beyond: Floats) -> Rule:
        """Rejects this share of the traffic that is given another class, however right the calibration rows were."""
        scores = self._rows.scores
        sureness = np.abs(scores.margin) if isinstance(rule, BandRule) else scores.certainty
        levels = np.select([beyond == 0, beyond == 1], [-np.inf, np.inf], np.quantile(sureness, beyond))
        if isinstance(rule, BandRule):
            return BandRule(min(rule.lower, -float(levels[1])), max(rule.upper, float(levels[0])))
        assert isinstance(rule, PerClassRule)
        others = np.where(np.eye(len(levels), dtype=bool), -np.inf, levels).max(axis=1)
        return PerClassRule(np.maximum(rule.thresholds, others))

    def _looser(self, rule: Rule, beyond: float) -> Rule:
        """A rule that rejects no calibration row may still reject traffic. Under the heaviest debt, it must not."""
        if beyond < 1:
            return rule
        if isinstance(rule, BandRule):
            return BandRule(rule.upper, rule.upper)
        return PerClassRule(np.full(len(self._classes), -np.inf))
