"""The label column. Labels are text, and only an empty cell is a missing one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from demur.errors import InvalidInput, show, show_all
from demur.rejection.arrays import Ints
from demur_training.messages import warn
from demur_training.tables.table import Table

_MOST_CLASSES = 1000


def labelled_rows(table: Table, label: str) -> Table:
    table.require([label], "--label")
    labelled = (table.cells[label] != "").to_numpy()
    if not labelled.any():
        raise InvalidInput(f"no row has a label in column {show(label)}", str(table.path))
    if not labelled.all():
        first = table.lines[labelled.argmin()]
        warn(f"{table.path}: {(~labelled).sum()} rows have no label and are left out; the first is on line {first}")
    return table.keep(labelled)


def classes_in(table: Table, label: str) -> tuple[str, ...]:
    """Sorted: as numbers if all are whole numbers, else as text."""
    classes: list[str] = sorted(table.cells[label].unique())
    if all(re.fullmatch(r"[+-]?[0-9]{1,18}", name) for name in classes):
        classes.sort(key=int)
    where = f"{table.path}, column {show(label)}"
    if len(classes) < 2:
        raise InvalidInput(f"holds only one class, {show(classes[0])}; a classifier needs at least two", where)
    if len(classes) > min(_MOST_CLASSES, max(20, len(table) / 2)):
        raise InvalidInput(f"holds {len(classes)} different values in {len(table)} rows; is it the label?", where)
    spellings = Counter(map(_plainly, classes))
    if alike := [name for name in classes if spellings[_plainly(name)] > 1 and len(name) > 1]:
        warn(f"{where}: {show_all(alike)} look alike, and are taken as different classes")
    return tuple(classes)


def _plainly(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".\0").split())


def read_labels(table: Table, label: str, classes: Sequence[str]) -> Ints:
    """Each row's index into `classes`."""
    cells = table.cells[label]
    indices = cells.replace_strict(list(classes), list(range(len(classes))), default=-1, return_dtype=pl.Int64)
    labels: Ints = indices.to_numpy()
    if (labels < 0).any():
        row = int(np.argmin(labels))
        raise table.problem(row, label, f"unknown class {show(cells[row])}; the classes are {show_all(classes)}")
    return labels
