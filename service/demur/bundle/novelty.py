"""Which instances are unlike any that the model has seen. A network is confident far from its data."""

from collections.abc import Sequence

import numpy as np

from demur.bundle.manifest import CategoryFeature, Feature, NumberFeature
from demur.rejection.arrays import Floats, Mask


class Novelty:
    """An instance is novel when

    - a number lies outside the training range by more than that range's width,
    - a category is unseen in a feature that had no rare ones, or
    - a value is missing that nothing imputes and that the graph was never seen to cope with.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        self._low, self._high = np.array([_familiar_range(feature) for feature in features]).T
        self._needed = np.array([isinstance(f, NumberFeature) and not (f.scaling or f.had_missing) for f in features])

    def of(self, values: Floats) -> Mask:
        odd = (values < self._low) | (values > self._high) | (np.isnan(values) & self._needed)
        novel: Mask = odd.any(axis=1)
        return novel


def _familiar_range(feature: Feature) -> tuple[float, float]:
    if isinstance(feature, CategoryFeature):
        return (-np.inf if feature.had_rare else 0.0), np.inf
    width = feature.maximum - feature.minimum
    return feature.minimum - width, feature.maximum + width
