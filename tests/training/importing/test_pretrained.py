"""`demur import --pretrained`. The models are transformers' own architectures, tiny and with random weights."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from demur.bundle.images.decoding import pixels
from demur_training.encoders.hub import Pretrained
from demur_training.networks.image_models import resize_of
from tests.support.cli import write_csv
from tests.support.images import saved

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad", "film", "very", "not"]
TEXTS = [" ".join(np.random.default_rng(i).choice(WORDS[5:], 1 + i % 6)).title() for i in range(36)]


def noise(seed, size=(50, 37)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (5, 5, 3), np.uint8)).resize(size)


@pytest.fixture(scope="module")
def sentiment(tmp_path_factory):
    torch.manual_seed(0)
    sizes = {"dim": 8, "hidden_dim": 8, "n_layers": 1, "n_heads": 1, "max_position_embeddings": 16}
    config = transformers.DistilBertConfig(
        vocab_size=len(WORDS), id2label={0: "NEGATIVE", 1: "POSITIVE"}, initializer_range=0.5, **sizes
    )
    transformers.DistilBertForSequenceClassification(config).save_pretrained(folder := tmp_path_factory.mktemp("text"))
    transformers.DistilBertTokenizer(vocab={word: i for i, word in enumerate(WORDS)}).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def birds(tmp_path_factory):
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[8], depths=[1], id2label={0: "owl", 1: "crane", 2: "crane"}
    )
    transformers.ResNetForImageClassification(config).save_pretrained(folder := tmp_path_factory.mktemp("image"))
    transformers.ConvNextImageProcessorPil(size={"shortest_edge": 24}).save_pretrained(folder)
    return folder


@pytest.fixture
def import_text(demur, sentiment, tmp_path):
    def run(labels, *options, model=sentiment, code=0):
        table = write_csv(tmp_path / "t.csv", ["body", "y"], zip(TEXTS, labels * 18, strict=True))
        fixed = ("--calibration", table, "--label", "y", "--out", tmp_path / "m")
        return demur("import", "--pretrained", model, *fixed, *options, code=code).err

    return run


def probabilities(rows):
    return np.array([[float(value) for key, value in row.items() if key.startswith("p_")] for row in rows])


def test_a_text_classifier_gives_the_probabilities_of_transformers_pipeline(demur, import_text, sentiment, tmp_path):
    assert "no probability differs from transformers'" in import_text(["negative", "positive"], "--text", "body")
    texts = ["NOT a very good film!", "bad", "film " * 40]
    table = write_csv(tmp_path / "new.csv", ["body"], zip(texts))
    rows = demur("predict", tmp_path / "m", table, "--probabilities").rows
    own = transformers.pipeline("text-classification", str(sentiment), top_k=None)(texts[:2])
    expected = [each["score"] for scores in own for each in scores if each["label"] == "POSITIVE"]
    assert probabilities(rows)[:2, 1] == pytest.approx(expected, abs=1e-4)
    assert abs(expected[0] - expected[1]) > 0.01
    assert rows[2]["reason"] == "novel_input"


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [(["1", "0"], (), ["0", "1"]), (["no", "yes"], ("--classes", "yes,no"), ["yes", "no"])],
)
def test_labels_may_be_class_numbers_or_names_of_ones_own(import_text, tmp_path, labels, options, classes):
    import_text(labels, "--text", "body", *options)
    assert json.loads((tmp_path / "m" / "1" / "manifest.json").read_text())["classes"] == classes


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, ("--text", "body"), 'no class "no", "yes". Its classes are "NEGATIVE", "POSITIVE"'),
        ({}, ("--text", "body", "--classes", "a,b,c"), "expected 2 different names"),
        ({}, (), "needs one of --text COL, --image COL"),
        ({}, ("--text", "body", "--link", "probabilities"), "takes no graph, --output or --link"),
        ({"architectures": ["DistilBertModel"]}, ("--text", "body"), "is not a classifier"),
        ({"problem_type": "multi_label_classification"}, ("--text", "body"), "needs one class out of many"),
    ],
)
def test_what_cannot_be_imported_says_why(import_text, sentiment, tmp_path, change, options, message):
    config = shutil.copytree(sentiment, tmp_path / "changed") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    assert message in import_text(["no", "yes"], *options, model=config.parent, code=2)
    assert not (tmp_path / "m" / "1").exists()


def test_an_image_classifier_gives_transformers_probabilities_or_is_refused(demur, birds, tmp_path, monkeypatch):
    for i in range(6):
        (folder := tmp_path / "photos" / ("owl", "crane (2)")[i % 2]).mkdir(parents=True, exist_ok=True)
        noise(i).save(folder / f"{i}.png")
    command = ("import", "--pretrained", birds, "--calibration", tmp_path / "photos", "--out", tmp_path / "m")
    demur(*command)
    rows = demur("predict", tmp_path / "m", tmp_path / "photos", "--probabilities").rows
    pipeline = transformers.pipeline("image-classification", str(birds))
    own = pipeline([str(tmp_path / "photos" / row["image"]) for row in rows])
    expected = [each["score"] for scores in own for each in scores if each["label"] == "owl"]
    assert probabilities(rows)[:, 0] == pytest.approx(expected, abs=1e-4)

    # A step that only the model's own processor knows of.
    monkeypatch.setattr(
        transformers.ConvNextImageProcessorPil, "rescale", lambda _, image, factor: np.float32(image * 9)
    )
    assert "differs from transformers'" in demur(*command, code=2).err


@pytest.mark.parametrize(
    "processor",
    [
        transformers.ViTImageProcessorPil(size={"height": 20, "width": 30}),
        transformers.BitImageProcessorPil(size={"shortest_edge": 29}, crop_size={"height": 24, "width": 24}),
        transformers.DeiTImageProcessorPil(size={"height": 31, "width": 31}, crop_size={"height": 24, "width": 24}),
        transformers.ConvNextImageProcessorPil(size={"shortest_edge": 224}),
        transformers.ConvNextImageProcessorPil(size={"shortest_edge": 384}),
    ],
    ids=["stretch", "crop", "stretch and crop", "crop by share", "stretch when large"],
)
def test_images_are_resized_as_by_the_models_own_processor(processor, tmp_path):
    resize = resize_of(Pretrained("a model", tmp_path, None, "--pretrained"), processor)
    for image in (noise(0), noise(1, (41, 90))):
        (expected,) = processor(image, do_rescale=False, do_normalize=False)["pixel_values"]
        assert np.array_equal(pixels(saved(image), resize), np.transpose(expected, (1, 2, 0)))
