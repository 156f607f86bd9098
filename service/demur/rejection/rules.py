"""A rule is a solved policy: thresholds that decide, for an array of scores, which rows are rejected."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, ClassVar, NamedTuple

import numpy as np

from demur.arrays import Floats, Ints, Mask
from demur.rejection.correction import DECIMALS, TINY, softmax
from demur.rejection.scores import Scores
from demur.rejection.thresholds.cut_points import TIE


class Ruling(NamedTuple):
    rejected: Mask
    label: Ints  # the class that a row gets if it is accepted


class Rule(ABC):
    kind: ClassVar[str]
    shown: ClassVar[tuple[str, ...]] = ("threshold",)  # the fields that users see

    @abstractmethod
    def apply(self, scores: Scores) -> Ruling: ...

    def describe(self) -> dict[str, Any]:
        """The kind and thresholds as JSON values. JSON has no infinity, so that is written as "inf" or "-inf"."""
        return {"kind": self.kind} | {name: _as_json(getattr(self, name)) for name in self.shown}


@dataclass(frozen=True)
class NoModelRule(Rule):
    """Reject everything. Every policy comes to this while nothing has been learnt."""

    kind = "no_model"
    shown = ()

    def apply(self, scores: Scores) -> Ruling:
        return Ruling(np.ones(len(scores), bool), scores.top)


@dataclass(frozen=True)
class ChowRule(Rule):
    """Reject when the highest probability is at most 1 − c (Ni et al. 2019, eq. 10)."""

    kind = "probability"
    threshold: float

    @classmethod
    def for_cost(cls, cost: float) -> "ChowRule":
        # In binary, 1 − 0.07 is just below 0.93. The larger reading is used, so that a probability of 0.93 rejects.
        return cls(max(1.0 - cost, float(1 - Decimal(repr(cost)))))

    def apply(self, scores: Scores) -> Ruling:
        return Ruling(scores.probabilities.max(axis=1) <= self.threshold, scores.top)


@dataclass(frozen=True, eq=False)
class CheapestActionRule(Rule):
    """Give the label of least expected cost, or reject if that costs no more."""

    kind = "expected_cost"
    costs: Floats  # true class × predicted class
    threshold: float  # the cost of a review

    def apply(self, scores: Scores) -> Ruling:
        label, expected = _cheapest(scores.distribution @ self.costs, scores.top)
        return Ruling(expected >= self.threshold * (1 - TIE), label)


@dataclass(frozen=True, eq=False)
class SafetyRule(Rule):
    """Give the label of least expected cost, and reject when its `safety` is at most the threshold."""

    kind = "safety"
    costs: Floats
    threshold: float

    def apply(self, scores: Scores) -> Ruling:
        label, safe = safety(scores, self.costs)
        return Ruling(safe <= self.threshold, label)


def safety(scores: Scores, costs: Floats) -> tuple[Ints, Floats]:
    """Each row's cheapest label, and minus the logarithm of its expected cost."""
    label, expected = _cheapest(softmax(scores.logits) @ costs, scores.top)
    return label, -np.log(expected + TINY).round(DECIMALS)


def _cheapest(expected: Floats, top: Ints) -> tuple[Ints, Floats]:
    """Of equally cheap labels, the most probable class wins."""
    least = expected.min(axis=1)
    top_will_do = expected[np.arange(len(top)), top] <= least * (1 + TIE)
    return np.where(top_will_do, top, expected.argmin(axis=1)), least


@dataclass(frozen=True)
class CertaintyRule(Rule):
    """Reject when `Scores.certainty` is at most the threshold."""

    kind = "certainty"
    threshold: float

    def apply(self, scores: Scores) -> Ruling:
        return Ruling(scores.certainty <= self.threshold, scores.top)


@dataclass(frozen=True, eq=False)
class PerClassRule(Rule):
    """Reject when `Scores.certainty` is at most the threshold of the most probable class."""

    kind = "class_certainty"
    shown = ("thresholds",)
    thresholds: Floats

    def apply(self, scores: Scores) -> Ruling:
        return Ruling(scores.certainty <= self.thresholds[scores.top], scores.top)


@dataclass(frozen=True)
class BandRule(Rule):
    """Two classes: the first if `Scores.margin` ≤ lower, the second if it is > upper, else reject (Guan et al.)."""

    kind = "band"
    shown = ("lower", "upper")
    lower: float
    upper: float

    @classmethod
    def around(cls, centre: float, reach: float) -> "BandRule":
        """Rejects no margin that is further than `reach` from the centre, however the sums round."""
        reach = max(reach * (1 - TIE) - TIE * abs(centre), 0.0)
        return cls(centre - reach, centre + reach)

    def apply(self, scores: Scores) -> Ruling:
        second = scores.margin > self.upper
        return Ruling((scores.margin > self.lower) & ~second, second.astype(np.int64))

    def inside(self, other: "BandRule") -> "BandRule":
        """Narrowed so that it rejects nothing that `other` accepts."""
        return BandRule(*(min(max(end, other.lower), other.upper) for end in (self.lower, self.upper)))


def _as_json(threshold: float | Floats) -> object:
    if isinstance(threshold, np.ndarray):
        return [_as_json(each) for each in threshold.tolist()]
    return threshold if math.isfinite(threshold) else str(threshold)
