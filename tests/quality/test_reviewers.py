"""Each reviewer's error rate, time and confusions. The verdicts are simulated."""

import pytest
from scipy.stats import binomtest

from demur.auth.scopes import EVERYTHING
from demur.decisions import correcting, feedback
from demur.quality.disputes import audit_noise
from demur.quality.reviewers import Record, Team
from demur.reviews.checks import RANDOM_SOURCES
from tests.support.reviewers import (
    add_known,
    configure,
    counted,
    errors_by_source,
    figures,
    is_known,
    rates_of,
    team_of,
    work,
)
from tests.support.store import ACCEPTED, REJECTED


def wrong_on_first(count, wrong="c", right="b"):
    return lambda case: wrong if case.instance["x"] % 1000 < count else right


def test_known_answers_give_an_exact_interval_and_single_out_the_careless(model):
    configure(model, known_answer_rate=1)
    add_known(model, 20)
    for reviewer, errors in (("careless", 9), ("careful", 0), ("usual", 1)):
        model.record([REJECTED])
        assert sum(map(is_known, work(model, reviewer, wrong_on_first(errors)))) == 20
    found = figures(model)
    exact, rate = binomtest(9, 20).proportion_ci(), found["careless"].error_rate
    assert (rate.estimate, rate.lower, rate.upper) == pytest.approx((0.45, exact.low, exact.high))
    assert found["careless"].error_rate_unbiased
    assert [dict(each) for each in found["careless"].confusions] == [{"true": "b", "given": "c", "verdicts": 9}]
    assert {name: each.stands_out for name, each in found.items()} == {
        "careless": ["errors"],
        "careful": [],
        "usual": [],
    }


def test_the_first_two_verdicts_are_put_to_the_vote_and_stay_in_that_sample_when_an_admin_overrules_it(database, model):
    decisions = model.record([REJECTED] * 5, verdicts_needed=2)
    for reviewer, errors in (("r1", 2), ("r2", 0), ("r3", 0)):
        work(model, reviewer, wrong_on_first(errors))
    assert [errors_by_source(model, name) for name in ("r1", "r2", "r3")] == [{"votes": (2, 5)}, {"votes": (0, 5)}, {}]
    database.write(correcting.correct, decisions[0], EVERYTHING, "admin", "c", None)
    assert [errors_by_source(model, name) for name in ("r1", "r2", "r3")] == [
        {"votes": (1, 5)},
        {"votes": (1, 5)},
        {"admins": (1, 1)},
    ]


def test_complaints_give_only_a_floor_and_each_verdict_counts_once(database, model):
    decisions = model.record([REJECTED] * 20)
    database.write(feedback.add, [(decisions[0], "a")], "caller", EVERYTHING)  # before its verdict
    work(model, "r1")
    for decision, label in ((decisions[1], "c"), (decisions[1], "a"), (decisions[2], "c"), (decisions[3], "b")):
        database.write(correcting.correct, decision, EVERYTHING, "admin", label, None)
    database.write(feedback.add, [(decisions[2], "a")] * 2, "caller", EVERYTHING)
    own = figures(model)["r1"]
    assert errors_by_source(model, "r1") == {"feedback": (2, 2), "admins": (1, 2)}
    assert (own.error_rate.estimate, own.error_rate_unbiased) == (3 / 20, False)
    assert own.error_rate.upper == pytest.approx(binomtest(3, 4).proportion_ci().high)
    assert [(each.true, each.given, each.verdicts) for each in own.confusions] == [("a", "b", 3)]

    (complete,) = Team(team_of(model).records, {*RANDOM_SOURCES, "feedback"}).figures()
    assert (complete.error_rate.estimate, complete.error_rate_unbiased) == (1, True)


def test_feedback_alone_tells_a_reviewer_who_is_wrong_half_the_time_from_one_who_never_is(database, model):
    for reviewer, errors in (("bad", 10), ("good", 0)):
        decisions = model.record([REJECTED] * 20)
        work(model, reviewer, wrong_on_first(errors))
        database.write(feedback.add, [(decision, "b") for decision in decisions], "caller", EVERYTHING)
    found = {name: (each.error_rate.estimate, each.stands_out) for name, each in figures(model).items()}
    assert found == {"bad": (0.5, ["errors"]), "good": (0, [])}


def test_time_runs_from_the_claim_or_from_the_last_verdict_if_that_is_later(database, model):
    def pass_time(seconds):
        database.write(lambda tx: tx.run("UPDATE reviews SET claimed_at = claimed_at - ?", seconds))
        database.write(lambda tx: tx.run("UPDATE verdicts SET created_at = created_at - ?", seconds))

    model.record([REJECTED] * 6)
    for case in model.claim("batch", 3):
        pass_time(100)
        model.resolve(case, "a")
    for _ in range(3):
        pass_time(5000)  # a break
        (case,) = model.claim("single")
        pass_time(300)
        model.resolve(case, "a")
    found = {name: (each.median_seconds, each.error_rate) for name, each in figures(model).items()}
    assert found == {"batch": (pytest.approx(100, rel=0.08), None), "single": (pytest.approx(300, rel=0.08), None)}


def test_the_slow_stand_out_among_people_and_nobody_does_on_a_handful_of_cases():
    seconds = {"a": {10: 50}, "b": {12: 50}, "c": {18: 50}, "slow": {9: 5, 40: 45}, "new": {90: 6}, "bot": {0.1: 900}}
    records = {name: Record(seconds=own) for name, own in seconds.items()}
    records["a"].checked["known_answers"] = 200
    records["new"].checked["known_answers"] = records["new"].errors["known_answers"] = 6
    team = Team(records, machines={"bot"})
    assert {name: found for name in records if (found := team.stands_out(name))} == {"slow": ["slow"]}


def test_quality_says_how_much_of_the_audited_rate_may_be_the_reviewers_own(model):
    model.record([ACCEPTED] * 20, audit_rate=1)
    work(model, "r1", wrong_on_first(5, "b", "a"))

    def noise(needed=1):
        found = rates_of(model).audited_error_rate, counted(model).labels, team_of(model).error_rate()
        return audit_noise(*found, needed)

    assert (noise().estimate, noise().at_most) == (None, 0.25)
    configure(model, known_answer_rate=1)
    add_known(model, 10)
    model.record([REJECTED])
    work(model, "r1", wrong_on_first(1))
    assert (noise().estimate, noise(2).estimate) == pytest.approx((0.1, 3 * 0.1**2 * 0.9 + 0.1**3))
