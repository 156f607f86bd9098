"""The counts behind the quality report stay equal to what they count, whatever happens to decisions."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from demur.auth.scopes import EVERYTHING
from demur.decisions import correcting, erasure, feedback, retention
from demur.predict.recording import StoredRule
from demur.quality import histograms, window
from demur.quality.rates import rates_of
from demur.records import buckets, counts
from demur.records.buckets import DAY, HOUR
from demur.reviews import leases, lifecycle
from tests.support.store import ACCEPTED, CLASSES, REJECTED, remove_old_requests

AUDIT_ALL = {"audit_rate": 1, "audits_per_day": 10**6}


def rates(model, seconds=DAY):
    return rates_of(model.database.read(window.read, model.name, None, seconds), CLASSES)


def judge_all(model, label):
    for claimed in model.claim(limit=1000):
        model.resolve(claimed, label)


def roll_up_all(model):
    for roll_up in (*(table.roll_up for table in counts.TABLES), histograms.roll_up):
        while model.database.write(roll_up, model.bundle.id, 50):
            pass


def test_a_correction_replaces_an_audits_label_and_one_without_an_audit_is_no_sample(database, model):
    (audited,), (other,) = model.record([ACCEPTED], **AUDIT_ALL), model.record([ACCEPTED])
    judge_all(model, "b")
    assert rates(model).audited_error_rate.errors == 1
    for decision, label in ((audited, "c"), (audited, "a"), (audited, "a"), (other, "b"), (other, "c")):
        database.write(correcting.correct, decision, EVERYTHING, "admin", label, None)
    found = rates(model)
    assert (found.audited_error_rate.errors, found.audited_error_rate.audits, found.risk.estimate) == (0, 1, 0)
    assert (found.class_error_rates["a"].estimate, found.class_error_rates["b"]) == (0, None)


def test_feedback_counts_once_and_as_last_sent(database, model):
    first, second, rejected = model.record([ACCEPTED, ACCEPTED, REJECTED])
    for pairs in ([(first, "b"), (rejected, "b")], [(first, "b")], [(second, "b"), (first, "c"), (first, "a")]):
        database.write(feedback.add, pairs, "", EVERYTHING)
    assert dict(rates(model).reported_error_rate) == {"estimate": 0.5, "at_least": 0.5, "labels": 2, "errors": 1}


def test_reviews_that_end_without_a_label_are_unanswered_and_escalated_ones_are_open(database, model):
    model.record([REJECTED, ACCEPTED], age=HOUR, **AUDIT_ALL)
    database.write(lifecycle.expire, "m", 60, 10)
    cancelled, erased, _ = model.record([REJECTED, ACCEPTED, ACCEPTED], **AUDIT_ALL)
    model.record([REJECTED], max_pending=0, when_full="abstain")
    model.record_batch([model.request([REJECTED, ACCEPTED])], max_pending=0)  # refused, so not counted
    database.write(correcting.cancel, cancelled, EVERYTHING, "")
    database.write(erasure.erase, erased, EVERYTHING, "")
    (claimed,) = model.claim()
    database.write(leases.escalate, leases.Lease(claimed.id, claimed.lease, EVERYTHING), None)
    found = rates(model)
    assert dict(found.reviews) == {"answered": 0, "open": 0, "unanswered": 3}
    assert dict(found.audits) == {"answered": 0, "open": 1, "unanswered": 2}
    assert (found.decisions, found.audited_error_rate) == (6, None)

    database.write(correcting.correct, claimed.id, EVERYTHING, "admin", "b", None)
    assert (rates(model).audits.open, rates(model).audited_error_rate.errors) == (0, 1)


def test_audits_are_weighted_by_their_own_chance_and_count_in_their_decisions_time(model):
    model.record([ACCEPTED] * 10, age=5 * HOUR, **AUDIT_ALL)
    judge_all(model, "a")
    model.record([ACCEPTED] * 30, audit_rate=0.1)
    judge_all(model, "b")
    assert rates(model).audited_error_rate.estimate == pytest.approx(30 / 40)
    assert (rates(model, HOUR).audited_error_rate.estimate, rates(model, HOUR).audited_error_rate.audits) == (1, 3)


def test_counts_outlast_retention_and_rules_do_not(database, model):
    def record(made, cost, age):
        request = model.request([made])
        request.rule = StoredRule.of(model.bundle.id, f'{{"cost":{cost}}}', "{}")
        return f"{model.record_batch([request], age, **AUDIT_ALL)[0].request}-0"

    record(ACCEPTED, 0.1, 5 * DAY)
    record(ACCEPTED, 0.2, 5 * DAY)
    judge_all(model, "b")
    kept, recent = record(REJECTED, 0.3, 5 * DAY), record(ACCEPTED, 0.1, 0)
    database.write(lambda tx: tx.run("UPDATE reviews SET settled_at = created_at WHERE settled_at IS NOT NULL"))
    before = rates(model, 9 * DAY)
    remove_old_requests(database, model.bundle.id, DAY)
    assert database.write(retention.remove_rules, model.bundle.id, DAY, 100) == 2
    assert [model.read(decision).policy for decision in (kept, recent)] == [{"cost": 0.3}, {"cost": 0.1}]
    assert rates(model, 9 * DAY) == before


def test_folding_changes_no_figure_and_leaves_few_rows(database, model):
    ages = [base + 60 * minute for base in (0, 3 * HOUR, 2 * DAY, 10 * DAY, 100 * DAY) for minute in range(8)]
    for age in ages:
        model.record([ACCEPTED, REJECTED], age=age, **AUDIT_ALL)
        database.write(histograms.add, model.bundle.id, time.time() - age, np.array([1.0, 2.0]))
    judge_all(model, "b")
    windows = (HOUR, DAY, 3 * DAY, 30 * DAY, 400 * DAY)

    def figures():
        starts = [histograms.TIERS.start_of(seconds, time.time()) for seconds in windows]
        sums = [sum(row for _, row in database.read(histograms.read, model.bundle.id, at)).tolist() for at in starts]
        return [rates(model, s).model_dump(exclude={"expected_error_rate", "risk"}) for s in windows], sums

    before = figures()
    assert database.read(buckets.bundles_with_due_rows, "traffic_counts", buckets.TIERS) == {model.bundle.id}
    roll_up_all(model)
    assert figures() == before
    assert [found["decisions"] for found in before[0]] == [16, 32, 48, 64, 80]
    assert not database.read(buckets.bundles_with_due_rows, "traffic_counts", buckets.TIERS)
    for table in ("traffic_counts", "histograms"):
        assert database.read(lambda tx, table=table: tx.value(f"SELECT count(*) FROM {table}")) <= 8 + 4 * 2


def test_late_labels_and_several_folders_at_once_lose_nothing(database, model):
    made = [decision for minute in range(40) for decision in model.record([ACCEPTED], age=2 * DAY + 600 * minute)]

    def work(i):
        if i % 2:
            roll_up_all(model)
        for label in "ab":
            database.write(feedback.add, [(decision, label) for decision in made[i::8]], "", EVERYTHING)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))
    roll_up_all(model)
    found = rates(model, 3 * DAY)
    assert (found.decisions, found.reported_error_rate.labels, found.reported_error_rate.errors) == (40, 40, 40)
