"""Lookups and pages among few and many decisions: python -m benchmarks.finding

The store is timed directly, since HTTP would add the same to both and flatter the ratio. The two sizes take turns, and
the time is CPU time, PostgreSQL's included, so that other work on the machine does not count.
Each has the same number of rare decisions, spread over all of its time, so that both give pages of the same length.
"""

import argparse
import hashlib
import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from demur.auth.scopes import EVERYTHING, Scope
from demur.db import open_database
from demur.db.database import Database, Transaction
from demur.db.sqlite import Sqlite
from demur.decisions.finding import blocks, listing, old_labels, segments
from demur.decisions.finding.filters import Filters
from demur.predict.recording import NewRequest, StoredRule
from demur.records import ids, reference_index, results
from demur.records.buckets import DAY
from demur.records.ids import load_mask
from demur.registry import bundles
from tests.support.postgres import Postgres
from tests.support.store import StoredModel

FEW, PAGE = 50_000, 100
_CLASSES = ("a", "b", "rare", "never")
_STEP = 2_500  # decisions in one batch: 250 requests of one, and 9 of 250
_RARE = 120
_UNLIMITED = {"audit_rate": 0.002, "audits_per_day": 10**9, "max_pending": 10**9}


def reference(number: int) -> str:
    return hashlib.md5(str(number).encode()).hexdigest()


def fill(database: Database, size: int) -> None:
    """Thirty days of two models and three callers, with a reference for every decision. A tenth are rejected."""
    models, draw = [StoredModel(database, name) for name in ("m", "m", "other")], np.random.default_rng(0)
    for model, version in zip(models, (2, 3, 2), strict=True):
        model.bundle = database.write(
            bundles.register_bundle, model.name, version, "", _CLASSES, [{"name": "x"}], False
        )
    steps, number = size // _STEP, 0
    rare = np.bincount(np.arange(_RARE) * steps // _RARE, minlength=steps)
    for step in range(steps):
        model = models[2] if step % 4 == 3 else models[2 * step >= steps]
        rule, requests = StoredRule.of(model.bundle.id, '{"cost":0.2}', "{}"), []
        for i, rows in enumerate([1] * 250 + [250] * 9):
            is_rare = i < rare[step]
            reasons = (draw.random(rows) < 0.1) * (not is_rare)
            packed = results.pack(reasons, 2 if is_rare else draw.integers(2, size=rows), 0.9, False)
            caller = "seldom" if is_rare else ("prompt", "patient")[i % 2]
            references = [reference(number := number + 1) for _ in range(rows)]
            requests.append(NewRequest(caller, rule, packed, [b"[1]"] * rows, references=references))
        model.record_batch(requests, age=30 * DAY * (1 - step / steps), **_UNLIMITED)
        if step % 20 == 19:
            run_jobs(database)
    database.write(_settle_reviews)
    run_jobs(database)


def _settle_reviews(tx: Transaction) -> None:
    """In bulk, and with labels as the last release stored them. One caller's reviews all end, and the other's wait."""
    own = [row[0] for row in tx.run("SELECT decision FROM reviews WHERE caller = 'prompt' AND kind = 'review'")]
    expired = own[:: len(own) // _RARE]
    tx.run_in("UPDATE reviews SET state = 'expired', settled_at = 1 WHERE decision IN (...)", expired)
    ended = "caller = 'prompt' AND kind = 'review' AND state = 'pending'"
    tx.run(
        f"""INSERT INTO labels (decision, source, label, weight, created_at)
            SELECT decision, 'review', suggestion, 1, 1 FROM reviews WHERE {ended}"""
    )
    tx.run(f"UPDATE reviews SET state = 'resolved', settled_at = 1 WHERE {ended}")


def run_jobs(database: Database) -> None:
    mask = database.write(load_mask)
    while due := database.read(segments.next_range):
        database.write(segments.add, mask, *due)
    for model in database.read(reference_index.models_to_settle):
        buckets = [reference_index.ROOT]
        while buckets:
            buckets = database.write(reference_index.settle, model, buckets)
    while database.write(old_labels.fill, 2000):
        pass


class Store:
    def __init__(self, database: Database, size: int) -> None:
        if not database.read(lambda tx: tx.one("SELECT 1 FROM requests LIMIT 1")):
            fill(database, size)
        self.database, self.size, self.mask = database, size, database.write(load_mask)
        self.start = database.read(lambda tx: ids.time_of(tx.value("SELECT min(id) FROM requests")))
        on_server = not isinstance(database, Sqlite)
        query = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'demur'"
        self._backends = [pid for (pid,) in database.read(lambda tx: tx.run(query))] if on_server else []

    def cpu_seconds(self) -> float:
        nanoseconds = sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in self._backends)
        return nanoseconds / 1e9 + time.thread_time()

    def page(self, scope: Scope, filters: Filters, days: tuple[int, int] | None = None) -> int:
        if days:
            filters = replace(filters, since=self.start + days[0] * DAY, until=self.start + days[1] * DAY)
        return len(self.database.read(listing.page, self.mask, scope, filters, PAGE)[0])

    def look_up(self, place: float) -> int:
        """`place` is from 0 to 1 for a stored reference, and more for an unknown one."""
        return self.page(EVERYTHING, Filters(reference(1 + int(place * self.size))))

    def by_name(self, place: float) -> int:
        first = ids.first_id_at(self.start + place * 28 * DAY)
        request = self.database.read(lambda tx: tx.value("SELECT min(id) FROM requests WHERE id >= ?", first))
        return min(self.page(EVERYTHING, Filters(name=blocks.name_of(self.mask, (request, 0)))), 1)


class Timed(NamedTuple):
    ratio: float
    few_ms: float
    many_ms: float
    found: tuple[int, ...]
    asked: str


def timed(stores: list[Store], rounds: int, work, *arguments, asked: str = "") -> Timed:
    """The fastest of the rounds, for each size."""
    times, found = [math.inf] * 2, [0] * 2
    for _, (i, store) in product(range(rounds), enumerate(stores)):
        started = store.cpu_seconds()
        found[i] = work(store, *arguments)
        times[i] = min(times[i], (store.cpu_seconds() - started) * 1e3)
    return Timed(times[1] / times[0], *times, tuple(found), asked)


def searches() -> Iterator[tuple[str, tuple]]:
    """Every combination of outcome, status and label, in several scopes and ranges of time."""
    scopes = [EVERYTHING, Scope(("other",)), Scope(None, "prompt"), Scope(("m",), "seldom")]
    states = product([None, "accepted", "rejected"], [None, "pending", "decided", "unanswered"])
    for (outcome, status), label in product(states, [None, "a", "rare", "never"]):
        for scope, days in [*product(scopes, [None]), (EVERYTHING, (0, 27)), (scopes[2], (3, 9))]:
            words = [scope.models and scope.models[0], scope.actor, outcome, status, label, days and "in a range"]
            yield ", ".join(filter(None, words)), (scope, Filters(outcome=outcome, status=status, label=label), days)


def compare(name: str, urls: list[str], many: int, rounds: int) -> None:
    def show(what: str, measured: list[Timed]) -> None:
        middle, worst = sorted(measured)[len(measured) // 2], max(measured)
        cells = [f"{t.few_ms:.1f} → {t.many_ms:.1f} ms, × {t.ratio:.2f}" for t in (middle, worst)]
        print(f"| {name} | {len(measured)} {what} | {' | '.join(cells)} | {worst.asked} |", flush=True)

    with ExitStack() as stack:
        opened = [stack.enter_context(closing(open_database(url))) for url in urls]
        stores, places = list(map(Store, opened, (FEW, many))), np.random.default_rng(0).random(40)
        show("references", [timed(stores, rounds, Store.look_up, place) for place in places])
        show("unknown references", [timed(stores, rounds, Store.look_up, 2 + place) for place in places])
        show("short names", [timed(stores, rounds, Store.by_name, place) for place in places[:10]])
        pages = [timed(stores, rounds, Store.page, *arguments, asked=asked) for asked, arguments in searches()]
        show("filters with a full page", [each for each in pages if each.found == (PAGE, PAGE)])
        show("filters with a short or empty page", [each for each in pages if max(each.found) < PAGE])
        if longer := [each for each in pages if min(each.found) < max(each.found) == PAGE]:
            show("filters whose page is full only among the many", longer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--databases", nargs=2, metavar="URL", help="Use these two, and fill them if they are empty.")
    options = parser.parse_args()
    print(f"From {FEW:,} to {options.decisions:,} decisions:\n")
    print("| store | searches | the median one | the worst one | which is |\n" + "| --- " * 5 + "|")
    if options.databases:
        return compare(options.databases[0].partition(":")[0], options.databases, options.decisions, options.rounds)
    with tempfile.TemporaryDirectory() as scratch:
        compare("SQLite", [f"sqlite:///{scratch}/{n}.db" for n in ("few", "many")], options.decisions, options.rounds)
    with Postgres() as postgres:
        compare("PostgreSQL", [postgres.new_database() for _ in range(2)], options.decisions, options.rounds)
    return None


if __name__ == "__main__":
    main()
