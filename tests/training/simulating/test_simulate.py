"""`demur simulate`, on a table whose second half makes the model too sure."""

import json

import numpy as np
import pytest

from tests.support.bundles import write_claims
from tests.support.cli import write_csv

POLICY = '{"max_error_rate": 0.08}'


@pytest.fixture
def run(demur, tmp_path):
    rng = np.random.default_rng(0)
    amounts = rng.normal(0, 3, 4000).clip(-9, 9).round(2)
    good = rng.random(4000) < 1 / (1 + np.exp(-amounts * np.repeat([1, 0.3], 2000)))
    rows = zip(amounts, ["gold"] * 4000, np.where(good, "good", "bad"), strict=True)
    data = write_csv(tmp_path / "<b>.csv", ["amount", "plan", "outcome"], rows)
    write_claims(tmp_path / "claims", "audit_rate = 0.1")

    def simulate(*options, code=0):
        return demur("simulate", tmp_path / "claims", data, "--label", "outcome", *options, code=code)

    simulate.amounts, simulate.good = amounts, good
    return simulate


def test_with_a_cost_the_figures_are_those_of_chows_rule(run):
    figures = json.loads(run("--policy", '{"cost": 0.2}', "--json").out)
    accepted, wrong = np.abs(run.amounts) > np.log(4), (run.amounts > 0) != run.good
    assert (figures["rows"], figures["live"], len(figures["series"])) == (4000, None, 10)
    assert figures["reject_rate"] == pytest.approx(1 - accepted.mean())
    assert figures["review_rate"] == pytest.approx(1 - 0.9 * accepted.mean(), abs=0.005)
    assert figures["error_rate"] == pytest.approx(wrong[accepted].mean())
    assert figures["class_reject_rates"]["good"] == pytest.approx(1 - accepted[run.good].mean())
    assert figures["series"][9]["error_rate"] == pytest.approx(wrong[3600:][accepted[3600:]].mean())


def test_live_control_holds_what_fixed_thresholds_do_not_and_a_seed_repeats(run):
    first, again = (run("--policy", POLICY, "--live", "--json", "--seed", 3).out for _ in range(2))
    figures = json.loads(first)
    assert first == again
    assert figures["live"]["held"]
    assert figures["highest_excess"] < figures["live"]["allowance"] < figures["fixed"]["highest_excess"]
    assert figures["series"][9]["review_rate"] > 2 * figures["series"][0]["review_rate"]


def test_rows_per_day_applies_the_days_audits(run):
    figures = json.loads(run("--policy", '{"cost": 1}', "--rows-per-day", 50_000, "--json").out)
    assert figures["review_rate"] == pytest.approx(500 / 50_000, abs=0.003)


def test_the_text_and_the_page_give_the_verdict_and_call_the_labels_simulated(run, tmp_path):
    done = run("--policy", POLICY, "--live", "--delay", 200, "--report", tmp_path / "report.html")
    text, page = done.out, (tmp_path / "report.html").read_text()
    assert "guarantee" not in done.err
    assert "class “good”" in page
    assert all(words in text and words in page for words in ("The promise held", "simulated", "200 rows late"))
    assert page.count("<svg") == 4
    assert "&lt;b&gt;.csv" in page


def test_few_audits_give_an_allowance_that_fixed_thresholds_keep_too_and_it_says_so(run):
    few, many = (run("--policy", POLICY, "--live", "--audit-rate", rate).out for rate in (0.005, 0.5))
    assert "audit_rate = 0.005" in few
    assert "Fixed thresholds stayed within that allowance too" in few
    assert "Fixed thresholds stayed" not in many


def test_a_bound_for_each_class_shows_each_classes_rate(run):
    options = "--policy", '{"max_class_reject_rates": {"good": 0.1, "bad": 0.3}}', "--live"
    figures, lines = json.loads(run(*options, "--json").out), run(*options).out.splitlines()
    rates = [f"{each['class_reject_rates']['bad']:.2%}" for each in (figures, figures["fixed"])]
    assert ["bad", "30.00%", *rates] in map(str.split, lines)


def test_live_with_a_cost_says_what_would_do(run):
    assert "max_error_rate" in run("--live", code=2).err
