"""Steady predictions and 20 simulated reviewers, while processes are killed and the database crashes.

The harness restarts only what a supervisor would: a `demur serve` that is gone, and the database server.
"""

import contextlib
import random
import threading
import time
import uuid
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import combinations

import httpx
import psutil

from demur.db import connect
from demur.records import results
from tests.support.bundles import write_claims
from tests.support.receiver import Receiver
from tests.support.server import Server, wait_until

REVIEWERS = 20
LEASE_SECONDS = 2.0
PATIENCE_SECONDS = 120


class Traffic:
    """The clients, and all that they were told."""

    def __init__(self, servers, seed):
        self.servers, self.seed = servers, seed
        self.predicting, self.reviewing = threading.Event(), threading.Event()
        self.answered, self.verdicts, self.feed = {}, {}, []
        self.leases = defaultdict(list)  # by review: [start, end, when it came]; a released one ends at its start
        self.retries = Counter()

    def _caller_of_any_replica(self, rng):
        clients = [server.client() for server in self.servers]

        def call(method, path, body=None, **options):
            deadline = time.monotonic() + PATIENCE_SECONDS
            while time.monotonic() < deadline:
                try:
                    response = rng.choice(clients).request(method, path, json=body, **options)
                    if response.status_code != 503:
                        assert response.status_code in (200, 409), response.text
                        return response
                    self.retries["503"] += 1
                except httpx.TransportError:
                    self.retries["no answer"] += 1
                time.sleep(0.2)
            raise AssertionError(f"the service did not recover within {PATIENCE_SECONDS} s")

        return call

    def predict(self, number):
        rng = random.Random(f"{self.seed} caller {number}")
        call = self._caller_of_any_replica(rng)
        while self.predicting.is_set():
            question = {"instances": [[rng.gauss(0, 4), "gold"] for _ in range(rng.randint(1, 5))]}
            response = call(
                "POST", "/v1/models/claims/predict", question, headers={"idempotency-key": str(uuid.uuid4())}
            )
            self.answered.update((decision["id"], decision) for decision in response.json()["decisions"])
            time.sleep(0.04)

    def review(self, number):
        rng = random.Random(f"{self.seed} reviewer {number}")
        call = self._caller_of_any_replica(rng)
        question = {"reviewer": f"r{number}", "lease_seconds": LEASE_SECONDS, "wait_seconds": 1}
        while self.reviewing.is_set():
            for review in call("POST", "/v1/reviews/claim", question).json()["reviews"]:
                end = datetime.fromisoformat(review["lease_expires_at"]).timestamp()
                self.leases[review["id"]].append(held := [end - LEASE_SECONDS, end, time.time()])
                path, lease, habit = f"/v1/reviews/{review['id']}", {"lease": review["lease"]}, rng.random()
                if habit < 0.05:
                    held[1] = held[0]
                    call("POST", f"{path}/release", lease)
                    continue
                time.sleep(LEASE_SECONDS * 1.2 if habit < 0.1 else rng.uniform(0, 0.3))  # some answer too late
                if (
                    habit > 0.9
                    and (renewed := call("POST", f"{path}/renew", lease | {"lease_seconds": LEASE_SECONDS})).is_success
                ):
                    held[1] = datetime.fromisoformat(renewed.json()["lease_expires_at"]).timestamp()
                label = rng.choice(["bad", "good"])
                if call("POST", f"{path}/resolve", lease | {"label": label}).is_success:
                    assert review["id"] not in self.verdicts, "two verdicts on one review were both taken"
                    self.verdicts[review["id"]] = label

    def follow(self):
        call, cursor = self._caller_of_any_replica(random.Random(self.seed)), ""
        while True:
            last = not self.reviewing.is_set()
            page = call("GET", "/v1/events", params={"cursor": cursor, "wait": 0.5}).json()
            self.feed += page["events"]
            cursor = page["next_cursor"]
            if last and not page["events"]:
                return


def run(folder, kills, postgres=None, database_crashes=0, seed=0):
    """Two replicas on `postgres`, or two workers on SQLite. Returns what was done, and the counts that must be 0."""
    rng, receiver = random.Random(seed), Receiver()
    write_claims(folder / "models" / "claims", f"audit_rate = 0.05\naudits_per_day = 100000\n{receiver.settings}")
    if postgres:
        url = postgres.new_database()
        servers = [Server(folder, database=url, env=receiver.env, fresh=True) for _ in range(2)]
    else:
        servers = [Server(folder, "--workers", 2, env=receiver.env)]
    traffic = Traffic(servers, seed)
    faults = ["kill"] * kills + ["database"] * database_crashes
    rng.shuffle(faults)

    with contextlib.ExitStack() as stack:
        for running in (receiver, *servers):
            stack.enter_context(running)
        wait_until(lambda: sum(len(server.workers()) for server in servers) == 2, 60)  # One is enough to be ready.
        pool = stack.enter_context(ThreadPoolExecutor(REVIEWERS + 4))
        for flag in (traffic.predicting, traffic.reviewing):
            flag.set()
            stack.callback(flag.clear)
        callers = [pool.submit(traffic.predict, number) for number in range(3)]
        others = [pool.submit(traffic.follow), *(pool.submit(traffic.review, number) for number in range(REVIEWERS))]

        started, recoveries = time.monotonic(), []
        for number, fault in enumerate(faults):
            time.sleep(rng.uniform(0.5, 1.5))
            recoveries.append(
                _crash(postgres, servers) if fault == "database" else _kill(rng.choice(servers), number, rng)
            )
        time.sleep(0.5)
        traffic.predicting.clear()
        for caller in callers:
            caller.result()
        api = servers[0].api
        wait_until(lambda: any(task.done() for task in others) or not api.reviews(), PATIENCE_SECONDS)
        traffic.reviewing.clear()
        for task in others:
            task.result()
        wait_until(lambda: api.metric("demur_webhook_deliveries_pending") == 0, PATIENCE_SECONDS)
        done = {
            "seconds": round(time.monotonic() - started),
            "kills": kills,
            "database crashes": database_crashes,
            "decisions": len(traffic.answered),
            "verdicts": len(traffic.verdicts),
            "events": len(traffic.feed),
            "webhook requests": len(receiver.attempts),
            "retries": dict(traffic.retries),
            "longest recovery, seconds": round(max(recoveries), 1),
        }
        return done, _violations(traffic, servers, receiver)


def _kill(server, number, rng):
    """Returns the seconds until it is whole again."""
    started, workers = time.monotonic(), server.workers()
    if len(workers) > 1 and number % 3 == 0:
        (victim := rng.choice(workers)).kill()
        wait_until(lambda: victim not in server.workers())
    elif len(workers) > 1 and number % 3 == 1:
        server.process.kill()  # the parent alone: its workers must give up the port by themselves
        server.process.wait()
        wait_until(server.port_is_free, 60)
        server.start()
        for orphan in workers:
            with contextlib.suppress(psutil.NoSuchProcess):
                orphan.kill()
    else:
        server.restart()
    wait_until(lambda: len(server.workers()) == len(workers), 60)
    return time.monotonic() - started


def _crash(postgres, servers):
    postgres.crash()
    time.sleep(1)
    postgres.start()
    started = time.monotonic()
    for server in servers:
        wait_until(lambda server=server: server.api.get("/v1/reviews?limit=1").is_success, 60)
    return time.monotonic() - started


def _overlap(earlier, later):
    """A lease starts when its claim does, so another may be taken and released before that claim finds the review."""
    start, end, _ = later
    return start < earlier[1] - 1e-3 and (end > start or start > earlier[2])


def _violations(traffic, servers, receiver):
    answered, verdicts, api = traffic.answered, traffic.verdicts, servers[0].api
    with ThreadPoolExecutor(4) as pool:
        stored = dict(
            zip(answered, pool.map(lambda id_: api.get(f"/v1/decisions/{id_}").json(), answered), strict=True)
        )
    with contextlib.closing(connect(servers[0].database)) as database:
        in_store = sum(
            results.count(row[0]) for row in database.read(lambda tx: tx.run("SELECT results FROM requests"))
        )
    # A verdict is news unless it confirms an audited label.
    news = Counter(id_ for id_, label in verdicts.items() if label != answered[id_]["label"])
    announced = Counter(event["decision"] for event in traffic.feed)
    return {
        "answered decisions lost": sum(stored[id_].get("confidence") != d["confidence"] for id_, d in answered.items()),
        "decisions stored twice": in_store - len(answered),
        "verdicts lost": sum(stored[id_].get("label") != label for id_, label in verdicts.items()),
        "rejected decisions never reviewed": sum(d["queued"] and id_ not in verdicts for id_, d in answered.items()),
        "overlapping leases": sum(
            _overlap(*pair) for held in traffic.leases.values() for pair in combinations(sorted(held), 2)
        ),
        "events missing or repeated in the feed": (news - announced).total() + (announced - news).total(),
        "events not delivered": sum(receiver.delivered.get(event["id"]) != event for event in traffic.feed),
        "unexpected errors logged": sum("exception" in entry for server in servers for entry in server.log),
    }
