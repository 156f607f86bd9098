"""Killed processes, a database that is down, locked or full, and more load than the service can take."""

import resource
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import apsw
import httpx
import pytest

from demur.db import connect
from demur.records import ids
from tests.support.bundles import write_claims
from tests.support.postgres import Postgres
from tests.support.server import Server, wait_until

SURE, UNSURE = [9, "gold"], [0.5, "gold"]


@pytest.fixture
def folder(tmp_path):
    write_claims(tmp_path / "models" / "claims", "audit_rate = 0")
    return tmp_path


@pytest.fixture
def own_postgres(postgres):
    """One that a test may crash. Asking for `postgres` skips it where that cannot run."""
    with Postgres() as server:
        yield server


def predict(api, **more):
    return api.post("/v1/models/claims/predict", json={"instances": [UNSURE], **more})


def assert_unavailable(response):
    assert (response.status_code, response.headers["retry-after"]) == (503, "1")
    assert response.headers["content-type"] == "application/problem+json"


def test_a_worker_that_dies_during_its_health_check_is_replaced_without_waiting_for_the_check(folder):
    with Server(folder, "--workers", 2) as server:
        victim, _ = wait_until(lambda: len(workers := server.workers()) == 2 and workers)
        victim.suspend()
        time.sleep(0.7)  # The parent asks twice a second, and waits 30 s for an answer.
        victim.kill()
        wait_until(lambda: not victim.is_running(), 15)  # The parent has collected it.


def test_a_verdict_and_a_request_that_are_sent_again_after_a_restart_count_once(folder, database_url):
    with Server(folder, database=database_url) as server:
        api, key = server.api, {"idempotency-key": "k"}
        (decision,) = api.predict("claims", [UNSURE], headers=key)
        (review,) = api.claim()
        api.act(review, "resolve", label="bad")
        server.restart()
        api.act(review, "resolve", label="bad")
        assert api.predict("claims", [UNSURE], headers=key) == [decision]
        assert [entry["action"] for entry in api.decision(decision)["history"]].count("verdict") == 1
        assert len(api.events()) == 1


def test_while_postgresql_is_down_nothing_is_answered_and_afterwards_all_is(folder, own_postgres):
    with Server(folder, database=own_postgres.new_database()) as server:
        api = server.api
        (decision,) = api.predict("claims", [UNSURE])
        own_postgres.crash()
        assert_unavailable(predict(api))
        assert_unavailable(api.get("/v1/models"))  # keys that cannot be read never mean an open service
        assert all(api.get(path).is_success for path in ("/healthz", "/readyz", "/docs", "/openapi.json"))
        assert (api.metric("demur_database_up"), api.metric("demur_reviews_pending")) == (0, None)
        own_postgres.start()
        wait_until(lambda: predict(api).is_success)
        assert api.claim()[0]["id"] == decision["id"]


def test_a_locked_sqlite_file_gives_503_and_stores_nothing(folder):
    with Server(folder) as server, closing(apsw.Connection(str(folder / "demur.db"))) as other:
        other.set_busy_timeout(5000)
        other.execute("BEGIN IMMEDIATE")
        assert_unavailable(predict(server.api))
        other.execute("ROLLBACK")
        (decision,) = server.api.predict("claims", [UNSURE])
        assert [review["id"] for review in server.api.reviews()] == [decision["id"]]


def test_on_a_full_disk_nothing_is_answered_that_was_not_stored(folder):
    with Server(folder) as server:
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
        responses = [predict(server.api, context=["x" * 30_000]) for _ in range(40)]
        answered = [response.json()["decisions"][0]["id"] for response in responses if response.is_success]
        assert 0 < len(answered) < 30
        for response in responses[len(answered) :]:
            assert_unavailable(response)

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        answered.append(server.api.predict("claims", [UNSURE])[0]["id"])
        server.restart()
        assert [review["id"] for review in server.api.reviews()] == answered


def test_bodies_in_flight_are_bounded_and_their_room_comes_back(folder):
    head = b"POST /v1/models/claims/predict HTTP/1.1\r\nhost: localhost\r\ncontent-length: 16000001\r\n\r\n"
    large = {"instances": [UNSURE] * 100, "context": ["x" * 60_000] * 100}
    with Server(folder) as server:
        hogs = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(3)]
        for hog in hogs:
            hog.sendall(head + b" " * 16_000_000)
        wait_until(lambda: predict(server.api, **large).status_code == 503)
        assert predict(server.api).is_success
        for hog in hogs:
            hog.close()
        wait_until(lambda: predict(server.api, **large).is_success)


def test_an_idle_client_is_kept_for_as_long_as_keep_alive_says(folder):
    with (
        Server(folder, env={"DEMUR_KEEP_ALIVE": "1"}) as server,
        socket.create_connection(("127.0.0.1", server.port), timeout=8) as connection,
    ):
        connection.sendall(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n")
        assert connection.makefile("rb").read().startswith(b"HTTP/1.1 200")  # It reads until the server hangs up.


def test_clients_that_send_slowly_or_without_end_are_cut_off(folder):
    post = b"POST /v1/models/claims/predict HTTP/1.1\r\nhost: localhost\r\n"
    clients = {
        "silent": (b"", b"", b""),
        "slow head": (post + b"x: ", b"y", b""),
        "endless head": (post + b"x: ", b"y" * 50_000, b"HTTP/1.1 400"),
        "slow body": (post + b"content-length: 9000\r\n\r\n", b" ", b"HTTP/1.1 408"),
        "endless body": (
            post + b"transfer-encoding: chunked\r\n\r\n",
            b"200000\r\n" + b" " * (2 << 20) + b"\r\n",
            b"HTTP/1.1 413",
        ),
    }

    def heard(start, again):
        """Sends `again` until the server hangs up."""
        answer = b""
        with socket.create_connection(("127.0.0.1", server.port), timeout=0.1) as connection:
            connection.sendall(start)
            for _ in range(400):
                try:
                    if not (part := connection.recv(4096)):
                        return answer
                    answer += part
                except TimeoutError:
                    connection.settimeout(5)
                    with suppress(ConnectionError):
                        connection.sendall(again)
                    connection.settimeout(0.1)
                except ConnectionError:
                    return answer
        return None

    with Server(folder) as server, ThreadPoolExecutor(len(clients)) as pool:
        answers = {name: pool.submit(heard, start, again) for name, (start, again, _) in clients.items()}
        assert predict(server.api).is_success
        assert {name: answer.result()[:12] for name, answer in answers.items()} == {k: v[2] for k, v in clients.items()}


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_answers_what_was_taken_in_ends_long_polls_and_exits_with_0(folder, workers):
    answered, busy = [], threading.Event()

    def keep_predicting():
        try:
            while True:
                answered.extend(decision["id"] for decision in server.api.predict("claims", [SURE]))
                if len(answered) > 200:
                    busy.set()
        except httpx.TransportError:
            return

    with Server(folder, "--workers", workers) as server, ThreadPoolExecutor(9) as pool:
        wait_until(lambda: len(server.workers()) == workers)
        polling = pool.submit(server.api.claim, wait_seconds=100)
        callers = [pool.submit(keep_predicting) for _ in range(8)]
        assert busy.wait(60)
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(60) == 0
        assert polling.result() == []
        for caller in callers:
            caller.result()
    with closing(connect(server.database)) as database:
        stored = database.read(lambda tx: tx.run("SELECT id FROM requests"))
        mask = database.write(ids.load_mask)
    assert {mask(f"{request}-0") for (request,) in stored} == set(answered)
