"""uvicorn's HTTP connection, with limits on a request's head. uvicorn itself waits for one for ever."""

import asyncio
from typing import cast

from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from demur.api.bodies import ARRIVED

_HEAD_SECONDS = 10.0
_LARGEST_HEAD = 64 << 10


class Connection(HttpToolsProtocol):
    _in_head = True  # between the end of one request and the end of the next one's headers
    _head_bytes = 0
    _head_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_head_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_head_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        # Most heads arrive whole, and never get here.
        if self._in_head and self._head_bytes and not self.transport.is_closing():
            if self._head_bytes > _LARGEST_HEAD:
                self.send_400_response("The request's headers are too large.")
            else:
                self._start_head_timer()

    def on_headers_complete(self) -> None:
        self._in_head = False
        self._stop_head_timer()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_head, self._head_bytes = True, 0
        cast(Scope, self.scope)[ARRIVED] = True
        super().on_message_complete()

    def _start_head_timer(self) -> None:
        self._head_timer = self._head_timer or self.loop.call_later(_HEAD_SECONDS, self.transport.close)

    def _stop_head_timer(self) -> None:
        if self._head_timer:
            self._head_timer.cancel()
            self._head_timer = None
