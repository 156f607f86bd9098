"""Long polls. They query the database again and again, which works the same for one process and for many replicas."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from demur.auth.keyring import Keyring
from demur.auth.roles import Principal

T = TypeVar("T")
Disconnected = Callable[[], Awaitable[bool]]

_SHORTEST_PAUSE = 0.1
_MOST_WAITERS = 1000  # Further polls are answered at once, so that they leave memory for other requests.
_POLLS_PER_SECOND = 200  # Shared by all waiters: the more there are, the less often each one queries.


class LongPolls:
    def __init__(self, keyring: Keyring) -> None:
        self.draining = False  # Set when the service is told to stop.
        self._keyring = keyring
        self._waiters = 0

    async def until(self, attempt: Callable[[], Awaitable[T]], seconds: float, who: Principal, left: Disconnected) -> T:
        """Returns the first true result. It gives up when time runs out, the client leaves or the service stops."""
        deadline = time.monotonic() + (seconds if self._waiters < _MOST_WAITERS else 0)
        self._waiters += 1
        try:
            while not (result := await attempt()) and (remaining := deadline - time.monotonic()) > 0:
                await asyncio.sleep(min(max(_SHORTEST_PAUSE, self._waiters / _POLLS_PER_SECOND), remaining))
                if self.draining or await left():
                    break
                await self._keyring.confirm(who)
            return result
        finally:
            self._waiters -= 1
