"""The verdict and the rates, from decisions and labels that are written out by hand."""

import numpy as np
import pytest

from demur.arrays import NO_LABEL
from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.policy import Policy
from demur.rejection.rules import ChowRule
from demur.rejection.scores import Scores
from demur.shadow import tally
from demur.shadow.costs import OTHER_CLASS, REFUSED, REJECTED, Costs, review_cost
from demur.shadow.judging import judge

A, B, OPEN = 0, 1, None
COSTS, POLICY = Costs("ab", 0.2), Policy(cost=0.2)


def period(served, shadow, labels, chance=1.0, unsent=0, costs=COSTS):
    """Decisions that all got these two answers. `labels` has an entry for each that was sent to a reviewer."""
    size = len(labels) + unsent
    pairs = tally.Pairs(
        np.full(size, served), np.full(size, shadow), np.full(size, chance), np.arange(size) < len(labels)
    )
    sums, settled = tally.of_decisions(pairs, costs), np.array([each for each in labels if each is not OPEN], int)
    tally.numbers(sums)[:] += tally.numbers(tally.of_labels(pairs[: len(settled)], costs, settled))
    return sums


def judged(*periods, policy=POLICY):
    return judge(np.array(list(periods), tally.LAYOUT), 1, 2, policy)


def test_without_decisions_everything_is_unknown():
    found = judged()
    assert (found.verdict, found.agreement, found.saving, found.shadow.reject_rate) == ("undecided", None, None, None)


@pytest.mark.parametrize(("wrong", "verdict"), [(20, "better"), (80, "undecided"), (160, "worse")])
def test_accepting_more_is_better_if_its_errors_cost_less_than_the_reviews(wrong, verdict):
    found = judged(period(REJECTED, A, [A] * (400 - wrong) + [B] * wrong))
    assert found.verdict == verdict
    assert found.saving.lower < 0.2 - wrong / 400 < found.saving.upper


def test_error_costs_weigh_the_errors():
    dear = Costs("ab", 0.2, {"b": {"a": 10}})
    assert judged(period(REJECTED, A, [A] * 360 + [B] * 40, costs=dear)).verdict == "worse"
    assert judged(period(REJECTED, B, [B] * 3600 + [A] * 400, costs=dear)).verdict == "better"


def test_a_label_stands_for_the_decisions_that_were_not_drawn():
    often, rarely = period(A, B, [B] * 500, 0.5, 500), period(A, B, [A] * 90, 0.01, 8910)
    found = judged(often, rarely)
    assert (found.served.error_rate.estimate, found.shadow.error_rate.estimate) == pytest.approx((0.1, 0.9))
    assert found.verdict == "worse"


@pytest.mark.parametrize("missing", [OPEN, NO_LABEL])
def test_labels_that_have_not_come_could_all_be_errors(missing):
    found = judged(period(REJECTED, A, [A] * 300 + [missing] * 100))
    assert (found.verdict, found.shadow.error_rate.estimate) == ("undecided", 0)
    assert (found.labels.open, found.labels.unanswered) == ((100, 0) if missing is OPEN else (0, 100))


def test_a_backlog_of_newer_decisions_does_not_hold_up_the_verdict():
    found = judged(period(REJECTED, A, [A] * 200), period(REJECTED, A, [OPEN] * 5000))
    assert (found.verdict, found.saving.decisions, found.decisions) == ("better", 200, 5200)


def test_an_early_lead_is_no_verdict_once_later_labels_have_undone_it():
    early, later = period(REJECTED, A, [A] * 200 + [OPEN]), period(REJECTED, A, [A] * 140 + [B] * 60 + [OPEN] * 99)
    assert (judged(early).verdict, judged(early, later).verdict) == ("better", "undecided")


def test_differences_that_no_audit_could_see_count_against_the_shadow():
    gain, unseen = period(REJECTED, A, [A] * 200), period(A, B, [], 0.0, 50)
    assert (judged(gain, period(A, A, [], 0.0, 50)).verdict, judged(gain, unseen).verdict) == ("better", "undecided")
    assert judged(gain, unseen).unmeasured == 50


@pytest.mark.parametrize("answer", [REFUSED, OTHER_CLASS])
def test_a_refusal_or_an_unknown_class_is_worse_than_a_review_whatever_the_label(answer):
    assert judged(period(REJECTED, answer, [OPEN] * 50)).verdict == "worse"


def test_a_shadow_that_costs_less_but_breaks_the_bound_is_not_better():
    periods = period(A, A, [A] * 1000), period(REJECTED, A, [A] * 900 + [B] * 100)  # Its error rate is 5%.
    kept, broken = (judged(*periods, policy=Policy(max_error_rate=bound)) for bound in (0.05, 0.02))
    assert (kept.verdict, broken.verdict, broken.exceeds_bound) == ("better", "undecided", True)


@pytest.mark.parametrize(("labels", "cost"), [([0, 0, 0, 0], 0.15), ([1, 0, 0, 0], 1 / 3)])
def test_a_bound_puts_the_cost_of_its_riskiest_label_on_a_review(labels, cost):
    sure = np.array([0.99, 0.9, 0.85, 0.6])
    rows = Calibration(Scores(Link.PROBABILITIES, np.c_[sure, 1 - sure]), np.array(labels))
    assert review_cost(Policy(max_reject_rate=0.25), ChowRule(0.7), "ab", rows) == pytest.approx(cost)


def test_ten_million_decisions_have_few_periods():
    ((last, _),) = tally.periods(10_000_000, 1)
    assert last < 130
