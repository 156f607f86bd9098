"""The labelled rows that policies are solved on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from demur.arrays import Floats, Ints, Mask
from demur.errors import InvalidInput, show, show_all
from demur.rejection.policy import unknown_class
from demur.rejection.scores import Scores

_SUM_SLACK = 0.011  # thirds written as 0.33


@dataclass(frozen=True)
class Calibration:
    """Labelled rows that neither the model nor its calibrator was fitted on. `labels` index the model's classes."""

    scores: Scores
    labels: Ints
    shares: Floats | None = None  # of each class in real traffic, if these rows were rebalanced
    novel: Mask | None = None
    # Only if the rows are no random sample: the copies of audited rows, which give them the mix of real traffic.
    repeated: Mask | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Ints | Mask) -> "Calibration":
        novel, repeated = (None if flags is None else flags[rows] for flags in (self.novel, self.repeated))
        return Calibration(self.scores[rows], self.labels[rows], self.shares, novel, repeated)

    @property
    def distinct(self) -> "Calibration":
        """Without the copies, which add no evidence."""
        return self if self.repeated is None else self[~self.repeated]

    @cached_property
    def counts(self) -> Ints:
        """The number of rows of each class."""
        return np.bincount(self.labels, minlength=self.scores.raw.shape[1] - self.scores.link.width(0))

    @cached_property
    def class_weights(self) -> Floats:
        """How many instances of real traffic a row of each class stands for; 1 on average."""
        if self.shares is None:
            return np.ones(len(self.counts))
        return np.asarray(self.shares * len(self) / np.maximum(self.counts, 1))

    @property
    def weights(self) -> Floats:
        return self.class_weights[self.labels]

    @property
    def label_weights(self) -> Floats:
        """As `weights`, but each label's first row has the weight of its copies too. Uncertainty is judged on these."""
        if self.repeated is None:
            return self.weights
        firsts = np.maximum.accumulate(np.where(self.repeated, 0, np.arange(len(self))))
        return np.bincount(firsts, self.weights, len(self)).astype(float)

    @property
    def wrong(self) -> Mask:
        """Where the most probable class is not the true one."""
        return np.asarray(self.scores.top != self.labels)


def shares_in_order(shares: Mapping[str, float], classes: Sequence[str], field: str) -> Floats:
    """Class shares as a user gave them, checked. One class may be left out, and gets the rest."""
    for name, share in shares.items():
        if name not in classes:
            raise unknown_class(name, classes, field)
        if not 0 < share < 1:
            raise InvalidInput(f"expected a share above 0 and below 1 for {show(name)}, got {show(share)}", field)
    unnamed, rest = [name for name in classes if name not in shares], 1 - math.fsum(shares.values())
    if len(unnamed) > 1 or (unnamed and rest <= 0):
        raise InvalidInput(f"no share for {show_all(unnamed)}", field)
    if not unnamed and abs(rest) > _SUM_SLACK:
        raise InvalidInput(f"the shares sum to {1 - rest:g}; they must sum to 1", field)
    ordered = np.array([shares.get(name, rest) for name in classes])
    return np.asarray(ordered / ordered.sum())
