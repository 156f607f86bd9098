"""What wraps every route alike: a request id, authentication, limits, errors, timing and the log.

Predict and infer are handled here too, ahead of FastAPI's routing, which would halve their rate.
"""

import random
import re
import time
from collections.abc import Mapping

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from demur.api import pages, predict, problems
from demur.api.bodies import ARRIVED, LARGEST_BODY, LARGEST_OTHER_BODY, Body, Room
from demur.api.origins import check_same_origin
from demur.api.v2 import infer
from demur.serving import logs
from demur.serving.access import ANYONE, Principal
from demur.serving.service import Service

PUBLIC_PATHS = frozenset({"/", "/review", "/docs", "/openapi.json", "/healthz", "/readyz"})

_JSON = b"application/json"
_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_CLIENT_LEFT = 499
_UNEXPECTED = problems.Refusal(500, "something went wrong in the service; its log has this request's id", {})


class _Exchange:
    """One request's way out."""

    __slots__ = ("_send", "id", "status")

    def __init__(self, send: Send, given_id: bytes | None) -> None:
        self._send = send
        self.id = given_id.decode() if given_id and _REQUEST_ID.fullmatch(given_id) else random.randbytes(8).hex()
        self.status = 0

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] += [(b"x-request-id", self.id.encode()), (b"x-content-type-options", b"nosniff")]
        await self._send(message)

    async def answer(self, status: int, media_type: bytes, body: bytes, more: Mapping[str, str] = {}) -> None:
        headers = [(b"content-type", media_type), (b"content-length", b"%d" % len(body))]
        headers += [(name.encode(), value.encode()) for name, value in more.items()]
        await self.send({"type": "http.response.start", "status": status, "headers": headers})
        await self._send({"type": "http.response.body", "body": body})


class Gate:
    def __init__(self, routes: ASGIApp, service: Service) -> None:
        self._routes, self._service = routes, service
        self._room = Room()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._routes(scope, receive, send)
            return
        started, headers = time.perf_counter(), dict(scope["headers"])
        exchange = _Exchange(send, headers.get(b"x-request-id"))
        logs.request_id.set(exchange.id)
        size = int(headers.get(b"content-length", 0))
        body = Body(self._room, receive, expected=size > 0 or b"transfer-encoding" in headers)
        path = scope["path"]
        is_v2 = path.startswith("/v2/") or path == "/v2"
        target = (infer if is_v2 else predict).target_of(path) if scope["method"] == "POST" else None
        who = cause = None
        try:
            if not body.unread and _is_public(path):
                await self._routes(scope, receive, exchange.send)
                return
            who = scope["state"]["who"] = await self._identify(headers, path)
            limit = LARGEST_BODY if target or path == "/v1/feedback" else LARGEST_OTHER_BODY
            content = await body.read(size, limit, arrived=ARRIVED in scope)
            if target and is_v2:
                await exchange.answer(200, *await infer.handle(self._service, who, target, headers, content))
            elif target:
                await exchange.answer(200, _JSON, await predict.handle(self._service, who, target, headers, content))
            else:
                await self._routes(_as_json(scope), _replaying(content, receive), exchange.send)
        except ClientDisconnect:
            exchange.status = _CLIENT_LEFT
        except Exception as error:
            refusal = problems.refusal_for(error) or _UNEXPECTED
            if refusal is _UNEXPECTED:
                logs.exception("unexpected error")
            # An error that came through a future is in a cycle with its frames, which hold the request until the
            # collector's rare next pass.
            error.__traceback__ = error.__cause__ = error.__context__ = None
            cause = refusal.detail if refusal.status == 503 else None  # other details may quote an instance
            if not exchange.status:
                if body.unread and b"expect" not in headers:
                    await body.discard_rest()
                more = refusal.headers | ({"connection": "close"} if body.unread else {})
                await exchange.answer(*(refusal.as_v2() if is_v2 else refusal.as_problem(exchange.id)), more)
        finally:
            body.release()
            # The route's pattern, never the path: callers choose that freely.
            route = target.route if target else getattr(scope.get("route"), "path", "other")
            self._account(scope["method"], route, exchange.status, time.perf_counter() - started, who, cause)

    async def _identify(self, headers: Mapping[bytes, bytes], path: str) -> Principal:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        given = key.strip() if scheme.lower() == b"bearer" else None
        # An outage is when the metrics are needed most.
        who = await self._service.keyring.identify(given, remembered_will_do=path == "/metrics")
        if who is ANYONE:
            check_same_origin(headers, any_host=self._service.options.allow_anonymous)
        return who

    def _account(
        self, method: str, route: str, status: int, seconds: float, who: Principal | None, cause: str | None
    ) -> None:
        self._service.metrics.time_request(route, status, seconds)
        if status >= 400 or self._service.options.access_log:
            log = logs.warning if status >= 500 else logs.info
            name = (who and who.name) or None
            log("request", method=method, route=route, status=status, ms=round(seconds * 1e3, 1), who=name, cause=cause)


def _is_public(path: str) -> bool:
    return path in PUBLIC_PATHS or path.startswith(pages.FOLDERS)


def _as_json(scope: Scope) -> Scope:
    """Every body is JSON, whatever its client called it; `curl -d` calls it a form."""
    scope["headers"] = [*((k, v) for k, v in scope["headers"] if k != b"content-type"), (b"content-type", _JSON)]
    return scope


def _replaying(content: bytes, receive: Receive) -> Receive:
    """The body that was read, and after it whatever comes next: the news that the client has left."""
    pending = [{"type": "http.request", "body": content}]

    async def replay() -> Message:
        return pending.pop() if pending else await receive()

    return replay
