"""Inverse links: from raw scores to probabilities and log-odds (Ni et al. 2019, eq. 11 and 12), in float64."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from demur.rejection.arrays import Floats, Ints, Mask
from demur.rejection.links import Link

# Every number that Demur takes fits float32, so sums and differences of scores cannot overflow float64.
LARGEST = float(np.finfo(np.float32).max)
_TINY = float(np.finfo(np.float64).tiny)
_BELOW_ONE_ULP = 1e-17
_RANGE_SLACK = 1e-6  # float32 sums overshoot 0 and 1 by a little
_SUM_SLACK = 0.05  # probabilities are often saved with two decimals


def sigmoid(x: Floats) -> Floats:
    small = np.exp(-np.abs(x))
    return np.where(x >= 0, 1.0, small) / (1.0 + small)


def softmax(g: Floats) -> Floats:
    powers: Floats = np.exp(g - g.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def fits(link: Link, raw: Floats) -> Mask:
    """The rows that are scores of this kind: finite, and for probabilities within [0, 1] with a sum of 1."""
    fitting = np.asarray((np.abs(raw) <= LARGEST).all(axis=1))
    if link is Link.PROBABILITIES:
        with np.errstate(invalid="ignore", over="ignore"):
            fitting &= (np.abs(raw - 0.5) <= 0.5 + _RANGE_SLACK).all(axis=1)
            fitting &= np.abs(raw.sum(axis=1) - 1.0) <= _SUM_SLACK
    return fitting


@dataclass(frozen=True)
class Scores:
    """Raw scores that fit their link, a row per instance, and what rules read from them."""

    link: Link
    raw: Floats

    def __len__(self) -> int:
        return len(self.raw)

    def __getitem__(self, rows: slice | Ints | Mask) -> "Scores":
        return Scores(self.link, self.raw[rows])

    @property
    def _by_class(self) -> Floats:
        return self.raw[:, :-1] if self.link is Link.REJECTOR else self.raw

    @cached_property
    def top(self) -> Ints:
        """The most probable class. Read from the raw scores, which do not saturate."""
        top: Ints = self._by_class.argmax(axis=1)
        return top

    @cached_property
    def probabilities(self) -> Floats:
        """η̂ for each class; NaN for a link without probabilities. One-vs-all rows need not sum to 1."""
        g = self._by_class
        match self.link:
            case Link.PROBABILITIES:
                return g.clip(0.0, 1.0)
            case Link.SOFTMAX:
                return softmax(g)
            case Link.OVA_LOGISTIC:
                return sigmoid(g)
            case Link.OVA_EXPONENTIAL:
                return sigmoid(2.0 * g)
            case Link.OVA_SQUARED | Link.OVA_SQUARED_HINGE:
                return ((1.0 + g) / 2.0).clip(0.0, 1.0)
            case Link.OVA_HINGE | Link.REJECTOR:
                return np.full_like(g, np.nan)

    @cached_property
    def certainty(self) -> Floats:
        """Orders rows as their top probability does, and goes on ordering them where that has saturated at 1.

        It is the top class's log-odds. The squared losses' log-odds are infinite outside (−1, 1), so they get the
        tangent at 0 instead. Links without probabilities get the score that they were trained to reject on.
        """
        best: Floats = self._by_class.max(axis=1)
        match self.link:
            case Link.PROBABILITIES:
                rest = np.where(best < 1.0, 1.0 - best, self._others(0.0).sum(axis=1).clip(_TINY, _BELOW_ONE_ULP))
                return np.asarray(np.log(best.clip(_TINY, 1.0)) - np.log(rest))
            case Link.SOFTMAX:
                others = self._others(-np.inf)
                second = others.max(axis=1)
                return np.asarray(best - second - np.log(np.exp(others - second[:, None]).sum(axis=1)))
            case Link.OVA_LOGISTIC | Link.OVA_HINGE:
                return best
            case Link.OVA_EXPONENTIAL | Link.OVA_SQUARED | Link.OVA_SQUARED_HINGE:
                return 2.0 * best
            case Link.REJECTOR:
                return self.raw[:, -1]

    @cached_property
    def margin(self) -> Floats:
        """For two classes: the log-odds of the second against the first, the score that an ROC curve is drawn on."""
        g = np.log(self.raw.clip(_TINY, 1.0)) if self.link is Link.PROBABILITIES else self.raw
        difference = g[:, 1] - g[:, 0]
        return difference / 2.0 if self.link is Link.OVA_LOGISTIC else difference

    def _others(self, instead_of_top: float) -> Floats:
        others = self.raw.copy()
        others[np.arange(len(others)), self.top] = instead_of_top
        return others
