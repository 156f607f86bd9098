"""How a set of decisions fared against the true labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from demur.rejection.arrays import Ints
from demur.rejection.policy import Policy
from demur.rejection.rules import Ruling


@dataclass(frozen=True)
class Rates:
    """A rate with nothing under it is None: unknown, not zero."""

    rows: int
    reject_rate: float | None
    error_rate: float | None  # of the accepted rows
    risk: float | None  # 0-1-c: an error costs 1 and a rejection c
    class_reject_rates: dict[str, float | None]  # of each true class
    class_error_rates: dict[str, float | None]  # of each true class: accepted with a wrong label


def measure(ruling: Ruling, truth: Ints, classes: Sequence[str], policy: Policy) -> Rates:
    wrong = ~ruling.rejected & (ruling.label != truth)
    rows, rejections, errors = len(truth), int(ruling.rejected.sum()), int(wrong.sum())
    totals = np.bincount(truth, minlength=len(classes))

    def by_class(true_classes: Ints) -> dict[str, float | None]:
        counts = np.bincount(true_classes, minlength=len(classes))
        return {name: _share(int(n), int(total)) for name, n, total in zip(classes, counts, totals, strict=True)}

    return Rates(
        rows=rows,
        reject_rate=_share(rejections, rows),
        error_rate=_share(errors, rows - rejections),
        risk=None if policy.cost is None else _share(errors + policy.cost * rejections, rows),
        class_reject_rates=by_class(truth[ruling.rejected]),
        class_error_rates=by_class(truth[wrong]),
    )


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None
