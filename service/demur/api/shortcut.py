"""The short way through the gate, for a small prediction that has arrived whole and needs to wait for nothing.

It takes the gate's own steps, without ASGI's messages, a task or a timer, which cost more than deciding a row. It
refuses nothing: whatever is wrong or must wait is left to the gate, which starts over.
"""

import asyncio
import contextvars
import time
from collections.abc import Callable, Mapping
from functools import partial

from demur.api import accounts
from demur.api.bodies import PER_REQUEST, Room
from demur.api.checks import Write
from demur.api.origins import check_same_origin
from demur.api.targets import Target
from demur.serving import logs
from demur.serving.access import ANYONE, Principal
from demur.serving.answers import Answer
from demur.serving.options import Role
from demur.serving.service import Service

Respond = Callable[[int, bytes, bytes], None]  # a status, lines of headers, and a body

_HEADERS = b"content-type: %b\r\ncontent-length: %d\r\nx-request-id: %b\r\nx-content-type-options: nosniff\r\n"


class Shortcut:
    def __init__(self, service: Service, room: Room) -> None:
        self._service, self._room = service, room
        self._context = contextvars.Context()  # for every answer, since copying one for each takes longer

    def take(self, target: Target, headers: Mapping[bytes, bytes], body: bytes, respond: Respond) -> bool:
        """Whether it will call `respond`. If not, it has changed nothing."""
        started, service, held = time.perf_counter(), self._service, PER_REQUEST + len(body)
        who = service.keyring.known(accounts.bearer_key(headers))
        if who is None or held > self._room.left:
            return False
        try:
            if who is ANYONE:
                check_same_origin(headers, service.options.allow_anonymous)
            who.require(Role.CALLER)
            prediction, write = target.read(headers, body)
            key = target.key(who.name, headers, body)
            answer = service.predicting.at_once(who.name, target.model, target.version(), key, prediction)
        except Exception:
            return False
        if answer is None:
            return False
        self._room.left -= held
        finish = partial(self._finish, target, who, accounts.request_id(headers), started, held, write, respond)
        answer.add_done_callback(finish, context=self._context)
        return True

    def _finish(
        self,
        target: Target,
        who: Principal,
        request: bytes,
        started: float,
        held: int,
        write: Write,
        respond: Respond,
        answer: "asyncio.Future[Answer]",
    ) -> None:
        self._room.left += held
        logs.request_id.set(request.decode())
        try:
            status, (media_type, body, more), cause = 200, write(answer.result()), None
        except Exception as error:
            status, (media_type, body, more), cause = accounts.refuse(error, target.route, request)
        headers = _HEADERS % (media_type, len(body), request)
        for name, value in more.items():
            headers += f"{name}: {value}\r\n".encode()
        respond(status, headers, body)
        accounts.account(self._service, "POST", target.route, status, time.perf_counter() - started, who, cause)
