"""Blocking work, kept off the event loop, with a limit on how long anyone waits for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from demur.errors import Unavailable
from demur.store.database import Database, Transaction

P = ParamSpec("P")
T = TypeVar("T")

_DATABASE_SECONDS = 5.0


class Threads:
    """Work waits here, not in the executor's queue, so work that was given up on holds no memory and never runs."""

    def __init__(self, name: str, count: int, seconds: float, too_slow: str) -> None:
        self._executor = ThreadPoolExecutor(count, name)
        self._free = asyncio.Semaphore(count)
        self._seconds, self._too_slow = seconds, too_slow

    async def run(self, work: Callable[[], T]) -> T:
        try:
            async with asyncio.timeout(self._seconds):
                await self._free.acquire()
                running = asyncio.get_running_loop().run_in_executor(self._executor, work)
                running.add_done_callback(self._finished)
                return await asyncio.shield(running)
        except TimeoutError:
            raise Unavailable(self._too_slow) from None

    def _finished(self, running: "asyncio.Future[T]") -> None:
        self._free.release()
        if not running.cancelled():
            running.exception()  # marks it as seen, in case its caller has given up

    def close(self) -> None:
        self._executor.shutdown(wait=False)


class Store:
    """A `Database` for coroutines."""

    def __init__(self, database: Database) -> None:
        self._database = database
        too_slow = f"the database did not answer within {_DATABASE_SECONDS:g} s"
        self._writers = Threads("write", database.writers, _DATABASE_SECONDS, too_slow)
        self._readers = Threads("read", database.readers, _DATABASE_SECONDS, too_slow)
        self._reporter = Threads("report", 1, _DATABASE_SECONDS, too_slow)

    async def write(self, work: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._writers.run(partial(self._database.write, work, *args, **kwargs))

    async def read(self, work: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._readers.run(partial(self._database.read, work, *args, **kwargs))

    async def report(self, work: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """A longer read. It has a thread of its own, so that no number of them keeps a key from being checked."""
        return await self._reporter.run(partial(self._database.read, work, *args, **kwargs))

    def close(self) -> None:
        self._reporter.close()
        self._writers.close()
        self._readers.close()
        self._database.close()
