import json

import pytest

from tests.support.bundles import write_claims
from tests.support.cli import write_csv

ROWS = [
    ["good", "gold", 9],  # accepted and right
    ["good", "gold", -9],  # accepted and wrong
    ["good", "basic", 0.1],  # rejected
    ["good", "east", 9],  # novel
    ["bad", "basic", -5],  # accepted and right
]


@pytest.fixture
def model(tmp_path):
    write_claims(tmp_path / "claims")
    return tmp_path / "claims"


@pytest.fixture
def table(tmp_path):
    return write_csv(tmp_path / "t.csv", ["truth", "plan", "amount"], ROWS)


def test_evaluate_counts_errors_among_the_accepted_and_class_rates_among_the_true_class(demur, model, table):
    rates = json.loads(demur("evaluate", model, table, "--label", "truth", "--policy", '{"cost": 0.25}', "--json").out)
    assert (rates["rows"], rates["reject_rate"], rates["error_rate"]) == (5, 2 / 5, 1 / 3)
    assert rates["risk"] == (1 + 2 * 0.25) / 5
    assert rates["class_reject_rates"] == {"bad": 0, "good": 2 / 4}
    assert rates["class_error_rates"] == {"bad": 0, "good": 1 / 4}
    assert "40.00% (1 policy, 1 novel_input)" in demur("evaluate", model, table, "--label", "truth").out


def test_rates_without_rows_or_without_a_cost_are_null(demur, model, table):
    evaluate = ["evaluate", model, table, "--label", "truth", "--json", "--policy"]
    assert json.loads(demur(*evaluate, '{"cost": 0}').out)["error_rate"] is None
    assert json.loads(demur(*evaluate, '{"max_reject_rate": 0.1}').out)["risk"] is None


def test_predict_writes_a_row_per_input_row_to_stdout_or_a_file(demur, model, table, tmp_path):
    result = demur("predict", model, table, "--probabilities")
    assert [(row["outcome"], row["label"], row["suggestion"], row["reason"]) for row in result.rows] == [
        ("accepted", "good", "good", ""),
        ("accepted", "bad", "bad", ""),
        ("rejected", "", "good", "policy"),
        ("rejected", "", "good", "novel_input"),
        ("accepted", "bad", "bad", ""),
    ]
    assert result.rows[1]["confidence"] == result.rows[1]["p_bad"]
    demur("predict", model, table, "--probabilities", "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == result.out


def test_a_class_name_is_never_a_formula_in_a_spreadsheet(demur, table, tmp_path):
    write_claims(tmp_path / "m", classes=("-1", "=1+1"))
    assert [row["label"] for row in demur("predict", tmp_path / "m", table).rows[:2]] == ["'=1+1", "-1"]


def test_bad_input_exits_2_and_overwrites_nothing(demur, model, table, tmp_path):
    before = table.read_text()
    assert "would be lost" in demur("predict", model, table, "--out", table, code=2).err
    assert table.read_text() == before
    assert 'unknown class "gold"' in demur("evaluate", model, table, "--label", "plan", code=2).err
    assert "policy.cost" in demur("predict", model, table, "--policy", '{"cost": 7}', code=2).err
    assert "absent" in demur("predict", tmp_path / "absent", table, code=2).err
    assert 'no column "plan"' in demur("predict", model, write_csv(tmp_path / "u.csv", ["amount"], [[1]]), code=2).err
