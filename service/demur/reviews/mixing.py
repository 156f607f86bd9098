"""Mixing audits into claims, so that they neither wait behind a backlog nor stand out.

A reviewer sees each case's queue, and often its language. While one queue's reviews go first, a case from a queue whose
reviews wait could only be an audit. So an audit takes the place of a review from its own queue, unless that has none.
"""

import random
from collections import defaultdict, deque

from demur.reviews.candidates import Candidate, Candidates
from demur.reviews.lifecycle import Review

_LEAST_AUDIT_SHARE = 0.2  # Audits get at least this share of claims, so that no backlog can starve them.


def plan(candidates: Candidates, heads: list[Candidate], limit: int) -> list[Candidate]:
    """Draws whether each place goes to the next review, or to the oldest audit that would not stand out there."""
    waiting = [head.partition.queue for head in heads if head.partition.kind == "review"]
    behind = set(waiting) - set(waiting[:limit])  # This claim does not reach the reviews of these queues.
    reviews: deque[Candidate] = deque()
    audits: dict[str, deque[Candidate]] = defaultdict(deque)
    for each in candidates.first([head for head in heads if head.partition.queue not in behind], limit):
        (audits[each.partition.queue] if each.partition.kind == "audit" else reviews).append(each)
    share = max(candidates.audit_share(), _LEAST_AUDIT_SHARE) if audits and reviews else 0
    only_audits = audits.keys() - waiting

    planned: list[Candidate] = []
    while len(planned) < limit and (reviews or any(audits.values())):
        queues = {reviews[0].partition.queue, *only_audits} if reviews else set(audits)
        oldest = min(filter(None, map(audits.get, queues)), key=lambda own: own[0], default=None)
        planned.append((oldest if oldest and (not reviews or random.random() < share) else reviews).popleft())
    return planned


def shuffle_audits(taken: list[tuple[Review, str]]) -> list[tuple[Review, str]]:
    """The other reviews keep their order. An audit goes to a random place among those of its queue, if it has any."""
    mixed = [leased for leased in taken if leased[0].kind != "audit"]
    for leased in taken:
        if leased[0].kind == "audit":
            own = [i for i, (other, _) in enumerate(mixed) if other.queue == leased[0].queue]
            mixed.insert(random.choice([*own, own[-1] + 1] if own else range(len(mixed) + 1)), leased)
    return mixed
