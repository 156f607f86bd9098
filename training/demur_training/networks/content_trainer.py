"""Trains a model with text or image features on rows whose embeddings are known. This reads no file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from demur.arrays import Floats, Ints
from demur.bundle.content.arrays import CONTENT, FeatureArrays, content_file
from demur.bundle.content.embeddings import Embeddings
from demur.bundle.content.ngrams import Vocabulary
from demur.bundle.encoder import Encoder
from demur.bundle.manifest import ContentFeature, Feature, ImageFeature, Manifest, NgramSpec, TextFeature
from demur.bundle.runtimes.graph import Graph
from demur.errors import InvalidInput, show
from demur.rejection.correction import Correction
from demur_training.calibrating.calibrators import Sample
from demur_training.encoders.encoder import PretrainedEncoder
from demur_training.familiarity import Seen, with_familiarity
from demur_training.networks import export
from demur_training.networks.head_export import ExportedHead, export_head
from demur_training.networks.heads import Head, HeadInputs, fit_head
from demur_training.networks.trainer import Examples, ModelOptions, calibrated, manifest_for, validation_sample
from demur_training.tables.histograms import traffic_weights

_MOST_NGRAMS = 50_000  # of all text features together
_FEW_ROWS = 500  # With fewer, most words occur only once, so those are kept too.
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.25, 3000  # of the rows, to set the threshold of novelty on
_CHECKED_ROWS = 200


@dataclass(frozen=True)
class ContentExamples(Examples):
    """A feature that names an encoder needs its `embeddings`, and every text feature needs its `texts`."""

    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    embeddings: Mapping[str, Embeddings] = field(default_factory=dict)
    encoders: Sequence[PretrainedEncoder] = ()

    def seen(self, feature: str) -> Seen:
        return Seen(self.labels, self.embeddings.get(feature), self.texts.get(feature))

    def only(self, rows: Ints) -> "ContentExamples":
        texts = {name: [own[row] for row in rows.tolist()] for name, own in self.texts.items()}
        embeddings = {name: own[rows] for name, own in self.embeddings.items()}
        chosen = replace(self, values=self.values[rows], labels=self.labels[rows], weights=self.weights[rows])
        return replace(chosen, texts=texts, embeddings=embeddings)


@dataclass(frozen=True)
class TrainedContentModel:
    manifest: Manifest
    onnx: bytes  # the head
    files: dict[str, bytes]  # the bundle's other files: its encoders, and what each feature learnt
    correction: Correction | None
    validation: Sample  # training rows, each scored by networks that did not train on it


def train_content_model(examples: ContentExamples, options: ModelOptions, shares: Floats | None) -> TrainedContentModel:
    """`shares` are the classes' shares of real traffic, if the examples were rebalanced."""
    if not examples.weights.all():
        examples = examples.only(np.flatnonzero(examples.weights))
    vocabularies = {name: _vocabulary(texts, len(examples.texts)) for name, texts in examples.texts.items()}
    vocabularies = {name: vocabulary for name, vocabulary in vocabularies.items() if len(vocabulary.hashes)}
    if blank := [name for name in examples.texts if name not in vocabularies and name not in examples.embeddings]:
        raise InvalidInput("has no word that occurs twice in the rows to train on", f"column {show(blank[0])}")
    inputs = HeadInputs(
        Encoder(examples.features).encode(examples.values),
        {name: embeddings.vectors for name, embeddings in examples.embeddings.items()},
        {name: vocabulary.count(examples.texts[name]).matrix for name, vocabulary in vocabularies.items()},
    )
    labels, weights, classes = examples.labels, examples.weights, examples.classes
    head = fit_head(inputs, labels, weights, len(classes), options.objective, options.recipe, options.seed)
    exported = export_head(head, inputs, tuple(f.name for f in examples.features if not isinstance(f, ContentFeature)))

    features: list[Feature] = list(examples.features)
    arrays, split = {}, _split(traffic_weights(labels, weights, shares), options.seed)
    for i, feature in enumerate(features):
        if isinstance(feature, TextFeature | ImageFeature):
            ngram_weights = exported.ngram_weights.get(feature.name)
            # Without an encoder, the n-grams tell what is novel, even if the head has no use for them.
            needed = ngram_weights is not None or feature.encoder is None
            vocabulary = vocabularies[feature.name] if needed else None
            features[i], own = _described(feature, vocabulary, examples, *split)
            arrays[feature.name] = replace(own, ngram_weights=ngram_weights)

    specs = tuple(encoder.spec for encoder in examples.encoders)
    manifest = manifest_for(features, classes, exported.spec, head.blend, options, len(labels), specs)
    _check_agreement(head, exported, manifest, inputs, examples.values)
    validation = validation_sample(manifest, head.blend, head.validating, labels, weights)
    manifest, correction = calibrated(manifest, validation, labels, weights, options, shares)
    files = {name: content for encoder in examples.encoders for name, content in encoder.files.items()}
    files[CONTENT] = content_file(manifest, arrays)
    return TrainedContentModel(manifest, exported.onnx, files, correction, validation)


def _vocabulary(texts: Sequence[str], features: int) -> Vocabulary:
    return Vocabulary.learn(NgramSpec(), texts, _MOST_NGRAMS // features, 1 if len(texts) < _FEW_ROWS else 2)


def _split(traffic: Floats, seed: int) -> tuple[Ints, Ints]:
    """The rows that stand for what is familiar, and the others, drawn by their weight in traffic."""
    order = np.argsort(np.random.default_rng([seed, 3]).exponential(size=len(traffic)) / traffic)
    effective_rows = traffic.sum() ** 2 / (traffic**2).sum()
    held, fitted = np.split(order, [min(int(_HELD_OUT_SHARE * effective_rows), _MOST_HELD_OUT)])
    return fitted, held


def _described(
    feature: Any, vocabulary: Vocabulary | None, examples: ContentExamples, fitted: Ints, held: Ints
) -> tuple[Feature, FeatureArrays]:
    """The feature with its n-grams and its familiarity, and their arrays."""
    seen, arrays = examples.seen(feature.name), FeatureArrays()
    known = seen[fitted]
    if isinstance(feature, TextFeature):
        feature = feature.model_copy(update={"ngrams": vocabulary.spec if vocabulary else None})
        if feature.encoder is None:  # The held-out rows must be as new to the vocabulary as later rows will be.
            arrays = _with_vocabulary(arrays, _vocabulary(known.texts or (), len(examples.texts)))
    feature, arrays = with_familiarity(feature, arrays, examples.classes, known, seen[held])
    return feature, _with_vocabulary(arrays, vocabulary) if vocabulary else arrays


def _with_vocabulary(arrays: FeatureArrays, vocabulary: Vocabulary) -> FeatureArrays:
    return replace(arrays, ngram_hashes=vocabulary.hashes, ngram_idf=vocabulary.idf)


def _check_agreement(head: Head, exported: ExportedHead, manifest: Manifest, every: HeadInputs, values: Floats) -> None:
    rows = slice(None, None, len(values) // _CHECKED_ROWS + 1)
    embeddings, ngrams = ({name: own[rows] for name, own in part.items()} for part in (every.embeddings, every.ngrams))
    ready = {}
    for graph_input in exported.spec.inputs:
        name = graph_input.features[0]
        if graph_input.takes == "embedding":
            ready[graph_input.name] = embeddings[name]
        elif graph_input.takes == "ngrams":
            ready[graph_input.name] = ngrams[name] @ exported.ngram_weights[name].astype(np.float32)
    found = Graph(exported.onnx, manifest).run(values[rows], None, ready)
    export.check_close(found, head(HeadInputs(every.columns[rows], embeddings, ngrams)))
