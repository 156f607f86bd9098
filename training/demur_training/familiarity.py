"""Learns what a feature's texts or pictures are usually like. Novelty and drift are judged against that."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log
from typing import TypeVar

import numpy as np
from scipy.cluster.vq import kmeans2

from demur.arrays import Floats, Ints, Vectors
from demur.bundle.content.arrays import FeatureArrays
from demur.bundle.content.embeddings import Embeddings
from demur.bundle.content.familiarity import distances, nearest_topic, unit
from demur.bundle.content.readers import vocabulary_of
from demur.bundle.manifest import Familiarity, Histogram, ImageFeature, TextFeature

Content = TypeVar("Content", TextFeature, ImageFeature)

NOVEL_SHARE = 0.01  # of ordinary rows. Most of them would have been answered rightly, so more is costly.
NEIGHBOURS = 1
MOST_REFERENCES = 600  # The centres of small clusters tell new subjects from old ones better than single rows do.
_MOST_CLUSTERED = 20_000
_FEWEST_HELD_OUT = 10
_MOST_TOPICS = 12
_ROWS_PER_TOPIC = 40
_FEWEST_USES = 5  # A word that names a topic is shown to monitors, so it must not be one person's.
_WORD = re.compile(r"[^\W\d_]{2,30}")


@dataclass(frozen=True)
class Seen:
    """One feature in some labelled rows."""

    labels: Ints
    embeddings: Embeddings | None = None  # None for a text without an encoder
    texts: Sequence[str] | None = None  # None for pictures

    def __getitem__(self, rows: Ints) -> "Seen":
        texts = None if self.texts is None else [self.texts[row] for row in rows.tolist()]
        return Seen(self.labels[rows], None if self.embeddings is None else self.embeddings[rows], texts)

    def present(self) -> "Seen":
        empty = [not text.strip() for text in self.texts or ()] if self.embeddings is None else self.embeddings.empty
        return self[np.flatnonzero(np.logical_not(empty))]


def with_familiarity(
    feature: Content,
    arrays: FeatureArrays,
    classes: Sequence[str],
    fitted: Seen,
    held_out: Seen | None = None,
    least_threshold: float = 0.0,
) -> tuple[Content, FeatureArrays]:
    """The references and topics come from `fitted`, and the threshold and histograms from `held_out`.

    No row of `held_out` may have added to the feature's n-grams. Without it, a third of `fitted` is held out.
    """
    random = np.random.default_rng(0)
    if held_out is None:
        held, kept = np.split(random.permutation(len(fitted.labels)), [len(fitted.labels) // 3])
        fitted, held_out = fitted[kept], fitted[held]
    rows, fitted, held_out = len(held_out.labels), fitted.present(), held_out.present()
    if len(held_out.labels) < _FEWEST_HELD_OUT or not len(fitted.labels):
        return feature, arrays
    missing, names, topics = rows - len(held_out.labels), [], np.zeros(len(held_out.labels), np.int64)

    if fitted.embeddings is not None and held_out.embeddings is not None:
        fitted = fitted[random.permutation(len(fitted.labels))[:_MOST_CLUSTERED]]
        assert fitted.embeddings is not None
        vectors = unit(fitted.embeddings.vectors)
        references = _references(vectors, fitted.labels)
        centres = _centres(vectors, min(_MOST_TOPICS, len(vectors) // _ROWS_PER_TOPIC))
        arrays = replace(arrays, references=references, topics=centres)
        distance = distances(held_out.embeddings.vectors, references, NEIGHBOURS)
        names = _names(fitted, nearest_topic(vectors, centres), len(centres), classes)
        topics = nearest_topic(held_out.embeddings.vectors, centres)
    else:
        if (vocabulary := vocabulary_of(feature, arrays)) is None:
            return feature, arrays
        distance = vocabulary.count(held_out.texts or ()).unknown

    threshold, bins = max(_threshold(distance), least_threshold), max(len(names), 1)
    counts = np.bincount(np.where(distance > threshold, bins, topics), minlength=bins + 1)
    familiarity = Familiarity(
        threshold=threshold,
        neighbours=NEIGHBOURS,
        distances=_histogram(distance, missing, margin=1e-4),
        topics=tuple(names),
        topic_counts=tuple(counts.tolist()),
    )
    feature = feature.model_copy(update={"familiarity": familiarity})
    if held_out.texts is not None:
        lengths = np.array([len(text.strip()) for text in held_out.texts], float)
        feature = feature.model_copy(update={"histogram": _histogram(lengths, missing)})
    return feature, arrays


def _threshold(distance: Floats) -> float:
    """If the rows repeat a few templates, nearly all distances are 0. The floor keeps a small change familiar."""
    return max(float(np.quantile(distance, 1 - NOVEL_SHARE, method="higher")) + 1e-4, 0.15)


def _histogram(values: Floats, missing: int, margin: float = 0.0) -> Histogram:
    """The margin keeps equal rows in one bin, although their last digits differ from one machine to another."""
    edges = np.unique(np.quantile(values, np.arange(1, 10) / 10, method="lower").round(4)) + margin
    counts = np.bincount(edges.searchsorted(values), minlength=len(edges) + 1)
    return Histogram(edges=tuple(edges.tolist()), counts=tuple(counts.tolist()), missing=missing)


def _references(vectors: Vectors, labels: Ints) -> Vectors:
    """The rows themselves if they are few, else the centres of clusters. Each class has its share."""
    if len(vectors) <= MOST_REFERENCES:
        return vectors
    by_class = (vectors[labels == label] for label in np.unique(labels))
    return np.concatenate([_centres(own, len(own) * MOST_REFERENCES // len(vectors)) for own in by_class])


def _centres(vectors: Vectors, count: int) -> Vectors:
    """By k-means. The rows are in random order, so the first ones are a fair start."""
    with warnings.catch_warnings(action="ignore"):  # Equal rows leave some clusters empty, and those are dropped.
        centres, nearest = kmeans2(vectors, vectors[: max(count, 1)], minit="matrix")
    return unit(centres[np.unique(nearest)])


def _names(seen: Seen, topics: Ints, count: int, classes: Sequence[str]) -> list[str]:
    """A topic is named by the words that set it apart, or failing that by its commonest classes."""
    words = [set(_WORD.findall(text[:2000].lower())) for text in seen.texts or [""] * len(topics)]
    everywhere = Counter(word for own in words for word in own)
    names = []
    for topic in range(count):
        rows = np.flatnonzero(topics == topic).tolist()
        uses = Counter(word for row in rows for word in words[row])
        telling = {w: n * log(n / len(rows) * len(words) / everywhere[w]) for w, n in uses.items() if n >= _FEWEST_USES}
        if best := sorted((word for word in telling if telling[word] > 0), key=lambda w: (-telling[w], w))[:3]:
            names.append(f"about {', '.join(best)}")
        else:
            common = [classes[c] for c, n in Counter(seen.labels[rows].tolist()).most_common(2) if 5 * n >= len(rows)]
            mostly = f" (mostly {' and '.join(common)})" if common else ""
            names.append(f"like group {topic + 1}{mostly}")
    return names
