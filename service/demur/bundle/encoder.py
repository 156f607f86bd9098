"""Checked values → the columns that a graph takes. Training and serving share this."""

from collections.abc import Sequence

import numpy as np

from demur.bundle.instances import UNSEEN
from demur.bundle.manifest import Feature, NumberFeature
from demur.rejection.arrays import Floats, Ints


class Encoder:
    """Scales and imputes numbers, and spreads categories one-hot.

    The columns are every number, in order, and then the indicators: per category, for rare values in a feature that
    had some, and for a missing value in a feature that had some.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        numbers = [(i, feature) for i, feature in enumerate(features) if isinstance(feature, NumberFeature)]
        scalings = [feature.scaling for _, feature in numbers]
        self._numbers = np.array([i for i, _ in numbers], dtype=np.int64)
        self._fill = np.array([scaling.fill if scaling else np.nan for scaling in scalings])
        self._center = np.array([scaling.center if scaling else 0.0 for scaling in scalings])
        self._scale = np.array([scaling.scale if scaling else 1.0 for scaling in scalings])
        self._as_is = len(numbers) == len(features) and not any(scalings)

        indicators = [(i, code) for i, feature in enumerate(features) for code in _indicated(feature)]
        self._indicated = np.array([i for i, _ in indicators], dtype=np.int64)
        self._codes = np.array([code for _, code in indicators])
        self._owners = [features[i].name for i in (*self._numbers, *self._indicated)]

    @property
    def width(self) -> int:
        return len(self._owners)

    def columns_of(self, names: Sequence[str]) -> Ints:
        """Where these features' encoded columns are."""
        wanted = set(names)
        return np.flatnonzero([owner in wanted for owner in self._owners])

    def encode(self, values: Floats) -> Floats:
        """In float64: centring first keeps the digits that float32 would drop from a large number."""
        if self._as_is:
            return values
        numbers = values[:, self._numbers]
        with np.errstate(over="ignore"):
            scaled: Floats = (np.where(np.isnan(numbers), self._fill, numbers) - self._center) / self._scale
        if not len(self._indicated):
            return scaled
        sources = values[:, self._indicated]
        return np.hstack([scaled, np.where(np.isnan(self._codes), np.isnan(sources), sources == self._codes)])


def _indicated(feature: Feature) -> list[float]:
    """The values of a feature that get an indicator column."""
    if isinstance(feature, NumberFeature):
        return [np.nan] if feature.had_missing and feature.scaling else []
    return [*range(len(feature.categories)), *[UNSEEN] * feature.had_rare, *[np.nan] * feature.had_missing]
