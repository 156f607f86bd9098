"""Each accepted decision's chance of an audit, and the draw. A decision's doubt is 1 − the probability of its label.

The *tilt* is the share of the audits that is handed out in proportion to doubt. The rest is spread evenly, and that
floor is what finds confident errors. docs/explanation/live-rates.md gives the reasons.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from demur.arrays import Floats, Ints

_MEMORY = 2000  # The usual doubt is the mean of about this many recent decisions.
_OWN_MEAN_FROM = 200  # A batch of this size is compared with its own mean doubt, so its mean chance is exact.
_LEAST_USUAL = 1e-9


class Chances(NamedTuple):
    """The audit chances of one batch: `floor + slope × doubt`. Over traffic they come to `mean`."""

    mean: float
    floor: float
    slope: float

    @classmethod
    def even(cls, chance: float) -> "Chances":
        return cls(chance, chance, 0.0)

    def of(self, doubts: Floats) -> Floats:
        if not self.slope:  # A doubt may then be NaN.
            return np.full(len(doubts), self.floor)
        return np.minimum(self.floor + self.slope * doubts, 1.0)

    def of_one(self, doubt: float) -> float:
        return min(self.floor + self.slope * doubt, 1.0) if self.slope else self.floor

    def times(self, factor: float) -> "Chances":
        return Chances(self.mean * factor, self.floor * factor, self.slope * factor)


def chances_by_doubt(rate: float, tilt: float, usual: float, highest: float) -> Chances:
    """Chances whose mean is `rate` where the mean doubt is `usual`.

    The tilt is lowered until the `highest` doubt has a chance of at most 1. So a rate of 1 audits everything.
    """
    if not (rate and tilt and highest > usual > _LEAST_USUAL):
        return Chances.even(rate)
    tilt = min(tilt, (1 / rate - 1) / (highest / usual - 1))
    return Chances(rate, rate * (1 - tilt), rate * tilt / usual)


@dataclass
class RecentDoubts:
    """What a single decision's doubt is compared with. Any history gives valid weights, so replicas need not agree."""

    seen: int = 0
    usual: float = 0.0
    highest: float = 0.0

    def chances(self, doubts: Floats, rate: float, tilt: float) -> Chances:
        """Takes note of a batch of accepted decisions, and gives their chances."""
        count, total = len(doubts), float(doubts.sum())
        if math.isnan(total):  # These scores are no probabilities.
            return Chances.even(rate)
        if count:
            remembered = min(self.seen, _MEMORY) if count < _OWN_MEAN_FROM else 0
            self.usual = (self.usual * remembered + total) / (remembered + count)
            self.highest = max(self.highest, float(doubts.max()))
            self.seen += count
        return chances_by_doubt(rate, tilt, self.usual, self.highest)


def draw(chances: Floats, rng: np.random.Generator) -> Ints:
    """The places that are drawn, in order. Each has exactly its chance.

    It is systematic sampling in a random order: the number drawn is the sum of the chances, rounded at random, so
    that a budget holds.
    """
    start = rng.random()
    if start >= chances.sum():
        return np.empty(0, np.int64)
    order = rng.permutation(len(chances))
    ends = chances[order].cumsum()
    return np.unique(order[np.searchsorted(ends, np.arange(start, ends[-1]), "right").clip(max=len(ends) - 1)])
