"""Storing one verdict, and counting what it says of its reviewer."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from demur.db.database import Row, Transaction
from demur.records import counts, labels
from demur.records.labels import Given
from demur.registry.bundles import StoredBundle, ask_bundle
from demur.registry.review_settings import ReviewSettings, ask_settings
from demur.reviews import checks, confirming, known_answers, known_cases, pace
from demur.reviews.checks import Source
from demur.reviews.lifecycle import Review

_COLUMNS = "decision, reviewer, lease, label, created_at, waiting, seconds, source, truth"


class Background(NamedTuple):
    """What a verdict on a review depends on."""

    bundle: StoredBundle
    settings: ReviewSettings
    verdicts: list[Row]  # the lease, reviewer, label and source of each that it has
    labels: Given
    last_verdict_at: float  # of its holder, on any review


def background_of(tx: Transaction, review: Review) -> Background:
    """The review must be locked. The questions share one round trip."""
    bundle, settings = ask_bundle(tx, review.bundle), ask_settings(tx, review.model)
    stored = tx.send("SELECT lease, reviewer, label, source FROM verdicts WHERE decision = ?", review.decision)
    last_verdict_at = pace.ask_last_verdict(tx, review.holder)
    known = labels.of(tx, review.decision)
    return Background(bundle(), settings(), stored(), known, last_verdict_at())


def store(
    tx: Transaction, review: Review, background: Background, label: int, earlier: Sequence[tuple[str, int]]
) -> Review:
    """The holder of a locked review gives a verdict, after these earlier ones. Returns the review as it is now.

    Only a review's first two verdicts are put to the vote. A third is given only when they differ, and always wins.
    """
    reviewer = review.holder
    assert reviewer is not None
    now, settings, (source, truth) = tx.now(), background.settings, _known_already(tx, review, background.labels)
    confirms = settings.confirm_audits and review.kind == "audit" and review.verdicts_needed == 1
    if confirms and truth is None and label != review.suggestion:
        review = confirming.dispute(tx, review, label)
    if review.kind != "known":
        _count_work(tx, review, label, earlier)
        if confirms or (review.verdicts_needed > 1 and len(earlier) < 2):
            source = Source.VOTES

    seconds = pace.seconds_spent(review.claimed_at, background.last_verdict_at, now)
    given = (review.decision, reviewer, review.lease, label, now, int(review.verdicts_needed > 1))
    tx.insert("verdicts", _COLUMNS, [(*given, seconds, source and source.value, truth)])
    if seconds is not None:
        pace.record(tx, review.bundle, now, reviewer, seconds)
    if source and truth is not None:
        checks.record(tx, review.bundle, now, reviewer, source, label, truth)
    known_cases.finish(tx, review, settings)
    return review


def mark_for_audit(tx: Transaction, decision: str) -> None:
    """The decision's only verdict is a machine's, and people will check it."""
    tx.send("UPDATE verdicts SET source = ? WHERE decision = ?", Source.AUDITS.value, decision)


def recheck(tx: Transaction, source: Source, truths: Mapping[str, int]) -> None:
    """Feedback or an admin has given these locked decisions a label, which their verdicts are now judged by."""
    checks.judge(tx, source, truths)
    known_answers.follow_decisions(tx, truths)


def _known_already(tx: Transaction, review: Review, given: Given) -> tuple[Source | None, int | None]:
    """The right label, if it is known before the verdict, and how."""
    if review.kind == "known":
        query = "SELECT label FROM known_cases WHERE model = ? AND review = ?"
        return Source.KNOWN_ANSWERS, tx.value(query, review.model, review.decision)
    if known := labels.truth(given):
        return Source.FEEDBACK if known.source == "feedback" else Source.ADMINS, known.label
    return None, None


def _count_work(tx: Transaction, review: Review, label: int, earlier: Sequence[tuple[str, int]]) -> None:
    """Agreement counts the first two verdicts. It leaves out disputed audits, whose first verdict is often a slip."""
    assert review.holder is not None
    work: list[tuple[str, dict[str, float]]] = [(review.holder, {"verdicts": 1})]
    if len(earlier) == 1 and not review.disputed:
        other, given = earlier[0]
        work += [(reviewer, {"pairs": 1, "agreed": given == label}) for reviewer in (review.holder, other)]
    counts.add_work(tx, review.bundle, work)
