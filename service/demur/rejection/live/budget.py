"""`max_reject_rate`, live: quantile tracking. It needs no labels.

The threshold is the quantile of recent scores that would repay the debt within a horizon. Once the debt is
budget × horizon, the policy rejects nothing, so the debt is bounded on any sequence of scores.
"""

import numpy as np

from demur.arrays import Floats, Ints
from demur.rejection.calibration import Calibration
from demur.rejection.costs.chow import is_uniform
from demur.rejection.live.account import Account
from demur.rejection.live.cases import Cases
from demur.rejection.live.tracker import Conditions, Memory, Tracker
from demur.rejection.rules import CertaintyRule, Rule, SafetyRule, safety
from demur.rejection.scores import Scores

_RECENT = 400  # scores
_HORIZON = 250  # decisions
_RESERVE = 0.3  # of the horizon's budget, so that the rate is usually just under the bound


class BudgetTracker(Tracker):
    def __init__(self, budget: float, costs: Floats, rows: Calibration) -> None:
        self._budget, self._costs = budget, None if is_uniform(costs) else costs
        order = np.argsort(scores := self.score(rows.scores))
        shares = rows.weights[order].cumsum() / rows.weights.sum()
        # Quantiles in an order that spreads them, so that any of them may be the first to be forgotten.
        self._first_scores = scores[order][shares.searchsorted(np.arange(1, _RECENT + 1) * 0.618034 % 1)]

    def score(self, scores: Scores) -> Floats:
        return scores.certainty if self._costs is None else safety(scores, self._costs)[1]

    def start(self) -> Memory:
        return {"setting": np.zeros(1), "recent": self._first_scores.copy()}

    def add_decisions(self, memory: Memory, cases: Cases) -> None:
        # Novel inputs and model errors spend the budget first.
        scores = np.where(cases["forced"], -np.inf, cases["score"])[:: max(len(cases) // _RECENT, 1)]
        memory["recent"] = np.concatenate([memory["recent"], scores])[-_RECENT:]

    def add_labels(self, memory: Memory, cases: Cases, labels: Ints) -> None:
        """Labels do not change a budget."""

    def steer(self, memory: Memory, account: Account, now: Conditions) -> None:
        share = self._budget * (1 - _RESERVE) - account.debt[0] / _horizon(now)
        affordable = int(share * _RECENT) if 0 < self._budget < 1 else int(self._budget * _RECENT)
        if 0 < affordable < _RECENT:
            # Equal scores are accepted together, until enough credit has built up to reject them together.
            memory["setting"][0] = np.nextafter(np.partition(memory["recent"], affordable)[affordable], -np.inf)
        else:
            memory["setting"][0] = np.inf if affordable > 0 else -np.inf

    def rule(self, setting: Floats) -> Rule:
        return CertaintyRule(float(setting[0])) if self._costs is None else SafetyRule(self._costs, float(setting[0]))

    def most_credit(self, now: Conditions) -> float:
        return _horizon(now) + now.step_rows


def _horizon(now: Conditions) -> float:
    """A horizon shorter than a step would make the threshold swing ever wider."""
    return max(_HORIZON, 1.25 * now.step_rows)
