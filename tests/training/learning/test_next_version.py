"""What a new version is learnt from, and what it keeps."""

import json

import numpy as np
import pytest

from demur.bundle.files import read_bundle
from demur.bundle.folder import add_version
from demur.bundle.no_model import no_model_files
from demur.bundle.settings import parse_settings
from demur.errors import InvalidInput
from demur.learning.job import Job
from demur.rejection.policy import Policy
from demur_training.learning.holding_out import hold_out
from demur_training.learning.next_version import next_version
from demur_training.learning.recency import choose_half_life
from demur_training.learning.rows import LabelledRows
from tests.support.cli import write_csv

LIVE = parse_settings({"policy": {"max_error_rate": 0.05}, "live": True})


def decisions(cells, labels, stands_for=None):
    labels = np.array(labels)
    return LabelledRows(cells, labels, 0 * labels, np.ones(len(labels)) if stands_for is None else stands_for)


def learnt(folder, version, rows):
    job = Job(model="m", base=str(folder / str(version)), version=version, settings=LIVE, seed=0)
    return read_bundle(folder / str(add_version(folder, next_version(job, rows)[0])))


def test_recent_labels_count_more_only_after_a_change():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 4))
    calm = x[:, 0] + 0.3 * rng.normal(size=3000) > 0
    assert choose_half_life(x, calm.astype(int), np.ones(3000)) is None
    assert choose_half_life(x, (calm ^ (np.arange(3000) > 2000)).astype(int), np.ones(3000)) <= 500


def test_calibration_rows_are_the_newest_fair_ones_in_the_mix_of_traffic():
    stands_for = np.tile([1.0, 1, 1, 20, 0], 200)  # three reviews, an audit and a complaint
    held = hold_out(decisions({}, np.arange(1000) % 2, stands_for), LIVE, 2, False, np.random.default_rng(0))
    assert held.rows.tolist() == [row for row in range(850, 1000) if row % 5 != 4]
    assert held.copies.tolist() == stands_for[held.rows].tolist()


def test_a_guarantee_gets_rows_of_equal_weight():
    settings = parse_settings({"policy": {"max_error_rate": 0.05, "guarantee": 0.9}})
    rows = decisions({}, np.arange(4000) % 2, np.tile([1.0] * 9 + [10], 400))
    held = hold_out(rows, settings, 2, False, np.random.default_rng(0))
    assert (set(held.copies), held.even) == ({1}, True)
    complaints = decisions({}, rows.labels, np.zeros(4000))
    assert not hold_out(complaints, LIVE, 2, False, np.random.default_rng(0)).even
    with pytest.raises(InvalidInput, match="a guarantee needs"):
        hold_out(complaints, settings, 2, False, np.random.default_rng(0))
    assert (held.rows % 10 == 9).mean() == pytest.approx(10 / 19, abs=0.05)


def test_a_version_keeps_its_loss_and_features_and_learns_new_categories_and_words(tmp_path):
    kinds = {"body": "text", "plan": "category", "paid": "boolean", "day": "date", "never": "number"}
    add_version(
        tmp_path, no_model_files(["lost", "refund", "unused"], kinds, {"loss": "ova-logistic", "encoder": "none"})
    )

    def rows(plans):
        labels = np.arange(90) % 2
        bodies = [f"{('I lost my card', 'money back please')[label]} {i % 7}" for i, label in enumerate(labels)]
        cells = {"body": bodies, "plan": plans * 30, "paid": [True, "no", None] * 30, "never": [None] * 90}
        return decisions(
            cells | {"day": [f"2025-03-{i % 28 + 1:02}" for i in range(90)]}, labels, np.tile([1.0, 5], 45)
        )

    learnt(tmp_path, 1, rows(["gold", 7.0, None]))
    third = learnt(tmp_path, 2, rows(["gold", "7", "basic"]))
    manifest = third.manifest
    assert {feature.name: feature.type for feature in manifest.features} == kinds
    assert (manifest.link, manifest.classes, manifest.format) == ("ova-logistic", ("lost", "refund", "unused"), 2)
    assert set(manifest.features[1].categories) == {"gold", "7", "basic"}
    lengths = manifest.features[0].histogram  # The longer texts stand for five decisions each.
    assert sum(lengths.counts[-2:]) / sum(lengths.counts) == pytest.approx(5 / 6, abs=0.02)
    scored = third.score(third.runtime.prepare([["my card is lost", "gold", True, "2025-04-01", 3]]))
    assert scored.scores.top.tolist() == [0]
    with pytest.raises(InvalidInput, match="weighted labels"):
        third.rule(Policy(max_error_rate=0.5, guarantee=0.9))


def test_simulate_learns_from_no_labels(demur, tmp_path):
    x = np.random.default_rng(0).normal(size=900).round(2)
    data = write_csv(tmp_path / "data.csv", ["x", "label"], zip(x, np.where(x > 0.5, "high", "low"), strict=True))
    demur("create", tmp_path / "m", "--classes", "low,high", "--number", "x", "--policy", '{"max_error_rate": 0.05}')
    options = "--label", "label", "--learn", "--json", "--report", tmp_path / "report.html"
    figures = json.loads(demur("simulate", tmp_path / "m", data, *options).out)
    (run,) = figures["runs"]
    assert (run["labels"], run["state"], run["promoted_at_row"]) == (500, "promoted", 600)
    assert (figures["series"][5]["review_rate"], figures["without_learning"]["review_rate"]) == (1, 1)
    assert figures["series"][9]["review_rate"] < 0.2
    assert figures["live"]["held"]
    assert "served from row 601" in (tmp_path / "report.html").read_text()
