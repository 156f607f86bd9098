"""Feedback outranks verdicts. Where it is complete, it measures the error rate."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import binomtest

from demur.auth.scopes import EVERYTHING
from demur.decisions import correcting, feedback
from demur.events import outbox
from demur.quality import late_truth, rates, window
from demur.quality.window import Labels, Traffic
from demur.records.buckets import DAY
from demur.records.cohorts import Cohort
from demur.records.counts import Outcome
from demur.registry import revisions
from tests.support.store import ACCEPTED, CLASSES, REJECTED

approx = pytest.approx


def report(database, decisions, names):
    database.write(feedback.add, list(zip(decisions, names, strict=True)), "", EVERYTHING)


def figures(database):
    return rates.rates_of(database.read(window.read, "m", None, DAY), CLASSES)


def declare_complete(database):
    database.write(revisions.start, "m")
    database.write(revisions.add, "m", 0, {"feedback": "complete"}, "")


def events(database):
    database.write(outbox.publish_waiting, 100)
    return [(e.type, e.label, e.previous_label) for e in database.read(outbox.after, 0, EVERYTHING, 100).values()]


def judge_all(model, label):
    for case in model.claim(limit=1000):
        model.resolve(case, label)


def test_a_later_verdict_does_not_overturn_feedback(database, model):
    audited, rejected = model.record([ACCEPTED, REJECTED], audit_rate=1)
    report(database, [audited, rejected], "ab")
    assert model.read(rejected).status == "pending"
    judge_all(model, "c")
    assert [(d.label, d.decided_by) for d in map(model.read, (audited, rejected))] == [
        ("a", "model"),
        ("b", "reviewer"),
    ]
    assert [entry.label for entry in model.read(audited).history if entry.action == "verdict"] == ["c"]
    assert events(database) == [("review.resolved", "b", None)]
    assert figures(database).audited_error_rate.errors == 0


def test_feedback_replaces_an_earlier_verdict_but_not_an_admins_label(database, model):
    overturned, corrected, settled = model.record([ACCEPTED, ACCEPTED, REJECTED], audit_rate=1)
    database.write(correcting.correct, settled, EVERYTHING, "admin", "b", None)
    judge_all(model, "c")
    database.write(correcting.correct, corrected, EVERYTHING, "admin", "b", None)
    before, revision = len(events(database)), model.read(overturned).revision
    for _ in range(2):
        report(database, [overturned, corrected, settled], "aaa")
    assert [model.read(decision).label for decision in (overturned, corrected, settled)] == ["a", "b", "b"]
    assert events(database)[before:] == [("decision.corrected", "a", "c")]
    assert model.read(overturned).revision == revision + 1
    assert figures(database).audited_error_rate.errors == 1


def test_feedback_wins_when_it_comes_together_with_the_verdict(database, model):
    decisions = model.record([REJECTED] * 15)
    with ThreadPoolExecutor(2) as threads:
        for case in model.claim(limit=15):
            both = threads.submit(model.resolve, case, "c"), threads.submit(report, database, [case.id], "b")
            assert [future.exception() for future in both] == [None, None]
    assert {model.read(decision).label for decision in decisions} == {"b"}


@pytest.mark.parametrize("audit_rate", [0, 0.1])
def test_complete_feedback_gives_the_exact_interval_and_counts_an_audited_decision_once(database, model, audit_rate):
    decisions = model.record([ACCEPTED] * 300, audit_rate=audit_rate)
    report(database, decisions[:277], "b" * 9 + "a" * 268)
    assert figures(database).audited_error_rate is figures(database).feedback is None

    declare_complete(database)
    found, exact = figures(database), binomtest(9, 277).proportion_ci()
    rate = found.audited_error_rate
    assert (rate.estimate, rate.lower, rate.upper) == approx((9 / 277, exact.low, exact.high))
    assert (dict(found.feedback), found.unmeasured) == ({"received": 277, "awaited": 23}, 0)
    assert (found.risk.estimate, found.class_error_rates["b"].estimate) == approx((9 / 277, 1))

    judge_all(model, "c")
    report(database, decisions[276:], "b" + "a" * 23)
    found, exact = figures(database), binomtest(10, 300).proportion_ci()
    rate = found.audited_error_rate
    assert (rate.errors, rate.audits, rate.lower, rate.upper) == approx((10, 300, exact.low, exact.high))
    assert found.audits.answered == 300 * audit_rate


def test_audits_of_newer_decisions_show_a_fault_that_feedback_has_not_reached(database, model):
    declare_complete(database)
    report(database, model.record([ACCEPTED] * 200), "a" * 200)
    model.record([ACCEPTED] * 200, audit_rate=0.1)
    judge_all(model, "b")
    assert figures(database).audited_error_rate.estimate == approx(0.5)


@pytest.mark.parametrize(("reported", "chance", "later_rate"), [(500, 0, 0.03), (2000, 0.02, 0.1), (4500, 0.02, 0.3)])
def test_the_interval_holds_the_rate_of_all_accepted_decisions(reported, chance, later_rate):
    draw, cohort, held = np.random.default_rng(0), Cohort(1, complete_feedback=True), 0
    traffic = [Traffic(cohort, chance > 0, {"accepted": 5000, "weights": chance and 5000 / chance})]

    def rows(source, wrong, weight):
        counted = {Outcome.WRONG: wrong.sum(), Outcome.RIGHT: (~wrong).sum()}
        return [
            Labels(cohort, source, None, outcome, {"labels": n, "weights": n * weight, "squares": n * weight**2})
            for outcome, n in counted.items()
            if n
        ]

    for _ in range(300):
        wrong = draw.random(5000) < np.where(np.arange(5000) < reported, 0.03, later_rate)
        audited, weight = draw.random(5000) < chance, 1 / (chance or 1)
        labels = rows("feedback", wrong[:reported], 1) + rows("audit", wrong[audited], weight)
        labels += rows(late_truth.AUDIT_WITH_FEEDBACK, wrong[:reported][audited[:reported]], weight)
        found = rates.audited_error_rate(traffic, labels)
        held += found.lower <= wrong.mean() <= found.upper
    assert held >= 0.93 * 300
