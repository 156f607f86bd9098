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
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from demur.bundle.decisions import decide
from demur.bundle.folder import Model
from demur.bundle.instances import Instances
from demur.errors import DemurError
from demur.rejection.arrays import Floats
from demur.rejection.policy import Policy
from demur.rejection.rules import Rule
from demur.serving.metrics import Metrics
from demur.serving.threads import Store
from demur.serving.turnstile import Turnstile, overloaded
from demur.store import recording
from demur.store.idempotency import Key, Replay
from demur.store.models import StoredBundle
from demur.store.recording import NewRequest, QueueSettings, Recorded, StoredRule

_BATCH_ROWS = 4096  # a batch stops growing here, so that one commit stays short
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


@dataclass(slots=True)
class Decided:
    stored: Recorded
    decisions: Sequence[tuple[int, int, float, bool]]
    probabilities: Floats


class Lane:
    """One version of a model under one set of settings. When it is replaced, what it has taken in still finishes."""

    def __init__(self, model: Model, stored: StoredBundle, store: Store, metrics: Metrics) -> None:
        self.model, self.stored = model, stored
        self._store, self._metrics = store, metrics
        settings = model.settings
        self._queue_settings = QueueSettings(
            audit_rate=settings.audit_rate,
            audits_per_day=settings.audits_per_day,
            verdicts_needed=settings.verdicts_needed,
            max_pending=settings.max_pending,
            abstain_when_full=settings.when_full == "abstain",
        )
        self.turnstile = Turnstile(model.name)
        self._waiting: deque[tuple[Job, asyncio.Future[Decided | Replay]]] = deque()
        self._running: asyncio.Task[None] | None = None
        self._seconds_per_row = math.inf

    def submit(self, job: Job) -> "asyncio.Future[Decided | Replay]":
        """Done once the job's decisions are committed."""
        if self._waiting and job.arrived - self._waiting[0][0].arrived > _LONGEST_WAIT:
            raise overloaded(self.model.name)
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Decided | Replay] = loop.create_future()
        self._waiting.append((job, answer))
        if self._running is None or self._running.done():
            self._running = loop.create_task(self._run(), context=contextvars.Context())
        return answer

    async def _run(self) -> None:
        while self._waiting:
            batch, rows = [], 0
            while self._waiting and rows < _BATCH_ROWS:
                batch.append(self._waiting.popleft())
                rows += len(batch[-1][0].instances.rows)
            outcomes: Sequence[Decided | Replay | Exception]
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

    async def _process(self, jobs: list[Job], rows: int) -> list[Decided | Replay | DemurError]:
        if time.monotonic() - jobs[-1].arrived > 2 * _LONGEST_WAIT:
            raise overloaded(self.model.name)
        if rows * self._seconds_per_row > _ON_THE_LOOP_SECONDS:
            requests, probabilities = await asyncio.to_thread(self._decide, jobs)
        else:
            requests, probabilities = self._decide(jobs)
        stored = await self._store.write(recording.record, self.stored, self._queue_settings, requests, time.time())

        outcomes = [
            Decided(outcome, request.decisions, shares) if isinstance(outcome, Recorded) else outcome
            for outcome, request, shares in zip(stored, requests, probabilities, strict=True)
        ]
        new = [decision for outcome in outcomes if isinstance(outcome, Decided) for decision in outcome.decisions]
        by_reason, novel = Counter(decision[0] for decision in new), sum(decision[3] for decision in new)
        self._metrics.count_decisions(self.model.name, self.model.version, by_reason, novel)
        return outcomes

    def _decide(self, jobs: list[Job]) -> tuple[list[NewRequest], list[Floats]]:
        """One call of the graph for all, and one application of each policy's rule."""
        started = time.thread_time()
        by_policy: dict[str, list[int]] = {}
        for i, job in enumerate(jobs):
            by_policy.setdefault(job.policy.text, []).append(i)
        values = np.concatenate([jobs[i].instances.values for group in by_policy.values() for i in group])
        scored = self.model.bundle.score(values)

        done: dict[int, tuple[NewRequest, Floats]] = {}
        start = 0
        for policy, group in by_policy.items():
            rule, end = jobs[group[0]].rule, start + sum(len(jobs[i].instances.rows) for i in group)
            stored_rule = StoredRule.of(self.stored.id, policy, json.dumps(rule.describe()))
            made = decide(scored[start:end], rule, self.model.settings)
            columns = (made.reason, made.suggestion, made.confidence, made.novel)
            decisions = list(zip(*(column.tolist() for column in columns), strict=True))
            at = 0
            for i in group:
                job = jobs[i]
                own = slice(at, at := at + len(job.instances.rows))
                shares = made.probabilities[own]
                kept = shares.astype("<f8").tobytes() if job.key and job.wants_probabilities else None
                rows = job.instances.rows
                request = NewRequest(
                    job.caller, stored_rule, decisions[own], rows, job.contexts, job.priority, job.key, kept
                )
                done[i] = request, shares
            start = end
        self._seconds_per_row = (time.thread_time() - started) / len(values)
        return [done[i][0] for i in range(len(jobs))], [done[i][1] for i in range(len(jobs))]
