"""The searches for bounds, against brute force in exact fractions."""

from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from demur.errors import InvalidInput
from demur.rejection.ba2 import exact_band
from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.policy import Policy
from demur.rejection.roc import Roc
from demur.rejection.scores import Scores
from demur.rejection.solving import solve

CLASSES = ("bad", "good")
bounds = st.sampled_from([0.0, 1.0, 0.1, 0.25, 1 / 3, 0.5]) | st.floats(0, 1)
margins = st.integers(-4, 4).map(float) | st.floats(-900, 900)  # whole numbers tie; large ones saturate
labelled = st.lists(st.tuples(margins, st.booleans()), max_size=30).map(lambda rows: [(0.0, False), (1.0, True), *rows])


def calibration_of(rows):
    margin, positive = map(np.array, zip(*rows, strict=True))
    return Calibration(Scores(Link.SOFTMAX, np.c_[np.zeros(len(rows)), margin]), positive.astype(np.int64))


def merit(rejected, label, truth, class_bounds):
    """(AUC, −rejections) of a ruling, or None if it breaks a bound or rejects a whole class."""
    auc = 0
    for true_class, bound in enumerate(class_bounds):
        members = truth == true_class
        accepted = members & ~rejected
        if not accepted.any() or (members & rejected).sum() / members.sum() > bound:
            return None
        auc += Fraction(int((label[accepted] == true_class).sum()), 2 * int(accepted.sum()))
    return auc, -int(rejected.sum())


@settings(max_examples=400)
@given(rows=labelled, bad=bounds, good=bounds)
def test_the_exact_search_equals_brute_force(rows, bad, good):
    calibration = calibration_of(rows)
    margin, truth = calibration.scores.raw[:, 1], calibration.labels
    pairs = combinations_with_replacement([-np.inf, *np.unique(margin)], 2)
    merits = [merit((margin > t1) & (margin <= t2), margin > t2, truth, (bad, good)) for t1, t2 in pairs]

    rule = solve(Policy(max_class_reject_rates={"bad": bad, "good": good}), CLASSES, calibration)
    assert merit(*rule.apply(calibration.scores), truth, (bad, good)) == max(filter(None, merits))


@pytest.mark.parametrize("separation", [0.0, 0.5, 3.0])
def test_the_search_stays_exact_on_thousands_of_distinct_scores(separation):
    rng = np.random.default_rng(1)
    truth = rng.random(2500) < 0.25
    margin = rng.normal(size=2500) + separation * truth
    pos = np.r_[0, truth[margin.argsort()].cumsum()]
    neg = np.arange(2501) - pos
    (p1, p2), (n1, n2) = np.ix_(pos, pos), np.ix_(neg, neg)
    allowed = (p2 >= p1) & (n2 >= n1) & ((p2 - p1) / pos[-1] <= 0.1) & ((n2 - n1) / neg[-1] <= 0.3)
    with np.errstate(all="ignore"):
        auc = ((pos[-1] - p2) / (pos[-1] - p2 + p1) + n1 / (n1 + neg[-1] - n2)) / 2

    ruling = exact_band(Roc(margin, truth), (0.3, 0.1)).apply(Scores(Link.SOFTMAX, np.c_[0 * margin, margin]))
    assert float(merit(*ruling, truth, (0.3, 0.1))[0]) == pytest.approx(auc[allowed].max(), abs=1e-12)


def test_the_bounds_hold_where_every_band_is_about_as_good_and_the_search_must_thin():
    margin, truth = np.arange(40_000.0), np.arange(40_000) % 2 == 1
    ruling = exact_band(Roc(margin, truth), (0.2, 0.2)).apply(Scores(Link.SOFTMAX, np.c_[0 * margin, margin]))
    assert merit(*ruling, truth, (0.2, 0.2))[0] >= Fraction(1, 2)


def test_a_bound_that_is_a_whole_number_of_rows_may_be_used_in_full():
    toss_ups = [(0.1, i % 2 == 0) for i in range(29)]  # 0.29 × 100 is 28.99… in binary
    rows = toss_ups + [(9.0, True)] * 70 + [(-9.0, False)]
    calibration = calibration_of(rows)
    rule = solve(Policy(max_reject_rate=0.29), CLASSES, calibration)
    assert rule.apply(calibration.scores).rejected.sum() == 29


@settings(max_examples=300)
@given(
    rows=st.lists(st.tuples(st.lists(st.integers(-3, 3), min_size=3, max_size=3), st.integers(0, 2)), min_size=1),
    budget=bounds,
)
def test_a_review_budget_gets_the_least_error_rate_that_any_threshold_does(rows, budget):
    raw, truth = np.array([row for row, _ in rows], dtype=float), np.array([label for _, label in rows])
    best, wrong = raw.max(axis=1), raw.argmax(axis=1) != truth

    def merit(rejected):
        return Fraction(int(wrong[~rejected].sum()), int((~rejected).sum())), rejected.sum()

    candidates = [best <= t for t in (-np.inf, *np.unique(best)[:-1])]
    scores = Scores(Link.OVA_LOGISTIC, raw)
    rule = solve(Policy(max_reject_rate=budget), ("a", "b", "c"), Calibration(scores, truth))
    assert merit(rule.apply(scores).rejected) == min(merit(r) for r in candidates if r.sum() / len(r) <= budget)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({}, "policy: give exactly one of"),
        ({"cost": 0.1, "max_reject_rate": 0.1}, "cost and max_reject_rate"),
        ({"cost": 1.5}, r"policy\.cost: .*1, got 1\.5"),
        ({"cost": -0.1}, r"policy\.cost"),
        ({"cost": "0.1"}, r"policy\.cost"),
        ({"cost": True}, r"policy\.cost"),
        ({"cost": float("nan")}, r"policy\.cost"),
        ({"costs": 0.1}, r"policy\.costs: is not a known key"),
        ({"max_class_reject_rates": {"ugly": 0.1, "*": 0.1}}, 'unknown class "ugly"; the classes are "bad", "good"'),
        ({"max_class_reject_rates": {"bad": 0.1}}, 'no bound for "good"'),
        ({"max_class_reject_rates": {"*": 2}}, r"policy\.max_class_reject_rates\.\*"),
        ('{"cost": ', "policy: invalid JSON"),
    ],
)
def test_a_policy_that_cannot_be_served_is_refused_with_the_cause(policy, message):
    with pytest.raises(InvalidInput, match=message):
        solve(Policy.parse(policy), CLASSES, calibration_of([(0.0, False), (1.0, True)]))


def test_a_class_without_calibration_rows_cannot_be_bounded():
    with pytest.raises(InvalidInput, match='no "good"'):
        solve(Policy(max_class_reject_rates={"*": 0.1}), CLASSES, calibration_of([(0.0, False)]))
