"""Decisions as a CSV file."""

import csv
import re
from typing import TextIO

from demur.bundle.decisions import Decisions

_COLUMNS = ("outcome", "label", "suggestion", "confidence", "reason")
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![0-9.]*\Z)")


def as_cell(text: str) -> str:
    """With an apostrophe before text that a spreadsheet would run as a formula. "-1" is a number, and stays."""
    return f"'{text}" if _FORMULA.match(text) else text


def write_decisions(file: TextIO, decisions: Decisions, classes: tuple[str, ...], probabilities: bool) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow([*_COLUMNS, *(f"p_{name}" for name in classes if probabilities)])
    for decision, row in zip(decisions.as_dicts(tuple(map(as_cell, classes))), decisions.probabilities, strict=True):
        shares = row.tolist() if probabilities and decision["confidence"] is not None else []
        blanks = [None] * (len(classes) - len(shares)) if probabilities else []
        writer.writerow([*(decision[column] for column in _COLUMNS), *shares, *blanks])
