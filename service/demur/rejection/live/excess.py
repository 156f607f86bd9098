"""Each bound as a sum that should stay at or below zero: Σ (counted − bound × base).

| bound | counted | base |
| max_reject_rate | rejected | every decision |
| max_error_rate | accepted and wrong | accepted |
| max_class_reject_rates | of the class, and rejected | of the class |
| max_class_error_rates | of the class, accepted and wrong | of the class |
"""

from collections.abc import Sequence

import numpy as np

from demur.arrays import Floats, Ints, Mask
from demur.rejection.live.cases import Cases
from demur.rejection.policy import Policy

_MARGIN = 0.02  # Steering aims this share below a bound. That pays for the audits' noise, so the allowance levels off.


class Excess:
    """Results have a row per case, and a column for the bound, or for each class's bound."""

    def __init__(self, policy: Policy, classes: Sequence[str]) -> None:
        self.by_class, self.of_errors = "class" in policy.kind, "error" in policy.kind
        self.uses_labels = self.by_class or self.of_errors
        self.bounds = np.array(policy.class_bounds(classes) if self.by_class else [getattr(policy, policy.kind)])
        self.margins = self.bounds * (_MARGIN if self.uses_labels else 0)

    def needs_label(self, cases: Cases) -> Mask:
        """The awaited cases whose labels can change the sum."""
        return np.asarray(cases["awaited"] & (self.by_class or (self.of_errors and cases["accepted"])))

    def guessed(self, cases: Cases) -> tuple[Floats, Floats]:
        """The excess and the base that the model expects. Its doubt is shared equally among the other classes."""
        doubt = cases["doubt"].astype(float)[:, None]
        if not self.by_class:
            return self._overall(cases, doubt)
        belief = np.where(self._suggested(cases), 1 - doubt, doubt / (len(self.bounds) - 1))
        return belief * self._if_of_class(cases), belief

    def known(self, cases: Cases, labels: Ints) -> tuple[Floats, Floats]:
        """The excess and the base, given the true labels."""
        if not self.by_class:
            return self._overall(cases, (labels != cases["suggestion"]).astype(float)[:, None])
        truth = (labels[:, None] == np.arange(len(self.bounds))).astype(float)
        return truth * self._if_of_class(cases), truth

    def worst(self, cases: Cases) -> Floats:
        """The largest excess that any label could give."""
        if not self.by_class:
            return self._overall(cases, np.ones((len(cases), 1)))[0]
        return np.maximum(self._if_of_class(cases), 0)

    def _overall(self, cases: Cases, wrong: Floats) -> tuple[Floats, Floats]:
        accepted = cases["accepted"].astype(float)[:, None]
        if self.of_errors:
            return accepted * (wrong - self.bounds), accepted
        return 1 - accepted - self.bounds, np.ones_like(accepted)

    def _if_of_class(self, cases: Cases) -> Floats:
        accepted = cases["accepted"][:, None]
        return np.asarray((accepted & ~self._suggested(cases) if self.of_errors else ~accepted) - self.bounds)

    def _suggested(self, cases: Cases) -> Mask:
        return np.asarray(cases["suggestion"][:, None] == np.arange(len(self.bounds)))
