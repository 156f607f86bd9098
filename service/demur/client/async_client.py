"""The client. `Client` runs these same methods for code that does not await."""

from typing import Any, Self

import httpx

from demur.client.calls.decisions import DecisionCalls
from demur.client.calls.examples import ExampleCalls
from demur.client.calls.models import ModelCalls
from demur.client.calls.reviews import ReviewCalls
from demur.client.responses import Identity
from demur.client.transport import Transport, path


class AsyncClient(ModelCalls, ExampleCalls, DecisionCalls, ReviewCalls):
    """A call that gets no answer, or a 503, is sent again for up to `retry_seconds`; then it raises `Unavailable`.

    `http_options`, such as `verify` or `proxy`, go to httpx.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        timeout: float = 30.0,
        retry_seconds: float = 60.0,
        **http_options: Any,
    ) -> None:
        http = httpx.AsyncClient(base_url=url, **http_options)
        if key:
            http.headers["authorization"] = f"Bearer {key.strip()}"
        self._call = Transport(http, timeout, retry_seconds)
        self._leases = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._call.http.aclose()

    async def me(self) -> Identity:
        """Whose key this is, and what it may do."""
        return Identity(**await self._call("GET", path("me")))
