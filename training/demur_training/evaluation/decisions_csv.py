"""Decisions as a CSV file."""

import csv
from collections.abc import Iterable, Sequence
from math import isnan
from typing import TextIO

from demur.bundle.cells import as_cell
from demur.bundle.decisions import Decisions
from demur_training.tables.table import Table

_COLUMNS = ("outcome", "label", "suggestion", "confidence", "reason")


def write_decisions(
    file: TextIO,
    parts: Iterable[tuple[Table, Decisions]],
    classes: tuple[str, ...],
    probabilities: bool,
    keep: Sequence[str] = (),
) -> None:
    """The columns to `keep` are copied from the table. Nothing is written until the first part is decided."""
    writer, guarded = csv.writer(file, lineterminator="\n"), tuple(map(as_cell, classes))
    header = [*_COLUMNS, *(f"p_{name}" for name in classes if probabilities)]
    header += [f"input_{name}" if name in header else as_cell(name) for name in keep]
    for i, (table, decisions) in enumerate(parts):
        if not i:
            writer.writerow(header)
        described = decisions.as_dicts(guarded)
        columns = [[decision[column] for decision in described] for column in _COLUMNS]
        if probabilities:
            columns += [[None if isnan(p) else p for p in column] for column in decisions.probabilities.T.tolist()]
        columns += [list(map(as_cell, table.cells[name])) for name in keep]
        writer.writerows(zip(*columns, strict=True))
