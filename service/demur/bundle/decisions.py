"""From scores and a rule to decisions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from math import isnan
from typing import Any

import numpy as np

from demur.arrays import Floats, Ints, Mask
from demur.bundle.settings import Settings
from demur.rejection.rules import Rule
from demur.rejection.scores import Scores

NO_CLASS = -1


class Reason(IntEnum):
    """Why a decision was rejected. The numbers are stored, so they never change. `decide` assigns them."""

    ACCEPTED = 0
    POLICY = 1
    NOVEL_INPUT = 2
    MODEL_ERROR = 3
    REVIEW_EVERYTHING = 4
    NO_MODEL = 5


REASON_NAMES = tuple(reason.name.lower() if reason else None for reason in Reason)


@dataclass(frozen=True)
class Scored:
    """The scores of some instances, before a policy is applied."""

    scores: Scores
    failed: Mask  # the graph gave no usable scores; these rows of `scores` are placeholders
    novel: Mask
    no_model: bool = False  # Then every row has `failed`, and that is no fault.
    added_classes: int = 0  # `scores` has no column for so many of the last classes.

    def __getitem__(self, rows: slice | Ints) -> "Scored":
        return Scored(self.scores[rows], self.failed[rows], self.novel[rows], self.no_model, self.added_classes)


@dataclass(frozen=True)
class Decisions:
    reason: Ints
    suggestion: Ints  # the label if accepted, else the most probable class; NO_CLASS if there are no scores
    confidence: Floats  # the suggestion's probability; NaN where there is none
    probabilities: Floats
    novel: Mask  # set even if the settings do not reject novel inputs

    @property
    def rejected(self) -> Mask:
        rejected: Mask = self.reason != Reason.ACCEPTED
        return rejected

    def as_dicts(self, classes: tuple[str, ...]) -> list[dict[str, Any]]:
        columns = (self.reason.tolist(), self.suggestion.tolist(), self.confidence.tolist())
        return describe(zip(*columns, strict=True), classes)


def describe(
    results: Iterable[Sequence[Any]], classes: Sequence[str], id_prefix: str = "", queued: bool = False
) -> list[dict[str, Any]]:
    """Decisions as callers see them. Each result begins with its reason, suggestion and confidence.

    A rejected decision has no label, so that nobody acts on it.
    """
    names = (*classes, None)  # NO_CLASS is -1, so it picks this None.
    return [
        {
            "id": f"{id_prefix}{i}",
            "outcome": "rejected" if result[0] else "accepted",
            "label": None if result[0] else names[result[1]],
            "suggestion": names[result[1]],
            "confidence": None if isnan(result[2]) else result[2],
            "reason": REASON_NAMES[result[0]],
            "queued": queued and result[0] > 0,
        }
        for i, result in enumerate(results)
    ]


def decide(scored: Scored, rule: Rule, settings: Settings) -> Decisions:
    scores = scored.scores
    rejected, label = rule.apply(scores)
    reason = rejected.astype(np.int64)  # ACCEPTED or POLICY
    if settings.novel_inputs == "review" and np.count_nonzero(scored.novel):
        reason[scored.novel] = Reason.NOVEL_INPUT
    if settings.review_everything:
        reason[:] = Reason.REVIEW_EVERYTHING
    # A rejected decision suggests the top class. Most rules give that class anyway, and then nothing is replaced.
    suggestion = label.copy() if label is scores.top else np.where(reason, scores.top, label)
    probabilities = scores.probabilities
    if scored.added_classes:
        none = 0.0 if scores.link.has_probabilities else np.nan
        probabilities = np.hstack([probabilities, np.full((len(reason), scored.added_classes), none)])
    if np.count_nonzero(scored.failed):
        probabilities = np.where(scored.failed[:, None], np.nan, probabilities)
        reason[scored.failed] = Reason.NO_MODEL if scored.no_model else Reason.MODEL_ERROR
        suggestion[scored.failed] = NO_CLASS
    confidence = probabilities[np.arange(len(reason)), suggestion]
    return Decisions(reason, suggestion, confidence, probabilities, scored.novel)
