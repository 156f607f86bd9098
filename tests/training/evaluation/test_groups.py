import json

import pytest
from scipy.stats import binomtest

from tests.support.bundles import write_claims
from tests.support.cli import write_csv

HEADER = ["outcome", "plan", "amount", "region", "price"]
ROWS = [
    ["good", "gold", 9, "<b>north", 12.5],  # accepted and right
    ["good", "gold", -9, "<b>north", 99],  # accepted and wrong
    ["good", "basic", 0.1, "<b>north", 120.5],  # rejected
    ["good", "east", 9, "007", ""],  # novel
    ["bad", "basic", -5, "", 15.25],  # accepted and right
]


@pytest.fixture
def evaluate(demur, tmp_path):
    def evaluate(*options, settings="", rows=ROWS, code=0):
        write_claims(tmp_path / "claims", settings)
        table = write_csv(tmp_path / "test.csv", HEADER, rows)
        return demur("evaluate", tmp_path / "claims", table, "--label", "outcome", *options, code=code)

    return evaluate


def test_the_models_group_by_gives_rates_for_its_features_and_for_other_columns(evaluate):
    done = evaluate("--json", settings='group_by = ["plan", "region", "price", "channel"]')
    groups = json.loads(done.out)["groups"]
    assert {name: (g["rows"], g["reject_rate"], g["error_rate"]) for name, g in groups["plan"].items()} == {
        "gold": (2, 0, 0.5),
        "basic": (2, 0.5, 0),
        "east": (1, 1, None),
    }
    assert list(groups["region"]) == ["<b>north", "(missing)", "007"]
    assert groups["price"]["10 to 100"]["rows"] == 2
    limits = groups["region"]["<b>north"]["reject_rate_interval"]
    assert (limits["lower"], limits["upper"]) == pytest.approx(tuple(binomtest(1, 3).proportion_ci()))
    assert "channel" in done.err


def test_the_text_and_the_page_show_the_groups_that_are_asked_for(evaluate, tmp_path):
    done = evaluate("--group-by", "region", "--report", page := tmp_path / "page.html")
    assert "33.33% (0.84%–90.57%)" in next(line for line in done.out.splitlines() if line.startswith("<b>north"))
    assert "<bdi>&lt;b&gt;north</bdi>" in page.read_text()


def test_values_beyond_the_commonest_50_are_one_group(evaluate):
    rows = [["good", "gold", 9, f"r{min(i, 60)}", 1] for i in range(70)]
    groups = json.loads(evaluate("--json", "--group-by", "region", rows=rows).out)["groups"]["region"]
    assert (len(groups), groups["(other)"]["rows"], groups["r60"]["rows"]) == (51, 11, 10)


def test_a_column_that_is_asked_for_must_be_there(evaluate):
    assert "did you mean" in evaluate("--group-by", "Region", code=2).err
