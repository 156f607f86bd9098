"""The CSV file that `demur export-labels` writes and `demur train` reads: the features, then some extra columns."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

_PREFIX = "demur_"
# Apostrophes that the text itself begins with get one more, so that taking one off always gives the text back.
_FORMULA = r"'*(?:[\t\r]|\s*(?:[=@]|[+-][0-9.]*[^0-9.]))"
GUARDED = f"^'{_FORMULA}"


class Extras(NamedTuple):
    """The names of the columns that are no features."""

    label: str
    source: str
    weight: str
    context: str | None


_USUAL = ("label", "label_source", "weight", "context")


def as_cell(text: str) -> str:
    """With an apostrophe before text that a spreadsheet would run as a formula. "-1" is a number, and stays."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def from_cell(cell: str) -> str:
    return cell[1:] if re.match(GUARDED, cell) else cell


def name_extras(features: Collection[str], context: bool) -> Extras:
    """A feature keeps its name, since callers send it. An extra column of the same name gives way."""

    def free(name: str) -> str:
        return free(_PREFIX + name) if name in features else name

    label, source, weight, context_name = map(free, _USUAL)
    return Extras(label, source, weight, context_name if context else None)


def find_extras(header: Sequence[str]) -> Extras | None:
    """None for a table that `export-labels` did not write."""

    def last(name: str) -> str:
        """The extra columns follow the features."""
        return next((column for column in reversed(header) if re.fullmatch(f"({_PREFIX})*{name}", column)), name)

    label, source, weight, context = map(last, _USUAL)
    if source not in header or weight not in header:
        return None
    return Extras(label, source, weight, context if context in header[header.index(weight) :] else None)
