"""The main job on real data, from a table to a served model: python -m benchmarks.main_job --data FOLDER

The folder holds letter.csv.gz and adult.csv.gz, each with its label in a last column named `label`.
"""

import argparse
import csv
import gzip
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from demur.bundle.folder import open_model
from demur.rejection.policy import Policy
from tests.support.cli import write_csv
from tests.support.server import Server

Rows = list[list[str]]


def demur(*arguments: object) -> str:
    command = [sys.executable, "-m", "demur", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def train(data: Path, name: str, training_rows: int, folder: Path) -> tuple[Path, Rows]:
    """On the first rows. Returns the others, as a file and as rows."""
    with gzip.open(data / f"{name}.csv.gz", "rt", newline="") as file:
        header, *rows = csv.reader(file)
    started = time.monotonic()
    table = write_csv(folder / f"{name}-train.csv", header, rows[:training_rows])
    demur("train", table, "--label", "label", "--out", folder / "models" / name)
    print(f"{name}: trained on {training_rows:,} rows in {time.monotonic() - started:.0f} s")
    return write_csv(folder / f"{name}-test.csv", header, rows[training_rows:]), rows[training_rows:]


def letter(server: Server, table: Path, rows: Rows) -> None:
    api, instances = server.api, [[int(cell) for cell in row[:-1]] for row in rows]
    rejected_ids = set()
    for cost in (0.05, 0.2, 0.4):
        parts = (instances[i : i + 250] for i in range(0, len(instances), 250))
        answers = [d for part in parts for d in api.predict("letter", part, policy={"cost": cost}, probabilities=True)]
        offline = demur("predict", server.models / "letter", table, "--policy", json.dumps({"cost": cost}))
        assert [(d["outcome"], d["suggestion"]) for d in answers] == [
            (row["outcome"], row["suggestion"]) for row in csv.DictReader(offline.splitlines())
        ]
        assert all((d["outcome"] == "rejected") == (max(d["probabilities"]) <= 1 - cost) for d in answers)
        rejected = {d["id"] for d in answers if d["outcome"] == "rejected"}
        wrong = sum(d["label"] not in (None, row[-1]) for d, row in zip(answers, rows, strict=True))
        rejected_ids |= rejected
        print(
            f"  c = {cost}: {len(rejected) / len(rows):.2%} rejected, {wrong / (len(rows) - len(rejected)):.2%} of the "
            f"accepted wrong, risk {(wrong + cost * len(rejected)) / len(rows):.4f}"
        )
    queue = api.reviews(model="letter")
    assert {review["id"] for review in queue if review["kind"] == "review"} == rejected_ids
    assert api.metric("demur_decisions_total", model="letter") == 3 * len(rows)
    assert api.metric("demur_decisions_total", model="letter", outcome="rejected") == len(rejected_ids)
    assert api.metric("demur_reviews_pending", model="letter") == len(queue)
    print(f"  every outcome follows eq. 10; the queue and the counters hold all {len(rejected_ids):,} rejections")


def adult(server: Server, table: Path, rows: Rows) -> None:
    bundle = open_model(server.models / "adult").bundle
    classes, calibration = bundle.manifest.classes, bundle.calibration
    kinds = [float if feature.type == "number" else str for feature in bundle.manifest.features]
    instances = [[kind(cell) for kind, cell in zip(kinds, row, strict=False)] for row in rows]
    for bounds in ({">50K": 0.1, "<=50K": 0.3}, {">50K": 0.3, "<=50K": 0.1}):
        policy = {"max_class_reject_rates": bounds}
        rejected = bundle.rule(Policy.parse(policy)).apply(calibration.scores).rejected
        own = {name: float(rejected[calibration.labels == i].mean()) for i, name in enumerate(classes)}
        assert all(own[name] <= bounds[name] for name in classes)

        options = ["--label", "label", "--policy", json.dumps(policy), "--json"]
        fresh = json.loads(demur("evaluate", server.models / "adult", table, *options))["class_reject_rates"]
        online = [
            d for part in (instances[:9000], instances[9000:]) for d in server.api.predict("adult", part, policy=policy)
        ]
        for name in classes:
            assert fresh[name] == np.mean([d["queued"] for d, r in zip(online, rows, strict=True) if r[-1] == name])
            print(f"  {name} ≤ {bounds[name]}: {own[name]:.4f} on calibration rows, {fresh[name]:.4f} on test rows")


def start_up(server: Server) -> None:
    seconds, sizes = [], []
    for _ in range(7):
        server.kill()
        started = time.monotonic()
        server.start()
        server.api.predict("letter", [[1] * 16])
        seconds.append(time.monotonic() - started)
        sizes.append(psutil.Process(server.process.pid).memory_info().rss / 2**20)
    print(f"start to first answer, both models: {statistics.median(seconds):.2f} s (median of 7), {max(sizes):.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        letters, adults = train(data, "letter", 15_000, folder), train(data, "adult", 32_561, folder)
        with Server(folder) as server:
            print("letter")
            letter(server, *letters)
            print("adult")
            adult(server, *adults)
            start_up(server)


if __name__ == "__main__":
    main()
