"""The public data sets, and scores for them from a model that is not Demur's."""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.scores import Scores

# The first so many rows train. The other sets have no such convention, and are shuffled and cut in half.
TRAINING_ROWS = {"adult": 32_561, "satimage": 4_435, "letter": 15_000, "covtype": 15_120}


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--data", type=Path, required=True, help="the folder with NAME.csv.gz for each data set")
    return options


def training_mask(name: str, rows: int, seed: int = 0) -> np.ndarray:
    if name in TRAINING_ROWS:
        return np.arange(rows) < TRAINING_ROWS[name]
    return np.random.default_rng(seed).permutation(rows) < rows // 2


def load(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Features with text as codes, each row's class as an index, and the classes."""
    table = pl.read_csv(folder / f"{name}.csv.gz", infer_schema_length=None)
    classes, labels = np.unique(table["label"].cast(pl.String).to_list(), return_inverse=True)
    features = table.drop("label").with_columns(pl.col(pl.String).rank("dense"))
    return features.to_numpy().astype(float), labels, classes.tolist()


@cache
def boosted_scores(folder: Path, name: str) -> tuple[Calibration, list[str]]:
    """The probabilities that boosted trees give the rows that they were not trained on."""
    x, labels, classes = load(folder, name)
    training = training_mask(name, len(labels))
    model = HistGradientBoostingClassifier(max_iter=100, random_state=0).fit(x[training], labels[training])
    return Calibration(Scores(Link.PROBABILITIES, model.predict_proba(x[~training])), labels[~training]), classes
