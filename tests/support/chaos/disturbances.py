"""The faults other than kills, one after another. Kills go on meanwhile, but spare one replica, which must recover.

Each disturbance is a context manager. Its block begins when the fault has ended, and waits for that replica's answer.
"""

import signal
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle

import psutil

from tests.support.chaos import clock

OF_NETWORK = ("packet_loss", "partition")
OF_POSTGRES = ("failover", "database_crash", "frozen_database")
OF_PROCESSES = ("frozen_replica", "frozen_learner")


class Disturbances:
    def __init__(self, cluster, databases, network, clients, rng):
        """`databases` and `network` may be None. The network's first host is the clients'."""
        self._cluster, self._databases, self._network, self._clients, self._rng = (
            cluster,
            databases,
            network,
            clients,
            rng,
        )
        self.recovery_seconds = defaultdict(list)  # by kind

    def run(self, kinds, stop):
        """It does each kind once at least, and goes round until it is told to stop."""
        time.sleep(2)
        for kind in cycle(kinds):
            with self._cluster.reserved[spared := self._rng.choice(self._cluster.replicas)]:
                self._cluster.await_whole(spared)
                with getattr(self, kind)(spared):
                    ended = clock.now()
                    self._clients.predict(self._rng, only=spared)
                    self.recovery_seconds[kind].append(clock.now() - ended)
            if self._databases:
                self._databases.await_standby()
            if stop.wait(self._rng.uniform(3, 10)) and len(self.recovery_seconds) == len(kinds):
                return

    @contextmanager
    def packet_loss(self, replica):
        hosts = self._network.hosts
        with self._network.dropping(self._rng.choice([[replica.host], hosts]), hosts, self._rng.choice([5, 15, 30])):
            self._last()
        yield

    @contextmanager
    def partition(self, replica):
        """Half of them go one way only, so that a request arrives and its answer does not."""
        hosts, databases = self._network.hosts, self._databases
        cuts = [([replica.host], hosts[:1])]
        if databases:
            primary = [databases.primary.host]
            cuts += [(primary, [replica.host]), (primary, [databases.standby.host]), (primary, hosts)]
            cuts += [(primary, [self._cluster.learner.host]), ([replica.host], hosts)]
        with self._network.dropping(*self._rng.choice(cuts), both_ways=self._rng.random() < 0.5):
            self._last()
        yield

    @contextmanager
    def frozen_replica(self, replica):
        """Of two workers, one is frozen."""
        with _frozen([self._rng.choice(replica.workers())]):
            self._last()
        yield

    @contextmanager
    def frozen_learner(self, _):
        """At times this outlasts the lease of its training."""
        with self._cluster.reserved[self._cluster.learner], _frozen(self._cluster.processes_of_learner()):
            self._last()
            self._last()
        yield

    @contextmanager
    def frozen_database(self, _):
        parent = psutil.Process(self._rng.choice([self._databases.primary, self._databases.standby]).pid)
        with _frozen([parent]), _frozen(parent.children()):
            self._last()
        yield

    @contextmanager
    def database_crash(self, _):
        self._databases.primary.crash()
        time.sleep(1)
        self._databases.primary.start()
        yield

    @contextmanager
    def failover(self, _):
        """The primary first loses its standby, so that it holds commits which the standby never gets.

        Then it crashes, or it goes silent and lives on until the replica has found the new one.
        """
        network, old = self._network, self._databases.primary
        with ExitStack() as cuts:
            if network:
                cuts.enter_context(network.dropping([old.host], [self._databases.standby.host]))
                time.sleep(self._rng.uniform(1, 2))
            if network and self._rng.random() < 0.5:
                cuts.enter_context(network.dropping([old.host], network.hosts))
                cuts.callback(old.crash)
            else:
                old.crash()
            self._databases.promote()
            yield

    def _last(self):
        """The service's own limits are 2, 3, 4 and 5 s, and a fault may end before or after each."""
        time.sleep(self._rng.uniform(1, 7))


@contextmanager
def _frozen(processes):
    def send(number):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)
