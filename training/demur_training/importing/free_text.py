"""Novelty and drift for the free text that an imported graph reads by itself.

The graph offers no embedding, so a text is judged by its n-grams: those of the file, and of the graph's own words.
"""

from collections.abc import Sequence

import numpy as np
import onnx

from demur.arrays import Ints, Mask
from demur.bundle.content.arrays import CONTENT, FeatureArrays, content_file
from demur.bundle.content.ngrams import Vocabulary
from demur.bundle.content.readers import FeatureReader
from demur.bundle.manifest import Manifest, NgramSpec, TextFeature
from demur_training.familiarity import Seen, with_familiarity
from demur_training.tables.table import Table

_LEAST_THRESHOLD = 0.5  # The file is only a sample of what the model has seen, so a few new words must not be novel.


def with_texts_learnt(
    manifest: Manifest, graph: onnx.GraphProto, table: Table, labels: Ints
) -> tuple[Manifest, dict[str, bytes], Mask]:
    """Also returns the bundle's further files, and which of the file's rows are novel for their texts."""
    features, by_feature, novel = list(manifest.features), {}, np.zeros(len(labels), bool)
    for i, feature in enumerate(features):
        if isinstance(feature, TextFeature):
            feature, texts = (
                feature.model_copy(update={"ngrams": NgramSpec()}),
                table.feature_cells(feature.name).to_list(),
            )
            known = texts + 2 * _words_of(graph)
            # To a row of the file, only what another text holds too is known, as it would be to a new text.
            seen, others = Seen(labels, None, texts), _ngrams(known, fewest_texts=2)
            feature, _ = with_familiarity(feature, others, manifest.classes, seen, seen, _LEAST_THRESHOLD)
            novel |= FeatureReader(feature, others, None).read(texts, None, 0).novel
            features[i], by_feature[feature.name] = feature, _ngrams(known, fewest_texts=1)
    manifest = manifest.model_copy(update={"features": tuple(features)})
    return manifest, {CONTENT: content_file(manifest, by_feature)} if by_feature else {}, novel


def _ngrams(texts: Sequence[str], fewest_texts: int) -> FeatureArrays:
    vocabulary = Vocabulary.learn(NgramSpec(), texts, fewest_texts=fewest_texts)
    return FeatureArrays(vocabulary.hashes, vocabulary.idf)


def _words_of(graph: onnx.GraphProto) -> list[str]:
    pools = (
        attribute.strings for node in graph.node for attribute in node.attribute if attribute.name == "pool_strings"
    )
    return sorted({word.decode(errors="replace") for pool in pools for word in pool})
