"""Loading one server with wrk. Servers run on one core and wrk on another."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.serving.model import FEATURES, instances

SERVER_CORE, LOAD_CORE = 0, 1
Rows = list[list[float]]


class Workload(NamedTuple):
    rows: int
    connections: int

    def __str__(self) -> str:
        return ", ".join(f"{n} {noun}{'s' * (n > 1)}" for n, noun in zip(self, ("row", "connection"), strict=True))


WORKLOADS = CROWD, BATCHES, LONE = Workload(1, 64), Workload(256, 8), Workload(1, 1)


class Run(NamedTuple):
    requests: int
    rate: float
    p50_ms: float
    p99_ms: float


def as_predict(rows: Rows) -> dict[str, Any]:
    return {"instances": rows, "policy": {"max_reject_rate": 0.1}, "probabilities": True}


def by_name(rows: Rows) -> dict[str, Any]:
    return as_predict(rows) | {"instances": [{f"x{i}": value for i, value in enumerate(row)} for row in rows]}


def as_infer(rows: Rows) -> dict[str, Any]:
    data = [value for row in rows for value in row]
    return {"inputs": [{"name": "x", "shape": [len(rows), FEATURES], "datatype": "FP32", "data": data}]}


def as_rows(rows: Rows) -> dict[str, Any]:
    return {"rows": rows}


@cache
def _bodies(body_of: Callable[[Rows], dict[str, Any]], rows: int) -> str:
    bodies = (body_of(instances(rows, seed)) for seed in range(8 if rows > 1 else 500))
    return "".join(json.dumps(body, separators=(",", ":")) + "\n" for body in bodies)


def on_the_servers_core() -> None:
    os.sched_setaffinity(0, {SERVER_CORE})


@dataclass(frozen=True)
class Endpoint:
    url: str
    body_of: Callable[[Rows], dict[str, Any]] = as_predict
    key: str | None = None

    def load(self, workload: Workload, seconds: int, pause_ms: float = 0) -> Run:
        """Raises unless every request was answered with success."""
        headers = ["Content-Type: application/json", *[f"Authorization: Bearer {self.key}"] * bool(self.key)]
        with tempfile.NamedTemporaryFile("w") as file:
            file.write(_bodies(self.body_of, workload.rows))
            file.flush()
            command = ["wrk", "--threads=1", f"--connections={workload.connections}", f"--duration={seconds}"]
            command += ["--timeout=10", f"--script={Path(__file__).with_name('bodies.lua')}"]
            command += [*(f"--header={header}" for header in headers), self.url, "--", file.name]
            output = subprocess.check_output(command, text=True, env=os.environ | {"PAUSE_MS": str(pause_ms)})
        requests, microseconds, p50, p99, failures = map(int, output.splitlines()[-1].split())
        if failures or not requests:
            raise RuntimeError(f"{self.url}: {failures} of {requests} requests failed")
        return Run(requests, requests / microseconds * 1e6, p50 / 1000, p99 / 1000)
