"""The sums that a comparison keeps. They can be added in any order, so replicas share them and labels may be late."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from demur.arrays import NO_LABEL, Floats, Ints, Mask
from demur.shadow import skill
from demur.shadow.costs import REFUSED, REJECTED, Costs
from demur.stats.betting import BETS, log_payoffs

BANDS = 32  # Band n is for chances of a label up to 2^-n and above half that. The last one is for no chance.
_FIRST_PERIOD = 10  # decisions
_GROWTH = 1.1  # So ten million decisions have about 120 periods.


class Accepted(IntEnum):
    """Which of the two versions give a label."""

    NEITHER = 0
    SERVED = 1
    SHADOW = 2
    DIFFERENTLY = 3
    ALIKE = 4


# It is stored as it lies in memory. A new layout needs a migration that empties the shadow's three tables.
LAYOUT = np.dtype(
    [
        ("decisions", "<f8", (len(Accepted), BANDS)),
        *((name, "<f8") for name in ("agreed", "refused", "unmeasured", "review_costs")),
        *((name, "<f8") for name in ("asked", "answered", "unanswered")),  # Reviews and audits.
        ("labels", "<f8", (2, len(Accepted), 2, 2)),  # [served, shadow][Accepted][right, wrong][weights, squares]
        ("log_wealth", "<f8", (2, len(BETS))),  # Of those who bet on [the shadow, the served version].
        ("skill", skill.LAYOUT),
    ]
)
Tally = NDArray[np.void]  # One, or an array of them.


@dataclass(frozen=True)
class Pairs:
    """Both versions' answers to some decisions under one policy."""

    served: Ints
    shadow: Ints
    chance: Floats  # Of being sent to a reviewer.
    sent: Mask
    opinions: skill.Opinions | None = None  # Only for a model that learns.

    def __getitem__(self, rows: Mask | slice) -> "Pairs":
        opinions = None if self.opinions is None else self.opinions[rows]
        return Pairs(self.served[rows], self.shadow[rows], self.chance[rows], self.sent[rows], opinions)

    @property
    def accepted(self) -> Ints:
        served, shadow = self.served > REJECTED, self.shadow > REJECTED
        which: Ints = Accepted.SERVED * served + Accepted.SHADOW * shadow + (served & (self.served == self.shadow))
        return which

    @property
    def asked(self) -> Mask:
        """Those whose label is on its way, and can show an error."""
        asked: Mask = self.sent & (self.accepted != Accepted.NEITHER)
        return asked

    @property
    def awaited(self) -> Mask:
        """Those whose label `of_labels` needs. The versions' skill shows also where both reject."""
        return self.asked if self.opinions is None else self.sent


def numbers(tally: Tally) -> Floats:
    """The same memory as plain numbers, with a row for each tally."""
    return tally.reshape(-1, 1).view("<f8")


def periods(before: int, count: int) -> Iterator[tuple[int, slice]]:
    """Splits `count` decisions, which follow `before` others, into their periods."""
    growth = 1 + np.arange(before, before + count) * (_GROWTH - 1) / _FIRST_PERIOD
    found, starts, sizes = np.unique((np.log(growth) / np.log(_GROWTH)).astype(int), True, return_counts=True)
    for period, start, size in zip(found.tolist(), starts.tolist(), sizes.tolist(), strict=True):
        yield period, slice(start, start + size)


def of_decisions(pairs: Pairs, costs: Costs) -> Tally:
    """Until a label comes, each side's gamblers are paid as if it were the worst for them."""
    tally, differ = np.zeros((), LAYOUT), pairs.served != pairs.shadow
    bands = np.minimum(-np.log2(np.maximum(pairs.chance, 0.5**BANDS)), BANDS - 2).astype(int) + (pairs.chance == 0)
    np.add.at(tally["decisions"], (pairs.accepted, bands), 1)
    tally["agreed"], tally["refused"] = (~differ).sum(), (pairs.shadow == REFUSED).sum()
    tally["unmeasured"] = (differ & (pairs.chance == 0)).sum()
    tally["review_costs"], tally["asked"] = costs.review_share * len(differ), pairs.asked.sum()
    tally["log_wealth"] = _log_wealth(pairs[differ], costs, None)
    if pairs.opinions is not None:
        tally["skill"] = skill.of_decisions(pairs.opinions, pairs.chance, pairs.sent)
    return tally


def of_labels(pairs: Pairs, costs: Costs, truth: Ints) -> Tally:
    """What to add when awaited labels come. A review that ended with `NO_LABEL` stays the worst for both sides."""
    tally, answered = np.zeros((), LAYOUT), pairs.asked & (truth != NO_LABEL)
    if pairs.opinions is not None:
        tally["skill"] = skill.of_labels(pairs.opinions, pairs.chance, truth)
    tally["answered"], tally["unanswered"] = answered.sum(), (pairs.asked & ~answered).sum()
    pairs, truth = pairs[answered], truth[answered]
    weights = np.c_[1 / pairs.chance, 1 / pairs.chance**2]
    for side, answers in enumerate((pairs.served, pairs.shadow)):
        np.add.at(tally["labels"][side], (pairs.accepted, (answers != truth).astype(int)), weights)
    saving = costs.saving(pairs.served, pairs.shadow, truth)
    tally["log_wealth"] = _log_wealth(pairs, costs, saving) - _log_wealth(pairs, costs, None)
    return tally


def _log_wealth(pairs: Pairs, costs: Costs, saving: Floats | None) -> Floats:
    least, most = costs.saving_range(pairs.served, pairs.shadow)
    sides = ((least, least), (-most, -most)) if saving is None else ((least, saving), (-most, -saving))
    return np.array([log_payoffs(worst, pairs.chance, np.where(pairs.sent, seen, np.nan)) for worst, seen in sides])
