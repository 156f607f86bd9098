"""Claim and resolve with a short and a long queue: python -m benchmarks.queue_length

The store is timed directly, since HTTP would add the same to both and flatter the ratio. The two queues take turns.
"""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from itertools import product

from demur.auth.scopes import EVERYTHING, Scope
from demur.db import open_database
from demur.reviews import claiming, deadlines, queue
from tests.support.postgres import Postgres
from tests.support.store import ACCEPTED, REJECTED, StoredModel

SHORT = 1000
QUEUES = ("default", "de", "fr", "it", "es")
CLAIMS = {"claim from any queue": EVERYTHING, "claim from one queue": Scope(queues=("de",))}
UNLIMITED = {"audits_per_day": 10**9, "max_pending": 10**9}


def fill(model: StoredModel, pending: int) -> None:
    """Five priorities and queues, and one audit in 50. Two thirds have a deadline, and a seventh wait for machines."""
    for i in range(pending // 50):
        place = {"queue": QUEUES[i % 5], "request_due": 1000 * (i % 3) or None, "machine_seconds": 9000 * (i % 7 == 0)}
        model.record([REJECTED] * 49 + [ACCEPTED], i // 4 % 5, audit_rate=1, **place, **UNLIMITED)


def compare(name: str, new_database: Callable[[str], str], long: int, rounds: int) -> None:
    with closing(open_database(new_database("short"))) as first, closing(open_database(new_database("long"))) as second:
        models = {SHORT: StoredModel(first), long: StoredModel(second)}
        for pending, model in models.items():
            fill(model, pending)
            assert model.database.read(queue.depths)[model.name].open == pending
        times: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        for _, (action, scope), (pending, model) in product(range(rounds), CLAIMS.items(), models.items()):
            started = time.perf_counter()
            (claimed,) = model.database.write(claiming.claim, scope, "r1", None, 1, None)
            between = time.perf_counter()
            model.resolve(claimed, "b")
            times[action][pending].append(between - started)
            times["resolve"][pending].append(time.perf_counter() - between)
            started = time.perf_counter()
            model.database.read(queue.lengths, EVERYTHING, "r1")
            times["count"][pending].append(time.perf_counter() - started)
            started = time.perf_counter()
            model.database.read(deadlines.any_newly_overdue)
            times["look for overdue cases"][pending].append(time.perf_counter() - started)
            model.record([REJECTED], queue=claimed.queue or "default", **UNLIMITED)
    for action, by_length in times.items():
        short, slow = (statistics.median(by_length[pending]) * 1e3 for pending in (SHORT, long))
        print(f"| {name} | {action} | {short:.2f} ms | {slow:.2f} ms | {slow / short:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pending", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=1000)
    options = parser.parse_args()
    print(f"| store | median of | {SHORT:,} pending | {options.pending:,} pending | ratio |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        compare("SQLite", lambda name: f"sqlite:///{scratch}/{name}.db", options.pending, options.rounds)
    with Postgres() as postgres:
        compare("PostgreSQL", lambda _: postgres.new_database(), options.pending, options.rounds)


if __name__ == "__main__":
    main()
