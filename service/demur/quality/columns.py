"""The histograms that drift is judged on: their bins, their reference counts, and the words for a part of one."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from demur.arrays import Ints
from demur.bundle.instances import MEASURES
from demur.bundle.manifest import CategoryFeature, DateFeature, Histogram, ImageFeature, Manifest, TextFeature
from demur.bundle.values import OTHER
from demur.errors import show_all
from demur.stats.shifts import Reference

Aspect = Literal["topic", "distance", "length"]

_UNFAMILIAR = "unlike the training data"
_WORDING = {"distance": "distance from the training data {}", "length": "{} characters long"}


@dataclass(frozen=True)
class Column:
    """A number has edges, and a category has names. The bin after those is for missing values."""

    name: str
    edges: tuple[float, ...] = ()
    names: tuple[str, ...] = ()
    shown_edges: tuple[float, ...] = ()
    aspect: Aspect | None = None  # A text or a picture has a column for each. Its last topic is for unfamiliar rows.

    @property
    def bins(self) -> int:
        return (len(self.names) or len(self.edges) + 1) + 1

    def describe(self, bins: Ints) -> str:
        present = bins[bins < self.bins - 1].tolist()
        if not self.names:
            firsts, lasts = ([i for i in present if i + side not in present] for side in (-1, 1))
            parts = [_WORDING.get(self.aspect or "", "{}").format(part) for part in map(self._range, firsts, lasts)]
        elif self.aspect:
            parts = [self.names[i] for i in reversed(present)]
        else:
            parts = [show_all(self.names[i] for i in present)] if present else []
        between = "; or " if self.aspect == "topic" else ", or "  # A topic's name has commas of its own.
        if len(present) < len(bins):
            parts.append("empty" if self.aspect else "missing")
        return between.join(parts)

    def _range(self, first: int, last: int) -> str:
        edges = self.shown_edges or self.edges
        above = [f"above {edges[first - 1]:.6g}"] if first else []
        up_to = [f"at most {edges[last]:.6g}"] if last < len(edges) else []
        return " and ".join(above + up_to) or "present"


Watched = tuple[int, Column, Reference]  # The first is the column's place in `Instances.watched`.


def feature_columns(manifest: Manifest) -> list[Watched]:
    """Dates are left out: those of traffic are always later than those of training."""
    if manifest.no_model:  # There are no rows to compare with.
        return []
    watched, measures = [], len(manifest.features)
    for i, feature in enumerate(manifest.features):
        if isinstance(feature, TextFeature | ImageFeature):
            for column, histogram in _aspects(feature):
                watched.append((measures + MEASURES.index(column.aspect), column, _reference(histogram, column)))
            measures += len(MEASURES)
        elif not isinstance(feature, DateFeature):
            names = (*feature.categories, OTHER) if isinstance(feature, CategoryFeature) else ()
            column = Column(feature.name, () if names else feature.histogram.edges, names)
            watched.append((i, column, _reference(feature.histogram, column)))
    return watched


def _aspects(feature: TextFeature | ImageFeature) -> list[tuple[Column, Histogram]]:
    name, known, aspects = feature.name, feature.familiarity, []
    if known and (distances := known.distances):
        topics = Column(name, names=(*(known.topics or ["like the training data"]), _UNFAMILIAR), aspect="topic")
        shown = tuple(round(edge, 2) for edge in distances.edges)
        aspects.append((topics, Histogram(counts=known.topic_counts, missing=distances.missing)))
        if distances.counts:  # A learnt version has no rows to measure them on.
            aspects.append((Column(name, distances.edges, shown_edges=shown, aspect="distance"), distances))
    if isinstance(feature, TextFeature):
        aspects.append((Column(name, feature.histogram.edges, aspect="length"), feature.histogram))
    return aspects


def _reference(histogram: Histogram, column: Column) -> Reference:
    counts = np.array([*histogram.counts, histogram.missing], dtype=float)
    if len(counts) != column.bins:  # a manifest that another program wrote: the model still serves, unwatched
        counts = np.zeros(column.bins)
    return Reference(counts, float(counts.sum()), not column.names)
