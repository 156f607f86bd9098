"""Storing a batch of decided requests, with their reviews and audits, in one transaction."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from demur.auth.scopes import DEFAULT_QUEUE
from demur.bundle.settings import Settings
from demur.db.database import Later, Row, Transaction, hashed_id
from demur.errors import DemurError, QueueFull, Unavailable
from demur.live.batch import LiveBatch
from demur.records import attachments, counts, groups, idempotency, payloads, reference_index, references, results
from demur.records.buckets import DAY
from demur.records.idempotency import FirstAnswer, Key
from demur.records.ids import decision_id, new_ids
from demur.records.references import References
from demur.registry.bundles import StoredBundle
from demur.reviews import adding, routing, totals
from demur.reviews.audits import Auditor
from demur.stats.sampling import Chances

_REQUEST_COLUMNS = """id, created_at, caller, bundle, rule, audit_chance, chance_floor, chance_slope, idempotency_key,
    results, instances, contexts, caller_references, queue, promise, live_cases"""


class StoredRule(NamedTuple):
    """A rule has a row for each day on which it is used, so that retention never removes one that is in use."""

    id: int
    bundle: int
    policy: str
    thresholds: str
    cohort: int

    @classmethod
    def of(cls, bundle: int, policy: str, thresholds: str, cohort: int | None = None) -> "StoredRule":
        cohort = bundle if cohort is None else cohort
        return cls(hashed_id(cohort, policy, thresholds), bundle, policy, thresholds, cohort)

    def id_on(self, day: int) -> int:
        return self.id ^ day

    def row(self, day: int) -> Row:
        return self.id_on(day), self.bundle, day, self.policy, self.thresholds, self.cohort


@dataclass(slots=True)
class NewRequest:
    caller: str
    rule: StoredRule
    results: bytes  # from `results.pack`
    instances: Sequence[bytes]  # The JSON of each.
    contexts: Sequence[bytes] | None = None  # The JSON of each.
    priority: int = 0
    key: Key | None = None
    references: References | None = None
    queue: str = DEFAULT_QUEUE
    due_seconds: float | None = None  # None takes the model's setting.
    large_values: Sequence[attachments.Attachment] = ()
    # The batch fills in these.
    probabilities: bytes | None = None  # Kept with the key, to answer a retry.
    groups: Mapping[str, Sequence[str]] | None = None  # For each field of `group_by`, each decision's group.
    live_cases: bytes | None = None  # If live control made its rule.


@dataclass(slots=True)
class Recorded:
    request: str
    queued: bool  # its rejected decisions wait for a reviewer


def record(
    tx: Transaction,
    bundle: StoredBundle,
    settings: Settings,
    requests: Sequence[NewRequest],
    time: float,
    accepted_last_day: float = 0,
    auditor: Auditor | None = None,
    live: LiveBatch | None = None,
) -> list[Recorded | FirstAnswer | DemurError]:
    """Returns an outcome for each request. A refused or repeated request does not fail the others."""
    # All questions are asked before any answer is used, so that they share one round trip.
    ids, model = new_ids(time, len(requests)), bundle.model
    keyed = sorted([(r.key.caller, r.key.name, i, r.key) for i, r in enumerate(requests) if r.key])
    taken = [(i, key, idempotency.take(tx, key, ids[i], time, requests[i].probabilities)) for *_, i, key in keyed]
    named = {i: request.queue for i, request in enumerate(requests) if request.queue != DEFAULT_QUEUE}
    queues = routing.in_use(tx, model) if named else list
    group_names = {field: groups.ask_names(tx, model, field) for field in settings.group_by}
    queue = totals.read(tx, time, model)[model]

    repeated = {i: key for i, key, is_new in taken if not is_new()}
    wanted = [name for i, name in named.items() if i not in repeated]
    no_queue = routing.admit(tx, model, wanted, settings.max_queues, time, queues()) if wanted else {}

    outcomes: dict[int, Recorded | FirstAnswer | DemurError] = {}
    batch, room = _Batch(bundle, settings, time, live), settings.max_pending - queue["review"]
    for i, request in enumerate(requests):
        if i in repeated:
            continue
        # While there is any room, a request is queued whole. A large request could otherwise never get in.
        reasons, queued = results.reasons(request.results), room > 0
        rejected = len(reasons) - reasons.count(0)
        if request.queue in no_queue or (rejected and not queued and settings.when_full == "refuse"):
            full = f"the review queue of {bundle.model} is full ({settings.max_pending} pending)"
            outcomes[i] = no_queue.get(request.queue) or QueueFull(full)
            if request.key:
                idempotency.release(tx, request.caller, request.key.name, ids[i])
        else:
            room -= rejected
            outcomes[i] = Recorded(ids[i], queued)
            batch.ids.append(ids[i])
            batch.requests.append(request)
            batch.with_room += queued
    if batch.requests:
        batch.write(tx, auditor or Auditor(), queue[totals.AUDITS_TODAY], accepted_last_day, group_names)
    for i, key in repeated.items():  # These come last, since the first request may be in this same batch.
        try:
            outcomes[i] = idempotency.first_answer(tx, key, time) or Unavailable(
                "the first request with this key was refused"
            )
        except DemurError as error:
            outcomes[i] = error
    return [outcomes[i] for i in range(len(requests))]


class _Batch:
    """The requests to store. Their decisions are numbered consecutively, so that one draw picks all the audits."""

    def __init__(self, bundle: StoredBundle, settings: Settings, time: float, live: LiveBatch | None) -> None:
        self._bundle, self._settings, self._time, self._live = bundle, settings, time, live
        self.ids: list[str] = []
        self.requests: list[NewRequest] = []
        self.with_room = 0  # This many requests, counted from the first, found room in the queue.

    def write(
        self,
        tx: Transaction,
        auditor: Auditor,
        audits_today: int,
        accepted_last_day: float,
        group_names: Mapping[str, Later[dict[int, str]]],
    ) -> None:
        settings, bundle, time, day = self._settings, self._bundle, self._time, int(self._time // DAY)
        starts = [0, *accumulate([len(request.instances) for request in self.requests])]
        flagged = bytearray().join([request.results for request in self.requests])
        made = results.columns(bytes(flagged))
        rejected, accepted = made["reason"].nonzero()[0].tolist(), (made["reason"] == 0).nonzero()[0]
        queued = rejected[: bisect_left(rejected, starts[self.with_room])]
        doubts = 1 - made["confidence"][accepted]
        rate, tilt = self._live.audit_plan if self._live else (settings.audit_rate, None)
        chances = auditor.chances(doubts, rate, settings, audits_today, accepted_last_day, tilt)
        drawn = accepted[auditor.draw(each_chance := chances.of(doubts))]
        audited, cases = drawn.tolist(), [request.live_cases for request in self.requests]
        if live := self._live:
            sizes = [len(request.instances) for request in self.requests]
            cases = live.with_audits(cases, sizes, accepted, each_chance, drawn)
        sampled = [rejected[i] for i in auditor.draw(np.full(len(rejected), chances.floor))] if rejected else []
        results.set_flag(flagged, results.QUEUED, queued)
        results.set_flag(flagged, results.DRAWN, audited + sampled)

        packed, rows, parts, referenced = bytes(flagged), [], [], []
        by_rule: dict[StoredRule, list[bytes]] = defaultdict(list)
        (mean, floor, slope), promise = chances, live and live.promise_id
        for name, request, start, own_cases in zip(self.ids, self.requests, starts, cases, strict=False):
            own = packed[(at := start * results.SIZE) : at + len(request.results)]
            by_rule[request.rule].append(own)
            (_, instances, contexts), *later = payloads.parts(request.instances, request.contexts)
            if later:
                parts += [(name, *part) for part in later]
            if request.large_values:
                attachments.store(tx, name, request.large_values)
            if request.references and (own_references := references.serialise(request.references)):
                referenced.append((name, request.references))
            else:
                own_references = None
            rows.append((
                name, time, request.caller, bundle.id, request.rule.id_on(day), mean, floor, slope,
                request.key and request.key.name, own, instances, contexts, own_references, request.queue,
                promise if own_cases else None, own_cases,
            ))  # fmt: skip
        rules = sorted([rule.row(day) for rule in by_rule])
        tx.insert("rules", "id, bundle, day, policy, thresholds, cohort", rules, "ON CONFLICT DO NOTHING")
        tx.insert("requests", _REQUEST_COLUMNS, rows)
        tx.insert("payloads", "request, start, instances, contexts", parts)
        if referenced:
            reference_index.add(tx, bundle.model, referenced)
        if queued or audited:
            adding.add(tx, bundle, settings, time, self._to_review(starts, made, queued + audited, chances))
        by_policy = [(rule.policy, b"".join(own)) for rule, own in by_rule.items()]
        cohort = self.requests[0].rule.cohort  # A batch comes from one snapshot, and so has one cohort.
        counts.add_traffic(tx, cohort, time, chances.floor, by_policy, len(queued), len(audited))
        if settings.group_by:
            named = {name: request.groups or {} for name, request in zip(self.ids, self.requests, strict=True)}
            groups.add(tx, bundle.model, cohort, time, chances.floor, named, results.reasons(packed), group_names)
        if live:
            live.count(tx, self.ids[0], cases)

    def _to_review(
        self, starts: list[int], made: NDArray[np.void], numbers: list[int], chances: Chances
    ) -> list[adding.Decision]:
        """The decisions with these numbers. An accepted one is to be audited."""
        found, last = [], -1
        for number, (reason, suggestion, confidence, *_) in zip(numbers, made.take(numbers).tolist(), strict=True):
            if (at := bisect_right(starts, number) - 1) != last:
                request, last = self.requests[at], at
                origin = adding.Origin(request.caller, request.queue, request.priority, request.due_seconds)
            i, chance = number - starts[at], None if reason else chances.of_one(1 - confidence)
            instance, context = request.instances[i], request.contexts[i] if request.contexts else None
            found.append((decision_id(self.ids[at], i), origin, suggestion, confidence, chance, instance, context))
        return found
