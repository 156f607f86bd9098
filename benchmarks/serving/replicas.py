"""One replica, and two at once, on one PostgreSQL. They share both cores with the database and with wrk.

The rate cannot double on two cores. If a request costs two replicas no more CPU time than one, more cores would let it.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import psutil

from benchmarks.serving import servers
from benchmarks.serving.load import BATCHES, CROWD, LOAD_CORE, SERVER_CORE, Endpoint, Workload
from benchmarks.splits import markdown
from tests.support.postgres import Postgres
from tests.support.server import Server

_TURN_SECONDS = 2
_HEADER = ["load on each", "replicas", "requests a second", "over one replica", "Demur's CPU", "PostgreSQL's", "idle"]


def scaling(stack: ExitStack, rounds: int, scratch: Path) -> None:
    """Each figure is the median over the rounds; a ratio is taken within each."""
    os.sched_setaffinity(0, {SERVER_CORE, LOAD_CORE})
    postgres, folder = stack.enter_context(Postgres()), servers.with_model(scratch)
    database = postgres.new_database()
    replicas = [stack.enter_context(Server(folder, database=database)) for _ in range(2)]
    postmaster = psutil.Process(int((postgres.folder / "data" / "postmaster.pid").read_text().split()[0]))
    rows = []
    for workload in (CROWD, BATCHES):
        _turn(replicas, replicas, postmaster, workload)
        turns = [[_turn(replicas[:n], replicas, postmaster, workload) for n in (1, 2)] for _ in range(rounds)]
        for i, own in enumerate(zip(*turns, strict=True)):
            rate, service, store, idle = map(median, zip(*own, strict=True))
            ratio = median(turn[i][0] / turn[0][0] for turn in turns)
            cells = f"{rate:,.0f}", f"{ratio:.2f}", f"{service:,.0f} µs", f"{store:,.0f} µs", f"{idle:.0%}"
            rows.append([str(workload), str(i + 1), *cells])
    print(markdown(_HEADER, rows))


def _turn(
    loaded: Sequence[Server], running: Sequence[Server], postmaster: psutil.Process, workload: Workload
) -> tuple[float, float, float, float]:
    """The rate, the microseconds of CPU for a request in the service and in the database, and the idle share."""

    def used() -> tuple[float, float]:
        service = sum(sum(process.cpu_times()[:2]) for server in running for process in server.workers())
        store = sum(postmaster.cpu_times()[:4]) + sum(sum(each.cpu_times()[:2]) for each in postmaster.children())
        return service, store

    before, _ = used(), psutil.cpu_percent()
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda each: Endpoint(each.url + servers.PREDICT).load(workload, _TURN_SECONDS), loaded))
    idle, requests = 1 - psutil.cpu_percent() / 100, sum(run.requests for run in runs)
    service, store = ((now - then) / requests * 1e6 for now, then in zip(used(), before, strict=True))
    return sum(run.rate for run in runs), service, store, idle
