"""Setting rows aside."""

import numpy as np

from demur.rejection.arrays import Ints, Mask

_VALIDATION_SHARE = 0.1


def held_out(labels: Ints, share: float, rng: np.random.Generator) -> Mask:
    """A random `share` of each class, always leaving the class at least one row."""
    chosen = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == label))
        chosen[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
    return chosen


def validation_rows(labels: Ints, seed: int) -> Mask:
    """The training rows that take no part in the gradient. They choose the epoch, and then fit the calibrator."""
    return held_out(labels, _VALIDATION_SHARE, np.random.default_rng([seed, 1]))
