"""Scoring committed requests with a shadow: later, in large batches, and only as many as there is time for."""

import asyncio
import contextvars
import time
from collections import deque
from collections.abc import Sequence

from demur import logs
from demur.bundle.folder import Model
from demur.db.async_database import AsyncDatabase
from demur.db.database import Transaction
from demur.errors import BundleError, Conflict, Unavailable
from demur.metrics import Metrics
from demur.registry.loader import Loader
from demur.shadow import cases, comparisons, traffic
from demur.shadow.candidate import Candidate, Compared
from demur.shadow.comparisons import ComparisonKey, Progress
from demur.threads import ThreadPool

_MOST_WAITING = 50_000  # Decisions. While this many wait, new requests are dropped.
_GATHER_SECONDS = 0.5  # A batch that is not full waits this long, since its fixed cost is that of many requests.
_BATCH_ROWS = 4096
_BATCH_SECONDS = 0.1  # A slow model gets smaller batches.
_REST = 1.0  # After a batch, the worker's shadows rest for this many times as long as it took.
_SCORING_SECONDS = 300.0
_PAUSE_AFTER_FAILURE = 5.0


class Shadows:
    """What a worker's shadows share. They take turns, so together they work for at most half of the time."""

    def __init__(self, loader: Loader, database: AsyncDatabase, metrics: Metrics) -> None:
        self.loader, self.database, self.metrics = loader, database, metrics
        self.turn = asyncio.Lock()
        self.thread = ThreadPool("shadow", 1, _SCORING_SECONDS, lambda: BundleError("it took too long to score"))

    def of(self, served: Model) -> "Shadow | None":
        """None while the emergency switch is on, because the served version then decides nothing either."""
        version = comparisons.shadow_of(served)
        return Shadow(self, served, version) if version and not served.settings.review_everything else None

    def close(self) -> None:
        self.thread.close()


class Shadow:
    """Follows one snapshot of the served version. The candidate is loaded only when there is work for it."""

    def __init__(self, shared: Shadows, served: Model, version: int) -> None:
        self._shared, self._served, self._version = shared, served, version
        self._candidate: Candidate | None = None
        self._waiting: deque[tuple[str, int]] = deque()  # Each request's id, and its number of decisions.
        self._waiting_rows, self._batch_rows = 0, 64
        self._dropped = 0  # Not yet stored.
        self._failure: str | None = None
        self._running: asyncio.Task[None] | None = None
        self._hurried = False
        counter = shared.metrics.shadowed
        self._counts = {each: counter.labels(served.name, version, each) for each in ("scored", "dropped", "failed")}

    def offer(self, requests: Sequence[str], sizes: Sequence[int]) -> None:
        """Never waits. Whether requests are dropped does not depend on what they hold, so it biases nothing."""
        if self._waiting_rows < _MOST_WAITING:
            self._waiting.extend(zip(requests, sizes, strict=True))
            self._waiting_rows += sum(sizes)
        else:
            self._drop(sum(sizes), "dropped")
        if self._running is None:
            self._running = asyncio.create_task(self._run(), context=contextvars.Context())

    async def finish(self) -> None:
        """Scores all that waits, and never pauses again. It is for a simulation, which has no callers to spare."""
        self._hurried = True
        if self._running:
            await self._running

    async def _run(self) -> None:
        try:
            while self._waiting or self._dropped:
                if self._waiting_rows < self._batch_rows and not self._hurried:
                    await asyncio.sleep(_GATHER_SECONDS)
                try:
                    await self._take_turn()
                except Unavailable:  # Jobs log the outage.
                    await asyncio.sleep(_PAUSE_AFTER_FAILURE)
                except Exception as error:  # Whatever a shadow does, the served version goes on.
                    await self._fail(error)
        finally:
            self._running = None

    async def _take_turn(self) -> None:
        if self._candidate is None and self._waiting:
            loader = self._shared.loader
            await loader.sources.refresh()  # Another replica may have stored the version a moment ago.
            shadow = await loader.load(self._served.name, self._version, self._served.settings)
            await loader.register(shadow)
            self._candidate = Candidate(self._served, shadow)
        async with self._shared.turn:
            started = time.monotonic()
            await self._score_batch()
            await asyncio.sleep(0 if self._hurried else _REST * (time.monotonic() - started))

    async def _score_batch(self) -> None:
        database, ids, rows = self._shared.database, [], 0
        for request, size in self._waiting:
            ids.append(request)
            if (rows := rows + size) >= self._batch_rows:
                break
        identity, before, taken, requests = await database.read(self._read, ids)
        if identity.ended:
            self._take(len(self._waiting))
            self._dropped = 0
            return
        rows, dropped = self._take(taken), self._dropped
        try:
            compared = await self._shared.thread.run(lambda: self._compare(requests, before))
            erased = rows - compared.decisions
            await database.write(_save, identity, compared, dropped + erased)
        except Exception:
            self._drop(rows, "failed")
            raise
        self._dropped, self._failure = self._dropped - dropped, None
        self._counts["scored"].inc(compared.decisions)
        self._counts["dropped"].inc(erased)

    def _read(self, tx: Transaction, ids: list[str]) -> tuple[ComparisonKey, int, int, list[traffic.StoredRequest]]:
        identity = comparisons.identify(tx, self._served)
        return identity, comparisons.progress(tx, identity.id).decisions, *traffic.read(tx, ids)

    def _compare(self, requests: list[traffic.StoredRequest], before: int) -> Compared:
        started = time.thread_time()
        compared = self._candidate.compare(requests, before) if self._candidate else Compared()
        rows_a_second = compared.decisions / max(time.thread_time() - started, 1e-6)
        self._batch_rows = max(1, min(int(rows_a_second * _BATCH_SECONDS), _BATCH_ROWS))
        return compared

    async def _fail(self, error: Exception) -> None:
        """Drops all that waits. The next traffic tries again, and loads the version anew."""
        # The text of an unexpected exception may quote what a caller sent.
        known = isinstance(error, BundleError | Conflict)
        cause = f"version {self._version} failed: {error if known else type(error).__name__}"
        if cause != self._failure:
            (logs.error if known else logs.exception)("the shadow failed", model=self._served.name, cause=cause)
        self._candidate, self._failure = None, cause
        self._drop(self._take(len(self._waiting)), "failed")
        progress, self._dropped = Progress(0, self._dropped, cause), 0
        try:
            await self._shared.database.write(
                lambda tx: comparisons.add_progress(tx, comparisons.identify(tx, self._served), progress)
            )
        except Unavailable:
            self._dropped += progress.dropped
        await asyncio.sleep(_PAUSE_AFTER_FAILURE)

    def _take(self, requests: int) -> int:
        """Removes the first requests from the queue, and returns their number of decisions."""
        rows = sum(self._waiting.popleft()[1] for _ in range(requests))
        self._waiting_rows -= rows
        return rows

    def _drop(self, rows: int, result: str) -> None:
        self._dropped += rows
        self._counts[result].inc(rows)


def _save(tx: Transaction, identity: ComparisonKey, compared: Compared, dropped: int) -> None:
    comparisons.add_progress(tx, identity, Progress(compared.decisions, dropped, compared.refusal))
    comparisons.add_tallies(tx, identity.id, compared.tallies)
    cases.add(tx, identity.id, compared.cases)
