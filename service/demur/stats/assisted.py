"""The error rate from audits with uneven chances, assisted by the model's own doubts, and the tilt that suits it.

The mean doubt of all accepted decisions is known. If the audits happened to be more doubtful than that, they also
found too many errors, and the estimate is corrected by a slope that is fitted to the audits themselves. This is the
regression estimator of survey sampling. It does not assume that the doubts are calibrated: where they say nothing
about errors, the slope is 0. tests/stats/test_assisted.py checks the interval's coverage by simulation.
"""

import math
from dataclasses import dataclass

import numpy as np

from demur.arrays import Floats, Ints, Mask
from demur.stats.intervals import Interval, Weighed, lower_limit, share

TILTS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
_FEWEST_TO_FIT = 10  # With fewer wrong or right audits, a fitted slope would follow chance.
_STEEPEST = 2.0
_LAST_BAND = 15
_UNSEEN_ERRORS = 0.5  # The evidence is taken to have missed this many errors that have nothing to do with doubt.


@dataclass(frozen=True)
class Audited:
    """Sums over audits with one result, where w is an audit's weight and d its doubt."""

    labels: float = 0.0
    weights: float = 0.0  # w
    squares: float = 0.0  # w²
    doubts: float = 0.0  # w d
    crossed: float = 0.0  # w² d
    doubt_squares: float = 0.0  # w² d²

    @classmethod
    def of(cls, weights: Floats, doubts: Floats, times: Floats | float = 1.0) -> "Audited":
        """Each audit counts `times` times."""
        w, wd = weights, weights * doubts
        return cls(*(float(np.sum(times * term)) for term in (np.ones(len(w)), w, w * w, wd, w * wd, wd * wd)))

    def __add__(self, other: "Audited") -> "Audited":
        return Audited(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def weighed(self) -> Weighed:
        return Weighed(self.weights, self.squares)


def assisted_share(wrong: Audited, right: Audited, mean_doubt: float, heaviest: float) -> Interval | None:
    """`mean_doubt` is that of all the decisions, and `heaviest` the largest weight that an audit could have had.

    With equal weights it is Clopper and Pearson's interval around the plain share.
    """
    both = wrong + right
    if wrong.weights <= 0 or right.weights <= 0 or math.isclose(both.squares * both.labels, both.weights**2):
        return share(wrong.weighed, right.weighed, heaviest, heaviest)
    part, rest = wrong.weighed, right.weighed
    if min(wrong.labels, right.labels) >= _FEWEST_TO_FIT:
        part, rest = _regressed(wrong, right, mean_doubt)
    estimate, unseen = part.total / (part.total + rest.total), Weighed.of(heaviest)
    lower = lower_limit(part, rest + unseen)
    # `share` adds one whole error of the heaviest weight. Where the errors that were found are much lighter, that
    # covers far more than 95%, so the added error's weight is the geometric mean of the two.
    fraction = math.sqrt(min(wrong.squares / wrong.weights / heaviest, 1.0))
    upper = 1 - lower_limit(rest, part + Weighed.of(heaviest, fraction))
    # Confident errors that no audit met must still fit between the limits.
    hidden = 1 - lower_limit(rest, unseen)
    return Interval(estimate, min(lower, estimate), max(upper, lower + hidden * (1 - lower), estimate))


def _regressed(wrong: Audited, right: Audited, mean_doubt: float) -> tuple[Weighed, Weighed]:
    """The wrong and right weights, moved to the corrected estimate, and with only the variance that doubt leaves."""
    both = wrong + right
    rate, doubt = wrong.weights / both.weights, both.doubts / both.weights
    # Each is a sum over the audits of w² times a product of deviations, of the error or of the doubt.
    errors = wrong.squares * (1 - rate) ** 2 + right.squares * rate**2
    doubts = both.doubt_squares - 2 * doubt * both.crossed + doubt**2 * both.squares
    crossed = wrong.crossed - doubt * wrong.squares - rate * (both.crossed - doubt * both.squares)
    slope = min(max(crossed / doubts, 0.0), _STEEPEST) if doubts > 1e-9 * both.squares else 0.0
    left = min((errors - 2 * slope * crossed + slope**2 * doubts) / errors * both.labels / (both.labels - 2), 1.0)
    rate = min(max(rate + slope * (mean_doubt - doubt), rate / 2), (1 + rate) / 2)
    return Weighed(rate * both.weights, wrong.squares * left), Weighed((1 - rate) * both.weights, right.squares * left)


@dataclass(frozen=True)
class Evidence:
    """Labelled decisions that show where the errors lie. The weights add up to how many labels they are worth."""

    doubts: Floats
    wrong: Mask
    weights: Floats

    @classmethod
    def of(cls, doubts: Floats, wrong: Mask, weights: Floats, worth: float) -> "Evidence":
        """Rows with the same band of doubt and the same result are merged."""
        known = ~np.isnan(doubts) & (weights > 0)
        doubts, weights = doubts[known], weights[known]
        cells, places = np.unique(2 * doubt_band(doubts) + wrong[known], return_inverse=True)
        totals = np.bincount(places, weights).astype(float)
        return cls(np.bincount(places, weights * doubts) / totals, cells % 2 == 1, totals * worth / (totals.sum() or 1))

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


NO_EVIDENCE = Evidence(np.empty(0), np.empty(0, bool), np.empty(0))


def doubt_band(doubts: Floats | float) -> Ints:
    """Band n holds the doubts up to 2^-n and above half that. The last band holds all lower ones too."""
    bands: Ints = (-np.log2(np.maximum(doubts, 0.5**_LAST_BAND))).astype(np.int64)
    return bands


def best_tilt(evidence: Evidence, audits: float) -> float:
    """The tilt with which this many audits are expected to give the narrowest interval.

    It is low where errors do not follow doubt, and where so few errors are expected that the floor sets the width.
    """
    total = evidence.weights.sum()
    if not total or audits < 1 or not (usual := float(evidence.doubts @ evidence.weights / total)):
        return 0.0
    evidence += Evidence(evidence.doubts, np.ones_like(evidence.wrong), evidence.weights * _UNSEEN_ERRORS / total)
    shares = evidence.weights / evidence.weights.sum()

    def width(tilt: float) -> float:
        relative = 1 - tilt + tilt * evidence.doubts / usual
        wrong, right = (
            Audited.of(1 / relative[rows], evidence.doubts[rows], (audits * shares * relative)[rows])
            for rows in (evidence.wrong, ~evidence.wrong)
        )
        found = assisted_share(wrong, right, usual, 1 / (1 - tilt))
        return found.upper - found.lower if found else math.inf

    return min(TILTS, key=width)
