"""Tables that teach a model little or nothing: free text, noise, constant columns, and gaps that it never saw."""

import numpy as np
import pytest

from tests.support.server import Server

RNG = np.random.default_rng(0)
AMOUNTS = RNG.normal(size=200).round(2)
LABELS = np.where(AMOUNTS > 0, "pay", "refuse")
NO_BETTER = "no better than always answering the commonest class"


@pytest.mark.parametrize("holdout", [0.2, 0])
def test_free_text_is_named_and_so_is_the_useless_model(offline, holdout):
    rows = [[f"please {label} my claim {i}", "AB"[i % 2], label] for i, label in enumerate(LABELS)]
    said = offline.train(["message", "desk", "y"], rows, "--holdout", holdout)
    assert 'column "message" is free text, which cannot be learnt from as a category' in said
    assert 'Give --text "message"' in said
    assert NO_BETTER in said


def test_imported_noise_is_no_better_than_the_commonest_class(offline):
    rows = zip(*RNG.normal(size=(2, 200)), LABELS, strict=True)
    assert NO_BETTER in offline.import_(None, ["pay", "refuse", "y"], rows, link="softmax")


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_constant_columns_get_a_warning_and_change_nothing_when_they_vary(offline, recipe):
    header, usual = ["amount", "fee", "land", "urgent", "opened", "y"], [0, "CH", "no", "2024-01-01"]
    said = offline.train(header, [[x, *usual, y] for x, y in zip(AMOUNTS, LABELS, strict=True)], "--recipe", recipe)
    assert 'warning: every training row has the same "fee", "land", "urgent", "opened"' in said
    assert NO_BETTER not in said
    rows = [[0.1, *usual], [0.1, 500, "AT", "yes", "1999-01-01"], [99, *usual]]
    same, varied, _ = offline.predict(header[:-1], rows, "confidence")
    assert float(varied) == pytest.approx(float(same), abs=1e-6)
    assert [reason == "novel_input" for reason in offline.predict(header[:-1], rows, "reason")] == [False, False, True]
    assert ["unused" in feature for feature in offline.manifest()["features"]] == [False, True, True, True, True]


def test_a_table_of_constants_is_refused(offline):
    assert "nothing to learn from" in offline.train("xy", [[1, "a"], [1, "b"]], code=2)


def test_a_gap_that_training_never_had_is_novel_if_the_model_is_set_so(offline, tmp_path):
    header = ["amount", "plan", "age", "fee"]
    rows = [[x, "ab"[i % 2], i if i % 5 else "", 0, y] for i, (x, y) in enumerate(zip(AMOUNTS, LABELS, strict=True))]
    offline.train([*header, "y"], rows)
    gaps = [[None, "a", 9, 0], [1, None, 9, 0], [1, "a", None, 0], [1, "a", 9, None]]
    assert "novel_input" not in offline.predict(header, gaps, "reason")

    (offline.folder / "serving.toml").write_text('missing_values = "novel"')
    with Server(tmp_path) as server:
        served = [decision["reason"] for decision in server.api.predict("m", gaps)]
    for reasons in (served, offline.predict(header, gaps, "reason")):
        assert [reason == "novel_input" for reason in reasons] == [True, True, False, False]
