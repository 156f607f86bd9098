"""Verdicts that arrive while others are being stored share a transaction, and so a commit. There is no timer."""

import asyncio
import contextvars
from collections import deque
from typing import NamedTuple

from demur.db.async_database import AsyncDatabase
from demur.errors import Unavailable
from demur.reviews import leases
from demur.reviews.leases import Outcome, Verdict

_BATCH_VERDICTS = 10  # On SQLite, predictions wait for a whole batch.
_BATCHES_AT_ONCE = 3


class _Pending(NamedTuple):
    verdict: Verdict
    answer: "asyncio.Future[Outcome | None]"  # None if it must be given alone.


class VerdictBatcher:
    def __init__(self, database: AsyncDatabase) -> None:
        self._database = database
        self._waiting: deque[_Pending] = deque()
        self._running: set[asyncio.Task[None]] = set()

    async def give(self, verdict: Verdict) -> Outcome:
        """Returns once it is committed. If another transaction has locked its review, only this verdict waits."""
        loop = asyncio.get_running_loop()
        self._waiting.append(pending := _Pending(verdict, loop.create_future()))
        self._running = {task for task in self._running if not task.done()}
        if len(self._running) < _BATCHES_AT_ONCE:
            self._running.add(loop.create_task(self._run(), context=contextvars.Context()))
        return await pending.answer or await self._database.write(leases.give_verdict, *verdict)

    async def _run(self) -> None:
        while batch := self._take(_BATCH_VERDICTS):
            outcomes: list[Outcome | Exception | None]
            try:
                outcomes = [*await self._database.write(leases.give_verdicts, [each.verdict for each in batch])]
            except Unavailable as error:  # Those that wait are refused too, or an outage would keep them ever longer.
                batch += self._take(len(self._waiting))
                outcomes = [error] * len(batch)
            except Exception:  # Given alone, only the verdict that caused it fails.
                outcomes = [None] * len(batch)
            for (_, answer), outcome in zip(batch, outcomes, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    answer.set_exception(outcome)
                else:
                    answer.set_result(outcome)

    def _take(self, most: int) -> list[_Pending]:
        return [self._waiting.popleft() for _ in range(min(most, len(self._waiting)))]
