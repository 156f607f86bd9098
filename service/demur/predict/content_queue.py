"""Scoring texts and pictures, which takes a thousand times as long as scoring a row of numbers.

Each model has a thread of its own for this, so a slow one holds up neither the event loop nor another model. The thread
works in short turns. A turn takes some rows from each waiting request, so a small request never waits for a large one
to finish, and the texts of many callers run together.
"""

import asyncio
import contextvars
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from demur.bundle.instances import ContentScores, Instances, joined
from demur.bundle.runtimes import SlowRuntime
from demur.errors import InvalidInput
from demur.predict.admission import overloaded

SMALL_BYTES = 16 << 10
_TURN_SECONDS = 0.1
_MOST_TURN_ROWS = 512
_LONGEST_WAIT = 5.0  # Once a request has waited this long for a turn, new ones are refused.
_LONGEST_BACKLOG = 20.0  # Beyond this many seconds of work, only requests that take one turn are let in.
# These two leave room in the worker's budget of bodies for other models, and for probes.
_MOST_BYTES = 24 << 20
_MOST_REQUESTS = 512


@dataclass(slots=True, eq=False)
class _Waiting:
    instances: Instances
    work: list[int]  # of each row
    since: float  # when it arrived, or had its last turn
    answer: "asyncio.Future[ContentScores]"
    taken: int = 0
    scored: list[ContentScores] = field(default_factory=list)


_Part = tuple[_Waiting, slice]


class ContentQueue:
    """Serves one snapshot, and its thread ends with it."""

    def __init__(self, name: str, runtime: SlowRuntime) -> None:
        self._name, self._runtime, self.has_images = name, runtime, runtime.has_images
        self._thread = ThreadPoolExecutor(1, "content")
        self._waiting: deque[_Waiting] = deque()
        self._running: asyncio.Task[None] | None = None
        self._bytes = self._work = self._requests = 0  # of the requests that are not yet answered
        self._work_a_turn = 2000.0  # A cautious start. It follows the measured speed.

    async def score(self, instances: Instances, body_size: int) -> ContentScores:
        """Raises `InvalidInput` for a damaged picture, and `Overloaded` at once if there is no room."""
        loop, work = asyncio.get_running_loop(), self._runtime.work(instances)
        if self._requests and not self._has_room(body_size, sum(work)):
            raise overloaded(self._name)
        self._waiting.append(request := _Waiting(instances, work, time.monotonic(), loop.create_future()))
        if self._running is None:
            self._running = loop.create_task(self._run(), context=contextvars.Context())
        self._bytes, self._work, self._requests = self._bytes + body_size, self._work + sum(work), self._requests + 1
        try:
            return await request.answer
        finally:
            self._bytes, self._requests = self._bytes - body_size, self._requests - 1
            self._work -= sum(work[request.taken :])

    def _has_room(self, size: int, work: int) -> bool:
        if self._requests >= _MOST_REQUESTS or (size > SMALL_BYTES and self._bytes >= _MOST_BYTES):
            return False
        if self._waiting and time.monotonic() - self._waiting[0].since > _LONGEST_WAIT:
            return False
        return work <= self._work_a_turn or self._work / self._work_a_turn * _TURN_SECONDS < _LONGEST_BACKLOG

    async def _run(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            while parts := self._take_turn():
                outcomes = await loop.run_in_executor(self._thread, self._score_turn, parts)
                for (request, rows), outcome in zip(parts, outcomes, strict=True):
                    self._settle(request, rows, outcome)
        finally:
            self._running = None

    def _take_turn(self) -> list[_Part]:
        parts: list[_Part] = []
        left, rows_left = self._work_a_turn, _MOST_TURN_ROWS
        while self._waiting and left > 0 and rows_left:
            share, request = left / len(self._waiting), self._waiting.popleft()
            if request.answer.cancelled():
                continue
            start, used = request.taken, 0
            while request.taken < len(request.work) and used < share and rows_left:
                used, request.taken, rows_left = used + request.work[request.taken], request.taken + 1, rows_left - 1
            left, self._work = left - used, self._work - used
            parts.append((request, slice(start, request.taken)))
        return parts

    def _settle(self, request: _Waiting, rows: slice, outcome: ContentScores | Exception) -> None:
        if request.answer.cancelled():
            return
        if isinstance(outcome, Exception):
            request.answer.set_exception(outcome)
            return
        request.scored.append(outcome)
        if rows.stop == len(request.work):
            request.answer.set_result(ContentScores.joined(request.scored))
        else:
            request.since = time.monotonic()
            self._waiting.append(request)

    def _score_turn(self, parts: list[_Part]) -> list[ContentScores | Exception]:
        """Runs in the thread. If the turn fails, each part is tried alone, so that it fails only its own request."""
        started, first = time.thread_time(), parts[0][1].start
        try:
            scores = self._runtime.read(joined([request.instances[rows] for request, rows in parts]), first)
        except Exception as error:
            if len(parts) > 1:
                return [outcome for part in parts for outcome in self._score_turn([part])]
            return [error.with_traceback(None) if isinstance(error, InvalidInput) else error]
        # A turn that is not full has a larger part of fixed cost, so it may only raise the estimate.
        work = sum(sum(request.work[rows]) for request, rows in parts)
        pace = work * _TURN_SECONDS / max(time.thread_time() - started, 1e-4)
        if pace > self._work_a_turn or pace < work:
            self._work_a_turn = min(pace, 2 * self._work_a_turn)
        end = 0
        return [scores[end : (end := end + rows.stop - rows.start)] for _, rows in parts]
