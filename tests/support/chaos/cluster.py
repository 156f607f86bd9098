"""The replicas and the learner, and a supervisor that starts again whichever has ended."""

import contextlib
import json
import os
import signal
import threading

import psutil

from tests.support.chaos import clock
from tests.support.forking import Forked
from tests.support.server import Server

# `demur serve` and `demur learn` end with 1 if they cannot reach the database at their start.
_EXCUSED = ("the database cannot be", "the database did not answer")


class Learner:
    """`demur learn`, with the methods of `Server` that the supervisor uses."""

    def __init__(self, beside, host):
        self.host, self._folder, self.log_path = host, beside.folder, beside.folder / "learner.log"
        cache = beside.folder / "cache-of-learner"
        self._arguments = ["learn", str(beside.models), "--database", beside.database, "--cache-dir", str(cache)]

    def launch(self):
        self.log_path.touch()
        self.process = Forked(self._arguments, self._folder, dict(os.environ), self.log_path, self.host)

    kill = Server.kill


class Cluster:
    """Two replicas on PostgreSQL. Without a `database`, one service with two workers on SQLite."""

    def __init__(self, folder, database, new_host, env):
        self.workers_each, options = (1, ()) if database else (2, ("--workers", 2))
        options += ("--trial-seconds", 600)  # A trial may be frozen.
        self.replicas = [
            Server(folder, "--cache-dir", folder / f"cache-{n}", *options, database=database, env=env, host=new_host())
            for n in range(2 // self.workers_each)
        ]
        self.learner = Learner(self.replicas[0], new_host())
        self.members = [*self.replicas, self.learner]
        self.reserved = {member: threading.Lock() for member in self.members}  # by one fault at a time
        self._changing, self._stopping = threading.Lock(), threading.Event()
        self._supervisor, self._exits = threading.Thread(target=self._supervise), []

    def __enter__(self):
        with contextlib.ExitStack() as self._stack:
            for replica in self.replicas:
                replica.launch()
                self._stack.push(replica)
                self.await_whole(replica)
            self.learner.launch()
            self._stack.callback(self.learner.kill)
            self._stack = self._stack.pop_all()
        self._supervisor.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._supervisor.join()
        self._stack.close()

    def is_whole(self, replica):
        with self._changing:
            return replica.process.poll() is None and len(replica.workers()) == self.workers_each

    def await_whole(self, replica):
        clock.wait_for("a replica to serve", lambda: self.is_whole(replica))

    def kill(self, member, group=True):
        """kill -9. Returns False if it had ended already. Without `group`, its workers are left as orphans."""
        with self._changing:
            if alive := member.process.poll() is None:
                member.kill() if group else member.process.kill()
                member.process.wait()
            return alive

    def processes_of_learner(self):
        with self._changing, contextlib.suppress(psutil.NoSuchProcess):
            return [learner := psutil.Process(self.learner.process.pid), *learner.children()]
        return []

    def errors(self):
        """Exceptions in the logs, and processes that ended by themselves."""
        lines = [line for member in self.members for line in member.log_path.read_text().splitlines()]
        logged = [json.loads(line) for line in lines if '"exception": ' in line and line.endswith("}")]
        return [*logged, *(line for line in lines if line.startswith("Traceback")), *self._exits]

    def _supervise(self):
        while not self._stopping.wait(0.03):
            with self._changing:
                for member in self.members:
                    if (status := member.process.poll()) is not None:
                        self._restart(member, status)

    def _restart(self, member, status):
        if member in self.replicas and not member.port_is_free():  # Orphaned workers must give it up by themselves.
            return
        if status != -signal.SIGKILL:
            last_words = member.log_path.read_text()[-400:]
            if not any(cause in last_words for cause in _EXCUSED):
                self._exits.append(f"it ended with {status}: {last_words}")
        member.kill()
        member.launch()
