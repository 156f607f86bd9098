"""Known-answer cases: how often they come, what they touch, and that a reviewer cannot tell them from real ones."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from demur.auth.scopes import EVERYTHING, Scope
from demur.decisions import correcting, erasure
from demur.errors import Conflict, DemurError, LeaseTaken, ReviewCancelled
from demur.events import outbox
from demur.examples import adding, stored
from demur.registry import bundles
from demur.reviews import claiming, known_removal, leases, lifecycle, listing, queue
from tests.support.reviewers import (
    FIRST_KNOWN,
    act,
    add_known,
    configure,
    counted,
    errors_by_source,
    is_known,
    rates_of,
    work,
)
from tests.support.store import ACCEPTED, REJECTED, StoredModel


def seen_counts(model, reviewer="r1"):
    lengths = model.database.read(queue.lengths, EVERYTHING, reviewer, False, True)
    (own,) = (each for each in lengths if each.model == model.name)
    return own.pending, own.available, own.escalated


def stored_text(database, *tables):
    tables = tables or ("examples", "reviews", "history", "known_cases")
    return str([database.read(lambda tx, table=table: tx.run(f"SELECT * FROM {table}")) for table in tables])


@pytest.mark.parametrize("limit", [1, 7])
def test_the_asked_share_of_claims_is_known_answers_and_the_counts_fall_by_one_with_each(model, limit):
    configure(model, known_answer_rate=0.25)
    add_known(model, 50)
    real, done = model.record([REJECTED] * 21), []
    assert seen_counts(model) == (28, 28, 0)
    while claimed := model.claim(limit=limit):
        for case in claimed:
            assert seen_counts(model) == (28 - len(done), 28 - len(done), 0)
            model.resolve(case, "b")
            done.append(case)
    assert [case.id for case in done if not is_known(case)] == real
    assert (len(done), seen_counts(model)) == (28, (0, 0, 0))


def test_nobody_gets_a_known_answer_twice_even_if_it_is_removed_and_added_again(model):
    configure(model, known_answer_rate=0.5)
    add_known(model, 4)
    for reviewer in ("r1", "r2"):
        model.record([REJECTED] * 8)
        assert seen_counts(model, reviewer) == (12, 12, 0)
        given = [case.instance["x"] - FIRST_KNOWN for case in work(model, reviewer) if is_known(case)]
        assert sorted(given) == [0, 1, 2, 3]
    assert model.database.write(stored.remove_some, EVERYTHING, "m", True, 100) == 4
    add_known(model, 5)
    model.record([REJECTED] * 8)
    assert [case.instance["x"] - FIRST_KNOWN for case in work(model, "r1") if is_known(case)] == [4]


def test_concurrent_claims_of_one_reviewer_never_share_a_known_answer(model):
    configure(model, known_answer_rate=1)
    add_known(model, 12)
    model.record([REJECTED] * 12)
    with ThreadPoolExecutor(3) as threads:
        claimed = [case for part in threads.map(lambda _: model.claim(limit=2), range(12)) for case in part]
    given = [case.instance["x"] for case in claimed if is_known(case)]
    assert len(given) == len(set(given)) > 0


def test_known_answers_touch_no_decision_event_or_count_and_come_only_with_real_work(database, model):
    configure(model, known_answer_rate=1)
    add_known(model, 4)
    assert model.claim() == []
    model.record([REJECTED])

    def everything():
        depth = replace(database.read(queue.depths)["m"], oldest_seconds=0)
        listed = [database.read(listing.page, EVERYTHING, "m", state, 9, None) for state in ("resolved", "escalated")]
        return rates_of(model), counted(model).work, depth, listed, database.read(outbox.after, 0, EVERYTHING, 9)

    before = everything()
    answered, escalated, skipped, _ = claimed = model.claim(limit=4)
    assert all(map(is_known, claimed))
    model.resolve(answered, "c")
    act(model, leases.escalate, escalated, "unclear")
    act(model, leases.release, skipped, None)
    assert everything() == before
    assert errors_by_source(model, "r1") == {"known_answers": (1, 1)}
    assert database.write(lifecycle.expire, "m", 0, 9) == 3  # the real one, and the two that nobody holds
    assert [event.type for event in database.read(outbox.after, 0, EVERYTHING, 9).values()] == ["review.expired"]


VERDICT, OTHER_VERDICT = (leases.give_verdict, "b", None), (leases.give_verdict, "c", None)
SKIP, GIVE_BACK, ESCALATE = (leases.release, None), (leases.release, None, True), (leases.escalate, None)
RENEW, CLAIM = (leases.renew, 60), None
SCRIPTS = [
    [RENEW, (leases.give_verdict, "no class", None), VERDICT, VERDICT, OTHER_VERDICT, RENEW, SKIP, ESCALATE],
    [GIVE_BACK, GIVE_BACK, VERDICT, CLAIM, ESCALATE, ESCALATE, VERDICT, SKIP, CLAIM],
    [SKIP, SKIP, RENEW, CLAIM, SKIP, CLAIM, SKIP, CLAIM, SKIP, CLAIM, SKIP, CLAIM],
]


def transcript(model, script):
    """All that the reviewer can learn of their first case, while they hold their second."""
    case, _ = model.claim(limit=2)
    said = [case.model_dump(exclude={"id", "lease", "lease_expires_at", "instance", "model"}), seen_counts(model)]
    for step in script:
        try:
            if step is CLAIM:
                again = model.claim()
                answer, case = [each.id == case.id for each in again], next(iter(again), case)
            else:
                answer = act(model, step[0], case, *step[1:])
        except DemurError as error:
            answer = error.code, str(error)
        said.append(answer[0] if isinstance(answer, tuple) and step[0] is leases.give_verdict else answer)
        said[-1] = None if isinstance(answer, float) else said[-1], seen_counts(model)
    return is_known(case), said


@pytest.mark.parametrize("needed", [1, 2])
def test_every_action_is_answered_alike_for_a_known_answer_and_a_real_case(database, needed):
    for number, script in enumerate(SCRIPTS):
        plain, mixed = StoredModel(database, f"plain{number}"), StoredModel(database, f"mixed{number}")
        configure(plain, show_suggestion=True)
        plain.record([REJECTED] * 2, verdicts_needed=needed)
        configure(mixed, show_suggestion=True, known_answer_rate=1)
        add_known(mixed, 1)
        mixed.record([REJECTED], verdicts_needed=needed)
        assert transcript(mixed, script) == (True, transcript(plain, script)[1])


def test_cases_that_are_given_back_return_in_the_same_order(model):
    configure(model, known_answer_rate=0.4)
    add_known(model, 9)
    model.record([REJECTED] * 9)
    first = model.claim(limit=8)
    for case in first:
        act(model, leases.release, case, None, True)
    assert any(map(is_known, first))
    assert [model.claim()[0].id for _ in first] == [case.id for case in first]


def test_a_known_answer_that_was_left_seems_taken_by_the_next_reviewer_and_another_is_due(model):
    configure(model, known_answer_rate=1)
    add_known(model, 2)
    model.record([REJECTED] * 2)
    (left,) = model.claim("r1", seconds=1e-6)
    assert model.claim("r2")[0].id != left.id
    with pytest.raises(LeaseTaken):
        model.resolve(left, "b")
    (another,) = model.claim("r1")
    assert is_known(another)
    assert another.instance != left.instance


def test_a_known_answer_looks_like_the_case_that_it_comes_before(database, model):
    configure(model, known_answer_rate=1, show_suggestion=True)
    add_known(model, 1, "b")
    add_known(other := StoredModel(database, "other"), 1)
    new = adding.NewExample.of(model.bundle, [FIRST_KNOWN + 1], None, 0)  # Version 2 lacks its class.
    database.write(adding.add, model.bundle, [replace(new, known=True)], "")
    model.bundle = database.write(bundles.register_bundle, "m", 2, "digest 2", ("b", "c"), [{"name": "x"}], False)
    model.record([ACCEPTED], audit_rate=1)
    database.write(lambda tx: tx.run("UPDATE reviews SET queue = 'de'"))
    database.write(lambda tx: tx.run("INSERT INTO queues VALUES ('m', 'de', 0)"))
    database.write(lambda tx: tx.run("INSERT INTO queue_totals VALUES ('m', 'de', 'audit', 0, 1)"))
    audit, known = sorted(model.claim(limit=9), key=is_known)
    same = {"model", "version", "classes", "queue", "suggestion"}
    assert known.model_dump(include=same) == audit.model_dump(include=same)
    assert (known.version, known.queue, other.claim()) == (2, "de", [])
    model.resolve(known, "b")
    assert errors_by_source(model, "r1") == {"known_answers": (0, 1)}


def test_a_corrected_known_answer_clears_the_reviewers_who_were_right(model):
    configure(model, known_answer_rate=1)
    add_known(model, 1, "a")
    model.record([REJECTED])
    work(model, "r1")
    (example,), _ = model.database.read(stored.page, EVERYTHING, "m", True, 9, None)
    assert (example.verdicts, example.missed, errors_by_source(model, "r1")) == (1, 1, {"known_answers": (1, 1)})
    assert add_known(model, 1, "b").replaced == 1
    (example,), _ = model.database.read(stored.page, EVERYTHING, "m", True, 9, None)
    assert (example.label, example.missed, errors_by_source(model, "r1")) == ("b", 0, {"known_answers": (0, 1)})


@pytest.fixture
def made_known(database, model):
    """A decision that r1 judged as "b", and that an admin made a known answer. Another real case waits."""
    (decision,) = model.record([REJECTED], contexts=["a secret"])
    with pytest.raises(Conflict, match="settle it first"):
        database.write(adding.add_decision, decision, EVERYTHING, "admin")
    work(model, "r1")
    for _ in range(2):
        database.write(adding.add_decision, decision, EVERYTHING, "admin")
    configure(model, known_answer_rate=1)
    model.record([REJECTED])
    return decision


def test_a_known_answer_from_a_decision_goes_only_to_those_who_never_saw_it_and_follows_its_label(model, made_known):
    assert [seen_counts(model, reviewer)[0] for reviewer in ("r1", "admin", "r2")] == [1, 1, 2]
    (case,) = model.claim("r2")
    assert (case.context, case.id != made_known) == ("a secret", True)
    model.resolve(case, "c")
    assert errors_by_source(model, "r2") == {"known_answers": (1, 1)}
    model.database.write(correcting.correct, made_known, EVERYTHING, "admin", "c", None)
    assert errors_by_source(model, "r2") == {"known_answers": (0, 1)}
    assert model.database.read(stored.count, "m").classes == {"c": 1}


def test_erasing_a_decision_erases_its_known_answer_with_every_copy_and_note(database, model, made_known):
    model.resolve(model.claim("r2")[0], "b", "a secret in a note")
    (held,) = model.claim("r3")
    digest = database.read(lambda tx: tx.value("SELECT digest FROM examples"))
    assert "a secret" in stored_text(database)
    database.write(erasure.erase, made_known, EVERYTHING, "caller")
    assert [text for text in ("a secret", digest) if text in stored_text(database)] == []
    with pytest.raises(ReviewCancelled):
        model.resolve(held, "b")
    with pytest.raises(Conflict, match="erased"):
        database.write(adding.add_decision, made_known, EVERYTHING, "admin")
    assert errors_by_source(model, "r2") == {"known_answers": (0, 1)}


@pytest.mark.usefixtures("made_known")
def test_retention_removes_old_cases_and_the_known_answers_from_old_decisions_but_not_uploaded_ones(database, model):
    add_known(model, 1)
    assert len(work(model, "r2")) == 3
    assert database.write(known_removal.remove_old, "m", 3600, 100) == 0
    assert database.write(known_removal.remove_old, "m", -1, 100) == 3
    assert database.read(lambda tx: tx.run("SELECT DISTINCT kind FROM reviews")) == [("review",)]
    assert [each.decision for each in database.read(stored.page, EVERYTHING, "m", None, 9, None)[0]] == [None]
    model.record([REJECTED])
    assert not any(map(is_known, work(model, "r2")))


def test_a_known_answer_from_a_decision_stays_in_that_decisions_queue(database, model):
    (decision,) = model.record([REJECTED], contexts=["a secret"], queue="de")
    work(model, "r1")
    database.write(adding.add_decision, decision, EVERYTHING, "admin")
    add_known(model, 1, context=b'"uploaded"')
    configure(model, known_answer_rate=0.5)
    for name, known in (("fr", ["uploaded"]), ("de", ["a secret", "uploaded"])):
        model.record([REJECTED] * 4, queue=name)
        scope = Scope(queues=(name,))
        assert database.read(queue.lengths, scope, name, False, True)[0].available == 4 + len(known)
        claimed = database.write(claiming.claim, scope, name, "m", 20, None)
        assert sorted(case.context for case in claimed if case.context) == known


@pytest.mark.parametrize("by_retention", [False, True])
def test_the_digest_of_a_removed_known_answer_goes_with_its_decision(database, model, made_known, by_retention):
    model.resolve(model.claim("r2")[0], "b")
    digest = database.read(lambda tx: tx.value("SELECT digest FROM examples"))
    assert database.write(stored.remove_some, EVERYTHING, "m", True, 9) == 1
    assert digest in stored_text(database)  # If it is made again, those who have seen it still do not get it.
    if by_retention:
        database.write(known_removal.remove_old, "m", -1, 100)
    else:
        database.write(erasure.erase, made_known, EVERYTHING, "caller")
    assert [text for text in (digest, made_known) if text in stored_text(database, "known_cases")] == []
