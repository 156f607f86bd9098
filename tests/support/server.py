"""The real service, as a process on loopback, or on a host of the tests' own network."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from itertools import count

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.forking import Forked
from tests.support.network import LOOPBACK

# Below the range that the system hands to clients, and apart for each of pytest's processes.
_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
_ports = count(20_000 + _worker % 6 * 2000 + os.getpid() % 15 * 100)


def free_port():
    for port in _ports:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError


def wait_until(condition, seconds=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.02)
    return value


class Client(httpx.Client):
    """Each call checks the status, and returns the JSON."""

    def __init__(self, url, key=None):
        headers = {"authorization": f"Bearer {key}"} if key else {}
        # Plain HTTP, so loading the certificate store for each client would only take time.
        super().__init__(base_url=url, headers=headers, timeout=60, trust_env=False, verify=False)

    def call(self, method, path, body=None, status=200, **options):
        response = self.request(method, path, json=body, **options)
        assert response.status_code == status, response.text
        return response.json()

    def read(self, path, status=200, /, **params):
        return self.call("GET", path, status=status, params=params)

    def predict(self, model, instances, status=200, headers=None, **more):
        answer = self.call(
            "POST", f"/v1/models/{model}/predict", {"instances": instances, **more}, status, headers=headers
        )
        return answer["decisions"] if status == 200 else answer

    def claim(self, model=None, reviewer="r1", **more):
        return self.call("POST", "/v1/reviews/claim", {"reviewer": reviewer, "model": model, **more})["reviews"]

    def act(self, review, action, status=200, **more):
        return self.call("POST", f"/v1/reviews/{review['id']}/{action}", {"lease": review["lease"], **more}, status)

    def decision(self, decision, status=200, **params):
        return self.read(f"/v1/decisions/{decision['id']}", status, **params)

    def reviews(self, **params):
        found, cursor = [], ""
        while cursor is not None:
            page = self.read("/v1/reviews", **{"limit": 1000, **params}, cursor=cursor)
            found, cursor = found + page["reviews"], page["next_cursor"]
        return found

    def events(self):
        found, page = [], {"next_cursor": ""}
        while (page := self.read("/v1/events", cursor=page["next_cursor"], limit=1000))["events"]:
            found += page["events"]
        return found

    def metric(self, name, **labels):
        """The sum of the matching samples, or None if there is none."""
        text = self.get("/metrics").raise_for_status().text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        values = [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]
        return sum(values) if values else None


class Server:
    """`demur serve` on `folder`/models. The database is `folder`/demur.db unless one is given.

    Under pytest it is forked, unless it is `fresh`: a new interpreter, as a user starts it. Ask for that in a test of
    how the process starts or ends. Workers, a `command`, a `preexec_fn` and Python's own variables imply it, and so
    does a program to run it `under`.
    """

    may_fork = False  # Benchmarks measure the process as users run it.

    def __init__(
        self,
        folder,
        *options,
        database=None,
        env=None,
        command=None,
        preexec_fn=None,
        probe="/readyz",
        fresh=False,
        host=LOOPBACK,
        under=(),
    ):
        for_python = any(name.startswith("PYTHON") for name in env or ())
        fresh = fresh or "--workers" in options or command or preexec_fn or for_python or under
        self._forked, self._probe, self.host, self._under = self.may_fork and not fresh, probe, host, under
        self.folder, self.models, self.port = folder, folder / "models", free_port()
        self.models.mkdir(parents=True, exist_ok=True)
        self.database = database or f"sqlite:///{folder}/demur.db"
        self.url = f"http://{host.address}:{self.port}"
        self.log_path = folder / f"server-{self.port}.log"
        arguments = command or ["serve", self.models, "--database", self.database]
        options += ("--host", host.address, "--allow-anonymous") if host.namespace else ()
        self._arguments = [str(part) for part in (*arguments, "--port", self.port, *options)]
        self._env = (
            {k: v for k, v in os.environ.items() if not k.startswith("DEMUR_")}
            | {"TMPDIR": str(folder), "XDG_DATA_HOME": str(folder / "data")}
            | (env or {})
        )
        self._preexec_fn = preexec_fn
        self._clients = []
        self.api = self.client()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        for client in self._clients:
            client.close()

    def client(self, key=None):
        self._clients.append(Client(self.url, key))
        return self._clients[-1]

    def launch(self):
        with self.log_path.open("a") as log, self.host.entered():
            if self._forked:
                self.process = Forked(self._arguments, self.folder, self._env, self.log_path, self.host)
                return
            self.process = subprocess.Popen(
                [*self._under, sys.executable, "-m", "demur", *self._arguments],
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=self._env,
                start_new_session=True,
                preexec_fn=self._preexec_fn,
            )

    def start(self):
        self.launch()
        self.wait_until_ready()

    def wait_until_ready(self):
        def ready():
            assert self.process.poll() is None, self.output
            with contextlib.suppress(httpx.TransportError):
                return self.api.get(self._probe).is_success

        wait_until(ready, 60)

    def kill(self):
        """kill -9 of the service and its workers."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()  # Right after a fork, it has no group yet.
        self.process.wait()

    def restart(self):
        """Whatever outlives the crash must come from the disk, so the next process is always fresh."""
        self.kill()
        wait_until(self.port_is_free)
        self._forked = False
        self.start()

    def port_is_free(self):
        with self.host.entered(), contextlib.suppress(OSError), socket.create_server((self.host.address, self.port)):
            return True
        return False

    def workers(self):
        """The worker processes that are alive and have said that they serve."""
        alive = []
        for pid in map(int, re.findall(r'"message": "serving", "pid": (\d+),', self.output)):
            with contextlib.suppress(ProcessLookupError, psutil.NoSuchProcess):
                if os.getpgid(pid) == self.process.pid and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    alive.append(psutil.Process(pid))
        return alive

    @property
    def output(self):
        return self.log_path.read_text()

    @property
    def log(self):
        return [json.loads(line) for line in self.output.split("\n")[:-1] if line.startswith("{")]
