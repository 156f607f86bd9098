"""What becomes of a case that is still open at its deadline."""

from demur.auth.scopes import EVERYTHING
from demur.decisions import correcting, reading
from demur.events import outbox
from demur.reviews import deadlines, leases, listing, queue
from tests.support.store import ACCEPTED, REJECTED

LATE = {"due_seconds": 10, "age": 60}


def events(database):
    return [(event.type, event.decision) for event in database.read(outbox.after, 0, EVERYTHING, 99).values()]


def test_an_overdue_case_is_reported_once_and_goes_on_waiting(database, model):
    late, audited = model.record([REJECTED, ACCEPTED], queue="de", audit_rate=1, **LATE)
    (in_time,) = model.record([REJECTED], due_seconds=600)
    model.record([REJECTED], age=60)
    for _ in range(2):
        database.write(deadlines.mark_overdue, 99)
    assert not database.read(deadlines.any_newly_overdue)

    assert events(database) == [("review.overdue", late)]
    found = model.read(late)
    assert (found.status, found.label, found.overdue, found.history[-1].action) == ("pending", None, True, "overdue")
    assert (found.due_at - found.created_at).total_seconds() == 10
    assert not model.read(in_time).overdue
    for_caller = database.read(reading.read, audited, EVERYTHING, False)
    assert (for_caller.due_at, for_caller.overdue, len(for_caller.history)) == (None, False, 1)
    assert [review.id for review in database.read(listing.page, EVERYTHING, "m", "pending", 9, None, True)[0]] == [late]
    (counts,) = database.read(queue.lengths, EVERYTHING, "admin", True)
    assert (counts.overdue, [own.overdue for own in counts.queues]) == (1, [0, 1])

    for review in model.claim(limit=9):
        model.resolve(review, "a")
    assert (model.read(late).label, model.read(late).overdue) == ("a", False)
    assert database.read(queue.depths)["m"].overdue == 0


def test_a_reviewer_sees_nothing_of_deadlines_that_tells_an_audit(database, model):
    model.record([REJECTED], queue="de", **LATE)
    model.record([ACCEPTED], queue="de", audit_rate=1, due_seconds=600)
    before = database.read(queue.lengths, EVERYTHING, "r1")
    database.write(deadlines.mark_overdue, 99)
    assert database.read(queue.lengths, EVERYTHING, "r1") == before
    one, other = (review.model_dump(exclude={"id", "lease"}) for review in model.claim(limit=2))
    assert one == other


def test_escalation_spares_a_held_case_and_leaves_no_audit_behind(database, model):
    (held,) = model.record([REJECTED], **LATE)
    (claimed,) = model.claim()
    late, audited = model.record([REJECTED, ACCEPTED], audit_rate=1, **LATE)
    (in_time,) = model.record([REJECTED], due_seconds=600)

    def escalated():
        database.write(deadlines.mark_overdue, 99)
        database.write(deadlines.escalate_overdue, "m", 99)
        return [review.id for review in database.read(listing.page, EVERYTHING, "m", "escalated", 9, None)[0]]

    assert escalated() == [late, audited]
    assert [review.id for review in model.claim("r2", 9)] == [in_time]
    database.write(leases.release, leases.Lease(held, claimed.lease, EVERYTHING), None)
    assert escalated() == [held, late, audited]
    assert (model.read(late).status, model.read(late).history[-1].note) == ("pending", "it passed its deadline")

    database.write(correcting.correct, late, EVERYTHING, "admin", "b", None)
    depth = database.read(queue.depths)["m"]
    assert (depth.overdue, depth.escalated) == (1, 2)
    assert events(database) == [("review.overdue", held), ("review.overdue", late), ("review.resolved", late)]
