"""Reads dates as people write them. Each is rewritten in ISO 8601, and then parsed like a date in a request."""

import re
from datetime import datetime
from math import nan

import numpy as np
import polars as pl

from demur.arrays import Floats
from demur.bundle.dates import DAY, seconds_of
from demur.errors import show
from demur_training.tables.ambiguity import Reading, choose_reading, is_missing
from demur_training.tables.table import Table

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:size]: str(i) for i, name in enumerate(_MONTHS, start=1) for size in (3, 4, None)}
_NAME = f"(?P<month>{'|'.join(_MONTH_NUMBERS)})\\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT)?(?P<zone>[+-]\d\d(?::?\d\d)?)?)?"
)
_FORMS = [
    re.compile(day + _TIME, re.IGNORECASE | re.ASCII)
    for day in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",  # with points, the day always comes first
        r"(?P<day>[0-3]\d)\.(?P<month>[01]\d)\.(?P<year>\d\d)",
        rf"(?P<day>\d\d?)(?P<either>[-/])(?P<month>\d\d?)(?P=either){_YEAR}",
        rf"{_DAY}\.?[- /]?{_NAME},?[- /]?{_YEAR}",
        rf"{_NAME}[- ]{_DAY},?[- ]{_YEAR}",
    )
]
_SAMPLE = 1000
_SERIALS = 10_000, 73_050  # the years 1927 to 2099; a smaller number may be a year
_SERIAL_OF_1970 = 25_569


def share_of_dates(present: pl.Series) -> float:
    """Estimated from a sample. A code that only looks like a date, such as 40-47-84, does not count."""
    sample = present.gather_every(len(present) // _SAMPLE + 1).to_list()
    return float(np.mean([bool(_match(text)) and not np.isnan(_seconds(text, "20")).all() for text in sample]))


def read_dates(table: Table, name: str, advice: str = "") -> Floats:
    """Seconds since 1970, and NaN where missing. An invalid or ambiguous date is an error that names its line."""
    cells = table.cells[name]
    if (serials := _from_serials(table.feature_cells(name))) is not None:
        table.source.say(
            f"{table.path}, column {show(name)}: read as a spreadsheet's day numbers (45372 is 2024-03-21)"
        )
        return serials

    def if_ambiguous(row: int) -> str:
        cause = "may have the day or the month first; give --date-order dmy or --date-order mdy"
        raise table.problem(row, name, f"{show(cells[row])} {cause}")

    reading = choose_reading(table, name, _readings, table.source.options.date_order, if_ambiguous)
    if reading.unreadable.any():
        row = int(reading.unreadable.argmax())
        if re.fullmatch(r"[0-9]{3,5}([.,][0-9]+)?", cells[row]):
            advice = "; if this is a spreadsheet's serial day number, format the column as dates and save it again"
        elif (match := _match(cells[row])) and len(match["year"]) == 2:
            advice = f"; save it with all four digits of the year{advice}"
        elif not np.isnan(_seconds(cells[row])).all():
            advice = "; the other rows, or --date-order, have day and month the other way round"
        raise table.problem(row, name, f"expected a date such as 2025-03-31, got {show(cells[row])}{advice}")
    return reading.values


def _from_serials(cells: pl.Series) -> Floats | None:
    """Seconds since 1970, if every value is a spreadsheet's serial: the days since 30 December 1899."""
    days = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
    serial = (days >= _SERIALS[0]) & (days <= _SERIALS[1])
    if not serial.any() or not (serial | is_missing(cells)).all():
        return None
    return np.asarray(np.round((days - _SERIAL_OF_1970) * DAY))


def _readings(table: Table, name: str) -> dict[str, Reading]:
    cells = table.feature_cells(name)
    texts = cells.unique()
    places = cells.replace_strict(texts, np.arange(len(texts)), return_dtype=pl.Int64).to_numpy()
    both, present = np.array([_seconds(text) for text in texts])[places].T, ~is_missing(cells)
    return {way: Reading(values, np.isnan(values) & present) for way, values in zip(("dmy", "mdy"), both, strict=True)}


def _match(text: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)


def _seconds(text: str, century: str = "") -> tuple[float, float]:
    """The date read day first, and read month first. A two-digit year is unreadable unless `century` is given."""
    if (seconds := _iso(text)) == seconds or not (match := _match(text)):
        return seconds, seconds
    year = match["year"] if len(match["year"]) == 4 else century + match["year"]
    day, month = match["day"].zfill(2), _MONTH_NUMBERS.get(match["month"].lower(), match["month"]).zfill(2)
    time = ""
    if match["hour"]:
        hour = int(match["hour"])
        if match["half"] and hour <= 12:
            hour = hour % 12 + (12 if match["half"].lower() == "pm" else 0)
        time = f"T{hour:02}{match['rest']}{match['zone'] or ''}"
    as_named = _iso(f"{year}-{month}-{day}{time}")
    return as_named, _iso(f"{year}-{day}-{month}{time}") if "either" in match.re.groupindex else as_named


def _iso(text: str) -> float:
    try:
        return seconds_of(datetime.fromisoformat(text))
    except ValueError:
        return nan
