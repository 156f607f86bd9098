"""A table whose cells are still text."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

import polars as pl

from demur.errors import InvalidInput, show, show_all
from demur.rejection.arrays import Ints, Mask

DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class Table:
    path: Path
    cells: dict[str, pl.Series]  # by column name; trimmed, and "" where empty
    lines: Ints  # each row's line in the file
    separator: str
    decimal_mark: DecimalMark | None  # if the user said

    def __len__(self) -> int:
        return len(self.lines)

    def keep(self, rows: Mask) -> "Table":
        cells = {name: column.filter(rows) for name, column in self.cells.items()}
        return Table(self.path, cells, self.lines[rows], self.separator, self.decimal_mark)

    def require(self, names: Sequence[str], purpose: str) -> None:
        if absent := [name for name in names if name not in self.cells]:
            raise no_column(self.path, absent, purpose, list(self.cells))

    def problem(self, row: int, column: str, cause: str) -> InvalidInput:
        return InvalidInput(cause, f"{self.path}, line {self.lines[row]}, column {show(column)}")


def no_column(path: Path, absent: Sequence[str], purpose: str, present: Sequence[str]) -> InvalidInput:
    by_lower_case = {name.lower(): name for name in present}
    close = get_close_matches(absent[0].lower(), by_lower_case, n=1, cutoff=0.85)
    hint = f"did you mean {show(by_lower_case[close[0]])}?" if close else f"the columns are {show_all(present)}"
    return InvalidInput(f"no column {show_all(absent)} ({purpose}); {hint}", str(path))
