"""Checking verdicts against better labels, to measure each reviewer's error rate.

A verdict counts once, under one source. If a better label comes later, the count is moved.
"""

from collections.abc import Mapping
from enum import StrEnum

from demur.arrays import NO_LABEL
from demur.db.database import Row, Transaction
from demur.records.buckets import TIERS, floor_to
from demur.records.counts import CHECKS


class Source(StrEnum):
    """The values are stored."""

    KNOWN_ANSWERS = "known_answers"
    VOTES = "votes"  # other reviewers' verdicts on the same case
    AUDITS = "audits"  # people's verdicts on a random share of a machine's
    FEEDBACK = "feedback"
    ADMINS = "admins"


# These choose a verdict before anyone knows whether it is right. Complaints and corrections seek out wrong ones.
RANDOM_SOURCES = frozenset({Source.KNOWN_ANSWERS, Source.VOTES, Source.AUDITS})


def record(
    tx: Transaction, bundle: int, judged_at: float, reviewer: str, source: str, given: int, truth: int,
    before: int | None = None,
) -> None:  # fmt: skip
    """Count one checked verdict. `before` is the truth that it was counted with so far, under the same source."""
    verdict = bundle, judged_at, reviewer, given
    taken_back = [] if before is None else [_entry(*verdict, source, before, -1)]
    CHECKS.add_all(tx, [_entry(*verdict, source, truth, 1), *taken_back])


def judge(tx: Transaction, source: Source, truths: Mapping[str, int]) -> None:
    """Check the verdicts on these decisions against labels from one source.

    A verdict in a random sample takes the new label but stays in the sample, which would otherwise lose the errors
    that someone complained of. Votes check only the verdicts that were marked for them or for an audit, and replace
    no other label.
    """
    rows = tx.run_in(
        """SELECT decision, (SELECT bundle FROM reviews WHERE decision = verdicts.decision), created_at, reviewer,
                  label, source, truth FROM verdicts WHERE decision IN (...) ORDER BY decision, reviewer FOR UPDATE""",
        sorted(truths),
    )
    entries = []
    for decision, bundle, judged_at, reviewer, given, old_source, old_truth in rows:
        if source is Source.VOTES and (old_source not in (source, Source.AUDITS) or old_truth is not None):
            continue
        verdict = bundle, judged_at, reviewer, given
        new_source, truth = old_source if old_source in RANDOM_SOURCES else source.value, truths[decision]
        if (new_source, truth) != (old_source, old_truth):
            query = "UPDATE verdicts SET source = ?, truth = ? WHERE decision = ? AND reviewer = ?"
            tx.send(query, new_source, truth, decision, reviewer)
            entries.append(_entry(*verdict, new_source, truth, 1))
            if old_truth is not None:
                entries.append(_entry(*verdict, old_source, old_truth, -1))
    CHECKS.add_all(tx, entries)


def _entry(
    bundle: int, judged_at: float, reviewer: str, given: int, source: str, truth: int, sign: int
) -> tuple[Row, tuple[int]]:
    confused = (NO_LABEL, NO_LABEL) if given == truth else (truth, given)
    return (bundle, floor_to(judged_at, TIERS.finest), reviewer, str(source), *confused), (sign,)
