"""What the commands print to lead a user to the next step."""

import json
import tomllib

import pytest

from demur.rejection.policy import Policy
from demur_training.evaluation.policy_line import policy_line
from tests.support.bundles import write_claims
from tests.support.cli import write_csv


@pytest.mark.parametrize(
    "policy",
    [
        {"max_error_rate": 1e-7, "guarantee": 0.95},
        {"cost": 0.5, "error_costs": {"<=50K": {"a.b": 10}, "unused": {}}, "method": "roc"},
        {"max_class_error_rates": {"*": 0.01, "1": 0.1, 'say "\\n"': 0.2, "größe 🙂": 0.3, "\x1b\x7f\x9b\n": 1, "": 0}},
    ],
)
def test_a_policys_line_is_printable_toml_for_the_same_policy(policy):
    line = policy_line(Policy.parse(policy))
    assert tomllib.loads(line) == {"policy": policy}
    assert line.isprintable()
    assert line.startswith(f"policy = {{ {next(iter(policy))} = ")


def test_evaluate_prints_the_line_that_serves_its_policy_until_it_is_served(demur, tmp_path):
    write_claims(model := tmp_path / "claims")
    table = write_csv(tmp_path / "t.csv", ["truth", "plan", "amount"], [["good", "gold", 9]])
    evaluate = ["evaluate", model, table, "--label", "truth"]
    policy = {"max_class_reject_rates": {"*": 0.3}, "guarantee": 0.9}

    line = demur(*evaluate, "--policy", json.dumps(policy)).err.splitlines()[-1]
    with (model / "serving.toml").open("a") as settings:
        print(line, file=settings)

    assert json.loads(demur(*evaluate, "--json").out)["policy"] == policy
    assert "serving.toml" not in demur(*evaluate, "--policy", json.dumps(policy)).err


@pytest.mark.parametrize(("settings", "told"), [(None, True), ("policy = { cost = 0.1 }", False)])
def test_a_new_model_names_the_policy_that_nobody_chose(demur, tmp_path, settings, told):
    (model := tmp_path / "m").mkdir()
    if settings:
        (model / "serving.toml").write_text(settings)
    table = write_csv(tmp_path / "t.csv", ["a", "b", "label"], [[0.9, 0.1, "a"], [0.2, 0.8, "b"]] * 10)
    said = demur("import", "--calibration", table, "--label", "label", "--link", "probabilities", "--out", model).err
    assert (f'{{"cost":0.2}} until {model}/serving.toml sets one' in said) == told


def test_a_wide_table_without_the_label_shows_its_last_columns_too(demur, tmp_path):
    write_claims(model := tmp_path / "claims")
    header = ["amount", "plan", *(f"x{i}" for i in range(27)), "outcome"]
    table = write_csv(tmp_path / "t.csv", header, [[1, "gold", *range(27), "good"]])
    said = demur("evaluate", model, table, "--label", "truth", code=2).err
    assert 'the columns are "amount", "plan", "x0", "x1", "x2", "x3", … (18 more), "x22"' in said
    assert said.endswith('"x26", "outcome"\n')
