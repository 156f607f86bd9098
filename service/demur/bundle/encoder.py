"""Turns checked values into the columns that a graph takes. Training and serving share this."""

from collections.abc import Sequence

import numpy as np

from demur.arrays import Floats, Ints
from demur.bundle.dates import PLACES, place_in
from demur.bundle.manifest import ContentFeature, DateFeature, Feature, NumberFeature
from demur.bundle.values import UNSEEN


class Encoder:
    """Scales and imputes numbers, and spreads categories one-hot.

    The columns are every number, in order, and then the indicators: per category, for rare values in a feature that
    had some, for a missing value in a feature that had some, and last for each place in a date's cycles. A feature
    that is marked as unused gets no column, and neither does a text or a picture.

    A date is clipped to its training range. Live traffic is always later than that range, and a network would
    otherwise extrapolate a trend without limit.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        used = [(i, feature) for i, feature in enumerate(features) if not feature.unused]
        numbers = [(i, feature) for i, feature in used if isinstance(feature, NumberFeature)]
        scalings = [feature.scaling for _, feature in numbers]
        self._numbers = np.array([i for i, _ in numbers], dtype=np.int64)
        self._fill = np.array([scaling.fill if scaling else np.nan for scaling in scalings])
        self._center = np.array([scaling.center if scaling else 0.0 for scaling in scalings])
        self._scale = np.array([scaling.scale if scaling else 1.0 for scaling in scalings])
        dates = [(i, feature) for i, feature in numbers if isinstance(feature, DateFeature)]
        ends = [(f.minimum, f.maximum) if isinstance(f, DateFeature) else (-np.inf, np.inf) for _, f in numbers]
        self._ends = np.array(ends).T if dates else None
        self._cycles = [(i, cycle) for i, feature in dates for cycle in feature.cycles]
        self._as_is = len(numbers) == len(features) and not any(scalings) and not dates

        indicators = [(i, code) for i, feature in used for code in _indicated(feature)]
        self._indicated = np.array([i for i, _ in indicators], dtype=np.int64)
        self._codes = np.array([code for _, code in indicators])
        self._owners = [features[i].name for i in (*self._numbers, *self._indicated)]
        self._owners += [features[i].name for i, cycle in self._cycles for _ in range(PLACES[cycle])]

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
        if self._ends is not None:
            numbers = numbers.clip(self._ends[0], self._ends[1])
        with np.errstate(over="ignore"):
            scaled: Floats = (np.where(np.isnan(numbers), self._fill, numbers) - self._center) / self._scale
        if not (len(self._indicated) or self._cycles):
            return scaled
        sources = values[:, self._indicated]
        indicators = np.where(np.isnan(self._codes), np.isnan(sources), sources == self._codes)
        places = [place_in(cycle, values[:, [i]]) == np.arange(PLACES[cycle]) for i, cycle in self._cycles]
        return np.hstack([scaled, indicators, *places])


def _indicated(feature: Feature) -> list[float]:
    """The values of a feature that get an indicator column."""
    if isinstance(feature, ContentFeature):
        return []
    if isinstance(feature, NumberFeature):
        return [np.nan] if feature.had_missing and feature.scaling else []
    rare, missing = [UNSEEN] if feature.had_rare else [], [np.nan] if feature.had_missing else []
    return [*range(len(feature.categories)), *rare, *missing]
