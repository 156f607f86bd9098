"""A promise's sums, worked out again from the stored decisions and labels, and by none of live control's code.

The formulas are those of docs/explanation/live-control.md. Only sums that do not depend on the order of steps are here.
"""

import numpy as np

from tests.support.chaos.models import ERROR_BOUND, LEARNT
from tests.support.chaos.stored import CLASSES


def implied(stored, model, bets):
    governed = {name: each for name, each in stored.decisions.items() if each.model == model and each.is_live}
    accepted = {name: each for name, each in governed.items() if not each.result.reason}
    audited = {name: each for name, each in accepted.items() if each.result.drawn}
    guessed = sum(1 - each.result.confidence - ERROR_BOUND for each in accepted.values())
    excess, unchecked, charged, awaited = guessed, 0.0, np.full(len(bets), guessed), np.zeros(len(bets))
    complete = model == LEARNT  # Then every accepted decision awaits its feedback.
    labels = stored.feedback if complete else stored.labels
    for name, each in (accepted if complete else audited).items():
        doubt, chance = 1 - each.result.confidence, 1 if complete else each.audit_chance
        if name in labels:
            surprise = (labels[name] != CLASSES[each.result.suggestion]) - doubt
            excess += surprise / chance
            charged += _charge(surprise, chance, bets)
        else:
            unchecked += 1 / chance
            awaited += _charge(1 - doubt, chance, bets)
    counts = {"decisions": len(governed), "rejected": len(governed) - len(accepted), "audits": len(audited)}
    return counts | {
        "base": len(accepted),
        "excess": excess,
        "unchecked": unchecked,
        "charged": charged,
        "awaited": awaited,
    }


def _charge(surprise, chance, bets):
    return surprise - np.log((1 - (1 - chance) * np.exp(bets * surprise)) / chance) / bets
