"""Fitting a head on embeddings that are already known."""

import numpy as np
import pytest

from demur.bundle.content.text_embedder import TextEmbedder
from demur.bundle.instances import Instances
from demur.bundle.manifest import TextFeature
from demur.bundle.runtimes import load_runtime
from demur.rejection.scores import Scores
from demur_training.choices import RecipeName
from demur_training.encoders.encoder import PretrainedEncoder
from demur_training.networks.content_trainer import ContentExamples, train_content_model
from demur_training.networks.trainer import ModelOptions
from tests.support import content

SPEC = content.TEXT_ENCODER
FILES = {SPEC.graph_file: content.text_encoder(), SPEC.tokenizer_file: content.tokenizer()}


def fitted(texts, labels, weights):
    examples = ContentExamples(
        [TextFeature(name="body", encoder=SPEC.name)],
        content.CLASSES,
        np.zeros((len(texts), 1)),
        np.array(labels),
        np.array(weights, float),
        texts={"body": texts},
        embeddings={"body": TextEmbedder(SPEC, *FILES.values()).embed(texts)},
        encoders=[PretrainedEncoder(SPEC, FILES)],
    )
    return train_content_model(examples, ModelOptions(recipe=RecipeName.FAST), None)


def test_weights_set_the_probability_of_a_text_that_has_both_labels():
    trained = fitted(["card loan"] * 400, [0, 1] * 200, [4, 1] * 200)
    runtime = load_runtime(trained.manifest, (trained.files | {"model.onnx": trained.onnx}).__getitem__)
    raw, _ = runtime.score(Instances(np.zeros((1, 1)), contents={"body": ["card loan"]}))
    assert Scores(trained.manifest.link, raw, trained.correction).probabilities[0, 0] == pytest.approx(0.8, abs=0.05)


def test_a_row_of_weight_0_leaves_no_trace():
    texts, labels = content.tickets(np.random.default_rng(0), 80)
    plain = fitted(texts, labels, [1] * 80)
    padded = fitted([*texts, "a secret card"], [*labels, 1], [1] * 80 + [0])
    assert (padded.onnx, padded.files) == (plain.onnx, plain.files)
