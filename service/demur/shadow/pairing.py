"""Two versions' answers to the same decisions, side by side. The service and `demur simulate` both pair them here."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np

from demur.arrays import Floats, Ints, Mask
from demur.bundle.bundle import DEFAULT_COST
from demur.bundle.folder import Model
from demur.bundle.settings import Settings
from demur.errors import InvalidInput
from demur.rejection.policy import Policy
from demur.rejection.rules import Rule
from demur.shadow import skill
from demur.shadow.costs import OTHER_CLASS, REFUSED, REJECTED, review_cost
from demur.shadow.tally import Pairs


class Answers(NamedTuple):
    """Classes are those of the served version."""

    given: Ints  # a class, or a code from `costs`
    suggestion: Ints
    doubt: Floats

    @classmethod
    def of(cls, reason: Ints, suggestion: Ints, confidence: Floats) -> Self:
        return cls(np.where(reason, REJECTED, suggestion), suggestion, skill.doubts(reason, confidence))

    @classmethod
    def refused(cls, count: int) -> Self:
        """A refusal counts as a confident error."""
        return cls(np.full(count, REFUSED), np.full(count, OTHER_CLASS), np.zeros(count))


def by_feedback(settings: Settings) -> bool:
    """Whether every accepted decision's label is awaited as feedback. A model that learns may have no audits."""
    return settings.learning is not None and settings.feedback == "complete"


def paired(served: Answers, shadow: Answers, chance: Floats, sent: Mask, settings: Settings) -> Pairs:
    """`chance` and `sent` are those of going to a reviewer."""
    if by_feedback(settings):
        chance, sent = np.where(served.given == REJECTED, chance, 1.0), sent | (served.given != REJECTED)
    opinions = skill.opinions(served[1:], shadow[1:]) if settings.learning else None
    return Pairs(served.given, shadow.given, chance, sent, opinions)


def priced(policy: Policy, versions: tuple[Model, Model], rule_of: Callable[[Model], Rule]) -> float:
    """What a review costs. A served version with no model has no rows to price a bound on, so the shadow's are used."""
    for model in versions:
        if not (bundle := model.bundle).manifest.no_model:
            with suppress(InvalidInput):
                rule, (on_scored, classes) = rule_of(model), bundle.on_scored_classes(policy)
                return review_cost(on_scored, rule, classes, bundle.calibration)
    return DEFAULT_COST if policy.cost is None else policy.cost  # The shadow gives no label either.
