"""`max_error_rate`, live: accept the most traffic whose expected excess repays the debt within a horizon."""

import numpy as np
import scipy  # Its `optimize` is slow to import, and loads at first use.
from scipy.special import expit

from demur.arrays import Floats, Ints
from demur.rejection.calibration import Calibration
from demur.rejection.live.account import Account
from demur.rejection.live.cases import Cases
from demur.rejection.live.tracker import Conditions, Memory, Tracker
from demur.rejection.rules import CertaintyRule, PerClassRule, Rule
from demur.stats.error_curve import ErrorCurve

_MOST_CLASSES_APART = 3  # Up to this many classes get a threshold each. More would have too few labels each.
_TRAFFIC_MEMORY = 1_500  # decisions
_WIDE_EDGES = (-4.0, -2.0, -1.0, 0.0, 1.0, 2.0, 4.0, 8.0, 16.0)  # for traffic unlike the calibration rows
_UNREST_MEMORY = 5_000  # decisions
_FULL_UNREST = 0.1  # The error rates differ from their long-run values by this share, on average.
_AUDITS_PER_REJECTION = 0.18  # under full unrest. Where many cases go to people anyway, these add little to their work.
_MOST_AUDIT_FACTOR = 8.0

# These are in audit weights, so that they follow the noise of the debt.
_HORIZON = 75.0
_MOST_CREDIT = 8.0
_HEAVY_DEBT = 4.0


class ErrorRateTracker(Tracker):
    def __init__(self, bound: float, classes: int, rows: Calibration) -> None:
        self._bound, self._groups = bound, classes if classes <= _MOST_CLASSES_APART else 1
        certainty = np.sort(rows.scores.certainty)
        # Bins are narrow both where the traffic is and where the errors are expected.
        by_doubt = np.linspace(0, 1, 24, endpoint=False)
        doubts = (expit(-certainty) + 1e-12).cumsum()
        places = np.r_[np.linspace(0, len(certainty) - 1, 32).astype(int), doubts.searchsorted(by_doubt * doubts[-1])]
        self._edges = np.unique(np.r_[certainty[places], _WIDE_EDGES])
        self._claimed = np.maximum(expit(-np.r_[self._edges, np.inf]), max(bound / 10, 1e-5))
        self._shape = self._groups, len(self._claimed)
        self._thresholds = np.r_[-np.inf, self._edges, np.inf]
        cells = self._cells(rows.scores.certainty, rows.scores.top)
        own = rows.distinct
        self._first_counts = ErrorCurve.start(
            self._shape, self._cells(own.scores.certainty, own.scores.top), own.wrong
        ).counts
        self._first_traffic = self._histogram(cells, rows.weights) * (_TRAFFIC_MEMORY / 3 / len(cells))

    def start(self) -> Memory:
        return {
            "setting": np.full(self._groups, -np.inf),
            "labels": self._first_counts.copy(),
            "traffic": self._first_traffic.copy(),
            "outcomes": np.zeros(2),  # recent decisions: rejected, accepted
            "unrest": np.zeros(1),
            "new": np.zeros(1),  # decisions since the last step
        }

    def add_decisions(self, memory: Memory, cases: Cases) -> None:
        ErrorCurve(memory["labels"]).age(len(cases))
        kept, free = np.exp(-len(cases) / _TRAFFIC_MEMORY), ~cases["forced"]
        memory["traffic"] *= kept
        memory["traffic"] += self._histogram(self._cells(cases["score"], cases["suggestion"])[free])
        memory["outcomes"] *= np.exp(-len(cases) / _UNREST_MEMORY)
        memory["outcomes"] += np.bincount(cases["accepted"], minlength=2)
        memory["new"] += len(cases)

    def add_labels(self, memory: Memory, cases: Cases, labels: Ints) -> None:
        free = ~cases["forced"]  # The others are never accepted, so they say nothing of what is.
        cells, wrong = self._cells(cases["score"], cases["suggestion"]), labels != cases["suggestion"]
        ErrorCurve(memory["labels"]).add(cells[free], wrong[free])

    def steer(self, memory: Memory, account: Account, now: Conditions) -> None:
        traffic = memory["traffic"] / (memory["traffic"].sum() + 1e-9) + 1e-9
        usual, rates = ErrorCurve(memory["labels"]).rates(self._claimed)
        unrest = (traffic * np.abs(rates - usual)).sum() / (traffic * usual).sum()
        memory["unrest"] += (1 - np.exp(-memory["new"] / _UNREST_MEMORY)) * (unrest - memory["unrest"])
        memory["new"][0] = 0
        for group, shares in zip(rates, traffic, strict=True):
            group[:] = scipy.optimize.isotonic_regression(group, weights=shares, increasing=False).x
        # Cells are taken from the safest on. Among equals, the more certain one comes first.
        order = np.argsort(rates[:, ::-1], axis=None, kind="stable")
        sorted_rates = rates[:, ::-1].ravel()[order]
        excess = (traffic[:, ::-1].ravel()[order] * (sorted_rates - self._bound)).cumsum()
        debt = account.debt[0]
        # Labels that come late would make a short horizon overshoot.
        horizon = _HORIZON * now.audit_weight + 2 * (account.unchecked + now.step_rows)
        if len(affordable := np.flatnonzero(excess <= -debt / horizon)):
            taken = affordable[-1] + 1
        else:  # Repay as fast as possible. Under a heavy debt, take only cells that are clearly below the bound.
            margin = np.clip(debt / (_HEAVY_DEBT * now.audit_weight) - 1, 0, 1) / 2
            taken = sorted_rates.searchsorted(self._bound * (1 - margin))
        accepted_bins = np.bincount(order[:taken] // self._shape[1], minlength=self._groups)
        thresholds = self._thresholds[self._shape[1] - accepted_bins]
        memory["setting"] = np.maximum(thresholds, memory["setting"]) if account.blind else thresholds

    def rule(self, setting: Floats) -> Rule:
        return CertaintyRule(float(setting[0])) if self._groups == 1 else PerClassRule(setting)

    def most_credit(self, now: Conditions) -> float:
        return _MOST_CREDIT * now.audit_weight

    def audit_factor(self, memory: Memory, account: Account, now: Conditions) -> float:
        rejected, accepted = memory["outcomes"]
        cheap = _AUDITS_PER_REJECTION * rejected / (accepted + 1) * now.audit_weight
        cheap *= min(memory["unrest"][0] / _FULL_UNREST, 1)
        needed = 2 * account.debt[0] / (_HEAVY_DEBT * now.audit_weight)
        return float(np.clip(max(cheap, needed), 1, _MOST_AUDIT_FACTOR))

    def _cells(self, certainty: Floats, suggestion: Ints) -> Ints:
        bins = self._edges.searchsorted(certainty)
        return bins if self._groups == 1 else bins + self._shape[1] * np.maximum(suggestion, 0)

    def _histogram(self, cells: Ints, weights: Floats | None = None) -> Floats:
        return np.bincount(cells, weights, self._shape[0] * self._shape[1]).reshape(self._shape).astype(float)
