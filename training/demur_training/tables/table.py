"""A table whose cells are still text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

import polars as pl

from demur.arrays import Ints, Mask
from demur.errors import InvalidInput, show, show_all
from demur_training.messages import say

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]

FOLDER_IMAGE, FOLDER_LABEL = "image", "label"
_NAMES_AT_EACH_END = 6


@dataclass(frozen=True)
class ReadOptions:
    """The user's options for reading a file. None means that it is detected."""

    encoding: str | None = None
    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None
    missing: Sequence[str] = ()  # marks for a missing value, besides the usual ones
    sheet: str | None = None
    folder_columns: tuple[str, str] = (FOLDER_IMAGE, FOLDER_LABEL)  # for a folder's images, and their subfolders


@dataclass
class Source:
    """A file, and what has been found out about it. All parts of the file share one `Source`."""

    path: Path  # as the user named it
    content: Path  # a file that can be read more than once; a pipe is copied to one
    options: ReadOptions
    row_name: str = "line"  # or "row", in a file that is not text
    encoding: str | None = None
    separator: str | None = None
    extras: frozenset[str] = frozenset()  # the columns that `demur export-labels` added to the features
    readings: dict[str, str] = field(default_factory=dict)  # each column's decimal mark, or its date order
    units: dict[str, str] = field(default_factory=dict)  # of the columns that were read as numbers; "" for none
    surveys: dict[object, dict[str, str]] = field(default_factory=dict)  # `readings`, from a scan of the whole file
    parts: "Callable[[], Iterator[Table]] | None" = None  # reads it again, if it is read in parts
    _said: set[str] = field(default_factory=set)

    def problem(self, cause: str, line: int | None = None, column: str | None = None) -> InvalidInput:
        row = "" if line is None else f", {self.row_name} {line}"
        return InvalidInput(cause, f"{self.path}{row}" + ("" if column is None else f", column {show(column)}"))

    def say(self, message: str) -> None:
        """Prints the message once, however often the file is read."""
        if message not in self._said:
            self._said.add(message)
            say(message)


@dataclass(frozen=True)
class Table:
    source: Source
    cells: dict[str, pl.Series]  # by column name; trimmed, and "" where empty
    lines: Ints  # each row's line or row in the file
    stored: dict[str, Mask]  # for columns that have any: the cells that the file holds as numbers, not as text

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def path(self) -> Path:
        return self.source.path

    def keep(self, rows: Mask) -> "Table":
        if rows.all():
            return self
        cells = {name: column.filter(rows) for name, column in self.cells.items()}
        return Table(self.source, cells, self.lines[rows], {name: mask[rows] for name, mask in self.stored.items()})

    def renamed(self, names: Mapping[str, str]) -> "Table":
        cells = {names.get(name, name): column for name, column in self.cells.items()}
        return replace(self, cells=cells, stored={names.get(name, name): mask for name, mask in self.stored.items()})

    def without_cells(self) -> "Table":
        """Keeps only the line numbers, for error messages."""
        return replace(self, cells={}, stored={})

    def feature_cells(self, name: str) -> pl.Series:
        """The column with the user's --missing marks emptied. Not for labels, where such a mark is a class."""
        marks = list(self.source.options.missing)
        return self.cells[name].replace(marks, "") if marks else self.cells[name]

    def columns_besides(self, *names: str | None) -> list[str]:
        """The columns that may be features."""
        return [name for name in self.cells if name not in names and name not in self.source.extras]

    def require(self, names: Sequence[str], purpose: str) -> None:
        if absent := [name for name in names if name not in self.cells]:
            raise no_column(self.path, absent, purpose, list(self.cells))

    def problem(self, row: int, column: str | None, cause: str) -> InvalidInput:
        return self.source.problem(cause, int(self.lines[row]), column)


def no_column(path: Path, absent: Sequence[str], purpose: str, present: Sequence[str]) -> InvalidInput:
    by_lower_case = {name.lower(): name for name in present}
    close = get_close_matches(absent[0].lower(), by_lower_case, n=1, cutoff=0.85)
    hint = f"did you mean {show(by_lower_case[close[0]])}?" if close else f"the columns are {_both_ends(present)}"
    return InvalidInput(f"no column {show_all(absent)} ({purpose}); {hint}", str(path))


def _both_ends(names: Sequence[str]) -> str:
    """Shortens a long list in the middle, since the label is usually the first column or the last."""
    if len(names) <= 2 * _NAMES_AT_EACH_END:
        return show_all(names)
    first, last = names[:_NAMES_AT_EACH_END], names[-_NAMES_AT_EACH_END:]
    return f"{show_all(first)}, … ({len(names) - len(first) - len(last):,} more), {show_all(last)}"
