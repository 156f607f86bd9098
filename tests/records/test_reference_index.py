"""The index finds every reference wherever the job has moved it, and forgets what was erased or removed."""

import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from zlib import crc32

import pytest

from demur.auth.scopes import EVERYTHING
from demur.decisions import by_reference, erasure
from demur.records import ids, reference_index
from demur.records.buckets import DAY
from tests.support.store import ACCEPTED, REJECTED, remove_old_requests


@pytest.fixture(autouse=True)
def small_buckets(monkeypatch):
    monkeypatch.setattr(reference_index, "_MOST_ENTRIES", 8)
    monkeypatch.setattr(reference_index, "_OVERFULL", "count(*) > 3 OR sum(length(entries)) > 8 * 22")


def record(model, references, made=ACCEPTED, age=0):
    (recorded,) = model.record_batch([model.request([made] * len(references), references=references)], age=age)
    return [ids.decision_id(recorded.request, i) for i in range(len(references))]


def settle(database):
    for name in database.read(reference_index.models_to_settle):
        due = [reference_index.ROOT]
        while due:
            due = database.write(reference_index.settle, name, due)


def find(database, *references):
    found = database.read(by_reference.find, EVERYTHING, "m", references, 10_000)
    return {reference: {each.id for each in own} for reference, own in found.items()}


def entries(database):
    return database.read(lambda tx: tx.value("SELECT coalesce(sum(length(entries)), 0) FROM reference_runs")) // 22


def test_rare_and_common_references_are_found_at_every_depth(database, model):
    draw, expected = random.Random(0), defaultdict(set)
    for _ in range(20):
        references = [draw.choice([None, "common", f"r{draw.randrange(300)}", f"é{draw.random()}"]) for _ in range(30)]
        for reference, decision in zip(references, record(model, references), strict=True):
            expected[reference].add(decision)
        settle(database)
    del expected[None]
    assert find(database, *expected, "never sent") == expected
    assert entries(database) == sum(map(len, expected.values()))
    largest = "SELECT sum(length(entries)) / 22 FROM reference_runs GROUP BY bucket ORDER BY 1 DESC LIMIT 2"
    common, other = database.read(lambda tx: tx.run(largest))
    assert common[0] > 100 > 8 >= other[0]


def test_two_references_with_one_hash_stay_apart(database, model):
    assert crc32(b"plumless") == crc32(b"buckeroo")
    first, second = record(model, ["plumless", "buckeroo"])
    assert find(database, "plumless") == {"plumless": {first}}
    assert find(database, "plumless", "buckeroo") == {"plumless": {first}, "buckeroo": {second}}


def test_erasure_leaves_no_entry_even_while_the_job_moves_them(database, model):
    references = [f"r{i}" for i in range(200)]
    made = record(model, references)
    with ThreadPoolExecutor() as threads:
        settling = threads.submit(settle, database)
        for decision in made[:20]:
            database.write(erasure.erase, decision, EVERYTHING, "")
        settling.result()
    assert find(database, *references) == {r: {d} for r, d in zip(references[20:], made[20:], strict=True)}
    assert entries(database) == 180


def test_retention_keeps_only_the_references_of_reviews_that_it_keeps(database, model):
    record(model, [f"old{i}" for i in range(40)], age=4 * DAY)
    settle(database)
    request = model.request([ACCEPTED, REJECTED], references=["accepted", "waiting"])
    model.record_batch([request], age=3 * DAY)
    record(model, ["new"])
    remove_old_requests(database, model.bundle.id, DAY)
    database.write(reference_index.remove_old, "m", DAY, 100)
    assert find(database, "old1", "accepted", "waiting", "new").keys() == {"waiting", "new"}
    assert entries(database) == 3
