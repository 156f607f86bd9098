"""Which instances are unlike any that the model has seen. A network can be confident about them, and wrong."""

from collections.abc import Sequence

import numpy as np

from demur.arrays import Floats, Mask
from demur.bundle.dates import YEAR
from demur.bundle.instances import Texts
from demur.bundle.manifest import (
    BooleanFeature,
    CategoryFeature,
    ContentFeature,
    DateFeature,
    Feature,
    GraphSpec,
    NumberFeature,
)

_LATER_BY = 10 * YEAR  # later dates are expected, but one this much later is a typing error or a placeholder


class Novelty:
    """An instance is novel when

    - a number lies outside the training range by more than that range's width,
    - a date does so too, and if it lies after the range, by more than ten years,
    - a category is unseen in a feature that had no rare ones,
    - a value is not among the codes that an imported graph's encoder knows, or
    - a value is missing, is not imputed, and was never missing in the rows that the bundle was made from.

    A feature that the model does not use makes nothing novel.
    """

    def __init__(self, features: Sequence[Feature], graph: GraphSpec | None = None) -> None:
        encoded, texts = (graph.encoded, graph.text_features) if graph else (True, [])
        self._low, self._high = np.array([_known_range(feature) for feature in features]).T
        self._required = np.array([never_missing(f) and not _is_imputed(f, encoded) for f in features])
        # For each feature with codes: its column of values, its column of texts if it has one, and the codes.
        self._coded = [
            (i, texts.index(f.name) if f.name in texts else None, frozenset(f.codes))
            for i, f in enumerate(features)
            if not isinstance(f, ContentFeature) and f.codes and not f.unused
        ]

    def of(self, values: Floats, texts: Texts | None = None) -> Mask:
        novel = np.zeros(len(values), dtype=bool)
        if np.count_nonzero(np.minimum(np.maximum(values, self._low), self._high) != values):
            novel |= ((values < self._low) | (values > self._high) | (np.isnan(values) & self._required)).any(axis=1)
        for column, text_column, codes in self._coded:
            sent = values[:, column] if texts is None or text_column is None else texts[:, text_column]
            novel |= np.array([value not in codes for value in sent.tolist()], bool) & ~np.isnan(values[:, column])
        return novel


def never_missing(feature: Feature) -> bool:
    """Whether the model uses the feature, and has never seen it without a value."""
    return not (feature.had_missing or feature.unused or isinstance(feature, ContentFeature))


def _is_imputed(feature: Feature, encoded: bool) -> bool:
    return feature.scaling is not None if isinstance(feature, NumberFeature) else encoded


def _known_range(feature: Feature) -> tuple[float, float]:
    if isinstance(feature, ContentFeature) or feature.unused or feature.codes:
        return -np.inf, np.inf
    if isinstance(feature, BooleanFeature) and feature.always is not None:
        return float(feature.always), float(feature.always)
    if isinstance(feature, CategoryFeature):
        return (-np.inf if feature.had_rare else 0.0), np.inf
    width = feature.maximum - feature.minimum
    later = max(width, _LATER_BY) if isinstance(feature, DateFeature) else width
    return feature.minimum - width, feature.maximum + later
