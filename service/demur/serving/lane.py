"""Batching. Requests in flight for one model share a call of its graph and a commit.

There is no timer: a batch is whatever arrived while the last one ran, so a lone request never waits.
"""

import asyncio
import contextvars
import json
import math
import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from demur.bundle.decisions import Scored, decide
from demur.bundle.folder import Model
from demur.bundle.instances import Instances, joined
from demur.errors import DemurError
from demur.rejection.arrays import Floats
from demur.rejection.policy import Policy
from demur.rejection.rules import Rule
from demur.serving.answers import Answer, replayed, worded
from demur.serving.metrics import Metrics
from demur.serving.quality.watching import Watch
from demur.serving.threads import Store
from demur.serving.turnstile import Turnstile, overloaded
from demur.store import audits, recording
from demur.store.idempotency import Key, Replay
from demur.store.ids import Veil
from demur.store.models import StoredBundle
from demur.store.recording import NewRequest, QueueSettings, Recorded, StoredRule

_BATCH_ROWS = 4096  # a batch stops growing here, so that one commit stays short
_BATCH_SECONDS = 1.0  # or here, for a slow graph
_LONGEST_WAIT = 2.0  # once the oldest request has waited this long, newer ones are turned away
_ON_THE_LOOP_SECONDS = 0.01  # a graph that needs longer for a batch runs in a thread


@dataclass(slots=True)
class Job:
    caller: str
    instances: Instances
    contexts: Sequence[Any] | None
    priority: int
    policy: Policy
    rule: Rule
    key: Key | None
    wants_probabilities: bool
    arrived: float = field(default_factory=time.monotonic)


class _Decided(NamedTuple):
    requests: list[NewRequest]  # these two: one for each job
    probabilities: list[Floats | None]
    order: list[int]  # the jobs, as their rows follow each other in the next two
    values: Floats
    scored: Scored


class Lane:
    """One version of a model under one set of settings. When it is replaced, what it has taken in still finishes."""

    def __init__(
        self, model: Model, stored: StoredBundle, watch: Watch, store: Store, metrics: Metrics, veil: Veil
    ) -> None:
        self.model, self.stored, self.watch = model, stored, watch
        self._store, self._metrics, self._veil = store, metrics, veil
        settings = model.settings
        self._queue_settings = QueueSettings(
            audit_rate=settings.audit_rate,
            audits_per_day=settings.audits_per_day,
            verdicts_needed=settings.verdicts_needed,
            max_pending=settings.max_pending,
            abstain_when_full=settings.when_full == "abstain",
        )
        self.turnstile = Turnstile(model.name)
        self._waiting: deque[tuple[Job, asyncio.Future[Answer]]] = deque()
        self._running: asyncio.Task[None] | None = None
        self._seconds_per_row = math.inf

    def submit(self, job: Job) -> "asyncio.Future[Answer]":
        """Done once the job's decisions are committed."""
        if self._waiting and job.arrived - self._waiting[0][0].arrived > _LONGEST_WAIT:
            raise overloaded(self.model.name)
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Answer] = loop.create_future()
        self._waiting.append((job, answer))
        if self._running is None or self._running.done():
            self._running = loop.create_task(self._run(), context=contextvars.Context())
        return answer

    async def _run(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft()]
            rows = len(batch[0][0].instances.rows)
            while self._waiting and self._has_room(rows):
                batch.append(self._waiting.popleft())
                rows += len(batch[-1][0].instances.rows)
            outcomes: Sequence[Answer | Exception]
            try:
                outcomes = await self._process([job for job, _ in batch], rows)
            except Exception as error:  # each request reports it
                outcomes = [error] * len(batch)
            for (_, answer), outcome in zip(batch, outcomes, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    answer.set_exception(outcome)
                else:
                    answer.set_result(outcome)

    def _has_room(self, rows: int) -> bool:
        return rows < _BATCH_ROWS and rows * self._seconds_per_row < _BATCH_SECONDS

    async def _process(self, jobs: list[Job], rows: int) -> list[Answer | DemurError]:
        if time.monotonic() - jobs[-1].arrived > 2 * _LONGEST_WAIT:
            raise overloaded(self.model.name)
        slow = rows * self._seconds_per_row > _ON_THE_LOOP_SECONDS
        requests, probabilities, order, values, scored = (
            await asyncio.to_thread(self._decide, jobs) if slow else self._decide(jobs)
        )
        stored = await self._store.write(recording.record, self.stored, self._paced_settings(), requests, time.time())

        # A pass over the batch for each step: short loops stay in the processor's caches, and run several times faster.
        new = [(i, outcome) for i, outcome in enumerate(stored) if isinstance(outcome, Recorded)]
        public_ids = [self._veil.request(recorded.request) for _, recorded in new]
        answers: dict[int, Answer | DemurError] = {
            i: worded(
                self.stored, jobs[i].policy.text, public_id, recorded.queued, requests[i].decisions, probabilities[i]
            )
            for (i, recorded), public_id in zip(new, public_ids, strict=True)
        }
        for i, outcome in enumerate(stored):
            if not isinstance(outcome, Recorded):
                answers[i] = replayed(outcome, self._veil) if isinstance(outcome, Replay) else outcome

        decisions = [decision for i, _ in new for decision in requests[i].decisions]
        by_reason, novel = Counter(map(itemgetter(0), decisions)), sum(map(itemgetter(3), decisions))
        self._metrics.count_decisions(self.model.name, self.model.version, by_reason, novel)
        if len(new) == len(jobs):
            self.watch.see(values, scored)
        else:
            sizes = [len(requests[i].decisions) for i in order]
            self.watch.see(values, scored, np.repeat([isinstance(stored[i], Recorded) for i in order], sizes))
        return [answers[i] for i in range(len(jobs))]

    def _paced_settings(self) -> QueueSettings:
        settings = self.model.settings
        rate = audits.paced_rate(settings.audit_rate, settings.audits_per_day, self.watch.accepted_last_day)
        if rate != self._queue_settings.audit_rate:
            self._queue_settings = replace(self._queue_settings, audit_rate=rate)
        return self._queue_settings

    def _decide(self, jobs: list[Job]) -> _Decided:
        """One call of the graph for all, and one application of each policy's rule."""
        started = time.thread_time()
        by_policy: dict[str, list[int]] = {}
        for i, job in enumerate(jobs):
            by_policy.setdefault(job.policy.text, []).append(i)
        order = [i for group in by_policy.values() for i in group]
        values, texts = joined([jobs[i].instances for i in order])
        scored = self.model.bundle.score(values, texts)

        done: dict[int, tuple[NewRequest, Floats | None]] = {}
        start = 0
        for policy, group in by_policy.items():
            rule, end = jobs[group[0]].rule, start + sum(len(jobs[i].instances.rows) for i in group)
            stored_rule = StoredRule.of(self.stored.id, policy, json.dumps(rule.describe()))
            made = decide(scored[start:end], rule, self.model.settings)
            columns = (made.reason, made.suggestion, made.confidence, made.novel)
            decisions = list(zip(*(column.tolist() for column in columns), strict=True))
            at, probabilities = 0, np.ascontiguousarray(made.probabilities)
            for i in group:
                job = jobs[i]
                own = slice(at, at := at + len(job.instances.rows))
                shares = probabilities[own] if job.wants_probabilities else None
                kept = shares.astype("<f8").tobytes() if job.key and shares is not None else None
                rows = job.instances.rows
                request = NewRequest(
                    job.caller, stored_rule, decisions[own], rows, job.contexts, job.priority, job.key, kept
                )
                done[i] = request, shares
            start = end
        self._seconds_per_row = (time.thread_time() - started) / start
        in_order = [done[i] for i in range(len(jobs))]
        return _Decided([request for request, _ in in_order], [shares for _, shares in in_order], order, values, scored)
