"""Lookups and pages among few and many decisions: python -m benchmarks.finding

The store is timed directly, since HTTP would add the same to both and flatter the ratio. The two sizes take turns.
Each has the same number of rare decisions, spread over all of its time, so that both give pages of the same length.
"""

import argparse
import hashlib
import random
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import product

import numpy as np

from demur.auth.scopes import EVERYTHING, Scope
from demur.db import open_database
from demur.db.database import Database, Transaction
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

    def page(self, scope: Scope, filters: Filters, days: tuple[int, int] | None = None) -> int:
        if days:
            filters = replace(filters, since=self.start + days[0] * DAY, until=self.start + days[1] * DAY)
        return len(self.database.read(listing.page, self.mask, scope, filters, PAGE)[0])

    def look_up(self, offset: int = 0) -> int:
        return self.page(EVERYTHING, Filters(reference(offset + random.randint(1, self.size))))

    def by_name(self) -> int:
        query = "SELECT id FROM requests WHERE id >= ? ORDER BY id LIMIT 1"
        request = self.database.read(
            lambda tx: tx.value(query, ids.first_id_at(self.start + random.random() * 28 * DAY))
        )
        return min(self.page(EVERYTHING, Filters(name=blocks.name_of(self.mask, (request, 0)))), 1)


def timed(stores: list[Store], rounds: int, work, *arguments) -> tuple[list[float], list[int]]:
    """The median milliseconds of each size, and how many decisions it found."""
    times, found = [[] for _ in stores], []
    for _ in range(rounds):
        found = []
        for store, own in zip(stores, times, strict=True):
            started = time.perf_counter()
            found.append(work(store, *arguments))
            own.append(time.perf_counter() - started)
    return [statistics.median(own) * 1e3 for own in times], found


def compare(name: str, urls: list[str], many: int, rounds: int) -> None:
    with ExitStack() as stack:
        stores = [
            Store(stack.enter_context(closing(open_database(url))), size)
            for url, size in zip(urls, (FEW, many), strict=True)
        ]

        def show(what: str, times: list[float], found: list[int]) -> None:
            print(f"| {name} | {what} | {found[0]}, {found[1]} | {times[0]:.2f} ms | {times[1]:.2f} ms | ", end="")
            print(f"{times[1] / times[0]:.2f} |", flush=True)

        show("a reference", *timed(stores, 20 * rounds, Store.look_up))
        show("an unknown reference", *timed(stores, 20 * rounds, Store.look_up, 10**9))
        show("a short name", *timed(stores, 2 * rounds, Store.by_name))
        scopes = [EVERYTHING, Scope(("other",)), Scope(None, "prompt"), Scope(("m",), "seldom")]
        states = product([None, "accepted", "rejected"], [None, "pending", "decided", "unanswered"])
        measured = [
            (scope, filters, days, *timed(stores, rounds, Store.page, scope, filters, days))
            for (outcome, status), label in product(states, [None, "a", "rare", "never"])
            for filters in [Filters(outcome=outcome, status=status, label=label)]
            for scope, days in [*product(scopes, [None]), (EVERYTHING, (0, 27)), (scopes[2], (3, 9))]
        ]
        show("the newest page", *measured[0][3:])
        for kind, keep in (("full pages", lambda n: n == PAGE), ("short or empty pages", lambda n: n < PAGE)):
            own = sorted((m for m in measured if keep(min(m[4]))), key=lambda m: m[3][1] / m[3][0])
            show(f"the median of {len(own)} filters with {kind}", *own[len(own) // 2][3:])
            scope, filters, days, *worst = own[-1]
            asked = [scope.models and scope.models[0], scope.actor, filters.outcome, filters.status, filters.label]
            show(f"the worst of those: {', '.join(filter(None, asked))}{' in a range' * bool(days)}", *worst)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--databases", nargs=2, metavar="URL", help="Use these two, and fill them if they are empty.")
    options = parser.parse_args()
    print(f"| store | search | found | {FEW:,} | {options.decisions:,} | ratio |\n" + "| --- " * 6 + "|")
    if options.databases:
        return compare(options.databases[0].partition(":")[0], options.databases, options.decisions, options.rounds)
    with tempfile.TemporaryDirectory() as scratch:
        compare("SQLite", [f"sqlite:///{scratch}/{n}.db" for n in ("few", "many")], options.decisions, options.rounds)
    with Postgres() as postgres:
        compare("PostgreSQL", [postgres.new_database() for _ in range(2)], options.decisions, options.rounds)
    return None


if __name__ == "__main__":
    main()
