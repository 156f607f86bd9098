"""How often a model is wrong at each level of certainty, now, from labels that are few and keep changing.

Labels are counted in bins of certainty, over several memories from long to short. Each memory corrects the next longer
one only as far as it disagrees with it by more than chance explains. So calm traffic is judged on all its labels, and a
change is followed as soon as it shows. A case's chance of a label depends on its score, so labels need no weights.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from demur.arrays import Floats, Ints, Mask

_MEMORIES = np.array([20_000.0, 3_000.0, 600.0, 120.0])  # in decisions
_SMOOTHING_BINS = 6.0
_CHANCE_EXPLAINS = 3.0  # a squared standard score
_PRIOR_ERRORS = 1.0  # What a longer memory says counts as this many errors.


@dataclass
class ErrorCurve:
    counts: Floats  # (labels, errors) × memory × group × bin

    @classmethod
    def start(cls, shape: tuple[int, int], cells: Ints, wrong: Mask) -> Self:
        """From calibration rows, which count as old labels. A cell is a flat index of a group and a bin."""
        curve = cls(np.zeros((2, len(_MEMORIES), *shape)))
        curve.add(cells, wrong)
        curve.counts[:, 2:] = 0
        curve.counts[:, 1] *= min(1, _MEMORIES[1] / 10 / max(len(cells), 1))
        return curve

    def age(self, decisions: int) -> None:
        self.counts *= np.exp(-decisions / _MEMORIES)[:, None, None]

    def add(self, cells: Ints, wrong: Mask) -> None:
        shape = self.counts.shape[2:]
        for counts, counted in zip(self.counts, (cells, cells[wrong]), strict=True):
            counts += np.bincount(counted, minlength=shape[0] * shape[1]).reshape(shape)

    def rates(self, claimed: Floats) -> tuple[Floats, Floats]:
        """The error rate of each group and bin: in the long run, and now. `claimed` is the model's own, by bin."""
        kernel = _kernel(len(claimed))
        rates = [claimed]
        for memory, (labels, errors) in enumerate(zip(self.counts[0], self.counts[1] @ kernel, strict=True)):
            expected = (labels * rates[-1]) @ kernel + _PRIOR_ERRORS
            gap = errors + _PRIOR_ERRORS - expected
            if memory:
                noise = _CHANCE_EXPLAINS * 0.7 * (expected + gap / 2) * (1 - np.minimum(rates[-1], 0.5))
                gap *= np.maximum(1 - noise / (gap * gap + 1e-9), 0)
            rates.append(np.minimum(rates[-1] * (1 + gap / expected), 1))
        return rates[1], rates[-1]


@cache
def _kernel(bins: int) -> Floats:
    distance = np.subtract.outer(np.arange(bins), np.arange(bins)) / _SMOOTHING_BINS
    return np.asarray(np.exp(-(distance**2) / 2))
