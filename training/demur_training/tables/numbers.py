"""Numbers as people write them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from demur.bundle.values import MISSING_MARKS
from demur.errors import show
from demur.rejection.arrays import Floats, Mask
from demur.rejection.scores import LARGEST
from demur_training.tables.table import DecimalMark, Table

_MARKS: tuple[DecimalMark, ...] = (".", ",")
_WITH_UNIT = r"^\(?[+-]?\s*\p{Sc}\s*[+-]?\d[\d.,\s]*\)?$|^[+-]?\d[\d.,\s]*(\p{Sc}|%)$"


@dataclass(frozen=True)
class _Reading:
    """A column read with one decimal mark."""

    values: Floats  # NaN where missing or unreadable
    unreadable: Mask


def is_missing(cells: pl.Series) -> Mask:
    return cells.str.to_lowercase().is_in(sorted(MISSING_MARKS)).to_numpy()


def looks_numeric(cells: pl.Series) -> bool:
    """Whether most values are numbers or amounts. A stray word among them is then an error, not a category."""
    present = len(cells) - is_missing(cells).sum()
    unreadable = min(reading.unreadable.sum() for reading in _readings(cells).values())
    return bool(present - unreadable + cells.str.contains(_WITH_UNIT).sum() > present / 2)


def read_numbers(table: Table, name: str, advice: str = "") -> Floats:
    """NaN where missing. A value that is no number, or could be two, is an error that names its line."""
    cells = table.cells[name]
    readings = _readings(cells)
    if table.decimal_mark:
        reading = readings[table.decimal_mark]
    else:
        point, comma = readings["."], readings[","]
        reading = comma if comma.unreadable.sum() < point.unreadable.sum() else point
        differ = (point.values != comma.values) & ~np.isnan(point.values)
        if not (point.unreadable.any() or comma.unreadable.any()) and differ.any():
            reading = readings[_decimal_mark(table, name, int(differ.argmax()))]
    if reading.unreadable.any():
        row = int(reading.unreadable.argmax())
        raise table.problem(row, name, f"expected a number, got {show(cells[row])}{advice}")
    if (too_large := np.abs(reading.values) > LARGEST).any():
        row = int(too_large.argmax())
        raise table.problem(row, name, f"expected a finite number that fits float32 (±3.4e38), got {show(cells[row])}")
    return reading.values


def _readings(cells: pl.Series) -> dict[DecimalMark, _Reading]:
    plain = cells.cast(pl.Float64, strict=False)
    if not plain.has_nulls() and not cells.str.contains(".", literal=True).any():  # whole numbers: the usual case
        return dict.fromkeys(_MARKS, _Reading(plain.to_numpy(), np.zeros(len(cells), dtype=bool)))
    return {mark: _read(cells, mark) for mark in _MARKS}


def _read(cells: pl.Series, mark: DecimalMark) -> _Reading:
    grouping = "[{}'\u2019 \u00a0\u202f]".format("," if mark == "." else ".")
    cells = cells.str.replace("\u2212", "-", literal=True)
    grouped = cells.str.contains(rf"^[+-]?[1-9][0-9]{{0,2}}({grouping}[0-9]{{3}})+([{mark}][0-9]*)?$")
    text = cells.str.replace_all(grouping, "").zip_with(grouped, cells)
    if mark == ",":
        text = text.str.replace(".", "!", literal=True).str.replace(",", ".", literal=True)
    values = text.cast(pl.Float64, strict=False).to_numpy()
    return _Reading(values, np.isnan(values) & ~is_missing(cells))


def _decimal_mark(table: Table, name: str, row: int) -> DecimalMark:
    """For a value like 1,234 or 1.234, which reads both ways: the mark that the other columns show."""
    shown = set()
    for cells in table.cells.values():
        readable = [mark for mark, reading in _readings(cells).items() if not reading.unreadable.any()]
        if len(readable) == 1:
            shown.add(readable[0])
    value = table.cells[name][row]
    if len(shown) == 1:
        return shown.pop()
    if "." in value and table.separator != ";":  # where points group thousands, files are separated by semicolons
        return "."
    cause = f"{show(value)} may have decimals or thousands; give --decimal . or --decimal , to name the decimal mark"
    raise table.problem(row, name, cause)
