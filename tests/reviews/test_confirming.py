"""`confirm_audits`. The model always says "a"."""

import pytest

from demur.auth.scopes import EVERYTHING
from demur.decisions import correcting, erasure, feedback
from demur.events import outbox
from demur.quality.disputes import audit_noise
from demur.reviews import confirming, lifecycle, listing
from tests.reviews.test_known_cases import SCRIPTS, seen_counts, transcript
from tests.support.reviewers import configure, counted, errors_by_source, figures, rates_of, team_of, work
from tests.support.store import ACCEPTED, REJECTED, StoredModel


@pytest.fixture
def model(model):
    configure(model, confirm_audits=True)
    return model


def audit(model, count=1):
    return model.record([ACCEPTED] * count, audit_rate=1)


def events(model):
    return [(each.type, each.label) for each in model.database.read(outbox.after, 0, EVERYTHING, 99).values()]


def noise_of(model):
    return audit_noise(rates_of(model).audited_error_rate, counted(model).labels, team_of(model).error_rate(), 1)


@pytest.mark.parametrize(("verdicts", "label"), [("a", "a"), ("bb", "b"), ("baa", "a"), ("bab", "b"), ("bcc", "c")])
def test_only_two_equal_verdicts_overturn_the_model(model, verdicts, label):
    (decision,) = audit(model)
    for number, verdict in enumerate(verdicts):
        assert (model.read(decision).label, events(model), rates_of(model).audits.open) == ("a", [], 1)
        (case,) = model.claim(f"r{number}")
        assert model.resolve(case, verdict) == "resolved"
        assert (model.claim(f"r{number}"), seen_counts(model, f"r{number}")) == ([], (0, 0, 0))
    rate = rates_of(model).audited_error_rate
    assert (model.read(decision).label, rate.audits, rate.estimate) == (label, 1, label != "a")
    assert (model.claim("another"), events(model)) == ([], [("decision.corrected", label)] * (label != "a"))
    assert errors_by_source(model, "r0") == {"votes": (verdicts[0] != label, 1)}


def test_a_rejected_case_still_needs_one_verdict(model):
    (decision,) = model.record([REJECTED])
    work(model, "r1")
    assert model.read(decision).label == "b"


def test_a_disputed_audit_is_answered_as_an_ordinary_review_for_every_opinion(database):
    disputed = StoredModel(database, "disputed")
    configure(disputed, confirm_audits=True)
    audit(disputed, 2)
    for reviewer, verdict in (("first", "b"), ("second", "c")):
        work(disputed, reviewer, lambda _, verdict=verdict: verdict)
    first_opinion, plain = StoredModel(database, "first"), StoredModel(database, "plain")
    configure(first_opinion, confirm_audits=True)
    audit(first_opinion, 2)
    plain.record([REJECTED] * 2)
    expected = transcript(plain, SCRIPTS[0])
    assert [transcript(each, SCRIPTS[0]) for each in (first_opinion, disputed)] == [expected] * 2


def test_three_different_verdicts_go_to_an_admin_unnoticed(database, model):
    (decision,) = audit(model)
    assert [model.resolve(model.claim(label)[0], label) for label in "bca"] == ["resolved"] * 3
    assert [seen_counts(model, reviewer) for reviewer in "bca"] == [(0, 0, 0)] * 3
    assert [each.id for each in database.read(listing.page, EVERYTHING, "m", "escalated", 9, None)[0]] == [decision]


def test_disputes_that_wait_count_as_often_as_the_settled_ones_were_upheld(database, model):
    """20 of 100 audits are disputed, and half of the disputes are right."""
    decisions = audit(model, 100)
    work(model, "r1", lambda case: "b" if case.instance["x"] < 20 else "a")
    rate = rates_of(model).audited_error_rate
    assert (rate.estimate, rate.errors, rate.audits, noise_of(model).unconfirmed) == (0, 0, 80, 20)
    assert rate.upper > 0.2
    assert figures(model)["r1"].error_rate.upper > 0.2

    for decision, label in zip(decisions[:4], "abab", strict=True):
        database.write(correcting.correct, decision, EVERYTHING, "admin", label, None)
    database.write(erasure.erase, decisions[4], EVERYTHING, "caller")
    database.write(lifecycle.expire, "m", 0, 5)
    rate, noise = rates_of(model).audited_error_rate, noise_of(model)
    assert (rate.estimate, rate.errors) == (pytest.approx(0.1), 2)
    assert rate.lower < 0.02 < 0.18 < rate.upper
    assert (noise.disputed, noise.dismissed, noise.unconfirmed) == (20, 2, 16)


def test_a_lone_reviewers_dispute_goes_to_an_admin_after_a_while(database, model):
    (decision,) = audit(model)
    work(model, "r1")
    assert [database.write(confirming.escalate_unconfirmed, seconds, 9) for seconds in (3600, 0, 0)] == [0, 1, 0]
    assert "no other reviewer" in model.read(decision).history[-1].note
    database.write(correcting.correct, decision, EVERYTHING, "admin", "b", None)
    assert (rates_of(model).audited_error_rate.errors, events(model)) == (1, [("decision.corrected", "b")])


def test_an_audit_whose_truth_is_known_needs_no_second_opinion(database, model):
    (decision,) = audit(model)
    database.write(feedback.add, [(decision, "a")], "caller", EVERYTHING)
    work(model, "r1")
    assert (model.claim("r2"), model.read(decision).label) == ([], "a")
    assert errors_by_source(model, "r1") == {"votes": (1, 1)}
