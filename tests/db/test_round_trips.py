"""Statements share round trips to PostgreSQL, and mean the same as if each had its own."""

from contextlib import closing, suppress

import psycopg
import pytest

from demur.db import connect
from demur.errors import DatabaseUnavailable
from tests.support.bundles import write_claims
from tests.support.server import Server
from tests.support.tcp_proxy import TcpProxy

SURE, UNSURE = [9, "gold"], [0.5, "gold"]


@pytest.fixture
def numbers(postgres):
    with closing(connect(postgres.new_database(), connections=4)) as database:
        database.write(lambda tx: tx.run_script("CREATE TABLE numbers (n INTEGER PRIMARY KEY)"))
        yield database


def stored(database):
    return [n for (n,) in database.read(lambda tx: tx.run("SELECT n FROM numbers ORDER BY n"))]


def round_trips_with(proxy, text):
    """Of each transaction that sent this text. Jobs use the same connections."""
    transactions = []
    for trips in proxy.round_trips:
        transactions.append([])
        for trip in filter(None, trips):
            if b"BEGIN ISOLATION" in trip:
                transactions.append([])
            transactions[-1].append(trip)
    return [len(trips) for trips in transactions if text.encode() in b"".join(trips)]


def test_a_prediction_takes_two_round_trips_and_a_verdict_five(tmp_path, postgres):
    write_claims(tmp_path / "models" / "claims", 'audit_rate = 0.5\ngroup_by = ["plan"]')
    with TcpProxy(postgres.port) as proxy, Server(tmp_path, database=proxy.url(postgres.new_database(True))) as server:
        api, more = server.api, {"queue": "north", "references": ["a", "b"]}
        for name in ("makes the queue and the group", "with everything"):
            api.predict("claims", [SURE, UNSURE], headers={"idempotency-key": name}, context=[name] * 2, **more)
        api.predict("claims", [[0.4321, "gold"]])
        assert round_trips_with(proxy, "with everything") == round_trips_with(proxy, "[0.4321,") == [2]

        reviews = [review for review in api.claim("claims", limit=10) if review["instance"]["amount"] < 1]
        for review, note in zip(reviews, ("makes the event counter", "a usual verdict"), strict=False):
            api.act(review, "resolve", label="bad", note=note)
        assert round_trips_with(proxy, "a usual verdict") == [5]


def test_a_read_sees_the_statements_that_were_waiting_before_it(numbers):
    def work(tx):
        before = tx.send("SELECT count(*) FROM numbers")
        tx.insert("numbers", "n", [(1,), (2,)])
        tx.send("DELETE FROM numbers WHERE n = ?", 1)
        return tx.run("SELECT n FROM numbers"), before()

    assert numbers.write(work) == ([(2,)], [(0,)])


def test_a_statement_that_fails_beside_the_commit_fails_its_whole_transaction(numbers):
    def work(tx, *values):
        tx.run("SELECT 1")
        for value in values:
            tx.insert("numbers", "n", [(value,)])

    with pytest.raises(psycopg.errors.UniqueViolation):
        numbers.write(work, 1, 2, 1, 3)
    numbers.write(work, 4)
    assert stored(numbers) == [4]


def test_a_transaction_that_hides_an_error_does_not_commit(numbers):
    def work(tx):
        tx.run("SELECT 1")
        tx.insert("numbers", "n", [(1,)])
        with suppress(psycopg.Error):
            tx.run("SELECT ?", "text with \0 cannot be sent")
        tx.insert("numbers", "n", [(2,)])

    with pytest.raises(psycopg.errors.InFailedSqlTransaction):
        numbers.write(work)
    assert stored(numbers) == []


def test_an_error_early_in_a_long_round_trip_commits_nothing(numbers):
    def work(tx):
        tx.run("SELECT 1")
        tx.insert("numbers", "n", [(1,), (1,)])
        tx.insert("numbers", "n", [(n,) for n in range(2, 3000)])

    with pytest.raises(psycopg.errors.UniqueViolation):
        numbers.write(work)
    assert stored(numbers) == []


def test_a_replica_that_freezes_halfway_through_a_long_round_trip_loses_its_locks(postgres, monkeypatch):
    monkeypatch.setattr("demur.db.postgres._FROZEN_SECONDS", 0.5)
    url, take_lock = postgres.new_database(), "SELECT 1 FROM pg_advisory_xact_lock(1)"
    with TcpProxy(postgres.port) as proxy, closing(connect(proxy.url(url))) as frozen, closing(connect(url)) as other:
        other.write(lambda tx: tx.run_script("CREATE TABLE blobs (value BLOB)"))
        proxy.silent_from = b"freezes here"

        def freeze():
            with frozen.transaction(write=True, seconds=1.01) as tx:
                tx.run(take_lock)
                tx.insert("blobs", "value", [(b"small",)])
                tx.insert("blobs", "value", [(bytes(20_000) + b"freezes here" * 2000,)])

        with pytest.raises(DatabaseUnavailable):
            freeze()
        assert other.write(lambda tx: (tx.value(take_lock), tx.value("SELECT count(*) FROM blobs"))) == (1, 0)


def test_a_connection_forgets_its_prepared_statements_when_it_has_too_many(numbers):
    def work(tx):
        tx.run("SELECT 1")
        for n in [*range(150), 0]:
            tx.insert("numbers", "n", [(n,)], f"ON CONFLICT (n) DO UPDATE SET n = {n - 1}")
        return tx.value("SELECT count(*) FROM pg_prepared_statements")

    assert 0 < numbers.write(work) <= 100
    assert stored(numbers) == [-1, *range(1, 150)]


def test_the_clock_is_never_behind_what_a_read_has_seen_nor_ahead_of_the_server(numbers):
    clock = "SELECT date_part('epoch', clock_timestamp())"
    seen, now, later = numbers.read(lambda tx: (tx.value(clock), tx.now(), tx.value(clock)))
    assert seen <= now <= later
