"""uvicorn's HTTP protocol, with limits on a request's headers and a way round ASGI for predictions.

A prediction that arrives in one read does not need ASGI's messages and uvicorn's timers, which take a large part
of a small request's time. This adapter hands it to the same middleware, and has no step of its own. It builds on
uvicorn's internals, which is why pyproject.toml allows only one minor version of uvicorn.
"""

import asyncio
import contextvars
import math
import re
import time
from functools import lru_cache
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from demur.http.exchanges import Exchange, HeaderList
from demur.http.middleware import Middleware
from demur.http.predictions import prediction_route

_HEAD_SECONDS = 10.0  # uvicorn itself waits for ever.
_LARGEST_HEAD = 64 << 10
_SMALL_RESPONSE = 16 << 10
_NO_CONTEXT = contextvars.Context()  # A callback that is given none gets a copy of its caller's.


@lru_cache(maxsize=32)
def _is_prediction(url: bytes) -> bool:
    """False for a URL that has a query or needs unquoting. uvicorn handles those."""
    return bool(re.fullmatch(rb"[\w./-]+", url) and prediction_route(url.decode()))


class Connection(HttpToolsProtocol):
    _in_head = True  # True from the end of one request to the end of the next one's headers.
    _bytes_read = 0  # Since the end of the last request.
    _close_at = math.inf  # The connection is closed unless a request's headers are complete by then.
    _withheld: "_WholeRequest | None" = None  # Not yet shown to uvicorn, since it may be complete within this read.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.middleware = cast(Middleware, self.app)
        self._close_at = time.monotonic() + _HEAD_SECONDS
        self._check_deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._bytes_read += len(data)
        if self.timeout_keep_alive_task:
            self._unset_keepalive_if_required()
        try:
            self._parse(data)
        except httptools.HttpParserError:
            self.send_400_response("Invalid HTTP request received.")
        if not (self._bytes_read or self._withheld) or self.transport.is_closing():
            return
        if self._withheld:  # More of it is to come, so uvicorn handles it as usual.
            body, self._withheld = self._withheld.body, None
            self._show_to_uvicorn()
            if body:
                super().on_body(body)
        elif self._in_head and self._bytes_read > _LARGEST_HEAD:
            self.send_400_response("The request's headers are too large.")
        elif self._in_head:
            self._close_at = min(self._close_at, time.monotonic() + _HEAD_SECONDS)

    def _parse(self, data: bytes) -> None:
        """An offer to upgrade, such as Java's and curl's `h2c`, is ignored, as RFC 9110 section 7.8 allows.

        The parser skips the body of such a request. So the request is parsed again, without its Upgrade header.
        """
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                method, version = self.parser.get_method(), self.parser.get_http_version().encode()
                if method == b"CONNECT":
                    raise httptools.HttpParserError from None
                headers = b"".join(b"%b: %b\r\n" % header for header in self.headers if header[0] != b"upgrade")
                data = b"%b %b HTTP/%b\r\n%b\r\n%b" % (method, self.url, version, headers, data[upgrade.args[0] :])
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn sets it.

    def on_message_begin(self) -> None:
        """uvicorn's own also builds the ASGI scope, which is left to `_show_to_uvicorn`."""
        self.url, self.headers, self.expect_100_continue = b"", [], False

    def on_headers_complete(self) -> None:
        if (parser := self.parser).should_upgrade():
            return
        self._in_head, self._close_at = False, math.inf
        if (
            _is_prediction(self.url)
            and parser.get_method() == b"POST"
            and (self.cycle is None or self.cycle.response_complete)
            and parser.get_http_version() == "1.1"
            and not (self.expect_100_continue or self.flow.write_paused)
        ):
            self._withheld = _WholeRequest(self, parser.should_keep_alive() and self.deadline == math.inf)
        else:
            self._show_to_uvicorn()

    def _show_to_uvicorn(self) -> None:
        head = self.url, self.headers, self.expect_100_continue
        super().on_message_begin()
        self.url, self.headers, self.expect_100_continue = head
        self.scope["headers"] = self.headers
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._withheld:
            self._withheld.body += body
        else:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self._in_head:  # It offered an upgrade, and is about to be parsed again.
            return
        self._in_head, self._bytes_read = True, 0
        if request := self._withheld:
            self.cycle, self._withheld = cast(Any, request), None
            request.task = self.loop.create_task(self.middleware.handle(request))
        else:
            super().on_message_complete()

    def write_response(self, status: int, headers: HeaderList, body: bytes, keep_alive: bool) -> None:
        if self.transport.is_closing():
            return
        lines = b"\r\n".join(map(b": ".join, headers + self.server_state.default_headers))
        end = b"\r\n\r\n" if keep_alive else b"\r\nconnection: close\r\n\r\n"
        self.transport.write(b"".join((STATUS_LINE[status], lines, end, body)))
        if not keep_alive:
            self.transport.close()
        elif self.pipeline:
            self.on_response_complete()
        elif not self._bytes_read:  # This replaces uvicorn's timer for an idle connection.
            self._close_at = time.monotonic() + self.timeout_keep_alive

    def _check_deadline(self) -> None:
        if (left := self._close_at - time.monotonic()) <= 0:
            self.transport.close()
        else:
            self._timer = self.loop.call_later(min(left, _HEAD_SECONDS), self._check_deadline)


class _WholeRequest(Exchange):
    """It also takes the place of uvicorn's `RequestResponseCycle`, and has the attributes that uvicorn uses."""

    method, body = "POST", b""
    response_started = response_complete = disconnected = False
    message_event = asyncio.Event()  # uvicorn sets it when the connection is lost. Nothing waits for it.
    task: "asyncio.Task[None]"

    def __init__(self, connection: Connection, keep_alive: bool) -> None:
        self._connection, self.keep_alive, self.budget = connection, keep_alive, connection.middleware.budget
        self.path, self.headers = connection.url.decode(), dict(connection.headers)

    async def read_body(self, limit: int) -> bytes:
        self.charge(len(self.body))  # One read is far below the limit.
        return self.body

    async def respond(self, status: int, headers: HeaderList, body: bytes) -> None:
        self.status = status
        if len(body) > _SMALL_RESPONSE:  # Its caller can then read it while the next one is encoded.
            self._write(headers, body)
        else:  # A batch's writes then follow each other. System calls between them would slow the Python code down.
            self._connection.loop.call_soon(self._write, headers, body, context=_NO_CONTEXT)

    def _write(self, headers: HeaderList, body: bytes) -> None:
        self.response_started = self.response_complete = True
        self._connection.write_response(self.status, headers, body, self.keep_alive)
        del self._connection, self.body  # An idle connection keeps its last request, which must hold no memory.
