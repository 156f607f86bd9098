"""Reads one feature's texts or pictures into what the head takes, and into what novelty and drift are judged on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from demur.arrays import Floats, Mask, Vectors
from demur.bundle.content.arrays import CONTENT, FeatureArrays
from demur.bundle.content.embeddings import Embeddings
from demur.bundle.content.familiarity import distances
from demur.bundle.content.ngrams import Vocabulary
from demur.bundle.manifest import ContentFeature, TextFeature
from demur.errors import BundleError, show

if TYPE_CHECKING:
    from demur.bundle.content.image_embedder import ImageEmbedder
    from demur.bundle.content.text_embedder import TextEmbedder


@dataclass(frozen=True)
class Reading:
    tensors: dict[str, Vectors]  # by what a graph input `takes`
    empty: Mask
    cut: Mask
    distance: Floats  # from the training rows; NaN if the row is empty, or the feature has nothing to measure it by


def vocabulary_of(feature: ContentFeature, arrays: FeatureArrays) -> Vocabulary | None:
    if not (isinstance(feature, TextFeature) and feature.ngrams):
        return None
    if arrays.ngram_hashes is None or arrays.ngram_idf is None:
        raise BundleError(f"{CONTENT} lacks the n-grams of {show(feature.name)}")
    return Vocabulary(feature.ngrams, arrays.ngram_hashes, arrays.ngram_idf)


class FeatureReader:
    def __init__(
        self, feature: ContentFeature, arrays: FeatureArrays, embedder: "TextEmbedder | ImageEmbedder | None"
    ) -> None:
        self.feature, self._arrays, self.embedder = feature, arrays, embedder
        self._vocabulary = vocabulary_of(feature, arrays)

    def read(self, cells: Sequence[Any], embeddings: Embeddings | None = None) -> Reading:
        """With `embeddings`, the encoder is not run."""
        tensors: dict[str, Vectors] = {}
        empty = np.array([cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells], bool)
        cut, distance = np.zeros(len(cells), bool), np.full(len(cells), np.nan)
        if self._vocabulary:
            counted = self._vocabulary.count(cells)
            tensors["ngrams"], cut, distance = counted.matrix @ self._arrays.ngram_weights, counted.cut, counted.unknown
        if embeddings is None and self.embedder:
            embedder: Any = self.embedder
            windows = [self.feature.windows] if isinstance(self.feature, TextFeature) else []
            embeddings = embedder.embed(cells, *windows)
        if embeddings is not None:
            tensors |= {"embedding": embeddings.vectors, "logits": embeddings.logits}
            empty, cut = embeddings.empty, cut | embeddings.cut
            if self._arrays.references is not None and self.feature.familiarity:
                distance = distances(embeddings.vectors, self._arrays.references, self.feature.familiarity.neighbours)
        return Reading(tensors, empty, cut, np.where(empty, np.nan, distance))
