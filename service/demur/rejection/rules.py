"""Rules: the thresholds that a policy comes to, as vectorised functions of scores."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from demur.rejection.arrays import Ints, Mask
from demur.rejection.scores import Scores


class Ruling(NamedTuple):
    rejected: Mask
    label: Ints  # the class that stands where the row is not rejected


class Rule(ABC):
    @abstractmethod
    def apply(self, scores: Scores) -> Ruling: ...

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The kind and thresholds as JSON values; an infinite threshold is null."""


@dataclass(frozen=True)
class ChowRule(Rule):
    """Reject when the highest probability is at most 1 − c (Ni et al. 2019, eq. 10)."""

    threshold: float

    @classmethod
    def for_cost(cls, cost: float) -> "ChowRule":
        # In binary, 1 − 0.07 falls just short of 0.93. Equality rejects, whichever way it is read.
        return cls(max(1.0 - cost, float(1 - Decimal(repr(cost)))))

    def apply(self, scores: Scores) -> Ruling:
        return Ruling(scores.probabilities.max(axis=1) <= self.threshold, scores.top)

    def describe(self) -> dict[str, Any]:
        return {"kind": "probability", "threshold": self.threshold}


@dataclass(frozen=True)
class CertaintyRule(Rule):
    """Reject when `Scores.certainty` is at most the threshold."""

    threshold: float

    def apply(self, scores: Scores) -> Ruling:
        return Ruling(scores.certainty <= self.threshold, scores.top)

    def describe(self) -> dict[str, Any]:
        return {"kind": "certainty", "threshold": _finite(self.threshold)}


@dataclass(frozen=True)
class BandRule(Rule):
    """Two classes: the first if `Scores.margin` ≤ lower, the second if it is > upper, otherwise reject."""

    lower: float
    upper: float

    def apply(self, scores: Scores) -> Ruling:
        second = scores.margin > self.upper
        return Ruling((scores.margin > self.lower) & ~second, second.astype(np.int64))

    def describe(self) -> dict[str, Any]:
        return {"kind": "band", "lower": _finite(self.lower), "upper": _finite(self.upper)}


def _finite(threshold: float) -> float | None:
    return threshold if math.isfinite(threshold) else None
