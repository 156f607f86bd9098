"""The servers side by side. They take turns of a second, so that a machine whose speed drifts favours none."""

import os
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.serving.load import LOAD_CORE, LONE, WORKLOADS, Endpoint, on_the_servers_core
from benchmarks.splits import markdown
from demur.db.sqlite import Sqlite

_HEADER = ["requests a second", "Demur's rate over this", "p50", "p99"]


def compare(endpoints: Mapping[str, Endpoint], rounds: int, scratch: Path) -> None:
    """Each figure is the median over the rounds; a ratio is taken within each."""
    for workload in WORKLOADS:
        for endpoint in endpoints.values():
            endpoint.load(workload, 1)
        runs, commits = {name: [] for name in endpoints}, []
        for turn in range(rounds):
            for name in list(endpoints)[:: 1 if turn % 2 else -1]:
                runs[name].append(endpoints[name].load(workload, 1))
            if workload == LONE:
                commits.append(_commit_ms(scratch / "commits.db"))
        ours, rows = next(iter(runs.values())), []
        for name, own in runs.items():
            _, rate, p50, p99 = map(median, zip(*own, strict=True))
            ratio = median(a.rate / b.rate for a, b in zip(ours, own, strict=True))
            rows.append([name, f"{rate:,.0f}", f"{ratio:.2f}", f"{p50:.2f} ms", f"{p99:.1f} ms"])
        print(markdown([str(workload), *_HEADER], rows), end="\n\n", flush=True)
    print(f"One synced commit of one small row to SQLite takes {median(commits):.2f} ms.")


def _commit_ms(path: Path) -> float:
    on_the_servers_core()
    times = []
    with closing(Sqlite(path)) as database:
        database.write(lambda tx: tx.run_script("CREATE TABLE IF NOT EXISTS rows (value)"))
        for _ in range(3000):  # enough for the log to wrap: while it grows, each sync also saves its new size
            started = time.perf_counter()
            database.write(lambda tx: tx.run("INSERT INTO rows VALUES (1)"))
            times.append(time.perf_counter() - started)
    os.sched_setaffinity(0, {LOAD_CORE})
    return median(times) * 1000
