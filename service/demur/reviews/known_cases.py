"""Mixing known-answer cases into one reviewer's claims, so that they behave as real cases do.

Such a case is a row of `reviews` whose kind is "known", so leases, skips and repeated requests take the same path as
for any review. It has no decision and is in no total. It takes its queue and its version from the real case that it is
put before, so a reviewer with no real work gets none.
"""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from demur.db.database import Transaction
from demur.records import ids, results
from demur.records.buckets import DAY
from demur.registry.bundles import StoredBundle, get_bundle
from demur.registry.review_settings import ReviewSettings
from demur.reviews import adding, known_answers, known_schedule, lifecycle
from demur.reviews.candidates import Candidates
from demur.reviews.lifecycle import Review

_ESCALATED_SECONDS = DAY  # No admin sees an escalated one. After this long it ends, as if one had settled it.

Place = tuple[str, str]  # a model and a queue


class _Open(NamedTuple):
    id: str
    model: str
    queue: str
    reviewer: str
    state: str
    holder: str | None  # None once it has its verdict, while it seems to wait for a second one
    lease_expires_at: float
    claimed_at: float
    skips: int

    @property
    def unanswered(self) -> bool:
        return self.state == "pending" and self.holder is not None


def _open_cases(tx: Transaction, models: Sequence[str]) -> list[_Open]:
    rows = tx.run_in(
        """SELECT decision, model, queue,
                  (SELECT reviewer FROM known_cases WHERE model = reviews.model AND review = decision),
                  state, holder, coalesce(lease_expires_at, 0), coalesce(claimed_at, created_at), skips
           FROM reviews WHERE kind = 'known' AND settled_at IS NULL AND model IN (...)""",
        models,
    )
    return sorted(_Open(*row) for row in rows)


def mix(candidates: Candidates, settings: Mapping[str, ReviewSettings], planned: list[str], limit: int) -> list[str]:
    """Takes the ids of the reviews that a claim is about to lease, and returns those to lease instead."""
    tx, reviewer, scope = candidates.tx, candidates.reviewer, candidates.scope
    rates = {model: own.known_answer_rate for model, own in scope.visible(settings).items() if own.known_answer_rate}
    if candidates.machine or not rates:
        return planned
    cases = [case for case in _open_cases(tx, list(rates)) if scope.covers_queue(case.model, case.queue)]
    _end_abandoned(tx, cases, reviewer, candidates.now)

    own = [case for case in cases if case.reviewer == reviewer and case.unanswered]
    given_back = [case for case in own if case.lease_expires_at <= candidates.now and not case.skips]
    placed = Counter((case.model, case.queue) for case in own if case not in given_back)
    query = "SELECT model, queue FROM reviews WHERE lease_expires_at > ? AND (holder = ? AND kind <> 'known') IS TRUE"
    real = Counter(tx.run(query, candidates.now, reviewer))
    query = "SELECT decision, model, queue, kind FROM reviews WHERE decision IN (...)"
    places = {
        decision: (model, queue)
        for decision, model, queue, kind in tx.run_in(query, planned)
        if model in rates and kind != "known"
    }
    schedule_of = cache(lambda model, queue: known_schedule.read(tx, model, queue, reviewer, rates[model]))

    mixed: list[str] = []
    exhausted: set[Place] = set()
    for decision in planned:
        if len(mixed) >= limit:
            break
        if (place := places.get(decision)) and place not in exhausted:
            real[place] += 1
            while len(mixed) < limit and placed[place] < schedule_of(*place).due(real[place]):
                if not (case := _take(given_back, place) or _create(tx, decision, reviewer)):
                    exhausted.add(place)
                    break
                mixed.append(case)
                placed[place] += 1
        mixed.append(decision)
    return [*mixed, *(case.id for case in given_back)][:limit]


def _take(cases: list[_Open], place: Place) -> str | None:
    found = next((i for i, case in enumerate(cases) if (case.model, case.queue) == place), None)
    return None if found is None else cases.pop(found).id


def _end_abandoned(tx: Transaction, cases: Sequence[_Open], claimant: str, now: float) -> None:
    """A real case that its reviewer left would go to this claimant. One that kept coming back would stand out."""
    left = [
        case.id
        for case in cases
        if case.lease_expires_at <= now
        and (case.reviewer != claimant if case.state == "pending" else case.claimed_at < now - _ESCALATED_SECONDS)
    ]
    query = """SELECT decision FROM reviews WHERE (coalesce(lease_expires_at, 0) <= ? AND settled_at IS NULL) IS TRUE
               AND decision IN (...) FOR UPDATE SKIP LOCKED"""
    for (case,) in tx.run_in(query, left, now):
        tx.run("UPDATE reviews SET lease = NULL, holder = NULL WHERE decision = ?", case)
        lifecycle.end_known_case(tx, case, "resolved")


def _create(tx: Transaction, before: str, reviewer: str) -> str | None:
    """A new case that looks like the real one that it comes before. None if no known answer is left."""
    row = tx.one(
        """SELECT bundle, queue, kind, (SELECT length(results) FROM requests WHERE id = ?),
                  verdicts_needed > 1 AND (SELECT count(*) FROM verdicts WHERE decision = reviews.decision) = 0
           FROM reviews WHERE decision = ?""",
        *(ids.split(before)[0], before),
    )
    if row is None:
        return None
    bundle, (_, queue, kind, request_bytes, needs_second) = get_bundle(tx, row[0]), row
    if (answer := known_answers.choose(tx, bundle, queue, reviewer)) is None:
        return None
    now, rows = tx.now(), (request_bytes or results.SIZE) // results.SIZE
    case = ids.decision_id(ids.new_ids(now, 1)[0], random.randrange(rows))
    if not tx.run(
        """INSERT INTO known_cases (model, digest, reviewer, example, made_from, review, label)
           VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1""",
        *(bundle.model, answer.digest, reviewer, answer.example, answer.decision, case, answer.label),
    ):
        return None  # Another claim of this reviewer has just taken it.
    suggestion = answer.suggestion if kind == "review" else -1  # An audit never shows one.
    needed = 2 if needs_second else 1
    adding.add_known_case(tx, case, bundle, queue, reviewer, needed, suggestion, now, answer.instance, answer.context)
    return case


def finish(tx: Transaction, review: Review, settings: ReviewSettings) -> None:
    """The holder is done with this case, real or not: it has their verdict, or they escalated it."""
    if (rate := settings.known_answer_rate) and (reviewer := review.holder):
        waiting = sum(
            case.unanswered and (case.reviewer, case.queue) == (reviewer, review.queue) and case.id != review.decision
            for case in _open_cases(tx, [review.model])
        )
        known_schedule.advance(tx, review.model, review.queue, reviewer, rate, review.kind == "known", waiting)


def added_to_counts(
    tx: Transaction, model: str, reviewer: str, rate: float, available: Mapping[str, int]
) -> dict[str, Counter[str]]:
    """What to add to each queue's counts for this reviewer, who could otherwise tell a case by how the counts move.

    `available` has each queue's real cases that they can take. The known-answer cases among those are counted already.
    """
    added = {queue: Counter[str]() for queue in available}
    own = [case for case in _open_cases(tx, [model]) if case.reviewer == reviewer and case.queue in added]
    for case in own:
        added[case.queue][case.state] += 1
        if case.unanswered:
            added[case.queue]["available"] += 1
    query = "SELECT bundle FROM reviews WHERE model = ? AND settled_at IS NULL ORDER BY decision LIMIT 1"
    if (bundle := tx.value(query, model)) is not None:
        schedule_of = partial(known_schedule.read, tx, model)
        due = {
            queue: max(schedule_of(queue, reviewer, rate).due(real) - added[queue]["available"], 0)
            for queue, real in available.items()
            if real > 0
        }
        for queue, coming in _coming(tx, get_bundle(tx, bundle), reviewer, due).items():
            added[queue].update(pending=coming, available=coming)
    return added


def _coming(tx: Transaction, bundle: StoredBundle, reviewer: str, due: Mapping[str, int]) -> dict[str, int]:
    """How many of each queue's due cases there are known answers for. The queues share the uploaded ones."""
    unseen = cache(partial(known_answers.count_unseen, tx, bundle, reviewer=reviewer, most=sum(due.values())))
    coming: dict[str, int] = {}
    for queue, wanted in due.items():
        used = sum(coming.values())
        shared = min(used, unseen(None)) if used else 0
        coming[queue] = min(wanted, unseen(queue) - shared) if wanted else 0
    return coming
