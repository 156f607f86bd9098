"""Queues, and the order of claims."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from demur.auth.scopes import EVERYTHING, Scope
from demur.decisions import correcting, reading
from demur.errors import NotFound, TooManyQueues
from demur.events import outbox
from demur.reviews import claiming, leases, listing, queue, routing
from tests.support.store import ACCEPTED, REJECTED

DAY = 86_400
GERMAN = Scope(queues=("de",))


def claim(model, scope=EVERYTHING, limit=100, reviewer="r1"):
    return model.database.write(claiming.claim, scope, reviewer, model.name, limit, None)


def test_claims_go_by_capped_priority_then_deadline_then_age_and_then_row(model):
    (no_deadline,) = model.record([REJECTED], queue="de")
    rows = model.record([REJECTED] * 25, due_seconds=500)
    (later_request,) = model.record([REJECTED], queue="fr", due_seconds=500)
    (own_deadline,) = model.record([REJECTED], queue="de", due_seconds=9000, request_due=100)
    (urgent,) = model.record([REJECTED], 5, due_seconds=9000)
    (capped,) = model.record([REJECTED], 1000, max_priority=5)
    expected = [urgent, capped, own_deadline, *rows, later_request, no_deadline]
    assert [review.id for limit in (1, 1, 1, 1, 3, 12, 99) for review in claim(model, limit=limit)] == expected


def test_pages_of_reviews_follow_the_order_of_rows(database, model):
    made = model.record([REJECTED] * 23) + model.record([REJECTED] * 3, queue="de") + model.record([REJECTED] * 12)
    for limit in (1, 5, 23, 38):
        listed, cursor = database.read(listing.page, EVERYTHING, "m", "pending", limit, None)
        while cursor:
            more, cursor = database.read(listing.page, EVERYTHING, "m", "pending", limit, cursor)
            listed += more
        assert [review.id for review in listed] == made


def test_a_key_for_one_queue_reaches_nothing_of_the_others(database, model):
    plain, french, german = (model.record([REJECTED] * 2, queue=name) for name in ("default", "fr", "de"))
    held = claim(model, Scope(queues=("fr",)))
    database.write(leases.release, leases.Lease(held[1].id, held[1].lease, EVERYTHING), None)

    resumed = database.write(claiming.claim, GERMAN, "r1", None, 9, None, None, True)
    assert [(review.id, review.queue) for review in resumed] == [(each, "de") for each in german]
    assert [review.id for review in database.read(listing.page, GERMAN, None, "pending", 9, None)[0]] == german
    with pytest.raises(NotFound):
        database.write(leases.give_verdict, leases.Lease(held[0].id, held[0].lease, GERMAN), "a", None)
    for decision in (plain[0], french[0]):
        with pytest.raises(NotFound):
            database.read(reading.read, decision, GERMAN, True)
    for decision in (plain[0], french[0], german[0]):
        database.write(correcting.correct, decision, EVERYTHING, "admin", "b", None)
    assert [(e.decision, e.queue) for e in database.read(outbox.after, 0, GERMAN, 9).values()] == [(german[0], "de")]


def test_each_queue_has_its_own_counts(database, model):
    model.record([REJECTED] * 2)
    model.record([REJECTED] * 5 + [ACCEPTED], queue="de", audit_rate=1)
    model.record([ACCEPTED], queue="fr")
    done, escalated, _ = claim(model, GERMAN, 3, "r2")
    model.resolve(done, "a")
    database.write(leases.escalate, leases.Lease(escalated.id, escalated.lease, EVERYTHING), None)

    def counts(scope):
        (own,) = database.read(queue.lengths, scope, "r1")
        return [(getattr(q, "queue", None), q.pending, q.escalated, q.available) for q in (own, *own.queues)]

    assert counts(EVERYTHING) == [(None, 6, 1, 5), ("default", 2, 0, 2), ("de", 4, 1, 3), ("fr", 0, 0, 0)]
    assert counts(GERMAN) == [(None, 4, 1, 3), ("de", 4, 1, 3)]


def test_replicas_together_make_no_more_than_max_queues_and_unused_ones_make_room(database, model):
    def send(name, **more):
        return model.record_batch([model.request([REJECTED], queue=name)], max_queues=3, **more)[0]

    for name in ("emptied", "waiting"):
        send(name, age=3 * DAY)
    model.resolve(claim(model, Scope(queues=("emptied",)))[0], "a")
    with ThreadPoolExecutor(4) as threads:
        outcomes = list(threads.map(send, "abcd"))
    assert sum(isinstance(outcome, TooManyQueues) for outcome in outcomes) == 3
    assert database.read(queue.depths)["m"].open == 2

    assert database.write(routing.remove_unused, 9) == 1
    assert [isinstance(send(name), TooManyQueues) for name in ("e", "f", "waiting", "default")] == [0, 1, 0, 0]


def test_an_audit_comes_only_where_a_review_of_its_queue_could(model):
    random.seed(0)
    audits = set()
    for name, priority in (("fr", 0), ("de", 9)):
        model.record([REJECTED] * 60, priority, queue=name)
        audits |= set(model.record([ACCEPTED] * 10, queue=name, audit_rate=1))
    first = [review for limit in (1, 2) * 10 + (25,) for review in claim(model, limit=limit)]
    assert {review.queue for review in first} == {"de"}
    assert sum(review.id in audits for review in first) >= 4

    # These have no review to wait behind, so they are not left to starve.
    alone = set(model.record([ACCEPTED] * 30, queue="it", audit_rate=1))
    assert any(review.id in alone for review in claim(model, limit=40))
