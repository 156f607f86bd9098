"""PostgreSQL that is silent, frozen, read-only, locked or behind a pooler."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from tests.support.bundles import write_claims
from tests.support.postgres import Postgres, pgbouncer
from tests.support.server import Server, wait_until
from tests.support.tcp_proxy import TcpProxy

UNSURE = [0.5, "gold"]
OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'demur'"


@pytest.fixture
def folder(tmp_path):
    write_claims(tmp_path / "models" / "claims", "audit_rate = 0")
    return tmp_path


def predicts(api):
    return api.post("/v1/models/claims/predict", json={"instances": [UNSURE]}).is_success


def test_silent_connections_are_replaced_and_a_scrape_says_when_all_are_silent(folder, postgres):
    with TcpProxy(postgres.port) as proxy, Server(folder, database=proxy.url(postgres.new_database())) as server:
        api = server.api
        assert predicts(api)
        proxy.silence_open_connections()
        wait_until(lambda: predicts(api), 15)

        proxy.silent_to_new = True
        proxy.silence_open_connections()
        api.timeout = 5  # as Prometheus might
        assert [api.metric("demur_database_up") for _ in range(2)] == [0, 0]
        proxy.silent_to_new, api.timeout = False, 60
        wait_until(lambda: predicts(api) and api.metric("demur_database_up"), 15)


def test_frozen_backends_are_replaced(folder, postgres):
    url = postgres.new_database()
    with Server(folder, database=url) as server, psycopg.connect(url, autocommit=True) as admin, ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(8))

        def fill_the_pool():
            list(pool.map(lambda i: server.api.claim() if i % 2 else server.api.reviews(), range(16)))
            return len(backends := admin.execute(f"SELECT pid {OTHERS}").fetchall()) >= 5 and backends

        for (backend,) in wait_until(fill_the_pool):
            os.kill(backend, signal.SIGSTOP)
            stack.callback(os.kill, backend, signal.SIGCONT)
        wait_until(lambda: predicts(server.api) and server.api.get("/v1/reviews").is_success, 15)


def test_a_standby_is_not_used_until_it_is_promoted(folder, postgres, demur):
    with Postgres() as primary:
        url = primary.new_database()
        with Postgres(standby_of=primary) as standby:
            both = url.replace(f":{primary.port}/", f":{primary.port},127.0.0.1:{standby.port}/")
            with Server(folder, database=both) as server:
                api = server.api
                assert predicts(api)
                primary.crash()
                assert not predicts(api)
                assert api.metric("demur_database_up") == 0
                primary.start()
                wait_until(lambda: predicts(api), 15)

                demur("backup", folder / "copy.db", "--database", url.replace(str(primary.port), str(standby.port)))
                primary.crash()
                standby.promote()
                wait_until(lambda: predicts(api), 15)


def test_a_replica_that_lost_the_database_as_it_started_does_not_deny_that_its_models_exist(folder, postgres):
    url = postgres.new_database(migrated=True)
    with psycopg.connect(url) as blocker:
        blocker.execute("LOCK TABLE model_settings")
        with Server(folder, database=f"{url}?options=-clock_timeout%3D50", probe="/healthz") as server:
            server.api.predict("claims", [UNSURE], status=503)
            blocker.rollback()
            wait_until(lambda: predicts(server.api))
            server.api.predict("other", [UNSURE], status=404)


@pytest.mark.skipif(not (pgbouncer() or os.environ.get("CI")), reason="PgBouncer is not installed")
def test_everything_works_behind_a_pooler_in_transaction_mode(folder, postgres, demur):
    with postgres.pooled(postgres.new_database()) as url, Server(folder, database=url) as server:
        api = server.api

        def case(number):
            api.predict("claims", [UNSURE])
            (review,) = api.claim("claims", f"r{number}", wait_seconds=20)
            api.act(review, "resolve", label="bad")

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(case, range(40)))
        assert len(api.events()) == 40
        demur("backup", folder / "copy.db", "--database", url)


def test_predictions_go_on_while_every_reviewer_and_reader_waits_for_a_lock(folder, postgres):
    url = postgres.new_database()
    with Server(folder, "--database-connections", 4, database=url) as server, ThreadPoolExecutor(16) as pool:
        api = server.api
        api.predict("claims", [UNSURE] * 8)
        reviews = api.claim(limit=8)
        with psycopg.connect(url) as blocker, psycopg.connect(url, autocommit=True) as admin:
            blocker.execute("LOCK TABLE verdicts, events")
            waiting = [pool.submit(api.act, review, "resolve", label="bad") for review in reviews]
            waiting += [pool.submit(api.events) for _ in range(8)]
            wait_until(lambda: admin.execute(f"SELECT 1 {OTHERS} AND wait_event_type = 'Lock'").rowcount >= 2)
            assert predicts(api)
            assert server.client("unknown, so that the keys are read").get("/v1/models").is_success
            assert not any(request.done() for request in waiting)
            assert admin.execute(f"SELECT 1 {OTHERS}").rowcount <= 4
        for request in waiting:
            request.result()


def test_verdicts_are_taken_while_the_event_counter_is_held_and_their_events_follow(folder, postgres):
    url = postgres.new_database()
    with Server(folder, database=url) as server, psycopg.connect(url, autocommit=True) as frozen:
        api = server.api
        api.predict("claims", [UNSURE] * 4)
        first, *others, last = reviews = api.claim(limit=4)
        api.act(first, "resolve", label="bad")
        with frozen.transaction():
            frozen.execute("SELECT FROM event_counter FOR UPDATE")
            for review in others:
                api.act(review, "resolve", label="bad")
        assert [event["decision"] for event in api.read("/v1/events")["events"]] == [r["id"] for r in reviews[:3]]

        with frozen.transaction():
            frozen.execute("SELECT FROM event_counter FOR UPDATE")
            api.act(last, "resolve", label="bad")
        wait_until(lambda: frozen.execute("SELECT FROM events").rowcount == 4)  # although nobody reads the feed
