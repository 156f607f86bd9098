"""Which labels a new version is calibrated on. They fit nothing, and they are weighted to stand for traffic."""

from typing import NamedTuple

import numpy as np

from demur.arrays import Floats, Ints
from demur.bundle.bundle import DEFAULT_COST
from demur.bundle.settings import Settings
from demur.errors import InvalidInput
from demur.rejection.policy import Policy
from demur_training.learning.rows import LabelledRows

# A share of the rows, and the most. Live control needs only a start, and so do costs. A fixed bound has nothing else.
_FOR_A_START, _FOR_A_BOUND = (0.15, 120), (0.3, 5_000)
_OF_A_MISSING_CLASS = 0.3
_MOST_COPIES, _MOST_SCORES = 20_000, 2_000_000


class HeldOut(NamedTuple):
    rows: Ints  # in order
    copies: Ints  # how often each is repeated
    even: bool  # They are a random sample of traffic, and so can certify a bound.


def hold_out(
    rows: LabelledRows, settings: Settings, classes: int, fits_little: bool, rng: np.random.Generator
) -> HeldOut:
    """The newest labels of a fair sample, since traffic may have changed. Failing those, any rows at random.

    If only a calibrator is to be fitted (`fits_little`), rows are not scarce.
    """
    policy = settings.policy or Policy(cost=DEFAULT_COST)
    fixed_bound = not settings.live and (policy.cost is None or policy.method is not None)
    share, most = _FOR_A_BOUND if fixed_bound or fits_little else _FOR_A_START
    wanted, fair = min(max(int(share * len(rows)), 1), most), np.flatnonzero(rows.stands_for)
    if fixed_bound and policy.guarantee:  # It needs fair rows of equal weight, so the common ones are thinned out.
        if not len(fair):
            raise InvalidInput("a guarantee needs labels of reviewed and audited decisions, and there are none yet")
        held = fair[rng.random(len(fair)) * rows.stands_for.max() < rows.stands_for[fair]][-wanted:]
        return HeldOut(held, np.ones_like(held), even=True)
    if len(fair) < wanted / 2:
        held, weights = np.sort(rng.permutation(len(rows))[:wanted]), np.ones(len(rows))
    else:
        held, weights = fair[-wanted:], np.maximum(rows.stands_for, 1)
    even = bool(rows.stands_for[held].all() and not np.ptp(weights[held]))
    if (policy.by_class or policy.method) and len(more := _with_every_class(held, rows.labels)) > len(held):
        held, even = more, False
    copies = _copies(weights[held], min(_MOST_COPIES, _MOST_SCORES // classes))
    return HeldOut(held[copies > 0], copies[copies > 0], even)


def _with_every_class(held: Ints, labels: Ints) -> Ints:
    for label in np.setdiff1d(labels, labels[held]):
        own = np.flatnonzero(labels == label)
        held = np.union1d(held, own[len(own) - int(np.ceil(_OF_A_MISSING_CLASS * (len(own) - 1))) :])
    return held


def _copies(weights: Floats, most: int) -> Ints:
    """Whole numbers in proportion to the weights. Rounding their running sum keeps the total of the light rows."""
    unit = max(weights.min(), weights.sum() / max(most, len(weights)))
    return np.asarray(np.diff((weights / unit).cumsum().round(), prepend=0).astype(np.int64))
