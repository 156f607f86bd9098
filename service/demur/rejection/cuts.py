"""The places where a threshold can cut a set of scored rows."""

import math
from dataclasses import dataclass

import numpy as np

from demur.rejection.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Cuts:
    """Cut k puts the k lowest distinct scores at or below the threshold, so equal scores stay together.

    `marked[k]` and `unmarked[k]` count the rows there. Cut 0 has no row below it; the last cut has every row.
    """

    values: Floats
    marked: Ints
    unmarked: Ints

    @classmethod
    def of(cls, scores: Floats, marked: Mask) -> "Cuts":
        values, counts = np.unique(scores, return_counts=True)
        below = np.concatenate([[0], counts.cumsum()])
        marked_below = np.concatenate([[0], np.sort(scores[marked]).searchsorted(values, side="right")])
        return cls(values, marked_below, below - marked_below)

    def threshold(self, cut: int) -> float:
        """Halfway between two scores: a graph's last digits vary with the batch size, and must not change a side."""
        if cut == 0:
            return -math.inf
        if cut == len(self.values):
            return math.inf
        low, high = float(self.values[cut - 1]), float(self.values[cut])
        middle = (low + high) / 2
        return middle if middle < high else low


def most_rows(share: float, rows: int) -> int:
    """The largest k with k / rows ≤ share. Rounding the product down would lose one: 0.29 × 100 is 28.99…"""
    k = round(share * rows)
    return k if k / rows <= share else k - 1
