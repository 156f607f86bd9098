"""Calling any replica until one answers, as a client behind a load balancer does."""

import random
import threading
import time

import httpx

from tests.support.chaos import clock

_TIMEOUT_SECONDS = 2.5  # It is short, so that an attempt that was given up often runs beside the next one.
_AVOIDED_SECONDS = 3


class WronglyRefused(Exception):
    """The service blames the request, which no fault excuses. It is among the record's errors."""


class Balancer:
    def __init__(self, replicas, record):
        self._clients, self._record = {replica: replica.client() for replica in replicas}, record
        self._writing = {replica: threading.Event() for replica in replicas}
        self._avoided_until = dict.fromkeys(replicas, 0.0)
        self.replicas, self.closed = replicas, False

    def call(self, method, path, body=None, only=None, timeout=_TIMEOUT_SECONDS, **options):
        """Returns a response with the status 200 or 409. Its `sent_at` is the time of its own attempt."""
        deadline = clock.now() + clock.PATIENCE_SECONDS
        while clock.now() < deadline and not self.closed:
            if response := self.attempt(method, path, body, only, timeout, **options):
                return response
        raise AssertionError(f"{method} {path} got no answer")

    def attempt(self, method, path, body=None, only=None, timeout=_TIMEOUT_SECONDS, **options):
        """As `call`, but it tries once, and returns None if that fails."""
        replica, sent_at, avoided = only or self._choose(), time.time(), 0.2
        if method != "GET":
            self._writing[replica].set()
        try:
            response = self._clients[replica].request(method, path, json=body, timeout=timeout, **options)
        except httpx.TimeoutException:
            failure, avoided = "timed out", _AVOIDED_SECONDS
        except httpx.ConnectError:
            failure = "refused"
        except httpx.TransportError:
            failure = "cut off"
        else:
            if response.status_code in (200, 409):
                response.sent_at = sent_at
                return response
            if (failure := str(response.status_code)) not in ("503", "408"):  # A fault may also hold up a body.
                self._record.errors.append(f"{method} {path}: {response.text}")
                if response.is_client_error:
                    raise WronglyRefused
        self._record.failed_calls[failure] += 1
        self._avoided_until[replica] = time.monotonic() + avoided
        time.sleep(0.05 if self._in_rotation() and not only else 0.25)
        return None

    def await_write(self, replica):
        """Returns as the next call that may write is sent there."""
        self._writing[replica].clear()
        self._writing[replica].wait(0.5)

    def _in_rotation(self):
        return [replica for replica, until in self._avoided_until.items() if until < time.monotonic()]

    def _choose(self):
        return random.choice(self._in_rotation() or self.replicas)
