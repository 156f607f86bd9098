"""Bundles with texts and pictures whose answers can be worked out by hand.

The text encoder gives the shares of words about cards, about loans and about anything else. The image encoder gives
the mean colour. In both, the first two numbers decide between the two classes.
"""

from dataclasses import replace

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from demur.bundle.content.arrays import CONTENT, FeatureArrays, content_file
from demur.bundle.content.image_embedder import ImageEmbedder
from demur.bundle.content.ngrams import Vocabulary
from demur.bundle.content.text_embedder import TextEmbedder
from demur.bundle.files import to_files
from demur.bundle.folder import add_version
from demur.bundle.images.resize import Resize
from demur.bundle.manifest import (
    GraphInput,
    GraphSpec,
    ImageEncoderSpec,
    ImageFeature,
    Manifest,
    NgramSpec,
    Scaling,
    TextEncoderSpec,
    TextFeature,
)
from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.scores import Scores
from demur_training.familiarity import Seen, with_familiarity
from tests.support.bundles import number, onnx_model
from tests.support.images import saved

CLASSES = ("card", "loan")
WORDS = (("card", "pin", "lost", "stolen"), ("loan", "rate", "borrow", "repay"))
ROOM = 8  # words in a window
TEXT_ENCODER = TextEncoderSpec(name="words", width=3, max_tokens=ROOM + 2)
IMAGE_ENCODER = ImageEncoderSpec(name="colours", width=3, resize=Resize(width=8, height=8))
_VOCABULARY = ["[CLS]", "[SEP]", "[UNK]", *WORDS[0], *WORDS[1], "overflow"]


def tokenizer():
    """It brings padding and truncation of its own, as files from a hub do."""
    made = Tokenizer(models.WordLevel({word: i for i, word in enumerate(_VOCABULARY)}, "[UNK]"))
    made.normalizer, made.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.Whitespace()
    made.post_processor = processors.BertProcessing(("[SEP]", 1), ("[CLS]", 0))
    made.enable_padding(length=6, pad_id=2)
    made.enable_truncation(6)
    return made.to_str().encode()


def _encoder(nodes, inputs, constants):
    output = helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["rows", 3])
    inputs = [helper.make_tensor_value_info(name, *kind) for name, kind in inputs.items()]
    constants = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "encoder", inputs, [output], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()


def text_encoder(drag=1, refuses=None):
    """The word "overflow" gives NaN, and the word that it `refuses` makes it raise.

    `drag` makes it slower: each token goes through a square matrix of that size.
    """
    table = np.float32([[0, 0, 0]] * 2 + [[0, 0, 1]] + [[1, 0, 0]] * 4 + [[0, 1, 0]] * 4 + [[np.nan] * 3])
    size = max(drag, 3)
    nodes = [
        helper.make_node("Gather", ["places", "input_ids"], ["ids"]),
        helper.make_node("Gather", ["table", "ids"], ["tokens"]),
        helper.make_node("MatMul", ["tokens", "widen"], ["wide"]),
        helper.make_node("MatMul", ["wide", "square"], ["same"]),
        helper.make_node("MatMul", ["same", "narrow"], ["again"]),
        helper.make_node("ReduceSum", ["again", "axis"], ["counts"], keepdims=0),
        helper.make_node("LpNormalization", ["counts"], ["embedding"], p=1),
    ]
    eyes = {"widen": (3, size), "square": (size, size), "narrow": (size, 3)}
    constants = {"table": table, "axis": np.int64([1])} | {k: np.eye(*v, dtype=np.float32) for k, v in eyes.items()}
    constants["places"] = np.int64([99 if word == refuses else i for i, word in enumerate(_VOCABULARY)])
    return _encoder(nodes, dict.fromkeys(["input_ids", "attention_mask"], (TensorProto.INT64, ["r", "t"])), constants)


def image_encoder():
    nodes = [
        helper.make_node("Cast", ["pixels"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("ReduceMean", ["floats"], ["mean"], axes=[1, 2], keepdims=0),
        helper.make_node("Div", ["mean", "white"], ["embedding"]),
    ]
    return _encoder(nodes, {"pixels": (TensorProto.UINT8, ["r", 8, 8, 3])}, {"white": np.float32(255)})


def tickets(rng, rows, loans=0.5):
    """Texts of two to six words, and their classes."""
    labels = (rng.random(rows) < loans).astype(np.int64)
    return [" ".join(rng.choice(WORDS[label], rng.integers(2, 7))) for label in labels], labels


def photo(colour, kind="PNG"):
    return saved(Image.new("RGB", (12, 12), tuple(colour)), kind)


def _write(folder, feature, arrays, takes, width, encoders, files, with_amount=False, settings=None):
    """The logits are ten times the first two numbers. An `amount` is added to the second."""
    nodes = [helper.make_node("MatMul", ["x", "w"], ["own" if with_amount else "scores"])]
    widths, features = {"x": width}, [feature]
    inputs = [GraphInput(name="x", dtype="float32", features=[feature.name], takes=takes)]
    constants = {"w": 10 * np.eye(width, 2, dtype=np.float32)}
    if with_amount:
        nodes += [
            helper.make_node("Mul", ["a", "second"], ["more"]),
            helper.make_node("Add", ["own", "more"], ["scores"]),
        ]
        widths["a"], constants["second"] = 1, np.float32([0, 1])
        features.insert(0, number("amount", -50, 50, Scaling(fill=0, center=0, scale=1)))
        inputs.append(GraphInput(name="a", dtype="float32", features=["amount"]))
    graph = GraphSpec(inputs=inputs, output="scores")
    manifest = Manifest(classes=CLASSES, link=Link.SOFTMAX, features=features, graph=graph, encoders=encoders)
    head = onnx_model(nodes, widths, 2, constants).SerializeToString()
    calibration = Calibration(Scores(Link.SOFTMAX, np.zeros((0, 2))), np.zeros(0, np.int64))
    files = files | {CONTENT: content_file(manifest, {feature.name: arrays})}
    version = add_version(folder, to_files(manifest, head, calibration, files))
    if settings is not None:
        (folder / "serving.toml").write_text(settings)
    return folder / str(version)


def write_tickets(folder, windows=1, had_missing=False, encoder=None, **more):
    """A text feature `body`. Returns the version's folder."""
    files = {TEXT_ENCODER.graph_file: encoder or text_encoder(), TEXT_ENCODER.tokenizer_file: tokenizer()}
    texts, labels = tickets(np.random.default_rng(0), 900)
    seen = Seen(labels, TextEmbedder(TEXT_ENCODER, text_encoder(), tokenizer()).embed(texts), texts)
    feature = TextFeature(name="body", encoder="words", windows=windows, had_missing=had_missing)
    feature, arrays = with_familiarity(feature, FeatureArrays(), CLASSES, seen)
    return _write(folder, feature, arrays, "embedding", 3, [TEXT_ENCODER], files, **more)


def write_ngram_tickets(folder):
    """The same without an encoder. An n-gram votes for the class that uses it more."""
    texts, labels = tickets(np.random.default_rng(0), 900)
    vocabulary = Vocabulary.learn(NgramSpec(), texts[:600])
    counts = vocabulary.count(texts).matrix.toarray()
    weights = np.column_stack([counts[labels == label].mean(axis=0) for label in (0, 1)])
    arrays, seen = FeatureArrays(vocabulary.hashes, vocabulary.idf), Seen(labels, None, texts)
    feature = TextFeature(name="body", ngrams=vocabulary.spec)
    feature, arrays = with_familiarity(feature, arrays, CLASSES, seen[np.arange(600)], seen[np.arange(600, 900)])
    return _write(folder, feature, replace(arrays, ngram_weights=weights), "ngrams", 2, [], {})


def write_photos(folder, **more):
    """An image feature `image`, where red is a card and green is a loan."""
    rng, files = np.random.default_rng(0), {IMAGE_ENCODER.graph_file: image_encoder()}
    labels = np.arange(180) % 2
    colours = rng.integers(0, 30, (180, 3)) + 220 * np.eye(3, dtype=int)[labels]
    seen = Seen(labels, ImageEmbedder(IMAGE_ENCODER, image_encoder()).embed(map(photo, colours.tolist())))
    feature, arrays = with_familiarity(ImageFeature(name="image", encoder="colours"), FeatureArrays(), CLASSES, seen)
    return _write(folder, feature, arrays, "embedding", 3, [IMAGE_ENCODER], files, **more)
