"""The label column. Labels are text, and only an empty cell is a missing one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from demur.arrays import Ints
from demur.bundle.choices import MOST_CLASSES
from demur.bundle.values import MISSING_MARKS
from demur.errors import InvalidInput, show, show_all
from demur_training.messages import warn
from demur_training.tables.table import Table


def labelled_rows(table: Table, label: str) -> Table:
    table.require([label], "--label")
    labelled = (table.cells[label] != "").to_numpy()
    if not labelled.any():
        raise InvalidInput(f"no row has a label in column {show(label)}", str(table.path))
    if not labelled.all() and table.path.is_dir():
        loose = table.cells[table.source.options.folder_columns[0]].filter(~labelled)
        warn(f"{table.path}: images outside the classes' subfolders have no label and are left out: {show_all(loose)}")
    elif not labelled.all():
        first = f"{table.source.row_name} {table.lines[labelled.argmin()]}"
        warn(f"{table.path}: {(~labelled).sum():,} rows have no label and are left out; the first is {first}")
    return table.keep(labelled)


def distinct_labels(table: Table, label: str) -> list[str]:
    """Sorted as numbers if all are whole numbers, else as text."""
    labels: list[str] = sorted(table.cells[label].unique())
    return sorted(labels, key=int) if all(re.fullmatch(r"[+-]?[0-9]{1,18}", name) for name in labels) else labels


def classes_in(table: Table, label: str) -> tuple[str, ...]:
    """The classes to train on. Refuses a column that cannot be the label, and warns of doubtful classes."""
    classes = distinct_labels(table, label)
    where = f"{table.path}, column {show(label)}"
    if len(classes) < 2:
        raise InvalidInput(f"holds only one class, {show(classes[0])}; a classifier needs at least two", where)
    if len(classes) > min(MOST_CLASSES, max(20, len(table) / 2)):
        limit = "too few rows for so many classes" if len(classes) <= MOST_CLASSES else f"over {MOST_CLASSES} classes"
        raise InvalidInput(
            f"holds {len(classes)} different values in {len(table)} rows: {limit}; is it the label?", where
        )
    spellings = Counter(map(_folded, classes))
    if alike := [name for name in classes if spellings[_folded(name)] > 1 and (len(name) > 1 or name.isdigit())]:
        warn(f"{where}: {show_all(alike)} look alike, and are taken as different classes")
    if marks := [name for name in classes if name.lower() in MISSING_MARKS - {"none", "-"}]:
        warn(f"{where}: {show_all(marks)} is taken as a class; empty its cells if it means that a row has no label")
    return tuple(classes)


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", _value(name)).casefold().rstrip(".\0").split())


def _value(name: str) -> str:
    """One spelling for values that programs and people write differently: PAID and paid, 1.0 and 1."""
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", name.casefold())


def with_class_spelling(table: Table, label: str, classes: Sequence[str]) -> Table:
    """Respells each label that is no class, but matches exactly one class except for case or a final ".0"."""
    cells, exact, matches = table.cells[label], set(classes), Counter(map(_value, classes))
    by_value = {_value(name): name for name in classes if matches[_value(name)] == 1}
    respelt = {text: by_value[_value(text)] for text in sorted(set(cells.unique()) - exact) if _value(text) in by_value}
    if not respelt:
        return table
    table.source.say(f"{table.path}: the labels {show_all(respelt)} are read as {show_all(respelt.values())}")
    return replace(table, cells=table.cells | {label: cells.replace(respelt)})


def read_labels(table: Table, label: str, classes: Sequence[str]) -> Ints:
    """Each row's index into `classes`."""
    cells = with_class_spelling(table, label, classes).cells[label]
    indices = {name: i for i, name in enumerate(classes)}
    labels: Ints = cells.replace_strict(indices, default=-1, return_dtype=pl.Int64).to_numpy()
    if (labels < 0).any():
        row = int(np.argmin(labels))
        raise table.problem(row, label, f"unknown class {show(cells[row])}; the classes are {show_all(classes)}")
    return labels
