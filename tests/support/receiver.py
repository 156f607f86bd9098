"""A webhook receiver on loopback, which checks signatures with the Standard Webhooks library."""

import base64
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks import Webhook

from tests.support.server import free_port

HANG = (None, {})


class Attempt(NamedTuple):
    at: float
    path: str
    webhook_id: str
    event: dict
    status: int | None
    connection: int


class Receiver:
    """Answers with `script`'s (status, headers) in turn, and then with 204. It listens only inside `with`.

    `tls` is a server's SSL context. A request that gets `HANG` has no answer until the receiver stops.
    """

    secret = "whsec_" + base64.b64encode(b"a secret that is for tests only").decode()

    def __init__(self, *script, tls=None, address="127.0.0.1"):
        self.port, self.script, self.attempts = free_port(), list(script), []
        self.env = {"HOOK_SECRET": self.secret}
        self.tls, self.origin = tls, f"{'https' if tls else 'http'}://{address}:{self.port}"
        self._address = address
        self.settings = f'[[webhooks]]\nurl = "{self.origin}/hook"\nsecret_env = "HOOK_SECRET"\n'

    @property
    def delivered(self):
        return {attempt.webhook_id: attempt.event for attempt in list(self.attempts) if attempt.status == 204}

    def __enter__(self):
        receiver, self._stopping, self._connections = self, threading.Event(), []

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def setup(self):
                receiver._connections.append(self.request)
                super().setup()

            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                event = Webhook(receiver.secret).verify(body, dict(self.headers))
                status, headers = receiver.script.pop(0) if receiver.script else (204, {})
                attempt = Attempt(
                    time.monotonic(), self.path, self.headers["webhook-id"], event, status, self.client_address[1]
                )
                receiver.attempts.append(attempt)
                if status is None:
                    receiver._stopping.wait()
                    return
                self.send_response(status)
                for name, value in {"content-length": "0", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, *_):
                """A sender that is killed mid-request is expected. A bad signature shows as an undelivered event."""

        self._server = Listener((self._address, self.port), Handler)
        if self.tls:
            self._server.socket = self.tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._stopping.set()
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._server.server_close()
