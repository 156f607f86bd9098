"""Rows of n-gram weights, beside a table's columns. They are far too wide to be held as a dense tensor."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


@dataclass(frozen=True)
class SparseRows:
    ngrams: Any  # a scipy CSR array. It stays on the CPU, and a batch at a time goes to the device.
    columns: Tensor

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, rows: Tensor | slice) -> "SparseRows":
        return SparseRows(self.ngrams[rows if isinstance(rows, slice) else rows.cpu().numpy()], self.columns[rows])

    @property
    def device(self) -> torch.device:
        return self.columns.device

    def to(self, device: torch.device) -> "SparseRows":
        return SparseRows(self.ngrams, self.columns.to(device))

    def parts(self) -> tuple[Tensor, Tensor, Tensor]:
        """Each n-gram's index and weight, and where each row's n-grams start."""
        indices, starts = (
            torch.tensor(a, device=self.device).long() for a in (self.ngrams.indices, self.ngrams.indptr)
        )
        return indices, torch.tensor(self.ngrams.data, device=self.device), starts[:-1]
