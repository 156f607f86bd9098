"""Decisions as a CSV file."""

import csv
from typing import TextIO

from demur.bundle.cells import as_cell
from demur.bundle.decisions import Decisions

_COLUMNS = ("outcome", "label", "suggestion", "confidence", "reason")


def write_decisions(file: TextIO, decisions: Decisions, classes: tuple[str, ...], probabilities: bool) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow([*_COLUMNS, *(f"p_{name}" for name in classes if probabilities)])
    for decision, row in zip(decisions.as_dicts(tuple(map(as_cell, classes))), decisions.probabilities, strict=True):
        shares = row.tolist() if probabilities and decision["confidence"] is not None else []
        blanks = [None] * (len(classes) - len(shares)) if probabilities else []
        writer.writerow([*(decision[column] for column in _COLUMNS), *shares, *blanks])
