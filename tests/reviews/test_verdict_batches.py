"""Verdicts that share a transaction, on both stores."""

import asyncio
from contextlib import closing

from demur.auth.scopes import EVERYTHING
from demur.db import open_database
from demur.db.async_database import AsyncDatabase
from demur.errors import InvalidInput, LeaseTaken, NotFound, VerdictGiven
from demur.events import outbox
from demur.reviews import lifecycle
from demur.reviews.batcher import VerdictBatcher
from demur.reviews.leases import Lease, Verdict
from tests.support.store import REJECTED, StoredModel


def verdict(claimed, label, note=None, token=None):
    return Verdict(Lease(claimed.id, token or claimed.lease, EVERYTHING), label, note)


def claims(database, count):
    model = StoredModel(database)
    model.record([REJECTED] * count)
    return model.claim(limit=count)


def give_together(database, verdicts):
    """Each one's state, or the class of its error."""

    async def give():
        with closing(AsyncDatabase(database)) as threads:
            batcher = VerdictBatcher(threads)
            outcomes = await asyncio.gather(*map(batcher.give, verdicts), return_exceptions=True)
            events = await threads.read(outbox.after, 0, EVERYTHING, 100)
        labels = {event.decision: event.label for event in events.values()}
        return [type(each) if isinstance(each, Exception) else each[0] for each in outcomes], labels

    return asyncio.run(give())


def test_each_verdict_of_a_batch_gets_the_answer_that_it_would_get_alone(database):
    first, second, third, fourth = claims(database, 4)
    outcomes, labels = give_together(
        database,
        [
            verdict(first, "a"),
            verdict(second, "no such class"),
            verdict(third, "b", token="another's"),
            verdict(first, "a"),
            verdict(first, "b"),
            Verdict(Lease("no such review", "", EVERYTHING), "a", None),
            verdict(fourth, "c"),
        ],
    )
    assert outcomes == ["resolved", InvalidInput, LeaseTaken, "resolved", VerdictGiven, NotFound, "resolved"]
    assert labels == {first.id: "a", fourth.id: "c"}


def test_a_verdict_that_breaks_its_batch_fails_alone(database):
    first, second = claims(database, 2)
    outcomes, labels = give_together(database, [verdict(first, "a"), verdict(second, "b", note="\ud800")])
    assert (outcomes, labels) == (["resolved", UnicodeEncodeError], {first.id: "a"})


def test_a_verdict_does_not_wait_for_another_whose_review_is_locked(postgres):
    async def give(database, threads):
        held, free = claims(database, 2)
        batcher = VerdictBatcher(threads)
        with database.transaction(write=True) as tx:
            lifecycle.find(tx, held.id, lock=True)
            waiting = asyncio.create_task(batcher.give(verdict(held, "a")))
            state, _ = await asyncio.create_task(batcher.give(verdict(free, "b")))
            assert (state, waiting.done()) == ("resolved", False)
        assert (await waiting)[0] == "resolved"

    database = open_database(postgres.new_database(migrated=True))
    with closing(AsyncDatabase(database)) as threads:
        asyncio.run(give(database, threads))
