"""Sending a table of true labels to a running service."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from demur.client import Client
from demur.errors import InvalidInput, show
from demur.shapes import LONGEST_REFERENCE
from demur_training.messages import say, warn
from demur_training.tables.labels import labelled_rows, read_labels
from demur_training.tables.table import Table

_SHOWN = 5
_MANGLED = re.compile(r"[0-9]+[.,]0+|[0-9][.,][0-9]+E\+[0-9]+", re.IGNORECASE)


class _Row(NamedTuple):
    label: str
    line: int


def send(client: Client, model: str, table: Table, column: str, label: str, by_id: bool) -> None:
    """The whole table is checked before anything is sent. Sending it again counts nothing twice."""
    kind = "id" if by_id else "reference"
    table.require([column], f"--{kind}")
    rows = _rows(labelled_rows(table, label), column, label, client.model(model).classes, kind)
    unknown = client.feedback({name: row.label for name, row in rows.items()}, model=None if by_id else model)
    if unknown:
        shown = ", ".join(f"{show(name)} ({table.source.row_name} {rows[name].line})" for name in unknown[:_SHOWN])
        cause = f"{len(unknown):,} of {len(rows):,} {kind}s name no decision that this key can see: {shown}"
        cause += (", …" if len(unknown) > _SHOWN else "") + _hint(unknown)
        if len(unknown) == len(rows):
            raise InvalidInput(cause, f"{table.path}, column {show(column)}")
        warn(f"{table.path}: {cause}")
    say(f"stored the labels of {len(rows) - len(unknown):,} {kind}s")


def _rows(table: Table, column: str, label: str, classes: Sequence[str], kind: str) -> dict[str, _Row]:
    rows: dict[str, _Row] = {}
    labels, empty = read_labels(table, label, classes), []
    as_numbers = table.stored.get(column)
    for i, name in enumerate(table.cells[column]):
        row = _Row(classes[labels[i]], int(table.lines[i]))
        if as_numbers is not None and as_numbers[i]:  # A column of whole numbers with a gap is saved as decimals.
            name = name.removesuffix(".0")
        if not name:
            empty.append(row.line)
        elif len(name) > LONGEST_REFERENCE:
            raise table.problem(
                i, column, f"has {len(name):,} characters, and a {kind} has at most {LONGEST_REFERENCE}"
            )
        elif (first := rows.setdefault(name, row)).label != row.label:
            both = f"{show(first.label)} in {table.source.row_name} {first.line} and {show(row.label)} here"
            raise table.problem(i, column, f"{show(name)} has the label {both}; keep one")
    if not rows:
        raise InvalidInput(f"no row with a label has anything in column {show(column)}", str(table.path))
    if empty:
        place = f"{table.source.row_name} {empty[0]}"
        warn(f"{table.path}: {len(empty):,} rows have no {kind} and are left out; the first is {place}")
    return rows


def _hint(unknown: Sequence[str]) -> str:
    if any(_MANGLED.fullmatch(name) or name.isdecimal() for name in unknown):
        return ". If a program took the column for numbers, it may have changed them or dropped leading zeros"
    return ""
