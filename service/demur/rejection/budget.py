"""A review budget: the fewest errors per accepted row, with the overall reject rate bounded (Pietraszek's BA)."""

import numpy as np

from demur.rejection.arrays import Floats, Mask
from demur.rejection.cuts import Cuts, most_rows
from demur.rejection.rules import CertaintyRule


def budget_rule(certainty: Floats, wrong: Mask, max_reject_rate: float) -> CertaintyRule:
    """The threshold of least error rate within the budget; among equally good ones, the one that rejects least."""
    cuts = Cuts.of(certainty, wrong)
    rows = len(certainty)
    rejected = cuts.marked + cuts.unmarked
    affordable = rejected <= min(most_rows(max_reject_rate, rows), rows - 1)
    error_rates = (cuts.marked[-1] - cuts.marked[affordable]) / (rows - rejected[affordable])
    return CertaintyRule(cuts.threshold(int(np.argmin(error_rates))))
