"""Shares estimated from a weighted sample, where a row stands for 1 / (its chance of being drawn) decisions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scipy.special import fdtri

_TAIL = 0.025
_MOST_UNSAMPLED = 0.1  # of the decisions may lie in strata without any sampled row, before nothing is claimed


@dataclass(frozen=True)
class Weighed:
    """Some sampled rows: the sum of their weights, and of the weights' squares."""

    total: float = 0.0
    squares: float = 0.0

    def __add__(self, other: "Weighed") -> "Weighed":
        return Weighed(self.total + other.total, self.squares + other.squares)

    def times(self, factor: float) -> "Weighed":
        return Weighed(self.total * factor, self.squares * factor * factor)

    @classmethod
    def of(cls, weight: float, rows: float = 1) -> "Weighed":
        return cls(weight * rows, weight * weight * rows)


@dataclass(frozen=True)
class Interval:
    """An estimate and its 95% limits."""

    estimate: float
    lower: float
    upper: float


def share(part: Weighed, rest: Weighed, heaviest_part: float = 1.0, heaviest_rest: float = 1.0) -> Interval | None:
    """Estimate part / (part + rest). Returns None if the sample has neither.

    Each sum is taken as a gamma variable with the same mean and variance. For a limit, one side gets one more row of
    the heaviest weight that it could have drawn (Fay and Feuer 1997, Statistics in Medicine 16, 791–801). So rarely
    sampled traffic widens the interval even if none of it was drawn. With equal weights it is Clopper and Pearson's.
    """
    if part.total <= 0 and rest.total <= 0:
        return None
    estimate = part.total / (part.total + rest.total)
    lower = lower_limit(part, rest + Weighed.of(heaviest_rest))
    upper = 1 - lower_limit(rest, part + Weighed.of(heaviest_part))
    return Interval(estimate, min(lower, estimate), max(upper, estimate))


def lower_limit(part: Weighed, rest: Weighed) -> float:
    """The 2.5% quantile of part / (part + rest)."""
    if part.total <= 0:
        return 0.0
    # The ratio of two gamma variables, each divided by its mean, has an F distribution.
    odds = float(fdtri(2 * _shape(part), 2 * _shape(rest), _TAIL)) * part.total / rest.total
    return odds / (1 + odds)


def _shape(rows: Weighed) -> float:
    """The effective number of rows. Stored sums are rounded, and could otherwise come to less than one."""
    return max(rows.total**2 / rows.squares, 1.0) if rows.squares > 0 else 1.0


def heaviest_weight(groups: Iterable[tuple[float, float]]) -> float:
    """The heaviest weight that a sample could have drawn, from each group's weight and number of decisions.

    A few decisions cannot hide more errors than there are of them, however small their chance of being drawn. So a
    weight is capped at the number of decisions that are at least as heavy.
    """
    heaviest, at_least_as_heavy = 1.0, 0.0
    for weight, decisions in sorted(groups, reverse=True):
        at_least_as_heavy += decisions
        heaviest = max(heaviest, min(weight, at_least_as_heavy))
    return heaviest


@dataclass(frozen=True)
class SampledStratum:
    """Some decisions, and the sampled rows that stand for them."""

    decisions: float
    part: Weighed
    rest: Weighed
    heaviest: float = 1.0


def stratified_share(strata: Sequence[SampledStratum]) -> Interval | None:
    """As `share`, with each stratum's weights scaled to its known size. A stratum without rows widens the interval."""
    part, rest, heaviest, unsampled = Weighed(), Weighed(), 1.0, 0.0
    for stratum in strata:
        if not (weights := stratum.part.total + stratum.rest.total):
            unsampled += stratum.decisions
            continue
        scale = stratum.decisions / weights
        part, rest = part + stratum.part.times(scale), rest + stratum.rest.times(scale)
        heaviest = max(heaviest, stratum.heaviest * scale)
    found = share(part, rest, heaviest, heaviest)
    if found is None or (unknown := unsampled / sum(stratum.decisions for stratum in strata)) > _MOST_UNSAMPLED:
        return None
    return Interval(found.estimate, found.lower * (1 - unknown), found.upper * (1 - unknown) + unknown)
