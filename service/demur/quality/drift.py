"""Comparing the histograms of traffic with the bundle's, and describing what moved."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from demur.arrays import Floats, Ints
from demur.quality.advice import advice_for
from demur.quality.profile import Profile
from demur.quality.shapes import Drift, Shifted
from demur.stats.shifts import FEWEST_ROWS, Comparison

_MOST_FEATURES = 50
_WEIGHTS: dict[str | None, float] = {"topic": 2, "distance": 0.5}  # by how much an aspect tells a person


def drift_of(profile: Profile, version: int, since: int, summaries: Sequence[Floats], brief: bool = False) -> Drift:
    """With `brief`, the features that did not move are not described, which saves time."""
    drift = Drift(status="unknown", version=version, since=datetime.fromtimestamp(since, UTC), decisions=0)
    if not summaries:
        return drift
    drift.decisions, rows, counts = profile.read(np.sum(summaries, axis=0, dtype=float))
    known = profile.references.known
    if rows < FEWEST_ROWS or not known.any():
        return drift
    comparison = Comparison(profile.references, counts, rows)

    def shifted(index: int) -> Shifted:
        column, shift = profile.columns[index], comparison.shift(index)
        return Shifted(
            name=column.name,
            moved=shift.moved,
            shift=abs(shift.observed - shift.expected),
            part=column.describe(shift.bins),
            expected=shift.expected,
            observed=shift.observed,
            aspect=column.aspect,
            advice=advice_for(column, shift),
        )

    features = np.flatnonzero(known[: profile.features])
    features = features[np.argsort(-(comparison.moved + comparison.change)[features], kind="stable")]
    features = _one_for_each(features, profile, comparison)
    drift.status = "drifting" if comparison.moved.any() else "stable"
    drift.moved = [profile.columns[i].name for i in features if comparison.moved[i]]
    described = max(len(drift.moved), 1) if brief else len(features)
    drift.features = [shifted(i) for i in features[: min(described, _MOST_FEATURES)]]
    outputs = range(profile.features, len(known))
    drift.confidence, drift.classes, drift.novel = (shifted(i) if known[i] else None for i in outputs)
    return drift


def _one_for_each(ranked: Ints, profile: Profile, comparison: Comparison) -> Ints:
    """A text or a picture has a column for each aspect, and only the most telling one is kept."""
    best: dict[str, tuple[tuple[bool, float], int]] = {}
    for i in ranked.tolist():
        column = profile.columns[i]
        rank = (bool(comparison.moved[i]), comparison.change[i] * _WEIGHTS.get(column.aspect, 1)), i
        best[column.name] = max(best.get(column.name, rank), rank)
    return ranked[np.isin(ranked, [i for _, i in best.values()])]
