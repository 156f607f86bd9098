"""Reads one feature's texts or pictures into what the head takes, and into what novelty and drift are judged on."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from demur.arrays import Floats, Mask, Vectors
from demur.bundle.content.arrays import CONTENT, FeatureArrays
from demur.bundle.content.embeddings import Embeddings
from demur.bundle.content.familiarity import distances, nearest_topic
from demur.bundle.content.ngrams import Vocabulary
from demur.bundle.manifest import ContentFeature, TextFeature
from demur.errors import BundleError, InvalidInput, field_path, show

Embed = Callable[[Any], Embeddings]  # takes a sequence of texts, or an iterable of picture files

_TEXTS_AT_ONCE = 256


@dataclass(frozen=True)
class Reading:
    tensors: dict[str, Vectors]  # by what a graph input `takes`
    empty: Mask
    novel: Mask
    measures: Floats  # a column for each of `MEASURES`; NaN if the row is empty


def vocabulary_of(feature: ContentFeature, arrays: FeatureArrays) -> Vocabulary | None:
    if not (isinstance(feature, TextFeature) and feature.ngrams):
        return None
    if arrays.ngram_hashes is None or arrays.ngram_idf is None:
        raise BundleError(f"{CONTENT} lacks the n-grams of {show(feature.name)}")
    return Vocabulary(feature.ngrams, arrays.ngram_hashes, arrays.ngram_idf)


class FeatureReader:
    """A row is novel when

    - it lies further from the training rows than the feature's threshold,
    - it is empty or missing, and the feature had no such rows, or
    - it is a text that is too long to be read whole.
    """

    def __init__(self, feature: ContentFeature, arrays: FeatureArrays, embed: Embed | None) -> None:
        self._feature, self._arrays, self._embed = feature, arrays, embed
        self._vocabulary = vocabulary_of(feature, arrays)

    def read(self, cells: Sequence[Any], embeddings: Embeddings | None, first: int) -> Reading:
        """With `embeddings`, the encoder is not run. An error counts the instances from `first`."""
        feature, arrays, is_text = self._feature, self._arrays, isinstance(self._feature, TextFeature)
        tensors: dict[str, Vectors] = {}
        empty, cut = np.zeros((2, len(cells)), bool)
        topic, (distance, length, identity) = np.zeros(len(cells), np.int64), np.zeros((3, len(cells)))
        if is_text:
            length = np.array([len(text.strip()) for text in cells], float)
            identity = np.array([zlib.crc32(text[:1000].encode(errors="replace")) for text in cells], float)
            empty = length == 0
        if self._vocabulary:
            distance, cut = self._count(self._vocabulary, cells, tensors)
        if embeddings is None and self._embed:
            embeddings = self._embed(cells) if is_text else self._embed_pictures(self._embed, cells, first)
        if embeddings is not None:
            tensors |= {"embedding": embeddings.vectors, "logits": embeddings.logits}
            empty, cut, topic = embeddings.empty, cut | embeddings.cut, nearest_topic(embeddings.vectors, arrays.topics)
            identity = identity if is_text else embeddings.vectors.sum(axis=1)
            if arrays.references is not None and feature.familiarity:
                distance = distances(embeddings.vectors, arrays.references, feature.familiarity.neighbours)

        far = ~empty & (distance > (feature.familiarity.threshold if feature.familiarity else np.inf))
        # The last digits of a distance depend on the batch, and would make a repeated row count as another.
        measures = np.column_stack([np.where(far, -1, topic), distance.round(4), length, identity])
        measures[empty] = np.nan
        return Reading(tensors, empty, far | cut | (empty & (not feature.had_missing)), measures)

    def _count(self, vocabulary: Vocabulary, texts: Sequence[str], tensors: dict[str, Vectors]) -> tuple[Floats, Mask]:
        """Adds the n-grams' input to `tensors`. Returns each text's share of unknown n-grams, and which were cut."""
        unknown, cut, weights = np.zeros(len(texts)), np.zeros(len(texts), bool), self._arrays.ngram_weights
        if weights is not None:
            tensors["ngrams"] = np.zeros((len(texts), weights.shape[1]), np.float32)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            counted = vocabulary.count(texts[(rows := slice(start, start + _TEXTS_AT_ONCE))])
            unknown[rows], cut[rows] = counted.unknown, counted.cut
            if weights is not None:
                tensors["ngrams"][rows] = counted.matrix @ weights
        return unknown, cut

    def _embed_pictures(self, embed: Embed, files: Sequence[bytes | None], first: int) -> Embeddings:
        row = first

        def counted() -> Iterator[bytes | None]:
            nonlocal row
            for file in files:
                yield file
                row += 1

        try:
            return embed(counted())
        except InvalidInput as error:
            raise InvalidInput(error.cause, error.field or field_path(["instances", row, self._feature.name])) from None
