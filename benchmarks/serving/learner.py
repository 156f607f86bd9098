"""What a training costs callers at half load. The service, the learner and wrk share both cores."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from string import ascii_uppercase

import psutil

from benchmarks.serving import model, servers
from benchmarks.serving.load import CROWD, LOAD_CORE, SERVER_CORE, Endpoint, Run
from benchmarks.splits import markdown
from demur.client import Client
from tests.support.server import Server, wait_until

_TURN_SECONDS, _EXAMPLES = 4, 20_000


def training_cost(rounds: int, scratch: Path) -> None:
    """The training is stopped during every other turn. The first turn covers the learner's start."""
    os.sched_setaffinity(0, {SERVER_CORE, LOAD_CORE})
    rows = []
    for recipe in ("light", "best"):
        with Server(servers.with_model(scratch / recipe)) as server:
            endpoint = Endpoint(server.url + servers.PREDICT)
            _add_model_that_learns(server, recipe)
            peak = max(endpoint.load(CROWD, 2).rate for _ in range(2))
            pause_ms = 2000 * CROWD.connections / peak
            pause_ms -= endpoint.load(CROWD, 2, pause_ms).p50_ms
            command = [sys.executable, "-m", "demur", "learn", server.models, "--database", server.database]
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as learner:
                try:
                    start = endpoint.load(CROWD, _TURN_SECONDS, pause_ms)
                    (child,) = wait_until(psutil.Process(learner.pid).children)
                    pairs = _turns(endpoint, pause_ms, child, rounds)
                finally:
                    learner.terminate()
        idle, busy = (median(run.p99_ms for run in runs) for runs in zip(*pairs, strict=True))
        ratios = [b.p99_ms / a.p99_ms for a, b in pairs]
        load = median(b.rate for _, b in pairs) / peak
        cells = (
            f"{idle:.1f} ms",
            f"{busy:.1f} ms",
            f"{median(ratios):.2f} ({max(ratios):.2f})",
            f"{start.p99_ms / idle:.2f}",
        )
        rows.append([f"`{recipe}`", str(len(pairs)), f"{load:.0%} of {peak:,.0f}/s", *cells])
    print(markdown(["recipe", "rounds", "load", "p99", "while it trains", "ratio (highest)", "as it starts"], rows))


def _add_model_that_learns(server: Server, recipe: str) -> None:
    instances, features = model.instances(_EXAMPLES, 1), {f"x{i}": "number" for i in range(model.FEATURES)}
    with Client(server.url) as client:
        client.create_model("new", list(ascii_uppercase), features, learning={"recipe": recipe})
        client.add_examples("new", instances, [ascii_uppercase[row.index(max(row))] for row in instances])


def _turns(endpoint: Endpoint, pause_ms: float, child: psutil.Process, rounds: int) -> list[tuple[Run, Run]]:
    """It ends with the turn in which the training does, and in which its version is stored."""
    pairs = []
    while len(pairs) < rounds and child.is_running():
        child.suspend()
        idle = endpoint.load(CROWD, _TURN_SECONDS, pause_ms)
        child.resume()
        pairs.append((idle, endpoint.load(CROWD, _TURN_SECONDS, pause_ms)))
    return pairs
