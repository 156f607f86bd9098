"""BA2 (Guan et al. 2018): the reject band of highest AUC within a bound on each class's reject rate."""

import numpy as np

from demur.rejection.arrays import Floats, Ints, Mask
from demur.rejection.cuts import Cuts, most_rows
from demur.rejection.rules import BandRule

_TIE = 1e-12  # equal fractions can differ in their last binary digits
# More than the pairs of 500 distinct scores. Past it, only the most promising blocks are kept.
_MOST_BLOCKS = 1 << 17


def abstaining_auc(true_negatives: Ints, false_negatives: Ints, true_positives: Ints, false_positives: Ints) -> Floats:
    """½(1 + f(x₂)/(1−rpr) − x₂/(1−rnr)), which is the balanced accuracy of the accepted rows.

    Derived from the paper's prose. A class with no accepted row adds 0.
    """
    sensitivity = true_positives / np.maximum(true_positives + false_negatives, 1)
    specificity = true_negatives / np.maximum(true_negatives + false_positives, 1)
    auc: Floats = (sensitivity + specificity) / 2
    return auc


def exact_band(margin: Floats, positive: Mask, negative_bound: float, positive_bound: float) -> BandRule:
    """The best pair of thresholds; among equally good pairs, the one that rejects least. Needs rows of both classes.

    Branch and bound over the square of (lower cut, upper cut). The AUC rises with each count of right answers and
    falls with each count of wrong ones, so a block's most favourable corners bound every pair in it. Each round
    scores one pair per block, drops the blocks that cannot win, and quarters the rest.
    """
    cuts = Cuts.of(margin, positive)
    pos, neg = cuts.marked, cuts.unmarked
    positives, negatives, last = int(pos[-1]), int(neg[-1]), len(cuts.values)
    # A rule must accept some rows of each class.
    most_pos = min(most_rows(positive_bound, positives), positives - 1)
    most_neg = min(most_rows(negative_bound, negatives), negatives - 1)

    best_auc, best_rejected, best = -1.0, 0, (0, 0)
    size = 1 << last.bit_length()
    lower = upper = np.zeros(1, dtype=np.int64)  # each block's first cuts
    while len(lower):
        lower_end, upper_end = np.minimum(lower + size - 1, last), np.minimum(upper + size - 1, last)
        inner = np.minimum(lower_end, upper)  # with `upper`, the block's narrowest band
        rejected_pos, rejected_neg = pos[upper] - pos[inner], neg[upper] - neg[inner]
        feasible = (rejected_pos <= most_pos) & (rejected_neg <= most_neg)
        rejected = rejected_pos + rejected_neg

        auc = abstaining_auc(neg[inner], pos[inner], positives - pos[upper], negatives - neg[upper])
        auc[~feasible] = -np.inf
        leaders = np.flatnonzero(auc >= auc.max() - _TIE)
        leader = leaders[rejected[leaders].argmin()]
        if _beats(auc[leader], rejected[leader], best_auc, best_rejected):
            best_auc, best_rejected, best = auc[leader], rejected[leader], (int(inner[leader]), int(upper[leader]))
        if size == 1:
            break

        ceiling = abstaining_auc(neg[lower_end], pos[lower], positives - pos[upper], negatives - neg[upper_end])
        alive = np.flatnonzero(feasible & _beats(ceiling, rejected, best_auc, best_rejected))
        if len(alive) > _MOST_BLOCKS:
            alive = alive[np.argpartition(ceiling[alive], -_MOST_BLOCKS)[-_MOST_BLOCKS:]]
        size //= 2
        lower, upper = _quarters(lower[alive], upper[alive], size, last)
    return BandRule(cuts.threshold(best[0]), cuts.threshold(best[1]))


def _beats(auc: Floats, rejected: Ints, best_auc: float, best_rejected: int) -> Mask:
    return (auc > best_auc + _TIE) | ((auc >= best_auc - _TIE) & (rejected < best_rejected))


def _quarters(lower: Ints, upper: Ints, size: int, last: int) -> tuple[Ints, Ints]:
    lower = np.concatenate([lower, lower, lower + size, lower + size])
    upper = np.concatenate([upper, upper + size, upper, upper + size])
    inside = (lower <= upper) & (upper <= last)
    return lower[inside], upper[inside]
