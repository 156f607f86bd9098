"""Storing a batch of decided requests, with their reviews and audits, in one transaction."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isnan
from typing import Any, NamedTuple

from pydantic_core import to_json

from demur.errors import DemurError, Unavailable
from demur.store import audits, counts, idempotency, payloads, results, tallies
from demur.store.database import Row, Transaction
from demur.store.idempotency import Key, Replay
from demur.store.ids import decision_id, hashed_id, new_id
from demur.store.ledgers import DAY
from demur.store.models import StoredBundle

_REVIEW_COLUMNS = """reviews (decision, model, bundle, caller, kind, state, priority, verdicts_needed, suggestion,
    confidence, created_at, instance, context)"""


@dataclass(frozen=True)
class QueueSettings:
    audit_rate: float = 0.0
    audits_per_day: int = 500
    verdicts_needed: int = 1
    max_pending: int = 1_000_000
    abstain_when_full: bool = False


class StoredRule(NamedTuple):
    id: int
    bundle: int
    policy: str
    thresholds: str

    @classmethod
    def of(cls, bundle: int, policy: str, thresholds: str) -> "StoredRule":
        return cls(hashed_id(bundle, policy, thresholds), bundle, policy, thresholds)

    def row(self, day: int) -> Row:
        return self.id ^ day, self.bundle, day, self.policy, self.thresholds


@dataclass(slots=True)
class NewRequest:
    caller: str
    rule: StoredRule
    decisions: Sequence[tuple[int, int, float, bool]]  # the first four fields of a `Result`
    instances: Sequence[Sequence[Any]]
    contexts: Sequence[Any] | None = None
    priority: int = 0
    key: Key | None = None
    probabilities: bytes | None = None  # kept with the key, for a replay


class Recorded(NamedTuple):
    request: str
    queued: bool  # its rejected decisions wait for a reviewer


def record(
    tx: Transaction, bundle: StoredBundle, settings: QueueSettings, requests: Sequence[NewRequest], time: float
) -> list[Recorded | Replay | DemurError]:
    """An outcome per request. One that is refused or repeated does not fail the others."""
    batch = _Batch(bundle, settings, time, tallies.totals(tx, time).get(bundle.model, Counter()))
    ids = [new_id(time + i * 1e-6) for i in range(len(requests))]  # in the order of arrival
    keyed = sorted((r.key.caller, r.key.name, i, r.key) for i, r in enumerate(requests) if r.key)
    repeated = {
        i: key for *_, i, key in keyed if not idempotency.take(tx, key, ids[i], time, requests[i].probabilities)
    }

    outcomes: dict[int, Recorded | Replay | DemurError] = {}
    for i, request in enumerate(requests):
        if i not in repeated:
            outcomes[i] = batch.add(ids[i], request)
            if request.key and isinstance(outcomes[i], DemurError):
                idempotency.give_back(tx, request.caller, request.key.name, ids[i])
    batch.write(tx)
    for i, key in repeated.items():  # last, since the first answer may be in this very batch
        try:
            outcomes[i] = idempotency.replay(tx, key, time) or Unavailable(
                "the first request with this key was refused"
            )
        except DemurError as error:
            outcomes[i] = error
    return [outcomes[i] for i in range(len(requests))]


@dataclass
class _Batch:
    bundle: StoredBundle
    settings: QueueSettings
    time: float
    totals: Counter[str]  # before this batch
    added: Counter[str] = field(default_factory=Counter)
    alike: dict[tuple[str, float], counts.Alike] = field(default_factory=dict)  # by policy and audit chance
    rules: set[Row] = field(default_factory=set)
    requests: list[Row] = field(default_factory=list)
    payloads: list[Row] = field(default_factory=list)
    reviews: list[Row] = field(default_factory=list)

    def add(self, request_id: str, request: NewRequest) -> Recorded | DemurError:
        settings, decisions = self.settings, request.decisions
        rejected = [i for i, decision in enumerate(decisions) if decision[0]]
        accepted = [i for i, decision in enumerate(decisions) if not decision[0]]
        # A request that finds room is queued whole, so that a large one can always get in some time.
        queued = self.totals["review"] + self.added["review"] < settings.max_pending
        if rejected and not queued and not settings.abstain_when_full:
            return Unavailable(f"the review queue of {self.bundle.model} is full ({settings.max_pending} pending)")

        used = self.totals[tallies.AUDITS_TODAY] + self.added[tallies.AUDITS_TODAY]
        chance = audits.audit_chance(settings.audit_rate, settings.audits_per_day, used, len(accepted))
        audited = audits.draw(accepted, chance)
        drawn = {*audited, *audits.draw(rejected, chance)}
        alike = self.alike.get(kind := (request.rule.policy, chance))
        if alike is None:
            alike = self.alike[kind] = counts.Alike([])
        alike.decisions += decisions
        if rejected and queued:
            alike.reviews += len(rejected)
            self._queue(request_id, request, rejected, "review", request.priority)
        if audited:
            alike.audits += len(audited)
            self._queue(request_id, request, audited, "audit", 0)  # a priority could follow confidence, and bias them
            self.added[tallies.AUDITS_TODAY] += len(audited)

        packed = results.pack((*d, queued and d[0] > 0, i in drawn) for i, d in enumerate(decisions))
        key = request.key.name if request.key else None
        self.rules.add(rule := request.rule.row(int(self.time // DAY)))
        self.requests.append((request_id, self.time, request.caller, self.bundle.id, rule[0], chance, key, packed))
        self.payloads += payloads.rows(request_id, request.instances, request.contexts)
        return Recorded(request_id, queued)

    def _queue(self, request_id: str, request: NewRequest, indices: list[int], kind: str, priority: int) -> None:
        shared = (self.bundle.model, self.bundle.id, request.caller, kind, "pending", priority)
        for i in indices:
            _, suggestion, confidence, _ = request.decisions[i]
            judging = (self.settings.verdicts_needed, suggestion, None if isnan(confidence) else confidence)
            copies = (to_json(request.instances[i]), to_json(request.contexts[i]) if request.contexts else None)
            self.reviews.append((decision_id(request_id, i), *shared, *judging, self.time, *copies))
        self.added[kind] += len(indices)

    def write(self, tx: Transaction) -> None:
        tx.insert("rules", sorted(self.rules), "ON CONFLICT DO NOTHING")
        tx.insert("requests", self.requests)
        tx.insert("payloads", self.payloads)
        tx.insert(_REVIEW_COLUMNS, self.reviews)
        tallies.add_totals(tx, self.bundle.model, self.added, self.time)
        counts.add_traffic(tx, self.bundle.id, self.time, self.alike)
