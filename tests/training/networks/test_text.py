"""`demur train` on text. Most tests use n-grams alone, which go through the same steps and need no encoder."""

import numpy as np
import onnx
import pytest

from demur.bundle.folder import open_model
from tests.support.tickets import tickets

TEXTS, KINDS = tickets(150)
ROWS = list(zip(TEXTS, KINDS, strict=True))
NGRAMS = ("--text", "body", "--encoder", "none")


def predicted(offline, texts, column="suggestion"):
    return offline.predict(["id", "body"], enumerate(texts), column)


def test_the_default_encoder_knows_words_that_training_never_saw_and_doubts_other_subjects(offline):
    said = offline.train(["body", "y"], ROWS)
    assert 'Taking "body" as free text' in said
    assert "does not look like English" not in said
    assert predicted(offline, ["I need to borrow money for a house", "a thief took the Visa from my wallet"]) == [
        "loan",
        "card",
    ]
    others = ["The glacier retreated during the Holocene.", "", "I lost my card " * 2000]
    assert predicted(offline, [TEXTS[0], *others], "reason") == ["", *["novel_input"] * 3]

    origin = offline.manifest()["encoders"][0]["origin"]
    assert (origin["source"], origin["licence"]) == ("sentence-transformers/all-MiniLM-L6-v2", "apache-2.0")
    assert len(bytes.fromhex(origin["revision"])) == 20


def test_ngrams_alone_need_no_hub_and_forgive_typing_errors(offline, monkeypatch):
    monkeypatch.setattr("demur_training.encoders.hub.snapshot_download", None)
    offline.train(["body", "y"], ROWS, *NGRAMS)
    assert sorted(offline.manifest()["sha256"]) == ["calibration.npz", "content.npz", "model.onnx"]
    assert predicted(offline, ["my crad was stolen", "FORGOT PASWORD", "loans"]) == ["card", "login", "loan"]
    assert predicted(offline, [TEXTS[0], "我的卡丢了", ""], "reason") == ["", "novel_input", "novel_input"]


@pytest.mark.parametrize("loss", [["ova-logistic"], ["ova-squared"], ["mpc-logistic", "--cost", 0.2]])
def test_other_losses_learn_from_text(offline, loss):
    offline.train(["body", "y"], ROWS, *NGRAMS, "--loss", *loss)
    texts, kinds = tickets(30, seed=1)
    assert predicted(offline, texts, "label") == kinds


def test_two_texts_and_a_number_decide_together(offline):
    def table(rows, seed):
        rng = np.random.default_rng(seed)
        for text, kind in zip(*tickets(rows, seed), strict=True):
            subject, amount = rng.choice(["complaint", "question", ""]), rng.choice([10, 900]) + rng.integers(50)
            label = "manager" if subject == "complaint" else "fraud" if kind == "card" and amount > 500 else kind
            yield subject, amount, text, label

    header, asked = ["subject", "amount", "body", "y"], list(table(60, 1))
    offline.train(header, table(400, 0), *NGRAMS, "--text", "subject")
    assert [feature["type"] for feature in offline.manifest()["features"]] == ["text", "number", "text"]
    assert offline.predict(header, asked, "label") == [row[-1] for row in asked]


def test_a_useless_text_does_not_drown_the_columns(offline):
    rng = np.random.default_rng(0)
    words = [f"w{i}" for i in range(300)]
    rows = [[" ".join(rng.choice(words, 8)), x, "high" if x > 0 else "low"] for x in rng.normal(size=500).round(2)]
    offline.train(["body", "x", "y"], rows[:300], *NGRAMS)
    answers = offline.predict(["body", "x", "y"], rows[300:], "suggestion")
    assert np.mean([answer == row[-1] for answer, row in zip(answers, rows[300:], strict=True)]) > 0.96


def test_the_calibration_rows_have_the_scores_that_serving_gives(offline, tmp_path):
    texts, kinds = tickets(30, seed=2)
    held = offline.table(["body", "y"], zip(texts, kinds, strict=True)).rename(tmp_path / "held.csv")
    offline.train(["body", "y"], ROWS, *NGRAMS, "--calibration", held)
    bundle = open_model(offline.folder).bundle
    served = bundle.score(bundle.runtime.prepare(texts)).scores.raw
    np.testing.assert_allclose(bundle.calibration.scores.raw, served, atol=1e-4)


def test_the_same_seed_gives_the_same_bundle(offline):
    for _ in range(2):
        offline.train(["body", "y"], ROWS, *NGRAMS)
    assert offline.manifest(1)["sha256"] == offline.manifest(2)["sha256"]


def test_text_that_teaches_nothing_gets_a_warning_without_calibration_rows_too(offline):
    rows = zip(TEXTS, np.random.default_rng(0).permutation(KINDS), strict=True)
    assert "no better than always answering" in offline.train(["body", "y"], rows, *NGRAMS, "--holdout", 0)


def test_the_graph_of_a_model_with_many_classes_has_a_floor_under_its_scores(offline):
    rng = np.random.default_rng(0)
    rows = [[f"about item{i % 20} and thing{i % 20}", i % 20 if i % 11 else rng.integers(20)] for i in range(700)]
    offline.train(["body", "y"], rows, *NGRAMS)
    assert "Softplus" in [node.op_type for node in onnx.load(offline.folder / "1" / "model.onnx").graph.node]


def test_a_few_rows_are_enough_to_train(offline):
    offline.train(["body", "y"], ROWS[:3], *NGRAMS)
    assert predicted(offline, TEXTS[:3]) == KINDS[:3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--text", "bodyy"], 'did you mean "body"?'),
        (["--text", "body", "--category", "body"], "is also given as --category"),
        (["--encoder", "none", "--category", "body"], "name their column, as in --text COL"),
        (["--text", "body", "--encoder", "./no/such/folder"], "is not a folder, nor a name on the Hugging Face hub"),
    ],
)
def test_a_wrong_option_is_named(offline, options, message):
    assert message in offline.train(["body", "y"], ROWS, *options, code=2)
    assert not offline.folder.exists()
