"""An exchange is one request and its response, as the middleware sees it. It hides how the bytes travel."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from demur.errors import Overloaded, RequestTimeout, TooLarge

HeaderList = list[tuple[bytes, bytes]]

_ALL_BODIES = 48 << 20
_PER_REQUEST = 16 << 10  # Charged on top of the body, so that the number of small requests is bounded too.
_FIRST_SECONDS = 10.0
_SLOWEST_BYTES_PER_SECOND = 64 << 10
_DISCARD_SECONDS = 2.0
_DISCARD_BYTES = 64 << 20


def _extended(due: float, size: int, now: float) -> float:
    """A body's deadline after `size` more bytes. A fast start earns no long pause."""
    return min(due + size / _SLOWEST_BYTES_PER_SECOND, now + _FIRST_SECONDS)


class MemoryBudget:
    """The bytes that a worker's requests in flight may still use."""

    left = _ALL_BODIES


class Exchange(ABC):
    budget: MemoryBudget
    method: str
    path: str
    headers: Mapping[bytes, bytes]
    query = b""
    unread = False  # Part of the body is still to be received.
    status = 0  # Set when the response starts.
    _charged = 0

    @abstractmethod
    async def read_body(self, limit: int) -> bytes:
        """The body stays charged to the budget until `release`."""

    @abstractmethod
    async def respond(self, status: int, headers: HeaderList, body: bytes) -> None: ...

    def charge(self, size: int) -> None:
        size += 0 if self._charged else _PER_REQUEST
        if size > self.budget.left:
            raise Overloaded("the service has more requests than it can take")
        self.budget.left -= size
        self._charged += size

    def release(self) -> None:
        self.budget.left += self._charged
        self._charged = 0


class AsgiExchange(Exchange):
    def __init__(self, budget: MemoryBudget, scope: Scope, receive: Receive, send: Send) -> None:
        self.budget, self.scope, self._receive, self._send = budget, scope, receive, send
        self.method, self.path, self.headers = scope["method"], scope["path"], dict(scope["headers"])
        self.query = scope["query_string"]
        self.declared_size = int(self.headers.get(b"content-length", 0))
        self.unread = self.declared_size > 0 or b"transfer-encoding" in self.headers

    async def read_body(self, limit: int) -> bytes:
        """Refuses a body that is too large, or that arrives too slowly."""
        self.charge(0)
        parts, size, loop = [], 0, asyncio.get_running_loop()
        try:
            async with asyncio.timeout_at(due := loop.time() + _FIRST_SECONDS) as deadline:
                while self.unread and max(size, self.declared_size) <= limit:
                    parts.append(part := await self._next_part())
                    size += len(part)
                    self.charge(len(part))  # Only bytes that arrived count, or a false size could keep others out.
                    deadline.reschedule(due := _extended(due, len(part), loop.time()))
        except TimeoutError:
            raise self._too_slow() from None
        if max(size, self.declared_size) > limit:
            raise TooLarge(f"is larger than {limit / 2**20:g} MiB; send less at a time", "body")
        return b"".join(parts)

    async def stream(self) -> AsyncIterator[bytes]:
        """The body part by part, at the same least pace. Time that the reader takes is not the sender's."""
        loop, left = asyncio.get_running_loop(), _FIRST_SECONDS
        while self.unread:
            try:
                async with asyncio.timeout_at(due := loop.time() + left):
                    part = await self._next_part()
            except TimeoutError:
                raise self._too_slow() from None
            left = _extended(due, len(part), now := loop.time()) - now
            yield part

    async def respond(self, status: int, headers: HeaderList, body: bytes) -> None:
        if self.unread and b"expect" not in self.headers:
            await self._discard_rest()
        self.status, closing = status, [(b"connection", b"close")] if self.unread else []
        await self._send({"type": "http.response.start", "status": status, "headers": headers + closing})
        await self._send({"type": "http.response.body", "body": body})

    async def forward(self, routes: ASGIApp, body: bytes, headers: Callable[[], HeaderList]) -> None:
        """Lets FastAPI answer, from the body that was already read. `headers` gives what to add to its response."""
        pending = [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return pending.pop() if pending else await self._receive()

        async def send(message: Message) -> None:
            if message["type"] == "http.response.start":
                self.status, message["headers"] = message["status"], [*message["headers"], *headers()]
            await self._send(message)

        # Every body is read as JSON, whatever its Content-Type says. `curl -d` calls it a form.
        others = [header for header in self.scope["headers"] if header[0] != b"content-type"]
        self.scope["headers"] = [*others, (b"content-type", b"application/json")]
        await routes(self.scope, receive, send)

    def _too_slow(self) -> RequestTimeout:
        self.unread = False  # There is no point in waiting to discard the rest.
        return RequestTimeout("body: did not arrive in time")

    async def _discard_rest(self) -> None:
        """Most clients read the response only after sending all. Closing first would give them a broken pipe."""
        self.release()
        discarded = 0
        with suppress(TimeoutError, ClientDisconnect):
            async with asyncio.timeout(_DISCARD_SECONDS):
                while self.unread and discarded < _DISCARD_BYTES:
                    discarded += len(await self._next_part())

    async def _next_part(self) -> bytes:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        self.unread = message.get("more_body", False)
        return bytes(message.get("body", b""))
