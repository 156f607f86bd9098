"""Which of two versions is the better model, whatever the thresholds. The learner's gate reads this.

A version's *risk* on one decision is the 0-1-c risk of Chow's rule, averaged over every review cost c from 0 to ½.
With the doubt d, which is 1 − the suggestion's probability and at most ½, that is d² if the suggestion is right and
(1 − d)² if it is wrong. docs/explanation/learning.md has the reasons.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from demur.arrays import Floats, Ints, Mask
from demur.bundle.decisions import Reason
from demur.stats.betting import BETS, log_payoffs

MARGIN = 0.1  # A shadow is "not worse" unless its risk is higher by this share.
_WRONG_PROOF = 0.05  # The chance that a false claim is ever proven, however often someone looks.
_STAKES = np.log(1 / np.arange(1, len(BETS) + 1) / np.arange(2, len(BETS) + 2))  # Large bets are right most often.

# These two are stored as they lie in memory. The first entry of a field is the served version's.
OPINIONS = np.dtype([("suggestion", "<i4", 2), ("doubt", "<f8", 2)])
Opinions = NDArray[np.void]


class Claim(IntEnum):
    SHADOW_NOT_WORSE = 0
    SHADOW_BETTER = 1
    SHADOW_MORE_OFTEN_RIGHT = 2
    SERVED_BETTER = 3


LAYOUT = np.dtype(
    [
        *((name, "<f8") for name in ("decisions", "asked", "settled", "labels", "weights")),
        ("expected", "<f8", 2),  # The risk that each version expects of itself, over all decisions.
        ("risks", "<f8", 2),  # Over the labels, weighted.
        ("log_wealth", "<f8", (len(Claim), len(BETS))),
    ]
)
Sums = NDArray[np.void]


@dataclass(frozen=True)
class Skill:
    """Pairs have the served version's figure first."""

    decisions: int
    labels: int
    lost: int  # cases that were sent to people, and ended without a label
    risks: tuple[float, float] | None
    expected: tuple[float, float] | None
    proven: frozenset[Claim]


def doubts(reason: Ints, confidence: Floats) -> Floats:
    """A case that goes to people at any cost has the highest doubt. Without probabilities, so has any rejected one."""
    unknown = np.where(reason == Reason.ACCEPTED, 0.0, 0.5)
    return np.where((reason > Reason.POLICY) | np.isnan(confidence), unknown, np.minimum(1 - confidence, 0.5))


def opinions(served: tuple[Ints, Floats], shadow: tuple[Ints, Floats]) -> Opinions:
    """From each version's suggestions, among the served version's classes, and its doubts."""
    both = np.empty(len(served[0]), OPINIONS)
    both["suggestion"], both["doubt"] = np.c_[served[0], shadow[0]], np.c_[served[1], shadow[1]]
    return both


def of_decisions(both: Opinions, chance: Floats, sent: Mask) -> Sums:
    sums = np.zeros((), LAYOUT)
    sums["decisions"], sums["asked"] = len(both), sent.sum()
    sums["expected"] = (both["doubt"] * (1 - both["doubt"])).sum(axis=0)
    sums["log_wealth"] = _log_wealth(both, chance, sent, None)
    return sums


def of_labels(both: Opinions, chance: Floats, truth: Ints) -> Sums:
    """What to add when asked-for labels come. One that is negative never came, and stays the worst for every claim."""
    sums, answered = np.zeros((), LAYOUT), truth >= 0
    sums["settled"], sums["labels"] = len(both), answered.sum()
    both, chance, truth, sent = both[answered], chance[answered], truth[answered], answered[answered]
    sums["weights"], sums["risks"] = (1 / chance).sum(), (1 / chance) @ _risks(both, truth)
    sums["log_wealth"] = _log_wealth(both, chance, sent, truth) - _log_wealth(both, chance, sent, None)
    return sums


def judge(so_far: Sums) -> Skill:
    """`so_far` has the running sums, after each period that may be read. A proof at any of them counts."""
    total = so_far[-1]
    wealth = logsumexp(so_far["log_wealth"] + _STAKES, axis=-1).max(axis=0)
    return Skill(
        decisions=round(total["decisions"]),
        labels=round(total["labels"]),
        lost=round(total["settled"] - total["labels"]),
        risks=tuple((total["risks"] / total["weights"]).tolist()) if total["labels"] else None,
        expected=tuple((total["expected"] / total["decisions"]).tolist()) if total["decisions"] else None,
        proven=frozenset(claim for claim in Claim if wealth[claim] >= -np.log(_WRONG_PROOF)),
    )


def _right(both: Opinions, truth: Ints) -> Mask:
    return np.asarray((both["suggestion"] == truth[:, None]) & (truth[:, None] >= 0))


def _risks(both: Opinions, truth: Ints) -> Floats:
    return np.asarray(np.where(_right(both, truth), both["doubt"], 1 - both["doubt"]) ** 2)


def _gains(both: Opinions, truth: Ints) -> Floats:
    """A row for each claim. The claim is that the mean of its row is positive."""
    (served, shadow), right = _risks(both, truth).T, _right(both, truth).astype(float)
    return np.array([(1 + MARGIN) * served - shadow, served - shadow, right[:, 1] - right[:, 0], shadow - served])


def _log_wealth(both: Opinions, chance: Floats, sent: Mask, truth: Ints | None) -> Floats:
    """Until a label comes, each claim's gamblers are paid as if it were the worst for them."""
    possible = (*both["suggestion"].T, np.full(len(both), -1))  # The truth is one of the suggestions, or neither.
    least = np.min([_gains(both, each) for each in possible], axis=0)
    seen = np.where(sent, least if truth is None else _gains(both, truth), np.nan)
    return np.array([log_payoffs(worst, chance, own) for worst, own in zip(least, seen, strict=True)])
