"""Reading texts and pictures, below HTTP."""

import base64
import io
import sys

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from demur.bundle.content.arrays import CONTENT
from demur.bundle.content.ngrams import Vocabulary
from demur.bundle.content.text_embedder import TextEmbedder
from demur.bundle.decisions import REASON_NAMES
from demur.bundle.files import read_bundle, read_manifest
from demur.bundle.manifest import Manifest, NgramSpec
from demur.bundle.runtimes import load_runtime
from demur.bundle.settings import Settings
from demur.errors import BundleError
from tests.support.bundles import decisions_of, write_claims
from tests.support.content import (
    CLASSES,
    ROOM,
    TEXT_ENCODER,
    photo,
    text_encoder,
    tokenizer,
    write_ngram_tickets,
    write_photos,
    write_tickets,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_tickets(tmp_path_factory.mktemp("tickets"), windows=2)


@pytest.fixture(scope="module")
def embedder():
    return TextEmbedder(TEXT_ENCODER, text_encoder(), tokenizer())


def answers(folder, instances, **settings):
    made = decisions_of(read_bundle(folder), instances, settings=Settings(**settings))
    return [REASON_NAMES[reason] or CLASSES[top] for reason, top in zip(made.reason, made.suggestion, strict=True)]


def test_only_bundles_with_texts_or_pictures_have_the_new_format(folder, tmp_path):
    write_claims(tmp_path)
    assert (read_manifest(folder).format, read_manifest(tmp_path / "1").format) == (2, 1)
    assert not any(key in (tmp_path / "1" / "manifest.json").read_text() for key in ("encoders", "takes"))


def test_the_padding_and_truncation_in_a_tokenizers_file_are_not_used(embedder):
    vectors = embedder.embed(["card", "card card card card card loan loan loan"]).vectors
    np.testing.assert_allclose(vectors, [[1, 0, 0], [5 / 8, 3 / 8, 0]])


def test_every_word_of_a_text_in_several_windows_counts_the_same(embedder):
    found = embedder.embed(["card " * 14 + "loan " * 5], windows=3)
    np.testing.assert_allclose(found.vectors, [[14 / 19, 5 / 19, 0]], rtol=1e-6)
    assert not found.cut[0]


def test_a_prefix_stands_before_every_window_and_does_not_fill_an_empty_text():
    spec = TEXT_ENCODER.model_copy(update={"prefix": "loan "})
    found = TextEmbedder(spec, text_encoder(), tokenizer()).embed(["card " * 14, " "], windows=2)
    np.testing.assert_allclose(found.vectors, [[7 / 8, 1 / 8, 0], [0, 0, 0]])
    assert found.empty.tolist() == [False, True]


@pytest.mark.parametrize("middle", ["pin " * ROOM * 2, "pin " * 1_000_000, "x" * 1_000_000 + " "], ids=len)
def test_the_end_of_a_text_that_is_too_long_is_read_too(embedder, middle):
    found = embedder.embed([f"card card card card {middle}loan loan loan loan"])
    np.testing.assert_allclose(found.vectors, [[0.5, 0.5, 0]])
    assert found.cut[0]


def test_a_text_that_is_not_read_whole_is_novel(folder):
    assert answers(folder, ["card " * 2 * ROOM, "card " * (2 * ROOM + 1)]) == ["card", "novel_input"]


@pytest.mark.parametrize("text", ["", " \r\n", "\u200b", None])
def test_an_empty_text_is_novel_even_if_training_had_some(tmp_path, text):
    assert answers(write_tickets(tmp_path, had_missing=True), [[text]]) == ["novel_input"]


@pytest.mark.parametrize(("had_missing", "expected"), [(False, "novel_input"), (True, "loan")])
def test_beside_other_columns_an_empty_text_is_novel_unless_that_is_usual(tmp_path, had_missing, expected):
    assert answers(write_tickets(tmp_path, had_missing=had_missing, with_amount=True), [[9, ""]]) == [expected]


def test_a_novel_text_is_left_to_the_policy_if_the_settings_say_so(folder):
    assert answers(folder, ["card in the sun"]) == ["novel_input"]
    assert answers(folder, ["card in the sun"], novel_inputs="flag") == ["card"]


def test_ngrams_alone_decide_and_know_what_is_new(tmp_path):
    texts = ["LOST  Card", "repay loan", "wo ist mein Paket", "", "card " * 5000]
    assert answers(write_ngram_tickets(tmp_path), texts) == ["card", "loan", *["novel_input"] * 3]


def test_ngrams_are_weighted_as_in_scikit_learn():
    texts = ["my card is lost", "a lost card really really lost", "où est ma carte", "loan"]
    counted = Vocabulary.learn(NgramSpec(), texts).count(texts).matrix
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", sublinear_tf=True).fit_transform(texts)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True).fit_transform(texts)
    expected = (words @ words.T + letters @ letters.T).toarray()
    np.testing.assert_allclose((counted @ counted.T).toarray(), expected, atol=1e-6)


def test_ngrams_read_a_phones_punctuation_as_a_keyboards():
    typed, typeset = 'it\'s "lost" - again', "it\u2019s \u201clost\u201d \u2013 again"
    assert Vocabulary.learn(NgramSpec(), [typed]).count([typeset]).unknown.tolist() == [0]


def test_the_hashes_of_ngrams_never_change():
    """Stored bundles hold them."""
    hashes = Vocabulary.learn(NgramSpec(characters=(4, 4)), ["né à"]).hashes
    assert hashes.tolist() == [3925205043576854663, 9480844625517527082, 14982386315183484027, 17487480874043633917]


def test_a_text_that_the_encoder_fails_on_fails_no_other(folder, tmp_path):
    assert answers(folder, ["card", "overflow", "loan"]) == ["card", "model_error", "loan"]
    assert answers(write_tickets(tmp_path, encoder=text_encoder(refuses="stolen")), ["card", "stolen", "loan"]) == [
        "card",
        "model_error",
        "loan",
    ]


def test_a_picture_unlike_the_training_ones_is_novel(tmp_path):
    files = [base64.b64encode(photo(colour)).decode() for colour in [(200, 20, 0), (0, 0, 200), (128, 128, 128)]]
    assert answers(write_photos(tmp_path), files) == ["card", "novel_input", "novel_input"]


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (CONTENT, b"junk", "cannot read content.npz"),
        (CONTENT, npz(**{"0.references": np.ones((5, 4))}), 'the arrays of "body" in content.npz do not fit'),
        (TEXT_ENCODER.tokenizer_file, b"{}", "cannot read words.tokenizer.json"),
        (TEXT_ENCODER.graph_file, text_encoder(refuses="overflow"), "words.encoder.onnx failed"),
    ],
    ids=["arrays", "references", "tokenizer", "graph"],
)
def test_parts_that_do_not_work_are_refused_at_loading(folder, name, content, cause):
    with pytest.raises(BundleError, match=cause):
        load_runtime(read_manifest(folder), lambda file: content if file == name else (folder / file).read_bytes())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"encoder":"words"', '"encoder":"x"', "no text encoder named x"),
        ('"embedding"', '"logits"', "one feature that has logits"),
        ('"name":"words"', '"name":"../words"', "should match pattern"),
    ],
)
def test_a_manifest_whose_parts_disagree_is_refused(folder, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        Manifest.model_validate_json(read_manifest(folder).model_dump_json().replace(old, new))


def test_a_missing_package_names_its_extra(folder, monkeypatch):
    monkeypatch.delitem(sys.modules, "demur.bundle.content.text_embedder")
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(BundleError, match=r"uses the package tokenizers, .* pip install \"\.\[text\]\""):
        read_bundle(folder)
