import numpy as np
import pytest
from scipy.stats import binomtest

from demur.stats.assisted import NO_EVIDENCE, Evidence, best_tilt
from tests.support.doubt_simulation import MODELS, audited, coverage, interval, population


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("error_rate", "audits"), [(0.01, 300), (0.08, 600)])
def test_the_interval_holds_the_truth_however_wrong_the_doubts_are(model, error_rate, audits):
    rng = np.random.default_rng(1)
    assert coverage(rng, *population(rng, model, error_rate), audits, 0.6, 400) >= 0.925  # 0.95 less the trials' noise


@pytest.mark.parametrize("model", ["calibrated", "only the surest half errs"])
def test_the_estimate_is_right_on_average(model):
    doubts, wrong = population(rng := np.random.default_rng(2), model, 0.05)
    assert audited(rng, doubts, wrong, 1000, 0.5, 400)[0].mean() == pytest.approx(wrong.mean(), rel=0.03)


def test_a_calibrated_model_needs_fewer_audits_for_the_same_width():
    doubts, wrong = population(rng := np.random.default_rng(3), "calibrated", 0.07)
    _, lower, upper = audited(rng, doubts, wrong, 700, 0.5, 200)
    even = binomtest(round(1000 * wrong.mean()), 1000).proportion_ci()
    assert (upper - lower).mean() < even.high - even.low


def test_even_chances_give_clopper_and_pearsons_interval():
    doubts, wrong = population(np.random.default_rng(4), "calibrated", 0.1, size=300)
    found, exact = interval(doubts, wrong, np.full(300, 0.02), 0.3, 0.02), binomtest(wrong.sum(), 300)
    assert (found.estimate, found.lower, found.upper) == pytest.approx((exact.statistic, *exact.proportion_ci()))


def test_audits_that_were_more_doubtful_than_the_traffic_lower_the_estimate():
    doubts, wrong = population(np.random.default_rng(5), "calibrated", 0.07, size=20_000)
    chances = 0.01 + doubts / 10
    rows = np.random.default_rng(6).random(len(doubts)) < chances * np.where(doubts > 0.05, 6, 4)  # More are answered.
    plain = np.average(wrong[rows], weights=1 / chances[rows])
    found = interval(doubts[rows], wrong[rows], chances[rows], doubts.mean(), 0.01)
    assert found.lower < wrong.mean() < found.upper < plain


def tilt_for(model, error_rate, audits):
    doubts, wrong = population(np.random.default_rng(7), model, error_rate)
    return best_tilt(Evidence.of(doubts, wrong, np.ones(len(wrong)), 500), audits)


def test_chances_follow_doubt_only_where_errors_do_and_are_many_enough():
    assert tilt_for("calibrated", 0.05, 500) >= 0.4
    assert tilt_for("only the surest half errs", 0.05, 500) == best_tilt(NO_EVIDENCE, 500) == 0
    assert max(tilt_for("errors unrelated to doubt", 0.05, 500), tilt_for("calibrated", 0.002, 100)) <= 0.1
