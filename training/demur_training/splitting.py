"""Setting rows aside."""

import numpy as np

from demur.rejection.arrays import Ints, Mask


def held_out(labels: Ints, share: float, rng: np.random.Generator) -> Mask:
    """A random `share` of each class, always leaving the class at least one row."""
    chosen = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        rows = rng.permutation(np.flatnonzero(labels == label))
        chosen[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
    return chosen
