"""Upgrading the first release's database at a million decisions: python -m benchmarks.upgrade

It adds rows to the database in tests/pins/stored/1, which has schema 0001. Then it times the migration, and the real
service until its jobs have indexed the old decisions and labels. CPU time includes PostgreSQL's.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil

from demur.db import connect, schema
from demur.db.database import Transaction
from demur.decisions.finding import old_labels, segments
from demur.records import ids, results
from demur.records.buckets import DAY
from tests.pins import releases
from tests.support.postgres import Postgres
from tests.support.server import Server

RELEASE = Path(releases.__file__).with_name("stored") / "1"
KEY = "an admin's key for this benchmark"
_STEP = 10_000
_REVIEWED = 10  # One decision in this many.


def result_of(rejected: int, label: int) -> bytes:
    packed = bytearray(results.pack(rejected, label, 0.6 if rejected else 0.95, False))
    packed[results.QUEUED] = rejected
    return bytes(packed)


def add_requests(tx: Transaction, began: float, seconds: float) -> None:
    """Copies of the release's last request, which had one row, with new ids and outcomes."""
    query = "SELECT bundle, rule, instances, contexts FROM requests ORDER BY id DESC LIMIT 1"
    bundle, rule, instances, contexts = tx.one(query)
    packed = {(rejected, label): result_of(rejected, label) for rejected in (0, 1) for label in (0, 1)}
    requests, reviews = [], []
    for i, label in enumerate(np.random.default_rng(int(began)).integers(2, size=_STEP).tolist()):
        at, caller, rejected = began + seconds * i / _STEP, f"caller-{i % 3}", int(i % _REVIEWED == 0)
        (request,) = ids.new_ids(at, 1)
        requests.append((request, at, caller, bundle, rule, 0.0, packed[rejected, label], instances, contexts))
        if rejected:
            case = (f"{request}-0", "trained", bundle, caller, "review", "resolved", 0, 1, label, 0.6)
            reviews.append((*case, at, at + 60, request, f"reviewer-{i % 7}", instances[1:-1], contexts[1:-1]))
    tx.insert("requests", "id, created_at, caller, bundle, rule, audit_chance, results, instances, contexts", requests)
    columns = """decision, model, bundle, caller, kind, state, priority, verdicts_needed, suggestion, confidence,
                 created_at, settled_at, lease, holder, instance, context"""
    tx.insert("reviews", columns, reviews)


def add_verdicts(tx: Transaction) -> None:
    """What a resolved review leaves behind. Every simulated reviewer agrees with the model."""
    added = "FROM reviews WHERE caller IN ('caller-0', 'caller-1', 'caller-2')"
    tx.run(f"INSERT INTO verdicts SELECT decision, holder, lease, suggestion, settled_at {added}")
    tx.run(f"INSERT INTO labels SELECT decision, 'review', suggestion, 1, settled_at {added}")
    tx.run(f"INSERT INTO history SELECT decision, settled_at - 10, 0, holder, 'claimed', NULL, NULL {added}")
    for step, action in enumerate(("verdict", "resolved")):
        tx.run(f"INSERT INTO history SELECT decision, settled_at, {step}, holder, '{action}', suggestion, NULL {added}")
    tx.run(
        f"""INSERT INTO events
            SELECT (SELECT position FROM event_counter) + row_number() OVER (ORDER BY decision), lease, settled_at,
                   'review.resolved', model, bundle, caller, decision, suggestion, NULL {added}"""
    )
    tx.run("UPDATE event_counter SET position = (SELECT max(position) FROM events)")


def cpu_seconds(pids: list[int]) -> float:
    """Of this process, and of these others with their children, living or ended."""
    family = [each for parent in map(psutil.Process, pids) for each in (parent, *parent.children(recursive=True))]
    return time.process_time() + sum(sum(each.cpu_times()[:4]) for each in family)


@contextmanager
def timed(name: str, pids: list[int]) -> Iterator[None]:
    began, used = time.perf_counter(), cpu_seconds(pids)
    yield
    print(f"  {name}: {time.perf_counter() - began:.1f} s, with {cpu_seconds(pids) - used:.1f} s of CPU", flush=True)


def measure(folder: Path, url: str, size: int, pids: list[int]) -> None:
    print(releases.load(RELEASE, url), flush=True)
    shutil.copytree(RELEASE / "models" / "trained", folder / "models" / "trained")
    with closing(connect(url)) as database:
        first = database.read(lambda tx: tx.value("SELECT min(created_at) FROM requests")) - 31 * DAY
        for step in range(steps := size // _STEP):
            database.write(add_requests, first + 30 * DAY * step / steps, 30 * DAY / steps)
        database.write(add_verdicts)
        if url.startswith("postgresql"):  # Autovacuum would have done so during those days.
            database.write(lambda tx: tx.run("ANALYZE"))
        with timed("migration", pids):
            assert schema.migrate(database)[0] == 1

        with Server(folder, database=url, env={"DEMUR_ADMIN_KEY": KEY}) as server:
            with timed("indexing, while serving", [*pids, server.process.pid]):
                while database.read(segments.next_range) or database.read(old_labels.any_left):
                    time.sleep(0.5)
            found = server.client(KEY).read("/v1/decisions", outcome="rejected", status="decided", limit=1000)
            assert len(found["decisions"]) == 1000
            assert not [entry for entry in server.log if entry["level"] == "error"], server.output
        counts = "SELECT (SELECT count(*) FROM requests), (SELECT count(*) FROM labels WHERE bundle IS NOT NULL)"
        print("  {:,} requests and {:,} indexed labels".format(*database.read(lambda tx: tx.one(counts))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=1_000_000, help=f"a multiple of {_STEP:,}")
    size = parser.parse_args().decisions
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch, "sqlite"), f"sqlite:///{scratch}/demur.db", size, [])
        with Postgres() as postgres:
            pid = int((postgres.folder / "data" / "postmaster.pid").read_text().split()[0])
            measure(Path(scratch, "postgresql"), postgres.new_database(), size, [pid])


if __name__ == "__main__":
    main()
