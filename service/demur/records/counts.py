"""Counts of decisions, labels and reviewers' work, for the quality report. The migration explains the columns."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

import numpy as np

from demur.arrays import NO_LABEL
from demur.bundle.decisions import REASON_NAMES
from demur.db.database import Row, Transaction
from demur.records import cohorts, ids, results
from demur.records.buckets import TIERS, CountTable, floor_to
from demur.records.results import Result
from demur.registry.bundles import StoredBundle
from demur.stats.assisted import Audited, doubt_band

REASONS = tuple(filter(None, REASON_NAMES))  # Each has a column in traffic_counts.
TRAFFIC = CountTable(
    "traffic_counts",
    ("band",),
    (
        *("accepted", *REASONS, "novel", "reviews", "audits", "weights"),
        # "expecting" counts accepted decisions that have a confidence. "priced" counts those under a cost policy.
        *("expecting", "expected_errors", "priced", "priced_accepted", "review_costs"),
    ),
)
LABELS = CountTable(
    "label_counts",
    ("source", "label", "result"),
    # "lost" sums the weighted cost of answers, and "spared" how much less that is than the highest error cost.
    ("labels", "weights", "squares", "priced", "lost", "lost_squares", "spared", "spared_squares"),
)
WORK = CountTable("work_counts", ("reviewer",), ("verdicts", "pairs", "agreed", "overturned", "resolved", "withdrawn"))
DOUBTS = CountTable("doubt_counts", ("band", "result"), tuple(vars(Audited())))
CHECKS = CountTable("check_counts", ("reviewer", "source", "truth", "given"), ("verdicts",))
PACE = CountTable("pace_counts", ("reviewer", "band"), ("verdicts",))
GROUP_TRAFFIC = CountTable("group_traffic_counts", ("field", "number", "band"), ("accepted", "rejected", "weights"))
GROUP_LABELS = CountTable("group_label_counts", ("field", "number", "source", "result"), LABELS.sums[:3])
TABLES = (GROUP_TRAFFIC, GROUP_LABELS, TRAFFIC, LABELS, WORK, DOUBTS, CHECKS, PACE)

NO_CHANCE = -1  # The band of audit chances for decisions that could not be audited.
NOBODY = ""  # the reviewer under whom settled reviews are counted


class Outcome(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"  # the review ended without a label


@dataclass(frozen=True)
class Prices:
    """What a cost policy charges."""

    review: float
    errors: Mapping[str, Mapping[str, float]]
    highest: float

    def of_answer(self, true: str, given: str) -> float:
        return self.errors.get(true, {}).get(given, float(true != given))


@lru_cache(maxsize=64)
def prices_of(policy: str) -> Prices | None:
    given = json.loads(policy)
    if "cost" not in given:
        return None
    errors = given.get("error_costs", {})
    return Prices(given["cost"], errors, max([1.0, *(cost for row in errors.values() for cost in row.values())]))


def add_traffic(
    tx: Transaction,
    cohort: int,
    time: float,
    chance: float,
    by_policy: Sequence[tuple[str, bytes]],
    reviews: int,
    audits: int,
) -> None:
    """Count a batch under its lowest audit chance. Every request waits for this, so it writes one row."""
    packed = b"".join([own for _, own in by_policy])
    reasons = results.reasons(packed)
    by_reason = [reasons.count(reason) for reason in range(1 + len(REASONS))]
    accepted, novel = by_reason[0], results.count_flag(packed, results.NOVEL)
    expected = accepted - results.accepted_confidence(packed)
    priced = priced_accepted = review_costs = 0.0
    for policy, own in by_policy:
        if prices := prices_of(policy):
            decided, passed = results.count(own), results.reasons(own).count(0)
            priced, priced_accepted = priced + decided, priced_accepted + passed
            review_costs += prices.review * (decided - passed)
    amounts = (
        *(*by_reason, novel, reviews, audits, accepted / chance if chance else 0),
        *((0, 0) if math.isnan(expected) else (accepted, expected)),
        *(priced, priced_accepted, review_costs),
    )
    TRAFFIC.add(tx, cohort, time, [((band_of(chance),), amounts)])


def band_of(chance: float) -> int:
    return int(-math.log2(chance)) if chance else NO_CHANCE


@dataclass(frozen=True)
class LabelChange:
    """A decision's label from one source. `before` is the label that it replaces, if any."""

    bundle: StoredBundle
    cohort: int
    decided_at: float
    result: Result
    source: str
    label: int
    before: int | None
    weight: float = 1.0
    prices: Prices | None = None


def add_labels(tx: Transaction, changes: Iterable[LabelChange]) -> None:
    """A label counts in the time bucket of its decision. A replaced label is subtracted again."""
    signed = [(c, label, sign) for c in changes for label, sign in ((c.label, 1), (c.before, -1)) if label is not None]
    LABELS.add_all(tx, [_label_entry(*each) for each in signed])
    audits = [each for each in signed if each[0].source == "audit" and not math.isnan(each[0].result.confidence)]
    DOUBTS.add_all(tx, [_doubt_entry(*each) for each in audits])


def outcome_of(result: Result, label: int) -> Outcome:
    return Outcome.REJECTED if result.reason else Outcome.RIGHT if label == result.suggestion else Outcome.WRONG


def _doubt_entry(change: LabelChange, label: int, sign: int) -> tuple[Row, Sequence[float]]:
    doubt, bucket = 1 - change.result.confidence, floor_to(change.decided_at, TIERS.finest)
    keys = change.cohort, bucket, int(doubt_band(doubt)), outcome_of(change.result, label).value
    return keys, list(vars(Audited.of(np.array([change.weight]), np.array([doubt]), sign)).values())


def _label_entry(change: LabelChange, label: int, sign: int) -> tuple[Row, Sequence[float]]:
    result, weight, classes = change.result, change.weight, change.bundle.classes
    outcome = outcome_of(result, label)
    priced = lost = spared = 0.0
    if change.prices and not result.reason:
        cost = change.prices.of_answer(classes[label], classes[result.suggestion])
        priced, lost, spared = weight, weight * cost, weight * (change.prices.highest - cost)
    keys = (change.cohort, floor_to(change.decided_at, TIERS.finest), change.source, label, outcome.value)
    return keys, [sign * amount for amount in (1, weight, weight**2, priced, lost, lost**2, spared, spared**2)]


def add_withdrawn(tx: Transaction, decision: str, decided_at: float, kind: str) -> None:
    (cohort,) = cohorts.of_requests(tx, [ids.split(decision)[0]]).values()
    LABELS.add(tx, cohort, decided_at, [((kind, NO_LABEL, Outcome.WITHDRAWN.value), LABELS.amounts(labels=1))])


def add_work(tx: Transaction, bundle: int, work: Iterable[tuple[str, Mapping[str, float]]]) -> None:
    """Takes each reviewer's amounts. Work counts in the time bucket in which it is done."""
    WORK.add(tx, bundle, tx.now(), [((reviewer,), WORK.amounts(**amounts)) for reviewer, amounts in work])
