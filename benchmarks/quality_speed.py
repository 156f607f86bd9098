"""/metrics and /quality with ten million decisions recorded: python -m benchmarks.quality_speed

The store's own functions record a batch of the digits model for every minute of eight days, and label a part of each.
Work and histograms are added for the same minutes. PostgreSQL gets a copy of that database. Then the real service is
timed over HTTP; it keeps no cache.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from demur.bundle.folder import open_model
from demur.bundle.instances import Instances
from demur.bundle.settings import Settings
from demur.db import backup, connect, open_database
from demur.db.database import Transaction
from demur.predict import recording
from demur.predict.recording import StoredRule
from demur.quality import histograms
from demur.quality.profile import Profile
from demur.records import counts
from demur.registry import bundles
from demur.reviews import lifecycle
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.store import new_request

DIGITS = Path(__file__).parents[1] / "models" / "digits"
DAYS, REVIEWERS = 8, 20
SETTINGS = Settings(audit_rate=0.005, audits_per_day=10**9, max_pending=10**9)
PATHS = ["/metrics", *(f"/v1/models/digits/quality?window={hours * 3600}" for hours in (1, 24, 24 * 7, 24 * 30))]


def fill(url: str, decisions: int) -> None:
    model, rng, minutes = open_model(DIGITS), np.random.default_rng(0), DAYS * 1440
    manifest, size = model.bundle.manifest, -(-decisions // minutes)
    values = np.loadtxt(DIGITS / "sample.csv", delimiter=",", skiprows=1)[:, :-1]
    summary = Profile(manifest, model.bundle.calibration).summary(
        values, model.bundle.score(Instances(values)), 5 * size
    )
    made = [(int(i % 100 == 0), i % 10, 0.99, False) for i in range(size)]
    instances = [[0]] * size  # no report reads them, and real ones would take 2 GB

    def add_minute(tx: Transaction, at: float) -> None:
        (recorded,) = recording.record(tx, bundle, SETTINGS, [new_request("", rule, made, instances)], at)
        query = f"{lifecycle.SELECT} WHERE decision > ? ORDER BY decision"
        for review in [lifecycle.Review(*row) for row in tx.run(query, recorded.request)][1:]:  # one stays open
            sure = review.kind == "audit" and rng.random() < 0.95
            lifecycle.resolve(tx, review, bundle, {}, review.suggestion if sure else int(rng.integers(10)))
        work = [((f"r{i}",), counts.WORK.amounts(verdicts=2)) for i in rng.choice(REVIEWERS, 6)]
        counts.WORK.add(tx, bundle.id, at, work)
        if at // 60 % 5 == 0:
            histograms.add(tx, bundle.id, at, summary)

    with closing(open_database(url)) as database:
        features = [feature.model_dump(mode="json") for feature in manifest.features]
        identity = ("digits", 1, model.bundle.digest, manifest.classes, features, False)
        bundle = database.write(bundles.register_bundle, *identity)
        rule, now = StoredRule.of(bundle.id, model.policy.text, "{}"), time.time()
        for hour in range(minutes, 0, -60):
            with database.transaction(write=True) as tx:
                for minute in range(hour, hour - 60, -1):
                    add_minute(tx, now - 60 * minute)
            for roll_up in (
                *(table.roll_up for table in counts.TABLES),
                histograms.roll_up,
            ):  # as a running service does
                while database.write(roll_up, bundle.id, 1000):
                    pass


def measure(name: str, folder: Path, url: str, decisions: int) -> None:
    with Server(folder, database=url) as server:
        report, (worker,) = server.api.read(PATHS[-1].partition("?")[0], window=30 * 86_400), server.workers()
        assert report["decisions"] >= decisions
        assert report["audited_error_rate"]["audits"] > decisions / 300
        for path in PATHS:
            seconds, cpu = [], sum(worker.cpu_times()[:2])
            for _ in range(50):
                seconds.append(server.api.get(path).raise_for_status().elapsed.total_seconds())
            cells = (statistics.median(seconds), max(seconds), (sum(worker.cpu_times()[:2]) - cpu) / len(seconds))
            print(f"| {name} | `{path}` | {' | '.join(f'{cell * 1e3:.0f} ms' for cell in cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, default=10_000_000)
    parser.add_argument("--folder", type=Path, help="Keeps the filled database, and uses one that is there.")
    options = parser.parse_args()
    print("| store | route | median of 50 | slowest | the service's CPU |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).absolute()
        url = f"sqlite:///{folder}/demur.db"
        if not (folder / "demur.db").exists():
            shutil.copytree(DIGITS, folder / "models" / "digits")
            fill(url, options.decisions)
        measure("SQLite", folder, url, options.decisions)
        with Postgres() as postgres:
            with closing(connect(url := postgres.new_database())) as database:
                backup.restore(folder / "demur.db", database)
            measure("PostgreSQL", folder, url, options.decisions)


if __name__ == "__main__":
    main()
