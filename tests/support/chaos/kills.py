"""kill -9, again and again. Most kills are aimed at a moment when the victim has a call in hand."""

import threading
import time
from collections import Counter

from tests.support.chaos import clock

_LEARNER, _STARTING, _REST = 0.06, 0.2, 0.06  # Each is a chance for one kill.


class Kills:
    def __init__(self, cluster, balancer, count):
        self._cluster, self._balancer, self._left = cluster, balancer, threading.Semaphore(count)
        self._victims = []
        self.worker_seconds = []  # until the parent had replaced a killed one

    @property
    def done(self):
        return Counter(self._victims)

    def killer(self, rng, replica, stop):
        """Each replica has one. It rests at times, so that the slower jobs run too."""
        while not stop.is_set() and self._left.acquire(blocking=False):
            victim = self._cluster.learner if rng.random() < _LEARNER else replica
            with self._cluster.reserved[victim]:
                while not (what := self._kill(rng, victim)):
                    time.sleep(0.1)
            self._victims.append(what)
            time.sleep(5 if rng.random() < _REST else 0.1)

    def _kill(self, rng, victim):
        """Returns what it killed, or False if that was not running."""
        cluster = self._cluster
        if victim is cluster.learner:
            return cluster.kill(victim) and "the learner"
        if cluster.workers_each == 1 and rng.random() < _STARTING:
            time.sleep(rng.uniform(0, 0.3))
            what = "a serving replica" if cluster.is_whole(victim) else "a starting replica"
            return cluster.kill(victim) and what
        cluster.await_whole(victim)
        self._balancer.attempt("GET", "/v1/reviews?limit=1", only=victim)  # A first call is slow, and writes nothing.
        time.sleep(rng.uniform(0, 0.5 if cluster.workers_each == 1 else 2))
        self._balancer.await_write(victim)
        time.sleep(rng.uniform(0, 0.03))
        if cluster.workers_each == 1 or len(self._victims) % 4 == 1:
            return cluster.kill(victim) and "a serving replica"
        if len(self._victims) % 4 == 2:
            return cluster.kill(victim, group=False) and "the workers' parent"
        return self._kill_worker(rng, victim)

    def _kill_worker(self, rng, replica):
        (worker := rng.choice(replica.workers())).kill()
        killed_at = clock.now()
        clock.wait_for("a new worker", lambda: not worker.is_running() and self._cluster.is_whole(replica))
        self.worker_seconds.append(clock.now() - killed_at)
        return "a worker"
