"""Train the demo models again. Run it with `make models`, or name some: `python models/rebuild.py tickets`."""

import asyncio
import csv
import json
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import train_test_split

from demur.bundle.manifest import NgramSpec
from demur.demo import history
from demur.learning.job import BUNDLE, Job, JobResult
from demur_training.learning.__main__ import learn

HERE = Path(__file__).parent
SAMPLE_ROWS = 100


def rebuild(name: str, columns: list[str], rows: list[list[float]], labels: list[str], settings: str) -> None:
    """The sample rows are set aside first: the model neither trains nor calibrates on them."""
    labelled = list(zip(rows, labels, strict=True))
    training, sample = train_test_split(labelled, test_size=SAMPLE_ROWS, stratify=labels, random_state=0)
    folder = HERE / name
    shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, f"{name}.csv")
        write_table(table, columns, training)
        options = ["--label", "label", "--recipe", "fast", "--holdout", "0.3", "--out", str(folder)]
        subprocess.run([sys.executable, "-m", "demur", "train", str(table), *options], check=True)
    write_table(folder / "sample.csv", columns, sample)
    (folder / "serving.toml").write_text(f"version = 1\n{settings}\n")


def write_table(path: Path, columns: list[str], labelled: list[tuple[list[float], str]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*columns, "label"])
        writer.writerows([*(json.dumps(value).removesuffix(".0") for value in row), label] for row, label in labelled)


def rebuild_digits() -> None:
    digits = load_digits()
    labels = [str(target) for target in digits.target]
    settings = "policy = { cost = 0.02 }\naudit_rate = 0  # so that the README's claim gets the README's case"
    rebuild("digits", digits.feature_names, digits.data.tolist(), labels, settings)


def rebuild_breast_cancer() -> None:
    cancer = load_breast_cancer()
    columns = [name.replace(" ", "_") for name in cancer.feature_names]
    labels = [str(cancer.target_names[target]) for target in cancer.target]
    bounds = "policy = { max_class_reject_rates = { malignant = 0.1, benign = 0.2 } }"
    rebuild("breast-cancer", columns, cancer.data.tolist(), labels, bounds)


def rebuild_tickets() -> None:
    """Plays the demo's simulated weeks with the learner's real trainings, and keeps the bundle of each."""

    async def train_and_keep(job: Job, folder: Path) -> JobResult:
        result = JobResult(learnt=await asyncio.to_thread(learn, job, folder))
        shutil.copytree(folder / BUNDLE, history.TRAININGS / str(job.seed))
        print(f"Training {job.seed}: {result.learnt}", flush=True)
        return result

    shutil.rmtree(history.TRAININGS, ignore_errors=True)
    # The usual n-grams would make each bundle ten times as large.
    few = patch(
        "demur_training.networks.content_trainer.NgramSpec", partial(NgramSpec, words=(1, 1), characters=(8, 8))
    )
    with few, tempfile.TemporaryDirectory() as scratch:
        history.play(Path(scratch, "demo.db"), train_and_keep)


if __name__ == "__main__":
    MODELS = {"digits": rebuild_digits, "breast-cancer": rebuild_breast_cancer, "tickets": rebuild_tickets}
    for name in sys.argv[1:] or MODELS:
        MODELS[name]()
