"""Inverse links: from raw scores to probabilities and log-odds (Ni et al. 2019, eq. 12), in float64."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy.special import expit

from demur.arrays import Floats, Ints, Mask
from demur.rejection.correction import TINY, Correction, log_odds, softmax, top_log_odds
from demur.rejection.links import Link

# Every number that Demur takes fits float32, so sums and differences of scores cannot overflow float64.
LARGEST = float(np.finfo(np.float32).max)
_BELOW_ONE_ULP = 1e-17
_RANGE_SLACK = 1e-3  # fastText adds 1e-5 to each probability, and float16 overshoots 1 by almost 1e-3
_SUM_SLACK = 0.05  # probabilities are often saved with two decimals
_SOFT_ZERO = 0.01  # below it, the squared losses' η̂ bends towards 0 instead of crossing it

T = TypeVar("T")


def lazy(compute: Callable[[Any], T]) -> "cached_property[T]":
    """Without Python 3.11's lock, which all instances share: a long search would make every request wait."""
    attribute = cached_property(compute)
    vars(attribute)["lock"] = nullcontext()
    return attribute


def ova_inverse_link(link: Link, g: Floats) -> Floats:
    """η̂ = φ'(−g) / (φ'(−g) + φ'(g)) for the link's margin loss φ (Ni et al. 2019, eq. 12)."""
    if link in (Link.OVA_SQUARED, Link.OVA_SQUARED_HINGE):
        return ((1.0 + g) / 2.0).clip(0.0, 1.0)
    return np.asarray(expit(2.0 * g if link is Link.OVA_EXPONENTIAL else g))


def with_first_class(link: Link, second: Floats) -> Floats:
    """From the second of two classes' scores, a column for each class, such that their probabilities sum to 1."""
    first = {Link.PROBABILITIES: 1 - second, Link.SOFTMAX: np.zeros_like(second)}.get(link, -second)
    return np.column_stack([first, second])


def fits(link: Link, raw: Floats) -> Mask:
    """Which rows are valid scores for this link: finite, and for probabilities within [0, 1] with a sum of 1."""
    if link is not Link.PROBABILITIES:
        return np.asarray((np.abs(raw) <= LARGEST).all(axis=1))
    low, high = -_RANGE_SLACK, 1 + _RANGE_SLACK
    if not all_within(raw, low, high):  # A value out of range becomes NaN, so that its row's sum fails the comparison.
        raw = np.where((raw >= low) & (raw <= high), raw, np.nan)
    return np.asarray(np.abs(np.add.reduce(raw, axis=1) - 1.0) <= _SUM_SLACK)


def all_within(values: Floats, low: float, high: float) -> bool:
    """False if a value is NaN. On a few values, `argmin` and `argmax` take a third of the time of `min` and `max`."""
    return not values.size or (low <= values.item(values.argmin()) and values.item(values.argmax()) <= high)


@dataclass(frozen=True)
class Scores:
    """Raw scores that fit their link, a row per instance, and what rules read from them."""

    link: Link
    raw: Floats
    correction: Correction | None = None

    def __len__(self) -> int:
        return len(self.raw)

    def __getitem__(self, rows: slice | Ints | Mask) -> "Scores":
        return Scores(self.link, self.raw[rows], self.correction)

    @property
    def _by_class(self) -> Floats:
        return self.raw[:, :-1] if self.link is Link.REJECTOR else self.raw

    @lazy
    def top(self) -> Ints:
        """The most probable class. Read from the raw scores, which do not saturate."""
        if self.correction is None:
            order = self._by_class
        elif self.correction.knots is None:
            order = self.logits
        else:
            highest = self.probabilities == self.probabilities.max(axis=1, keepdims=True)
            order = np.where(highest, self.logits, -np.inf)
        top: Ints = order.argmax(axis=1)
        return top

    @lazy
    def logits(self) -> Floats:
        """The logarithm of η̂, up to a constant per row, after the correction's linear step. Always finite."""
        g, correction = self._by_class, self.correction
        match self.link:
            case Link.PROBABILITIES:
                logits = np.log(g.clip(0.0, 1.0) + (correction.floor if correction else TINY))
            case Link.OVA_LOGISTIC:
                logits = -np.logaddexp(0.0, -g)
            case Link.OVA_EXPONENTIAL:
                logits = -np.logaddexp(0.0, -2.0 * g)
            case Link.OVA_SQUARED | Link.OVA_SQUARED_HINGE:
                eta = (1.0 + g) / 2.0
                bent = _SOFT_ZERO**2 / (2 * _SOFT_ZERO - np.minimum(eta, _SOFT_ZERO))
                logits = np.log(np.where(eta > _SOFT_ZERO, eta, bent))
            case Link.SOFTMAX | Link.OVA_HINGE | Link.REJECTOR:
                logits = g
        return correction.line(logits) if correction else logits

    @lazy
    def probabilities(self) -> Floats:
        """η̂ for each class; NaN for a link without probabilities. One-vs-all rows need not sum to 1."""
        if self.correction:
            return self.correction.probabilities(self.logits)
        g = self._by_class
        match self.link:
            case Link.PROBABILITIES:
                return np.minimum(np.maximum(g, 0.0), 1.0)
            case Link.SOFTMAX:
                return softmax(g)
            case Link.OVA_HINGE | Link.REJECTOR:
                return np.full_like(g, np.nan)
        return ova_inverse_link(self.link, g)

    @lazy
    def distribution(self) -> Floats:
        """Probabilities that sum to 1: the top η̂ as it is, and the others scaled to share what it leaves."""
        if self.correction or self.link is Link.SOFTMAX:
            return self.probabilities
        best, others = self.probabilities.max(axis=1), self._others(self.probabilities + TINY, 0.0)
        others /= others.sum(axis=1, keepdims=True)
        others *= 1.0 - best[:, None]
        others[np.arange(len(others)), self.top] = best
        return others

    @lazy
    def certainty(self) -> Floats:
        """Orders rows as their top probability does, and goes on ordering them where that has saturated at 1.

        It is the top class's log-odds. The squared losses' log-odds are infinite outside (−1, 1), so they get the
        tangent at 0 instead. Links without probabilities get the score that they were trained to reject on.
        """
        if self.correction:
            return np.asarray(log_odds(self.logits)[np.arange(len(self)), self.top])
        if self.link is Link.SOFTMAX:
            return top_log_odds(self.raw)
        best: Floats = self._by_class[np.arange(len(self.raw)), self.top]
        match self.link:
            case Link.PROBABILITIES if not np.count_nonzero(best >= 1.0):
                return np.asarray(np.log(np.maximum(best, TINY)) - np.log(1.0 - best))
            case Link.PROBABILITIES:
                remainder = self._others(self.raw, 0.0).sum(axis=1).clip(TINY, _BELOW_ONE_ULP)
                rest = np.where(best < 1.0, 1.0 - best, remainder)
                return np.asarray(np.log(best.clip(TINY, 1.0)) - np.log(rest))
            case Link.OVA_LOGISTIC | Link.OVA_HINGE:
                return best
            case Link.OVA_EXPONENTIAL | Link.OVA_SQUARED | Link.OVA_SQUARED_HINGE:
                return 2.0 * best
            case Link.REJECTOR:
                return self.raw[:, -1]

    @lazy
    def margin(self) -> Floats:
        """For two classes: the log-odds of the second against the first, the score that an ROC curve is drawn on."""
        if self.correction:
            return self.logits[:, 1] - self.logits[:, 0]
        g = np.log(self.raw.clip(TINY, 1.0)) if self.link is Link.PROBABILITIES else self.raw
        difference = g[:, 1] - g[:, 0]
        return difference / 2.0 if self.link is Link.OVA_LOGISTIC else difference

    def _others(self, by_class: Floats, instead_of_top: float) -> Floats:
        others = by_class.copy()
        others[np.arange(len(others)), self.top] = instead_of_top
        return others
