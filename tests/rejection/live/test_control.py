"""Live control on generated traffic, judged by the true labels. benchmarks/live_control.py runs more seeds."""

import numpy as np
import pytest

from demur.bundle.decisions import Scored
from demur.errors import InvalidInput
from demur.rejection.links import Link
from demur.rejection.live.control import Control
from demur.rejection.policy import Policy
from tests.support.streams import Stream, by_class, generated, highest_excess, promise_held, to_people

ERRORS, BUDGET = {"max_error_rate": 0.05}, {"max_reject_rate": 0.1}


@pytest.mark.parametrize(
    ("drift", "harm", "classes"),
    [("sudden", "overconfidence", 2), ("recurring", "overconfidence", 5), ("sudden", "confident errors", 2)],
)
def test_the_error_promise_holds_under_a_drift_that_breaks_a_fixed_threshold(drift, harm, classes):
    stream = generated(drift, 15_000, 0, classes, harm)
    live, fixed = stream.play(ERRORS), stream.play(ERRORS, live=False)
    assert promise_held(live, 0.05)
    assert highest_excess(live, 0.05) < 250
    assert highest_excess(fixed, 0.05) > 500


def test_thresholds_and_audits_rise_with_a_drift_and_come_down_when_it_has_passed():
    played = generated("passing", 24_000, 1, harm="confident errors").play(ERRORS)
    before, during, after = (played.accepted[part].mean() for part in np.s_[:2400, 5000:8400, -3000:])
    assert during < 0.5 * before
    assert after > 0.85 * before
    rates = [step.audit_rate for step in played.steps]
    assert rates[0] == 0.05
    assert max(rates) > 0.1
    assert rates[-1] < 0.07


def test_calm_traffic_costs_little_more_than_a_fixed_threshold():
    streams = [generated("calm", 8000, seed, calibration_rows=8000) for seed in range(3)]
    live, fixed = (np.mean([to_people(each.play(ERRORS, live=on)) for each in streams]) for on in (True, False))
    assert live < 1.2 * fixed


def test_late_labels_widen_the_allowance_while_they_are_awaited():
    played = generated("sudden", 6000, 2, harm="confident errors").play(ERRORS, delay=1000)
    assert promise_held(played, 0.05)
    assert max(step.allowance[0] for step in played.steps) > 600 > played.allowance[0]


def test_without_answers_it_is_blind_and_never_loosens():
    played = generated("passing", 5000, 3, harm="vagueness").play(ERRORS, delay=10**6)
    first = next(i for i, step in enumerate(played.steps) if step.state == "blind")
    thresholds = np.array([step.rule.thresholds for step in played.steps[first:]])
    assert first < 8
    assert all(step.state == "blind" for step in played.steps[first:])
    assert (thresholds[1:] >= thresholds[:-1]).all()


def test_a_bound_that_cannot_be_met_sends_nearly_everything_to_people():
    stream = generated("calm", 8000, 4)
    useless = stream._replace(truth=np.random.default_rng(0).integers(0, 2, 8000))
    played = useless.play(ERRORS)
    assert played.accepted[2000:].mean() < 0.02
    assert promise_held(played, 0.05)


def test_complete_feedback_stands_in_for_audits():
    played = generated("sudden", 8000, 5).play(ERRORS, feedback="complete", audit_rate=0)
    assert not played.audited.any()
    assert promise_held(played, 0.05)
    assert played.allowance[0] < 120


@pytest.mark.parametrize("step_rows", [100, 700])
def test_a_budget_is_spent_almost_exactly_while_the_scores_drift(step_rows):
    stream = generated("sudden", 15_000, 6, harm="vagueness")
    assert 0.095 < 1 - stream.play(BUDGET, step_rows=step_rows).accepted.mean() < 0.102
    assert 1 - stream.play(BUDGET, live=False).accepted.mean() > 0.2


@pytest.mark.parametrize("values", [1, 3])
def test_tied_scores_neither_pass_a_budget_nor_leave_it_unspent(values):
    rng = np.random.default_rng(7)
    margins = rng.integers(1, values + 1, 10_500).astype(float)
    stream = Stream.of(Link.SOFTMAX, np.c_[0 * margins, margins], rng.integers(0, 2, 10_500), 500)
    rejected = ~stream.play(BUDGET).accepted
    assert (rejected - 0.1).cumsum().max() <= 100
    assert rejected.mean() > 0.07


@pytest.mark.parametrize("novel_share", [0.06, 0.3])
def test_novel_inputs_spend_the_budget_and_are_never_accepted_to_save_it(novel_share):
    stream, novel = generated("calm", 8000, 8), np.random.default_rng(8).random(8000) < novel_share
    played = stream._replace(scored=Scored(stream.scored.scores, stream.scored.failed, novel)).play(BUDGET)
    assert not played.accepted[novel].any()
    assert 1 - played.accepted.mean() == pytest.approx(max(0.1, novel.mean()), abs=0.005)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kind", ["max_class_reject_rates", "max_class_error_rates"])
def test_each_class_keeps_its_bound_under_drift(kind, classes):
    stream, bounds = generated("sudden", 12_000, 9, classes, "vagueness", 500), np.array([0.1, 0.15] * (classes // 2))
    policy = {kind: dict(zip(stream.classes, bounds.tolist(), strict=True))}
    runs = (stream.play(policy, live=on, step_rows=200, audit_rate=0.2) for on in (True, False))
    live, fixed = (by_class(run, run.wrong if "error" in kind else ~run.accepted) - bounds for run in runs)
    assert live.max() < 0.015
    assert fixed.max() > 0.05


@pytest.mark.parametrize(
    ("policy", "audit_rate", "cause"), [({"cost": 0.1}, 0.05, "keeps a bound"), (ERRORS, 0, "set audit_rate above 0")]
)
def test_what_cannot_be_kept_live_is_refused_with_the_cause(policy, audit_rate, cause):
    with pytest.raises(InvalidInput, match=cause):
        Control(Policy.parse(policy), "ab", generated("calm", 10, 0).calibration, audit_rate)
