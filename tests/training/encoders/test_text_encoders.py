"""Where a text encoder comes from, and that it is used as its makers meant."""

import json
import shutil
import socket

import numpy as np
import pytest
import torch
from huggingface_hub import ModelInfo
from huggingface_hub.errors import OfflineModeIsEnabled
from safetensors.torch import load_file, save_file
from transformers import BertConfig, BertModel, BertTokenizer

from demur.bundle.content.text_embedder import TextEmbedder
from demur.bundle.manifest import TextFeature
from demur.errors import InvalidInput
from demur_training.encoders.hub import fetch
from demur_training.encoders.texts import prefix_of, text_encoder, warn_if_not_english
from demur_training.networks.text_models import TextModel

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "topic", ":", "my", "card", "is", "lost"]


@pytest.fixture(scope="module")
def tiny():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = BertModel(BertConfig(vocab_size=len(WORDS), max_position_embeddings=24, initializer_range=0.3, **sizes))
    return model.eval(), BertTokenizer({word: i for i, word in enumerate(WORDS)})


@pytest.fixture
def folder(tiny, tmp_path):
    for part in tiny:
        part.save_pretrained(tmp_path / "tiny")
    return tmp_path / "tiny"


def write(path, document):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document))


def with_steps(folder, *steps):
    write(folder / "modules.json", [{"path": f"{i}_{s}", "type": f"models.{s}"} for i, s in enumerate(steps, 1)])


def test_a_folder_is_exported_once_with_its_own_prompt_pooling_and_layers(tiny, folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("DEMUR_TRAINING_CACHE", str(tmp_path / "cache"))
    with_steps(folder, "Pooling", "Dense", "Normalize")
    write(folder / "1_Pooling/config.json", {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False})
    dense = {"in_features": 32, "out_features": 5, "bias": False, "activation_function": "torch.nn.Tanh"}
    write(folder / "2_Dense/config.json", dense)
    save_file({"linear.weight": (weight := torch.randn(5, 32) / 6)}, folder / "2_Dense/model.safetensors")
    write(folder / "config_sentence_transformers.json", {"prompts": {"query": "my ", "Classification": "topic: "}})
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")

    encoder = text_encoder(str(folder))
    found = TextEmbedder(encoder.spec, *encoder.files.values()).embed(["My card is lost"]).vectors[0]
    model, tokenizer = tiny
    with torch.no_grad():
        states = model(**tokenizer("topic: my card is lost", return_tensors="pt")).last_hidden_state
        expected = (weight @ states[0, 0]).tanh().numpy()
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected), atol=0.05)  # It is quantised.
    assert (encoder.spec.max_tokens, encoder.spec.origin["source"], encoder.spec.origin["licence"]) == (
        24,
        "tiny",
        "mit",
    )
    assert b"site-packages" not in encoder.files[encoder.spec.graph_file]

    assert text_encoder(str(shutil.copytree(folder, tmp_path / "copy"))).files == encoder.files
    assert capsys.readouterr().err.count("Exporting") == 1
    write(folder / "1_Pooling/config.json", {"pooling_mode": "mean"})
    assert fetch(str(folder)).digest != encoder.spec.origin["sha256"]


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [(None, lambda s: s.mean(0)), ("max", lambda s: s.amax(0)), ("lasttoken", lambda s: s[-1])],
)
def test_pooling_leaves_out_the_padding(tiny, folder, pooling, expected):
    if pooling:
        with_steps(folder, "Pooling")
        write(folder / "1_Pooling/config.json", {"pooling_mode": pooling})
    ids = torch.tensor([[2, 7, 8, 3, 0, 0]])
    (found,) = TextModel.load(fetch(str(folder)))(ids, (ids > 0).long())
    torch.testing.assert_close(found[0], expected(tiny[0](ids[:, :4]).last_hidden_state[0]), atol=1e-4, rtol=0)


def test_e5_gets_the_prefix_that_its_card_asks_for(folder):
    assert prefix_of(fetch(str(folder))) == ""
    (folder / "README.md").write_text('# Each input text should start with "query: " or "passage: ".')
    assert prefix_of(fetch(str(folder))) == "query: "


def pickled(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")


def with_own_code(folder):
    write(folder / "config.json", {"model_type": "own", "auto_map": {"AutoModel": "own.Model"}})


def without_some_weights(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({name: w.clone() for name, w in weights.items() if "query" not in name}, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (pickled, "has no model.safetensors"),
        (with_own_code, "never runs a model's code"),
        (without_some_weights, "lacks weights"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut short"), "cannot be loaded"),
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "tokenizer"),
        (lambda folder: with_steps(folder, "LSTM"), "has a step that Demur does not know"),
    ],
)
def test_a_model_that_cannot_be_used_as_it_was_meant_is_refused(folder, spoil, message):
    spoil(folder)
    with pytest.raises(InvalidInput, match=message):
        text_encoder(str(folder))


def test_a_hub_that_cannot_be_reached_gives_the_ways_out(monkeypatch, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
        with pytest.raises(InvalidInput, match="cannot download") as refused:
            text_encoder(None)
    for way in ("HF_ENDPOINT", "--encoder FOLDER", "--encoder none"):
        assert way in str(refused.value)


def test_the_default_encoder_names_the_multilingual_one_for_other_languages(capsys):
    encoder, feature = text_encoder(None), TextFeature(name="body")
    warned = []
    for text in ("My card has not arrived yet.", "Meine Karte ist noch nicht angekommen.", "我的卡还没有到", "12345"):
        warn_if_not_english(feature, encoder, [text])
        warned.append("paraphrase-multilingual" in capsys.readouterr().err)
    assert warned == [False, True, True, False]


def test_a_hub_that_names_a_new_revision_and_then_fails_leaves_the_downloaded_one_in_use(monkeypatch, tmp_path):
    def unreachable(*_, **__):
        raise OfflineModeIsEnabled

    cached, old = tmp_path / "models--owner--model", "a" * 40
    for name in ("refs/main", f"snapshots/{old}/config.json", f"snapshots/{old}/model.safetensors"):
        (cached / name).parent.mkdir(parents=True, exist_ok=True)
        (cached / name).write_text(old)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.HfApi.repo_info", lambda *_, **__: ModelInfo(id="owner/model", sha="b" * 40))
    monkeypatch.setattr("huggingface_hub.HfApi.list_repo_tree", unreachable)
    assert fetch("owner/model").revision == old
