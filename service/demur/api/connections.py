"""uvicorn's HTTP connection, with limits on a request's head, and the gate's shortcut for small predictions.

It builds on uvicorn's insides, which is why pyproject.toml names one minor version of it.
"""

import asyncio
import math
import time
from typing import cast

from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from demur.api.bodies import ARRIVED
from demur.api.gate import Gate
from demur.api.targets import Target, target_of
from demur.serving.turnstile import SMALL_BYTES

_HEAD_SECONDS = 10.0  # uvicorn itself waits for ever
_LARGEST_HEAD = 64 << 10


class _ShortCycle:
    """What uvicorn reads and sets of the request in progress, while the shortcut has it."""

    response_started = response_complete = disconnected = False
    keep_alive = True
    message_event = asyncio.Event()  # nobody waits for it


class Connection(HttpToolsProtocol):
    _in_head = True  # between the end of one request and the end of the next one's headers
    _head_bytes = 0
    _close_at = math.inf  # unless a head is complete by then
    _target: Target | None = None  # while a request that may take the shortcut is kept from uvicorn
    _body = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._shortcut = cast(Gate, self.app).shortcut
        self._close_at = time.monotonic() + _HEAD_SECONDS
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        is_first = not self._head_bytes
        self._head_bytes += len(data)
        super().data_received(data)
        # Most requests arrive whole, and end here.
        if not self._head_bytes or self.transport.is_closing():
            return
        if self._target:
            self._hand_over()
        elif self._in_head and self._head_bytes > _LARGEST_HEAD:
            self.send_400_response("The request's headers are too large.")
        elif self._in_head and is_first:
            self._close_at = min(self._close_at, time.monotonic() + _HEAD_SECONDS)

    def on_headers_complete(self) -> None:
        self._in_head, self._close_at, parser = False, math.inf, self.parser
        if (
            parser.get_method() == b"POST"
            and (self.cycle is None or self.cycle.response_complete)
            and parser.should_keep_alive()
            and parser.get_http_version() == "1.1"
            and not (self.expect_100_continue or self.flow.write_paused or parser.should_upgrade())
            and self.deadline == math.inf
            and b"%" not in self.url
            and b"?" not in self.url
        ):
            self._target = target_of(self.url.decode("latin-1"))
        if not self._target:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._target and len(self._body) + len(body) <= SMALL_BYTES:
            self._body += body
            return
        if self._target:
            self._hand_over()
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._in_head, self._head_bytes = True, 0
        if self._target:
            if self._shortcut.take(self._target, dict(self.headers), self._body, self._respond):
                self.cycle, self._target, self._body = cast(RequestResponseCycle, _ShortCycle()), None, b""
                self._short_cycle = self.cycle
                return
            self._hand_over()
        cast(Scope, self.scope)[ARRIVED] = True
        super().on_message_complete()

    def _hand_over(self) -> None:
        body, self._target, self._body = self._body, None, b""
        super().on_headers_complete()
        if body:
            super().on_body(body)

    def _respond(self, status: int, headers: bytes, body: bytes) -> None:
        cycle = self._short_cycle
        cycle.response_started = cycle.response_complete = True
        if self.transport.is_closing():
            return
        for name, value in self.server_state.default_headers:
            headers += b"%b: %b\r\n" % (name, value)
        end = b"\r\n" if cycle.keep_alive else b"connection: close\r\n\r\n"
        self.transport.write(STATUS_LINE[status] + headers + end + body)
        if not cycle.keep_alive:
            self.transport.close()
        elif self.pipeline:
            self.on_response_complete()
        elif not self._head_bytes:  # as uvicorn's timer for an idle connection, without making one for each request
            self._close_at = time.monotonic() + self.timeout_keep_alive

    def _watch(self) -> None:
        if (left := self._close_at - time.monotonic()) <= 0:
            self.transport.close()
        else:
            self._timer = self.loop.call_later(min(left, _HEAD_SECONDS), self._watch)
