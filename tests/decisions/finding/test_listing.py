"""Every filter gives what a plain pass over all the decisions gives, whichever of them are indexed."""

import random
from contextlib import closing
from functools import reduce
from itertools import product

import pytest

from demur.auth.scopes import EVERYTHING, Scope
from demur.db import open_database
from demur.decisions import correcting, feedback, retention
from demur.decisions.finding import blocks, listing, old_labels, segments
from demur.decisions.finding.filters import Filters
from demur.records import ids
from demur.records.buckets import DAY, HOUR
from demur.records.ids import IdMask
from demur.registry import bundles
from tests.support.store import ACCEPTED, REJECTED, StoredModel

MASK = IdMask(b"secret")
NOTHING = Filters()


def short_name(decision):
    """As the console computes it."""
    return reduce(lambda total, letter: (total ^ ord(letter)) * 0x9E3779B1 % 2**32, MASK(decision), 1) >> 8


def listed(database, filters=NOTHING, scope=EVERYTHING, limit=1000):
    found, cursor = [], None
    while True:
        page, cursor = database.read(listing.page, MASK, scope, filters, limit, cursor)
        assert len(page) <= limit
        found += [decision.id for decision in page]
        if cursor is None:
            return found


def index_all(database):
    while due := database.read(segments.next_range):
        database.write(segments.add, MASK, *due)


def check_all(database):
    database.write(lambda tx: tx.run("UPDATE segments SET check_at = 0 WHERE check_at IS NOT NULL"))
    while database.write(segments.check, MASK, 100):
        pass


@pytest.fixture(scope="module", autouse=True)
def small_segments():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(segments, "_LEAST_REQUESTS", 1)
        patch.setattr(blocks, "_MOST_REQUESTS", 3)
        yield


@pytest.fixture(scope="module")
def world(new_database):
    """Decisions in every state, newest first. The newest are not indexed, and a third of the labels are a release's."""
    with closing(open_database(new_database())) as database:
        first, other, second = StoredModel(database), StoredModel(database, "other"), StoredModel(database)
        second.bundle = database.write(bundles.register_bundle, "m", 2, "new", ("c", "a", "d"), [{"name": "x"}], False)
        draw, made = random.Random(0), []
        for age in range(36, 0, -1):
            model, size = draw.choice([first, second, other]), draw.choice([1, 1, 3, 13])
            kinds = [ACCEPTED, REJECTED, (0, 1, 0.9, False), (0, 2, 0.9, False), (2, 0, 0.9, True)]
            request = model.request(draw.choices(kinds, [6, 5, 3, 1, 1], k=size))
            request.caller, request.references = draw.choice(["ann", "bo"]), draw.choices(["A", "B", None], k=size)
            full = {"max_pending": 0, "when_full": "abstain"} if age % 7 == 0 else {}
            (recorded,) = model.record_batch([request], age=age * HOUR, audit_rate=0.3, **full)
            made += [ids.decision_id(recorded.request, i) for i in range(size)]
            if age == 6:
                index_all(database)
        for case in first.claim(limit=100) + other.claim(limit=100):
            if draw.random() < 0.5:
                first.resolve(case, draw.choice(case.classes))
        for decision in draw.sample(made, len(made) // 2):
            if first.read(decision).status == "pending" and draw.random() < 0.6:
                database.write(correcting.cancel, decision, EVERYTHING, "")
            if draw.random() < 0.25:
                database.write(correcting.correct, decision, EVERYTHING, "admin", draw.choice("ac"), None)
            if draw.random() < 0.25:
                database.write(feedback.add, [(decision, draw.choice("ac"))], "", EVERYTHING)
        forget = "UPDATE labels SET bundle = NULL, caller = NULL, rejected = NULL WHERE decision IN (...)"
        database.write(lambda tx: tx.run_in(forget, made[::3]))
        yield database, [first.read(decision) for decision in reversed(made)]


def test_every_combination_of_filters_gives_its_decisions_before_and_after_old_labels_are_filled_in(world):
    database, everything = world
    assert len({(d.outcome, d.status, d.decided_by, d.queued) for d in everything}) >= 6
    states = [None, "pending", "decided", "unanswered"]
    for scope in (EVERYTHING, Scope(("m",), "ann"), EVERYTHING):
        for outcome, status, label in product([None, "accepted", "rejected"], states, [None, "a", "d", "unheard of"]):
            expected = [
                d.id
                for d in everything
                if outcome in (None, d.outcome) and status in (None, d.status) and label in (None, d.label)
                if scope.covers_decision(d.model, d.caller)
            ]
            assert listed(database, Filters(outcome=outcome, status=status, label=label), scope) == expected
        database.write(old_labels.fill, 1000)
        assert not database.read(old_labels.any_left)
    assert database.read(lambda tx: tx.run("SELECT source FROM labels WHERE bundle IS NULL")) == []


@pytest.mark.parametrize(
    "wanted", [{}, {"status": "pending"}, {"label": "a"}, {"reason": "novel_input"}, {"reference": "A", "label": "c"}]
)
def test_pages_join_up_also_when_every_search_pauses_at_once(world, wanted, monkeypatch):
    database, everything = world
    expected = [d.id for d in everything if wanted.items() <= dict(d).items()]
    assert listed(database, Filters(**wanted), limit=7) == expected != []
    monkeypatch.setattr(listing, "_LONGEST_SECONDS", -1)
    assert listed(database, Filters(**wanted)) == expected


def test_a_listed_decision_says_what_reading_it_says(world):
    database, everything = world
    page, _ = database.read(listing.page, MASK, EVERYTHING, NOTHING, 1000)
    assert [dict(d) for d in page] == [{key: getattr(d, key) for key in dict(page[0])} for d in everything]


def test_a_range_of_time_has_its_start_and_not_its_end(world):
    database, everything = world
    times = sorted({d.created_at for d in everything})
    for since, until in [(times[3], times[20]), (times[25], times[-2]), (times[5], times[5])]:
        filters = Filters(since=since.timestamp() - 5e-7, until=until.timestamp() - 5e-7)
        assert listed(database, filters) == [d.id for d in everything if since <= d.created_at < until]


def test_a_short_name_finds_its_decision_within_the_scope(world):
    database, everything = world
    for decision in everything[::9]:
        named = Filters(name=short_name(decision.id), reference=decision.reference if decision.version == 2 else None)
        assert listed(database, named) == [decision.id]
        assert listed(database, named, Scope(actor="stranger")) == []


def test_a_request_that_commits_after_its_segment_was_built_is_found_once_that_is_counted_again(database, model):
    (old,), (new,) = model.record([ACCEPTED], age=30), model.record([ACCEPTED], age=10)
    index_all(database)
    (late,) = model.record([ACCEPTED], age=20)
    check_all(database)
    assert listed(database) == [new, late, old]
    assert listed(database, Filters(name=short_name(late))) == [late]


def test_the_index_shrinks_with_retention(database, model):
    for _ in range(7):
        model.record([ACCEPTED], age=3 * DAY)
    kept = model.record([REJECTED], age=3 * DAY) + model.record([ACCEPTED], age=HOUR)
    index_all(database)
    database.write(lambda tx: [retention.remove_requests(tx, model.bundle.id, DAY, "", 1) for _ in range(7)])
    assert listed(database) == kept[::-1]
    check_all(database)
    assert listed(database) == kept[::-1]
    sizes = "SELECT count(*) FROM segments UNION ALL SELECT sum(length(names)) / 4 FROM segment_names"
    assert database.read(lambda tx: tx.run(sizes)) == [(1,), (2,)]
