"""The labelled rows that a version is learnt from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from demur.arrays import Floats, Ints


@dataclass(frozen=True)
class LabelledRows:
    """The fields of `demur.learning.job.TrainingRow`, as columns."""

    cells: Mapping[str, Sequence[Any]]  # by feature
    labels: Ints
    copies: Ints
    stands_for: Floats

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Ints) -> "LabelledRows":
        cells = {name: [column[row] for row in rows.tolist()] for name, column in self.cells.items()}
        return LabelledRows(cells, self.labels[rows], self.copies[rows], self.stands_for[rows])

    def followed_by(self, later: "LabelledRows") -> "LabelledRows":
        cells = {name: [*column, *later.cells[name]] for name, column in self.cells.items()}
        labels, copies = np.r_[self.labels, later.labels], np.r_[self.copies, later.copies]
        return LabelledRows(cells, labels, copies, np.r_[self.stands_for, later.stands_for])
