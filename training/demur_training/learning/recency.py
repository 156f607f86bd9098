"""How much more recent labels should count than old ones.

Training a network for each choice would be slow, so a ridge regression on random features stands in for it. For each
half-life it is fitted up to several recent points in time, and validated on the labels that came just after each.
"""

import numpy as np
from scipy.linalg import solve

from demur.arrays import Floats, Ints

_HALF_LIVES = (4000, 2000, 1000, 500, 250, 125)  # in labels
_BLOCK, _MOST_BLOCKS, _VALIDATED_BLOCKS = 125, 96, 12
_FEWEST_BLOCKS = 4
_FEATURES, _PENALTY = 256, 0.01
_LEAST_WEIGHT = 1 / 32  # Older rows are left out.
_STANDARD_ERRORS = 2.0


def choose_half_life(inputs: Floats, labels: Ints, stands_for: Floats) -> int | None:
    """The rows are in order of time. The longest half-life that is not clearly worse than the best; None is endless.

    Validation weighs each label by the traffic that it stands for. Later labels are of harder cases, so without that,
    forgetting the easy ones would look like a gain.
    """
    blocks = min(len(labels) // _BLOCK, _MOST_BLOCKS)
    if blocks < _FEWEST_BLOCKS:
        return None
    x = _random_features(inputs[-blocks * _BLOCK :]).reshape(blocks, _BLOCK, -1)
    classes, codes = np.unique(labels[-blocks * _BLOCK :], return_inverse=True)
    y = (codes[:, None] == np.arange(len(classes))).reshape(blocks, _BLOCK, -1).astype(float)
    grams, moments = x.swapaxes(1, 2) @ x, x.swapaxes(1, 2) @ y
    choices = [None, *_HALF_LIVES]
    losses = np.array([_losses(x, y, grams, moments, half_life) for half_life in choices])
    losses *= np.maximum(stands_for[-losses.shape[1] :], 1)
    excess = losses - losses[losses.mean(axis=1).argmin()]
    as_good = excess.mean(axis=1) <= _STANDARD_ERRORS * excess.std(axis=1) / np.sqrt(excess.shape[1])
    return choices[int(as_good.argmax())]


def weights_by_age(count: int, half_life: int | None) -> Floats:
    weights = 0.5 ** (np.arange(count)[::-1] / (half_life or np.inf))
    return np.where(weights >= _LEAST_WEIGHT, weights, 0)


def _random_features(inputs: Floats) -> Floats:
    x = ((inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-9)).clip(-5, 5)
    rng = np.random.default_rng(0)
    hidden = x @ rng.normal(size=(x.shape[1], _FEATURES)) / np.sqrt(x.shape[1]) + rng.uniform(-1, 1, _FEATURES)
    return np.column_stack([np.maximum(hidden, 0), np.ones(len(x))])


def _losses(x: Floats, y: Floats, grams: Floats, moments: Floats, half_life: int | None) -> Floats:
    """The squared error of each row of the last blocks, from a fit to the blocks before its own."""
    kept, first = 0.5 ** (_BLOCK / (half_life or np.inf)), max(len(x) - _VALIDATED_BLOCKS, len(x) // 2)
    gram, moment, losses = np.zeros_like(grams[0]), np.zeros_like(moments[0]), []
    for block in range(len(x)):
        if block >= first:
            fitted = solve(gram + _PENALTY * _FEATURES * np.eye(len(gram)), moment, assume_a="pos")
            losses.append((((x[block] @ fitted).clip(0, 1) - y[block]) ** 2).sum(axis=1))
        gram, moment = kept * gram + grams[block], kept * moment + moments[block]
    return np.concatenate(losses)
