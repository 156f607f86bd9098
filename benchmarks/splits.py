"""The training and test rows of Ni et al.'s five data sets, and of five ordinary tables."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.policy_data import TRAINING_ROWS

COSTS = (0.05, 0.1, 0.2, 0.3, 0.4)
PAPER_SETS = ("vehicle", "satimage", "yeast", "covtype", "letter")
ORDINARY_SETS = ("adult", "german", "pima", "phoneme", "mammography")
SHUFFLED_TRAINING_ROWS = {
    "vehicle": 700,
    "yeast": 1_000,
    "german": 700,
    "pima": 540,
    "phoneme": 2_700,
    "mammography": 5_600,
}


@cache
def read(folder: Path, name: str) -> pl.DataFrame:
    return pl.read_csv(folder / f"{name}.csv.gz", infer_schema_length=10_000, schema_overrides={"label": pl.String})


def split(folder: Path, name: str, trial: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A set with an official split has it in every trial; the others are shuffled by the trial's number."""
    table = read(folder, name)
    if name in SHUFFLED_TRAINING_ROWS:
        table = table[np.random.default_rng([5, trial]).permutation(len(table))]
    rows = (TRAINING_ROWS | SHUFFLED_TRAINING_ROWS)[name]
    return table[:rows], table[rows:]


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])
