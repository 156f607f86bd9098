"""Dynamic batching: the requests in flight for one model share one call of its runtime and one commit.

There is no timer. A batch is whatever arrived while the previous one ran, so a lone caller never waits.
"""

import asyncio
import contextvars
import math
import time
from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, chain

import numpy as np

from demur import logs
from demur.arrays import Floats
from demur.bundle.decisions import Scored, decide
from demur.bundle.instances import Instances, joined
from demur.bundle.live import cases_of
from demur.db.async_database import AsyncDatabase
from demur.live.batch import LiveBatch
from demur.live.promise import LivePromise
from demur.metrics import Metrics
from demur.predict import recording
from demur.predict.admission import overloaded
from demur.predict.answers import Decided
from demur.predict.grouping import Grouper
from demur.predict.policy_cache import SolvedPolicy
from demur.predict.recording import NewRequest, Recorded
from demur.quality.monitor import Monitor
from demur.records import results
from demur.records.idempotency import FirstAnswer
from demur.records.ids import IdMask
from demur.registry.bundles import StoredBundle
from demur.rejection.live.cases import CASE
from demur.reviews.audits import Auditor
from demur.shadow.queue import Shadow

_BATCH_ROWS = 4096  # A batch stops growing at this size, so that one commit stays short.
_BATCH_SECONDS = 1.0  # It also stops growing when scoring it would take this long.
_TICKS_PER_ROUND = 8  # Iterations of the event loop that it takes to send an answer and read the next request.
_MOST_ROUNDS = 3
_LONGEST_WAIT = 2.0  # Once the oldest request has waited this long, new ones are refused.
_LOG_SECONDS = 60.0  # A model that keeps failing is logged this often.
_INLINE_SECONDS = 0.01  # A batch that takes longer to score runs in a thread instead of on the event loop.


@dataclass(slots=True, eq=False)
class _Pending:
    request: NewRequest  # Its results are filled in when the batch is scored.
    instances: Instances
    solved: SolvedPolicy
    wants_probabilities: bool
    arrived: float
    answer: "asyncio.Future[Decided]"
    probabilities: Floats | None = None


class Batcher:
    """Serves one snapshot. When the model is reloaded, the old batcher still finishes the requests that it has."""

    def __init__(
        self,
        monitor: Monitor,
        stored: StoredBundle,
        accepted_last_day: Mapping[str, float],
        database: AsyncDatabase,
        metrics: Metrics,
        mask: IdMask,
        auditor: Auditor,
        shadow: Shadow | None = None,
        live: LivePromise | None = None,
    ) -> None:
        self._model, self._monitor, self._stored = monitor.model, monitor, stored
        self._accepted_last_day, self.auditor, self._live = accepted_last_day, auditor, live
        self._database, self._metrics, self._mask, self.shadow = database, metrics, mask, shadow
        fields = self._model.settings.group_by
        self._grouper = Grouper(self._model.bundle.manifest, fields) if fields else None
        self._waiting: deque[_Pending] = deque()
        self._loop = asyncio.get_running_loop()
        self._running: asyncio.Task[None] | None = None
        self._seconds_per_row = math.inf
        self._failure_logged_at = -math.inf

    def submit(
        self, request: NewRequest, instances: Instances, solved: SolvedPolicy, wants_probabilities: bool
    ) -> "asyncio.Future[Decided]":
        """The future is done once the request's decisions are committed."""
        now, waiting = time.monotonic(), self._waiting
        if waiting and now - waiting[0].arrived > _LONGEST_WAIT:
            raise overloaded(self._model.name)
        waiting.append(_Pending(request, instances, solved, wants_probabilities, now, self._loop.create_future()))
        if self._running is None:
            self._running = self._loop.create_task(self._run(), context=contextvars.Context())
        return waiting[-1].answer

    async def _run(self) -> None:
        try:
            while self._waiting:
                batch, rows = self._take_batch()
                took_all = not self._waiting
                try:
                    await self._process(batch, rows)
                except Exception as error:
                    unanswered = [pending.answer for pending in batch if not pending.answer.done()]
                    for answer in unanswered:
                        answer.set_exception(error)
                    if not unanswered:
                        logs.exception("a batch failed after its requests were answered or had left")
                if took_all and len(batch) > 1:
                    await self._wait_for_next_requests()
        finally:
            self._running = None

    async def _wait_for_next_requests(self) -> None:
        """Callers that were just answered often send again at once. Without this pause, the first of them would get a
        batch to itself, and a batch's fixed cost equals that of ten requests.
        """
        for _ in range(_MOST_ROUNDS):
            before = len(self._waiting)
            for _ in range(_TICKS_PER_ROUND):
                await asyncio.sleep(0)
            if len(self._waiting) == before:
                return

    def _take_batch(self) -> tuple[list[_Pending], int]:
        batch, rows, most = [], 0, min(_BATCH_ROWS, _BATCH_SECONDS / (self._seconds_per_row or 1e-9))
        while self._waiting and rows <= most:
            batch.append(pending := self._waiting.popleft())
            rows += len(pending.request.instances)
        return batch, rows

    async def _process(self, batch: list[_Pending], rows: int) -> None:
        model, stored = self._model, self._stored
        if time.monotonic() - batch[-1].arrived > 2 * _LONGEST_WAIT:
            raise overloaded(model.name)
        slow = rows * self._seconds_per_row > _INLINE_SECONDS
        in_order, values, scored = await asyncio.to_thread(self._decide, batch) if slow else self._decide(batch)
        requests, traffic = [pending.request for pending in batch], self._accepted_last_day[model.name]
        live = LiveBatch(self._live) if self._live else None
        outcomes = await self._database.predictions.write(
            recording.record, stored, model.settings, requests, time.time(), traffic, self.auditor, live
        )
        if live:
            live.committed()

        new = []
        for pending, request, outcome in zip(batch, requests, outcomes, strict=True):
            if isinstance(outcome, Recorded):
                new.append(pending)
            if pending.answer.cancelled():
                continue
            if isinstance(outcome, Recorded):
                public, policy = self._mask.request(outcome.request), request.rule.policy
                decided = Decided(stored, policy, public, outcome.queued, request.results, pending.probabilities)
                pending.answer.set_result(decided)
            elif isinstance(outcome, FirstAnswer):
                pending.answer.set_result(Decided.repeating(outcome, self._mask))
            else:
                pending.answer.set_exception(outcome)

        if self.shadow:
            ids = [outcome.request for outcome in outcomes if isinstance(outcome, Recorded)]
            self.shadow.offer(ids, [len(pending.request.instances) for pending in new])
        packed = b"".join([pending.request.results for pending in new])
        novel = results.count_flag(packed, results.NOVEL)
        self._metrics.count_decisions(model.name, model.version, results.reasons(packed), novel)
        if len(new) == len(batch):
            self._monitor.observe(values, scored)
        else:
            kept, sizes = set(new), [len(pending.request.instances) for pending in in_order]
            self._monitor.observe(values, scored, np.repeat([pending in kept for pending in in_order], sizes))

    def _decide(self, batch: list[_Pending]) -> tuple[list[_Pending], Floats, Scored]:
        """Scores the whole batch in one call, applies each rule once, and fills in the requests' results.

        Returns the requests in the order of their rows, with those rows' values and scores.
        """
        started = time.thread_time()
        by_rule: dict[tuple[int, bool], list[_Pending]] = defaultdict(list)
        for pending in batch:
            by_rule[pending.solved.stored.id, pending.solved.live].append(pending)
        in_order = list(chain.from_iterable(by_rule.values()))
        instances = joined([pending.instances for pending in in_order])
        scored, start = self._model.bundle.score(instances, self._model.settings), 0
        if (failed := np.count_nonzero(scored.failed)) and not scored.no_model:
            self._log_failure(int(failed))

        for group in by_rule.values():
            ends = list(accumulate([len(pending.request.instances) for pending in group]))
            own = scored if len(by_rule) == 1 else scored[start : (start := start + ends[-1])]
            made = decide(own, group[0].solved.rule, self._model.settings)
            packed = results.pack(made.reason, made.suggestion, made.confidence, made.novel)
            live = self._live if group[0].solved.live else None
            cases = cases_of(live.control.tracker.score(own.scores), made).tobytes() if live else None
            probabilities, at = np.ascontiguousarray(made.probabilities), 0
            for pending, end in zip(group, ends, strict=True):
                pending.request.results = packed[at * results.SIZE : end * results.SIZE]
                if cases:
                    pending.request.live_cases = cases[at * CASE.itemsize : end * CASE.itemsize]
                if pending.wants_probabilities:
                    pending.probabilities = probabilities[at:end]
                    if pending.request.key:
                        pending.request.probabilities = pending.probabilities.astype("<f8").tobytes()
                at = end
        if self._grouper:
            self._grouper.name_groups([pending.request for pending in in_order], instances.values)
        self._seconds_per_row = (time.thread_time() - started) / len(instances.values)
        return in_order, instances.watched, scored

    def _log_failure(self, rows: int) -> None:
        if time.monotonic() - self._failure_logged_at >= _LOG_SECONDS:
            self._failure_logged_at, model = time.monotonic(), self._model
            cause = (
                model.bundle.runtime.failure or "a value does not fit the graph's input, or the scores are not valid"
            )
            logs.error(
                "the model cannot score some rows", model=model.name, version=model.version, rows=rows, cause=cause
            )
