"""The histograms that drift is measured against. They must describe real traffic, which the training rows may not."""

from collections.abc import Sequence

import numpy as np

from demur.arrays import Floats, Ints
from demur.bundle.manifest import CategoryFeature, ContentFeature, Feature, Histogram


def traffic_weights(labels: Ints, weights: Floats, shares: Floats | None) -> Floats:
    """The rows' weights, rescaled so that each class has its share of real traffic."""
    if shares is None:
        return weights
    totals = np.bincount(labels, weights, len(shares))
    rescaled: Floats = weights * (shares / np.where(totals > 0, totals, 1))[labels]
    return rescaled


def recounted(features: Sequence[Feature], values: Floats, weights: Floats) -> tuple[Feature, ...]:
    """Refills each feature's bins from these rows. The counts sum to the effective sample size of the weights."""
    weights = weights * weights.sum() / (weights**2).sum()
    return tuple(
        feature.model_copy(update={"histogram": _histogram(feature, values[:, i], weights)})
        for i, feature in enumerate(features)
    )


def _histogram(feature: Feature, values: Floats, weights: Floats) -> Histogram:
    if isinstance(feature, ContentFeature):
        return feature.histogram
    old, missing = feature.histogram, np.isnan(values)
    if isinstance(feature, CategoryFeature):
        bins = np.where(values[~missing] < 0, len(feature.categories), values[~missing]).astype(np.int64)
    else:
        bins = np.searchsorted(old.edges, values[~missing], side="left")
    counts = np.bincount(bins, weights[~missing], len(old.counts))
    return Histogram(edges=old.edges, counts=tuple(map(round, counts.tolist())), missing=round(weights[missing].sum()))
