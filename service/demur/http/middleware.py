"""The middleware around every route: a request id, who is asking, body limits, errors, timing and logs."""

import random
import re
import time
from binascii import hexlify

from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from demur import logs
from demur.auth.keys import hash_of
from demur.auth.roles import ANYONE, Principal
from demur.auth.scopes import UnknownModel
from demur.http import cookies, pages, queries
from demur.http.decoding import LARGEST_BODY, LARGEST_IMAGE_BODY, LARGEST_OTHER_BODY, Headers, Reply
from demur.http.exchanges import AsgiExchange, Exchange, HeaderList, MemoryBudget
from demur.http.json_limits import check_containers
from demur.http.origins import check_same_origin
from demur.http.predictions import prediction_route
from demur.http.problems import Failure, failure_for
from demur.service import Service

PUBLIC_PATHS = frozenset(
    {"/", "/review", "/docs", "/openapi.json", "/healthz", "/readyz", "/v1/sign-in", "/v1/session"}
)

_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_MODEL_PATH = re.compile(r"/v\d+/models/([^/]+)")
_LARGE = re.compile(r"/v1/feedback|/v1/models/[^/]+/examples")  # These take bodies as large as a prediction's.
_STREAMED = re.compile(r"/v1/models/[^/]+/versions")  # This route reads its body itself, once the role is checked.
_CLIENT_LEFT = 499  # nginx's status for this. It is only logged and counted.


class Middleware:
    def __init__(self, routes: ASGIApp, service: Service) -> None:
        self._routes, self._service, self.budget = routes, service, MemoryBudget()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self.handle(AsgiExchange(self.budget, scope, receive, send))
        else:
            await self._routes(scope, receive, send)

    async def handle(self, exchange: Exchange) -> None:
        started, service, headers, path = time.perf_counter(), self._service, exchange.headers, exchange.path
        logs.request_id.set((request_id := _request_id(headers)).decode())
        common = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
        prediction, body = prediction_route(path), b""
        who: Principal | None = None
        cause = None
        try:
            if prediction or exchange.unread or not (path in PUBLIC_PATHS or path.startswith(pages.FOLDERS)):
                if (key := key_hash(headers)) is None and service.sign_on:
                    who = await cookies.person_of(service.sign_on, headers)
                # Metrics are needed most during an outage, when the keys cannot be read.
                who = who or await service.keyring.identify(key, allow_stale=path == "/metrics")
                if who is ANYONE:
                    check_same_origin(headers, service.options.allow_anonymous)
                elif who.models is not None and (named := _MODEL_PATH.match(path)):
                    who.scope.require(named[1])  # Here no route can forget it, and predictions pass here too.
                large = prediction or _LARGE.fullmatch(path)
                if large or not (exchange.method == "POST" and _STREAMED.fullmatch(path)):
                    body = await exchange.read_body(self._largest_body(exchange) if large else LARGEST_OTHER_BODY)
                else:
                    exchange.charge(0)
            if prediction and who:
                if exchange.query:
                    common += queries.warnings_for(exchange.query, prediction.pattern)
                reply = await prediction.answer(service, who, exchange.method, headers, body)
                await exchange.respond(200, _headers_of(reply) + common, reply[1])
            else:
                assert isinstance(exchange, AsgiExchange)  # Only predictions come another way.
                exchange.scope["state"] |= {"who": who, "stream": exchange.stream, "size": exchange.declared_size}
                check_containers(body)
                await exchange.forward(self._routes, body, lambda: common + _query_warnings(exchange))
        except ClientDisconnect:
            exchange.status = _CLIENT_LEFT
        except Exception as error:
            if who and isinstance(error, UnknownModel):
                error.add_models(who.scope.visible(service.catalog.load_failed))
            failure = _failure(error)
            cause = failure.detail if failure.status == 503 else None  # Other details may quote an instance.
            if not exchange.status:
                status, reply = failure.encode(path, request_id)
                await exchange.respond(status, _headers_of(reply) + common, reply[1])
        finally:
            exchange.release()
            # The route's pattern is recorded instead of the path, since callers can make up any number of paths.
            route = prediction.pattern if prediction else _pattern_of(exchange)
            seconds, status = time.perf_counter() - started, exchange.status
            service.metrics.time_request(route, status, seconds)
            if status >= 400 or service.options.access_log:
                log, name = logs.warning if status >= 500 else logs.info, (who and who.name) or None
                ms = round(seconds * 1e3, 1)
                log("request", method=exchange.method, route=route, status=status, ms=ms, who=name, cause=cause)

    def _largest_body(self, exchange: Exchange) -> int:
        named = _MODEL_PATH.match(exchange.path) if exchange.unread else None  # Most bodies have arrived whole.
        served = self._service.catalog.served(named[1]) if named else None
        encoders = served.model.bundle.manifest.encoders if served else ()
        return LARGEST_IMAGE_BODY if any(encoder.type == "image" for encoder in encoders) else LARGEST_BODY


def _request_id(headers: Headers) -> bytes:
    given = headers.get(b"x-request-id")
    return given if given and _REQUEST_ID.fullmatch(given) else hexlify(random.getrandbits(64).to_bytes(8))


def key_hash(headers: Headers) -> str | None:
    if (given := headers.get(b"authorization")) is None:
        return None
    scheme, _, key = given.partition(b" ")
    return hash_of(key.strip()) if key and scheme.lower() == b"bearer" else None


def _headers_of(reply: Reply) -> HeaderList:
    media_type, body, more = reply
    headers = [(b"content-type", media_type), (b"content-length", b"%d" % len(body))]
    return headers + [(name.encode(), value.encode()) for name, value in more.items()] if more else headers


def _query_warnings(exchange: AsgiExchange) -> HeaderList:
    """Only the API's routes warn. A page's address may have any query."""
    route = exchange.scope.get("route")
    if exchange.query and isinstance(route, APIRoute) and route.include_in_schema:
        return queries.warnings_for(exchange.query, route.path, route)
    return []


def _pattern_of(exchange: Exchange) -> str:
    route = exchange.scope.get("route") if isinstance(exchange, AsgiExchange) else None
    return getattr(route, "path", "other")


def _failure(error: Exception) -> Failure:
    if (failure := failure_for(error)).status == 500:
        logs.exception("unexpected error")
    # An error that came through a future forms a reference cycle with its frames. Those hold the request's body,
    # which would stay in memory until the next garbage collection.
    error.__traceback__ = error.__cause__ = error.__context__ = None
    return failure
