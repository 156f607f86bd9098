"""A floor under a head's scores, which lowers its confidence when no class fits.

A softmax sees only the differences between scores, so it is sure of the best of many classes that all fit badly. The
scores' level shows that, as Liu et al. 2020 ("Energy-based Out-of-distribution Detection") found. The floor acts as one
more class, "none of these", whose probability is spread evenly over the real ones. It never changes their order.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logsumexp

from demur.arrays import Floats, Ints

_FEWEST_CLASSES = 20  # With few, a high score for one class is only a low score for the others.
_FEWEST_ROWS = 200
_MOST_SHARE = 0.02


def choose_floor(scores: Floats, labels: Ints, weights: Floats) -> float | None:
    """On these validation rows, "none of these" gets half as much probability as the model has errors, at most 2%."""
    if scores.shape[1] < _FEWEST_CLASSES or len(labels) < _FEWEST_ROWS:
        return None
    share = min(float(np.average(scores.argmax(axis=1) != labels, weights=weights)) / 2, _MOST_SHARE)
    if share < 1e-6:
        return None
    levels = logsumexp(scores, axis=1)
    none = brentq(lambda t: np.average(expit(t - levels), weights=weights) - share, levels.min() - 30, levels.max())
    return float(none - np.log(scores.shape[1]))


def floored(scores: Floats, floor: float | None) -> Floats:
    return scores if floor is None else np.logaddexp(scores, floor)
