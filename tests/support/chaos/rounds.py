"""One round: start everything afresh, do the faults, let the service settle, and check."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

from demur.db import connect
from tests.support.chaos import clock, models
from tests.support.chaos.balancer import Balancer, WronglyRefused
from tests.support.chaos.checks import CHECKS
from tests.support.chaos.clients import Clients
from tests.support.chaos.cluster import Cluster
from tests.support.chaos.databases import Databases
from tests.support.chaos.disturbances import OF_NETWORK, Disturbances
from tests.support.chaos.kills import Kills
from tests.support.chaos.record import Record
from tests.support.chaos.stored import Stored
from tests.support.network import LOOPBACK, Network
from tests.support.receiver import Receiver

_CALLERS, _REVIEWERS = 4, 6
_SETTLING_SECONDS = 60
_MOST_REFUSALS = 20
_WEBHOOK_ANSWERS = [(500 if number % 15 == 2 else 204, {}) for number in range(300)]  # Later ones are all 204.
_WORK_LEFT = """SELECT (SELECT count(*) FROM reviews WHERE settled_at IS NULL),
    (SELECT count(*) FROM waiting_events) + (SELECT count(*) FROM deliveries) + (SELECT count(*) FROM live_inbox)"""


def run(folder, postgresql, kills, disturbances=(), seed=0, namespaces=False):
    """Returns what was done, the seconds of each recovery, and each check's violations.

    The seed sets the traffic and the choice of faults. It cannot set their timing, so no two rounds are alike.
    """
    assert namespaces or not set(disturbances) & set(OF_NETWORK)
    with ExitStack() as stack:
        return _Round(stack, folder, postgresql, seed, namespaces).play(kills, disturbances)


class _Round:
    def __init__(self, stack, folder, postgresql, seed, namespaces):
        self._stack, self._seed, self._record = stack, seed, Record()
        self._network = stack.enter_context(Network()) if namespaces else None
        new_host = self._network.add_host if namespaces else lambda: LOOPBACK
        stack.enter_context((own := new_host()).entered())
        self._receiver = stack.enter_context(Receiver(*_WEBHOOK_ANSWERS, address=own.address))
        self._databases = Databases(stack, [new_host() for _ in range(3)]) if postgresql else None
        models.write(folder / "models", self._receiver.settings)
        url = self._databases.url if postgresql else None
        self._cluster = stack.enter_context(Cluster(folder, url, new_host, self._receiver.env))
        self._balancer = Balancer(self._cluster.replicas, self._record)
        self._clients = Clients(self._balancer, self._record, folder)
        self._pool, self._faults_end = stack.enter_context(ThreadPoolExecutor(32)), threading.Event()
        stack.callback(self._stop_threads)

    def play(self, kill_count, kinds):
        clients, began = self._clients, clock.now()
        askers = [self._start(clients.caller, number) for number in range(_CALLERS)]
        askers += [self._start(clients.pusher, 0, self._cluster.reserved), self._start(clients.promoter)]
        reviewers = [self._start(clients.reviewer, name, name) for name in (f"r{n}" for n in range(_REVIEWERS))]
        follower = self._start(clients.follower)

        kills = Kills(self._cluster, self._balancer, kill_count)
        others = Disturbances(self._cluster, self._databases, self._network, clients, self._rng("disturbances"))
        disturbing = self._pool.submit(_persist, others.run, kinds, self._faults_end)
        for killer in [self._start(kills.killer, n, r, self._faults_end) for n, r in enumerate(self._cluster.replicas)]:
            killer.result()
        _finish(self._faults_end, [disturbing])
        seconds = clock.now() - began
        _finish(clients.stop_asking, askers)
        stored = self._settle(reviewers, follower)

        recoveries = {**others.recovery_seconds, "killed worker": kills.worker_seconds}
        done = {"seconds of faults": round(seconds), "kills": kills.done.total()}
        done |= {f"kills of {what}": times for what, times in kills.done.items()}
        done |= {kind.replace("_", " "): len(each) for kind, each in others.recovery_seconds.items()}
        return {
            "done": done | self._traffic(stored),
            "recovery": {
                kind.replace("_", " "): [round(s, 2) for s in each] for kind, each in recoveries.items() if each
            },
            "violations": {name: [str(each) for each in check(self._record, stored)] for name, check in CHECKS.items()},
        }

    def _settle(self, reviewers, follower):
        """Work that is never finished is left for the checks to find."""
        record, cluster = self._record, self._cluster
        with closing(connect(cluster.replicas[0].database)) as database:

            def work_left():
                return database.read(lambda tx: tx.one(_WORK_LEFT))

            def serves_what_is_in_force():
                listed = [self._balancer.call("GET", "/v1/models", only=each).json() for each in cluster.replicas]
                record.served_in_the_end = [(m["name"], m["version"]) for each in listed for m in each["models"]]
                self._stored = database.read(Stored)
                in_force = [(name, self._stored.settings(name)["version"]) for name in sorted(models.MODELS)]
                return record.served_in_the_end == in_force * len(listed)

            _wait(lambda: not work_left()[0])
            _finish(self._clients.stop_reviewing, reviewers)
            _wait(lambda: not work_left()[1])
            _finish(self._clients.stop_following, [follower])
            _wait(serves_what_is_in_force)
        record.delivered = self._receiver.delivered
        record.errors += cluster.errors()
        return self._stored

    def _traffic(self, stored):
        record = self._record
        kept = [(answer, stored.decisions[name]) for name, answer in record.answers.items() if name in stored.decisions]
        return {
            "packets dropped": self._network.dropped_packets if self._network else 0,
            **{f"calls that failed: {how}": times for how, times in record.failed_calls.items()},
            "decisions answered": len(record.answers),
            "decisions first answered to a retry": sum(each.created_at < answer.sent_at for answer, each in kept),
            "decisions stored and never answered": len(stored.decisions) - len(kept),
            "verdicts": len(record.verdicts),
            "labels from feedback": len(record.feedback),
            "events": len(record.feed),
            "webhook requests": len(self._receiver.attempts),
            "pushes": len(record.pushes),
            "promotions by the owner": len(record.promotions),
            "versions learnt": sum(run["version"] is not None for run in stored.runs),
            "promotions by the learner": sum(run["promoted_at"] is not None for run in stored.runs),
        }

    def _rng(self, *name):
        return random.Random(repr((self._seed, name)))

    def _start(self, client, number=0, *arguments):
        return self._pool.submit(_persist, client, self._rng(client.__name__, number), *arguments)

    def _stop_threads(self):
        clients, self._balancer.closed = self._clients, True
        for event in (self._faults_end, clients.stop_asking, clients.stop_reviewing, clients.stop_following):
            event.set()


def _persist(client, *arguments):
    """A client that was wrongly refused starts again, so that the round reaches its checks."""
    for _ in range(_MOST_REFUSALS):
        with suppress(WronglyRefused):
            return client(*arguments)
    return None


def _finish(event, tasks):
    event.set()
    for task in tasks:
        task.result()


def _wait(condition):
    clock.comes_true(condition, _SETTLING_SECONDS, pause=0.2)
