import json

import numpy as np
import pytest
import torch

from demur.bundle.folder import open_model
from demur_training.networks import export
from tests.support.cli import write_csv

COLUMNS = ["amount", "region", "stamp", "label"]


def claims(count, seed):
    """Fraud if the amount is large in the north or small in the south; "ask" if the amount is missing."""
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(count):
        amount, region = rng.normal(5000, 1000), rng.choice(["north", "south"])
        label = "fraud" if (amount > 5000) == (region == "north") else "fine"
        stamp = 1.7e9 + rng.integers(100)
        rows.append(["?", region, stamp, "ask"] if rng.random() < 0.15 else [round(amount, 2), region, stamp, label])
    return rows


@pytest.fixture
def table(tmp_path):
    return write_csv(tmp_path / "claims.csv", COLUMNS, claims(500, 0))


@pytest.fixture
def train(demur, table, tmp_path):
    def run(*options, data=table, out=tmp_path / "m", code=0):
        return demur("train", data, "--label", "label", "--out", out, "--recipe", "fast", *options, code=code)

    return run


@pytest.mark.parametrize(
    ("loss", "recipe"),
    [
        ("ce", "best"),
        ("ova-logistic", "paper"),
        ("ova-exponential", "fast"),
        ("ova-squared", "fast"),
        ("ova-squared-hinge", "best"),
    ],
)
def test_each_loss_learns_from_numbers_categories_and_missing_values(demur, train, tmp_path, loss, recipe):
    result = train("--loss", loss, "--recipe", recipe)
    assert result.out.strip() == str(tmp_path / "m" / "1")
    assert all(text in result.err for text in ("Training", "100%", "0-1-c risk", "category", "Wrote version 1"))

    fresh = write_csv(tmp_path / "fresh.csv", COLUMNS, claims(500, 1))
    rates = json.loads(demur("evaluate", tmp_path / "m", fresh, "--label", "label", "--json").out)
    assert rates["reject_rate"] < 0.2
    assert rates["error_rate"] < 0.03


def test_best_blends_in_trees_where_they_win_and_says_so(demur, train, tmp_path):
    """A fee of exactly 40 matters, and so does a gap. Networks blur the first."""
    rng = np.random.default_rng(0)
    fees, regions = rng.choice([0, 39.99, 40, 40.01, 90], 300), rng.choice(["north", "south"], 300)
    rows = [[fee, region, "odd" if fee == 40 else "fine"] for fee, region in zip(fees, regions, strict=True)]
    data = write_csv(tmp_path / "fees.csv", ["fee", "region", "label"], rows + [["", "north", "odd"]] * 30)
    assert "boosting" in train("--recipe", "best", data=data).err.partition("Trees in the blend: ")[2]
    blend = open_model(tmp_path / "m").bundle.manifest.origin["blend"]
    assert sum(share for name, share in blend.items() if name.endswith(("boosting", "trees"))) > 0.5

    asked = [[39.99, "north"], [40, "south"], [40.01, "south"], ["", "north"], [40, "unseen"]]
    answers = demur("predict", tmp_path / "m", write_csv(tmp_path / "asked.csv", ["fee", "region"], asked)).rows
    assert [row["suggestion"] for row in answers] == ["fine", "odd", "fine", "odd", "odd"]


def test_the_same_seed_gives_the_same_bundle_and_it_holds_no_local_path(train, tmp_path):
    for seed in (3, 3, 4):
        train("--seed", seed)
    first, again, other = (open_model(tmp_path / "m" / version).bundle.digest for version in "123")
    assert first == again != other
    for path in (tmp_path / "m" / "1").iterdir():
        assert b".py" not in path.read_bytes()
        assert bytes(tmp_path) not in path.read_bytes()


def test_export_fails_and_writes_nothing_if_onnx_and_torch_disagree(train, tmp_path, monkeypatch):
    to_onnx = export.to_onnx

    def drifting(network, width):
        graph = to_onnx(network, width)
        with torch.no_grad():
            network.groups[0].weights[-1].mul_(1.01)
        return graph

    monkeypatch.setattr(export, "to_onnx", drifting)
    assert "the graph and the fitted model disagree" in train(code=2).err
    assert not (tmp_path / "m").exists()


def test_without_a_holdout_a_bundle_serves_costs_and_refuses_bounds(demur, train, table, tmp_path):
    train("--holdout", 0, "--ignore", "stamp")
    assert [f.name for f in open_model(tmp_path / "m").bundle.manifest.features] == ["amount", "region"]
    assert len(demur("predict", tmp_path / "m", table).rows) == 500
    assert "--holdout 0" in demur("predict", tmp_path / "m", table, "--policy", '{"max_reject_rate": 0.1}', code=2).err


def test_rows_of_no_weight_teach_nothing_and_a_calibration_file_replaces_the_holdout(demur, train, table, tmp_path):
    swapped = {"fraud": "fine", "fine": "fraud", "ask": "ask"}
    rows = [[*row, 1] for row in claims(400, 2)] + [[*row[:3], swapped[row[3]], 0] for row in claims(800, 3)]
    data = write_csv(tmp_path / "weighted.csv", [*COLUMNS, "w"], rows)
    assert "1,200 rows to train on, 500 to calibrate" in train("--weight", "w", "--calibration", table, data=data).err
    assert "w" not in [f.name for f in open_model(tmp_path / "m").bundle.manifest.features]
    rates = json.loads(demur("evaluate", tmp_path / "m", table, "--label", "label", "--json").out)
    assert rates["risk"] < 0.06


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,label\n1,a\n2,a\n", [], 'only one class, "a"'),
        ("x,label\n", [], "no rows"),
        ("", [], "is empty"),
        ("x,y\n1,a\n2,b\n", [], 'no column "label" (--label); the columns are "x", "y"'),
        ("x,labels\n1,a\n2,b\n", [], 'did you mean "labels"?'),
        ("x,label\n1,\n2,\n", [], "no row has a label"),
        ("label\na\nb\n", [], "no column to learn from"),
        ("x,label\n1,a\n2,b\nforty,a\n", [], 'line 4, column "x": expected a number, got "forty"'),
        ("x,label\n1,a\ninf,b\n", [], 'line 3, column "x": expected a finite number'),
        ("x,label\n1,a\n2,b\n", ["--ignore", "z"], 'no column "z" (--ignore)'),
        ("x,w,label\n1,1,a\n2,-1,b\n", ["--weight", "w"], "expected a weight of 0 or more"),
        ("x,label\n1,a\n2,b\n", ["--holdout", "1"], "--holdout"),
        ("x,label\n1,a\n2,b\n", ["--holdout", "0.1", "--calibration", "c.csv"], "not both"),
        ("x,label\n1,a\n2,b\n", ["--calibration", "absent.csv"], "absent.csv: cannot be read"),
    ],
)
def test_a_table_that_cannot_be_learnt_from_exits_2_with_the_cause(train, tmp_path, content, options, message):
    data = tmp_path / "bad.csv"
    data.write_text(content)
    assert message in train(*options, data=data, code=2).err
    assert not (tmp_path / "m").exists()


def test_an_unusable_output_folder_is_refused_before_training(train, table, tmp_path):
    assert "cannot name a model" in train(out=tmp_path / "my model", code=2).err
    assert "not a writable folder" in train(out=table / "m", code=2).err
