"""What drift is measured against. Labels are mostly of hard cases, so they are weighted to stand for traffic."""

import numpy as np

from demur.arrays import Floats, Ints
from demur.bundle.instances import MEASURES, Instances
from demur.bundle.manifest import Feature, Histogram, ImageFeature, Manifest, TextFeature
from demur.bundle.runtimes import Runtime, SlowRuntime
from demur_training.tables.histograms import recounted


def with_usual_traffic(manifest: Manifest, runtime: Runtime, rows: Instances, weights: Floats) -> Manifest:
    features = list(recounted(manifest.features, rows.values, weights))
    if isinstance(runtime, SlowRuntime) and np.ptp(weights):
        measures = np.split(runtime.read(rows).measures, len(manifest.content_features), axis=1)
        effective = weights * weights.sum() / (weights @ weights)
        for feature, own in zip(manifest.content_features, measures, strict=True):
            features[manifest.features.index(feature)] = _recounted(feature, own, effective)
    return manifest.model_copy(update={"features": tuple(features)})


def _recounted(feature: TextFeature | ImageFeature, measures: Floats, weights: Floats) -> Feature:
    """Distances are not watched: the model has learnt from these rows, so they lie closer than new ones will."""
    if not (known := feature.familiarity):
        return feature
    present = ~np.isnan(measures[:, 0])
    topic, length = (measures[present, MEASURES.index(name)] for name in ("topic", "length"))
    missing, weights, bins = round(weights[~present].sum()), weights[present], len(known.topic_counts)
    topics = _counts(topic.astype(np.int64) % bins, weights, bins)  # An unfamiliar row has −1, and so comes last.
    known = known.model_copy(update={"topic_counts": topics, "distances": Histogram(counts=(), missing=missing)})
    if isinstance(feature, ImageFeature):
        return feature.model_copy(update={"familiarity": known})
    edges = feature.histogram.edges
    lengths = Histogram(
        edges=edges, counts=_counts(np.searchsorted(edges, length), weights, len(edges) + 1), missing=missing
    )
    return feature.model_copy(update={"familiarity": known, "histogram": lengths})


def _counts(bins: Ints, weights: Floats, size: int) -> tuple[int, ...]:
    return tuple(map(round, np.bincount(bins, weights, size).tolist()))
