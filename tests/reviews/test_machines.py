"""Machine reviewers: what they get, and what becomes of their labels."""

import csv
import io
import random

import pytest

from demur.auth.scopes import EVERYTHING
from demur.decisions import correcting, feedback, reading, standing_labels
from demur.errors import Conflict, InvalidInput, LeaseReleased, VerdictGiven
from demur.events import outbox
from demur.quality import rates, reviewers, window
from demur.registry.review_settings import ReviewSettings, save_settings
from demur.reviews import claiming, deadlines, leases, machines, queue
from demur_training.tables.reading import read_table
from demur_training.tables.table import ReadOptions
from tests.support.store import ACCEPTED, CLASSES, REJECTED, StoredModel


class WithMachines(StoredModel):
    def set(self, machine_seconds=600, **more):
        self.database.write(save_settings, self.name, ReviewSettings(machine_seconds=machine_seconds, **more), [])

    def record(self, made, **settings):
        return super().record(made, machine_seconds=600, **settings)

    def machine_claims(self, name="llm", limit=999, seconds=None):
        return self.database.write(claiming.claim, EVERYTHING, name, None, limit, seconds, machine=True)

    def act(self, work, claimed, *arguments):
        return self.database.write(work, leases.Lease(claimed.id, claimed.lease, EVERYTHING), *arguments)

    def events(self):
        found = self.database.read(outbox.after, 0, EVERYTHING, 99).values()
        return [(event.type, event.label, event.previous_label, event.decided_by) for event in found]

    def window(self):
        return self.database.read(window.read, self.name, None, 3600)

    def checked(self, reviewer):
        own = self.database.read(reviewers.read, self.name, None, self.window())[reviewer]
        return dict(own.checked), dict(+own.errors)


@pytest.fixture
def model(database):
    (made := WithMachines(database)).set()
    return made


def ids(claimed):
    return sorted(review.id for review in claimed)


def test_a_machine_is_first_for_rejected_cases_but_gets_no_audit_and_no_second_opinion(database, model):
    passed, audit = model.record([REJECTED, ACCEPTED], audit_rate=1)
    (needs_two,) = model.record([REJECTED], verdicts_needed=2)
    (emergency,) = model.record([REJECTED], review_everything=True)
    available = [database.read(queue.lengths, EVERYTHING, "x", machine=each)[0].available for each in (True, False)]
    assert available == [2, 2]
    assert ids(model.claim(limit=9)) == [audit, emergency]

    first, second = model.machine_claims()
    assert [model.act(leases.release, first, "not sure") for _ in range(2)] == ["pending"] * 2
    assert model.resolve(second, "b") == "pending"
    assert model.machine_claims() == model.machine_claims("another") == []
    assert ids(for_people := model.claim(limit=9)) == [passed, needs_two]
    assert model.resolve(for_people[1], "b") == "resolved"
    assert model.read(needs_two).decided_by == "reviewer"


def test_a_machine_that_is_down_or_stopped_delays_a_case_by_machine_seconds_at_most(database, model):
    (old,) = model.record([REJECTED], age=100)
    (new,) = model.record([REJECTED])
    (late,) = model.record([REJECTED], due_seconds=1e-6)
    held = {review.id: review for review in model.machine_claims(seconds=9000)}
    end = model.read(old).created_at.timestamp() + 600
    assert held[old].lease_expires_at.timestamp() == pytest.approx(end, abs=0.01)
    assert model.act(leases.renew, held[old], 9000) == pytest.approx(end, abs=0.01)

    database.write(deadlines.mark_overdue, 9)
    assert ids(model.claim(limit=9)) == [late]
    model.set(machine_seconds=50)
    assert ids(model.claim(limit=9)) == [old]

    model.set(machine_seconds=0)
    model.record([REJECTED])  # by a replica that has not seen the change yet
    assert model.machine_claims() == []
    with pytest.raises(LeaseReleased, match="were stopped"):
        model.resolve(held[new], "b")
    assert database.write(machines.hand_over_due, "m", 0, 9) == 2
    assert database.read(machines.models_with_kept_reviews) == []
    assert model.claim()[0].id == new


def test_a_machines_label_stands_and_is_marked_while_people_audit_it_blindly(database, model):
    model.set(machine_audit_rate=1, confirm_audits=True)
    right, wrong = model.record([REJECTED] * 2, queue="de")
    for claimed in model.machine_claims():
        assert [model.resolve(claimed, "b") for _ in range(2)] == ["resolved"] * 2
    with pytest.raises(VerdictGiven):
        model.resolve(claimed, "c")
    with pytest.raises(Conflict):
        database.write(correcting.cancel, wrong, EVERYTHING, "caller")
    assert model.machine_claims() == []
    audits = {review.id: review for review in model.claim(limit=2)}

    seen = database.read(reading.read, wrong, EVERYTHING, False)
    assert (seen.status, seen.label, seen.decided_by) == ("decided", "b", "machine")
    assert [entry.action for entry in seen.history] == ["decided", "claimed", "verdict", "resolved_by_machine"]
    assert database.read(standing_labels.read, [wrong], EVERYTHING) == {wrong: ("decided", "b")}

    model.resolve(audits[right], "b")
    model.resolve(audits[wrong], "c")
    model.resolve(model.claim("r2")[0], "b")  # With the machine's, this would be a majority.
    model.resolve(model.claim("r3")[0], "c")
    assert [(model.read(each).label, model.read(each).decided_by) for each in (right, wrong)] == [
        ("b", "machine"),
        ("c", "reviewer"),
    ]
    assert model.events() == [("review.resolved", "b", None, "machine")] * 2 + [("decision.corrected", "c", "b", None)]
    assert model.checked("llm") == ({"audits": 2}, {"audits": 1})
    database.write(feedback.add, [(right, "a")], "caller", EVERYTHING)
    assert model.checked("llm") == ({"audits": 2}, {"audits": 2})
    figures = rates.rates_of(model.window(), CLASSES)
    assert (figures.audited_error_rate, figures.audits.answered, figures.reviews.open) == (None, 0, 0)
    assert database.read(queue.depths)["m"].open == 0


def test_an_admin_and_feedback_outrank_a_machine_and_the_export_has_only_their_labels(
    database, database_url, model, demur, tmp_path
):
    corrected, reported, _ = model.record([REJECTED] * 3)
    for claimed in model.machine_claims():
        model.resolve(claimed, "b")
    database.write(correcting.correct, corrected, EVERYTHING, "admin", "c", None, 1)
    database.write(feedback.add, [(reported, "a")], "caller", EVERYTHING)
    assert model.events()[3:] == [("decision.corrected", "c", "b", None), ("decision.corrected", "a", "b", None)]
    assert model.checked("llm") == ({"admins": 1, "feedback": 1},) * 2
    assert rates.rates_of(model.window(), CLASSES).class_reject_rates == dict.fromkeys(CLASSES)

    def export(*options):
        text = demur("export-labels", "m", "--out", "-", "--database", database_url, *options).out
        (tmp_path / "labels.csv").write_text(text)
        return list(csv.reader(io.StringIO(text)))[1:]

    true = [["0", "c", "correction", "1"], ["1", "a", "feedback", "1"]]
    assert export() == true
    assert export("--machine-labels") == [*true, ["2", "b", "machine", "0"]]
    with pytest.raises(InvalidInput, match="labels of machine reviewers"):
        read_table(tmp_path / "labels.csv", [], ReadOptions())


def test_the_rates_by_class_count_the_cases_that_a_machine_took_from_people(model):
    """The model rejects 40 a and 10 b, and accepts 10 a. The machine answers the a, wrongly, and passes on the b."""
    random.seed(0)
    model.set(machine_audit_rate=0.25)
    truth = dict(zip(model.record([REJECTED] * 50), "a" * 40 + "b" * 10, strict=True))
    truth |= dict.fromkeys(model.record([ACCEPTED] * 10, audit_rate=1), "a")
    for claimed in model.machine_claims():
        model.resolve(claimed, "c") if truth[claimed.id] == "a" else model.act(leases.release, claimed, None)
    for claimed in (for_people := model.claim(limit=99)):
        model.resolve(claimed, truth[claimed.id])
    assert 20 < len(for_people) < 40

    figures = rates.rates_of(model.window(), CLASSES)
    assert figures.class_reject_rates["a"].estimate == pytest.approx(40 / 50)
    assert figures.class_reject_rates["c"] is None
    assert (figures.machine_answers, figures.reviews.answered, figures.reviews.open) == (40, 10, 0)


def test_a_machines_verdict_is_audited_with_the_chance_that_is_recorded_and_always_if_in_the_even_sample(
    database, model
):
    random.seed(0)
    made = model.record([REJECTED] * 2000, audit_rate=0.2, audits_per_day=10**6)
    with database.transaction(write=False) as tx:
        drawn = [machines._draw_audit(tx, decision, 0.5) for decision in made]
        sampled = [reading.locate(tx, decision, EVERYTHING, False).result.drawn for decision in made[:100]]
    assert {chance for chance, _ in drawn} == {0.5}
    assert sum(audited for _, audited in drawn) == pytest.approx(1000, abs=60)
    assert {audited for (_, audited), own in zip(drawn, sampled, strict=False) if own} == {True}
