"""Handing out reviews under leases."""

import hashlib
import secrets
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from demur.auth.scopes import Scope, UnknownModel
from demur.db.database import Transaction
from demur.guidelines.reading import note_claims
from demur.records import attachments, history
from demur.registry.bundles import get_bundles
from demur.registry.review_settings import ReviewSettings, all_settings
from demur.reviews import known_cases, machines, mixing
from demur.reviews.candidates import Candidates
from demur.reviews.lifecycle import CLAIMS_IN_HISTORY, Review
from demur.reviews.shapes import ClaimedReview

_MOST_CHARACTERS = 32 << 20  # of large texts and images, after which a claim takes no further review

_Leased = tuple[Review, str]  # a review as it was found, and the lease that it is under now


def claim(
    tx: Transaction,
    scope: Scope,
    reviewer: str,
    model: str | None,
    limit: int,
    lease_seconds: float | None,
    claim_id: str | None = None,
    resume: bool = False,
    machine: bool = False,
    images: bool = True,
) -> list[ClaimedReview]:
    """With `resume`, what this reviewer holds comes first. Then come fresh reviews, and last their skipped ones."""
    settings = all_settings(tx)
    if model is not None and model not in settings:
        raise UnknownModel(model)
    scope = machines.prepare_claim(tx, scope.only(model), settings, machine)
    candidates = Candidates(tx, reviewer, scope, tx.now(), machine)
    claiming = _Claiming(tx, candidates, _lease_prefix(claim_id), lease_seconds, settings)
    taken = claiming.resume(limit) if resume else []
    for take in (claiming.take_fresh, claiming.take_skipped):
        if len(taken) < limit:
            taken += take(limit - len(taken))
    return claiming.shown(taken, images)


def _lease_prefix(claim_id: str | None) -> str:
    """A lease starts with a hash of its claim's id, so that the id ends with the lease and needs no column."""
    return "" if claim_id is None else hashlib.sha256(claim_id.encode()).hexdigest()[:16]


@dataclass
class _Claiming:
    tx: Transaction
    candidates: Candidates
    lease_prefix: str
    lease_seconds: float | None
    settings: Mapping[str, ReviewSettings]
    characters: int = 0  # of the large texts and images taken so far

    def resume(self, limit: int) -> list[_Leased]:
        """The leases stay the same, so that a verdict that is already on its way still counts."""
        held = self._fitting(self.candidates.lock_held(self.lease_prefix, limit))
        for review in held:
            query = "UPDATE reviews SET lease_expires_at = ? WHERE decision = ?"
            self.tx.run(query, self._expiry(review), review.decision)
        return [(review, review.lease) for review in held if review.lease]

    def take_fresh(self, limit: int) -> list[_Leased]:
        """Highest priority first, then the earliest deadline, then the oldest, with audits mixed in at random."""
        heads = self.candidates.heads()
        planned = mixing.plan(self.candidates, heads, limit)
        chosen = known_cases.mix(self.candidates, self.settings, [each.decision for each in planned], limit)
        taken = self._lease(self.candidates.lock_these(chosen))

        # A concurrent claim may have taken planned reviews. Then take the next of their partitions, or else of any.
        lost = set(chosen) - {review.decision for review, _ in taken}
        if missed := Counter(each.partition for each in planned if each.decision in lost):
            for partition, share in [*missed.items(), *((head.partition, limit) for head in heads)]:
                if len(taken) < limit:
                    taken += self._lease(self.candidates.lock_next(partition, min(share, limit - len(taken))))
        return mixing.shuffle_audits(taken)

    def take_skipped(self, limit: int) -> list[_Leased]:
        chosen = known_cases.mix(self.candidates, self.settings, self.candidates.skipped(limit), limit)
        return self._lease(self.candidates.lock_these(chosen))

    def shown(self, taken: list[_Leased], images: bool) -> list[ClaimedReview]:
        bundles, claimed = get_bundles(self.tx, [review.bundle for review, _ in taken]), []
        guidelines = note_claims(self.tx, [(review.decision, review.model) for review, _ in taken])
        for review, lease in taken:
            bundle = bundles[review.bundle]
            shows_suggestion = self.settings[review.model].show_suggestion and review.kind != "audit"
            instance = attachments.whole(self.tx, review.decision, review.instance, () if images else bundle.images)
            claimed.append(
                ClaimedReview(
                    id=review.decision,
                    lease=lease,
                    lease_expires_at=self._expiry(review),
                    model=bundle.model,
                    version=bundle.version,
                    queue=review.named_queue,
                    classes=bundle.classes,
                    instance=None if bundle.score_only else bundle.by_name(instance),
                    context=review.read_context(),
                    suggestion=bundle.class_name(review.suggestion) if shows_suggestion else None,
                    guidelines_revision=guidelines.get(review.model),
                )
            )
        return claimed

    def _lease(self, reviews: list[Review]) -> list[_Leased]:
        reviewer, reviews = self.candidates.reviewer, self._fitting(reviews)
        taken = [(review, self.lease_prefix + secrets.token_hex(16)) for review in reviews]
        for review, lease in taken:
            self.tx.run(
                """UPDATE reviews SET lease = ?, holder = ?, lease_expires_at = ?, released_at = NULL,
                   claims = claims + 1, claimed_at = ? WHERE decision = ?""",
                *(lease, reviewer, self._expiry(review), self.candidates.now, review.decision),
            )
        if entries := [(review.decision, None) for review in reviews if review.claims < CLAIMS_IN_HISTORY]:
            history.add_all(self.tx, entries, reviewer, "claimed")
        return taken

    def _fitting(self, reviews: list[Review]) -> list[Review]:
        """The first ones, until the claim is full. The others are only locked, and wait for the next claim."""
        for i, review in enumerate(reviews):
            if self.characters >= _MOST_CHARACTERS:
                return reviews[:i]
            # A known-answer case holds its large values itself.
            self.characters += (
                len(review.instance or b"") if review.kind == "known" else attachments.size(review.instance)
            )
        return reviews

    def _expiry(self, review: Review) -> float:
        own = self.settings[review.model]
        return machines.lease_end(review, own, self.candidates.now + (self.lease_seconds or own.lease_seconds))
