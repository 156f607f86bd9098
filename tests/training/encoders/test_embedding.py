import numpy as np
import pytest
import torch

from demur.bundle.content.text_embedder import TextEmbedder
from demur.bundle.manifest import TextFeature
from demur_training.encoders import embedding
from demur_training.encoders.encoder import PretrainedEncoder
from demur_training.encoders.texts import with_windows
from tests.support import content

SPEC, FEATURE = content.TEXT_ENCODER, TextFeature(name="body", encoder=content.TEXT_ENCODER.name)
ENCODER = PretrainedEncoder(SPEC, {SPEC.graph_file: content.text_encoder(), SPEC.tokenizer_file: content.tokenizer()})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DEMUR_TRAINING_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def computed(monkeypatch):
    """The texts that reach the encoder. The text "stop" acts as Ctrl-C."""
    seen, real = [], TextEmbedder.embed

    def counting(self, texts, windows):
        if "stop" in texts:
            raise KeyboardInterrupt
        seen.extend(texts)
        return real(self, texts, windows)

    monkeypatch.setattr(TextEmbedder, "embed", counting)
    return seen


def test_each_text_is_embedded_once_across_runs(computed, capsys):
    embedding.embed(ENCODER, FEATURE, ["card", "card", "", "loan " * 20])
    again = embedding.embed(ENCODER, FEATURE, ["loan " * 20, "card loan", "", "card"])
    assert computed == ["card", "", "loan " * 20, "card loan"]
    assert again.vectors.tolist() == [[0, 1, 0], [0.5, 0.5, 0], [0, 0, 0], [1, 0, 0]]
    assert (again.cut.tolist(), again.empty.tolist()) == ([True, False, False, False], [False, False, True, False])
    assert "3 of 4 embeddings came from the cache" in capsys.readouterr().err


def test_a_stopped_run_goes_on_where_it_was(computed):
    texts = [f"card {i}" for i in range(1500)]
    with pytest.raises(KeyboardInterrupt):
        embedding.embed(ENCODER, FEATURE, [*texts, "stop"])
    assert computed
    embedding.embed(ENCODER, FEATURE, texts)
    assert computed == texts


def test_another_prefix_or_more_windows_is_not_answered_from_the_cache():
    text = ["card " * 4 + "loan " * 8 + "card " * 4]
    prefixed = PretrainedEncoder(SPEC.model_copy(update={"prefix": "loan "}), ENCODER.files)
    assert embedding.embed(ENCODER, FEATURE, text).vectors.tolist() == [[1, 0, 0]]
    assert embedding.embed(ENCODER, FEATURE.model_copy(update={"windows": 2}), text).vectors.tolist() == [[0.5, 0.5, 0]]
    assert embedding.embed(prefixed, FEATURE, text).vectors.tolist() == [[7 / 8, 1 / 8, 0]]


def test_a_damaged_cache_gets_a_warning_and_changes_no_result(folder, capsys):
    embedding.embed(ENCODER, FEATURE, ["card"])
    for path in folder.iterdir():
        path.write_bytes(b"damaged" * 1000)
    assert embedding.embed(ENCODER, FEATURE, ["card"]).vectors.tolist() == [[1, 0, 0]]
    assert capsys.readouterr().err.count("cannot use the cache") == 1


def test_a_gpu_embeds_the_training_rows_and_the_served_graph_the_calibration_rows(monkeypatch):
    class Sevens(torch.nn.Module):
        def forward(self, input_ids, attention_mask):
            return (torch.full((len(input_ids), 3), 7.0),)

    monkeypatch.setattr("demur_training.networks.pretrained.gpu", lambda: torch.device("cpu"))
    encoder = PretrainedEncoder(SPEC, ENCODER.files, Sevens)
    np.testing.assert_array_equal(embedding.embed(encoder, FEATURE, ["card"]).vectors, [[7, 7, 7]])
    np.testing.assert_array_equal(embedding.embed(encoder, FEATURE, ["card"], as_served=True).vectors, [[1, 0, 0]])


@pytest.mark.parametrize(("long_ones", "words", "windows"), [(1, 24, 1), (50, 24, 3), (50, 1000, 16)])
def test_a_feature_gets_the_windows_that_nearly_all_its_texts_need(long_ones, words, windows):
    texts = ["card"] * 1000 + ["loan " * words] * long_ones
    assert with_windows(FEATURE, ENCODER, texts).windows == windows
